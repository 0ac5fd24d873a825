#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/elf/elf_file.h"

namespace sanesym {

// The bounds of functions as .eh_frame gives them. Reads nothing until asked.
class UnwindTable {
 public:
  // `isa_bit` is cleared from each start: microMIPS sets it in these entries too.
  UnwindTable(const ElfFile& file, uint64_t isa_bit);

  [[nodiscard]] std::optional<Extent> FunctionAt(ElfAddress address) const;
  // The first address above this one where a function starts, or one has just ended.
  [[nodiscard]] std::optional<ElfAddress> NextBoundary(ElfAddress address) const;

 private:
  struct Entry {
    ElfAddress start;
    ElfAddress record;
  };

  void ReadHeader() const;
  void Scan() const;
  [[nodiscard]] size_t Count() const;
  [[nodiscard]] Entry At(size_t index) const;
  // How many entries start at or below the address.
  [[nodiscard]] size_t Rank(ElfAddress address) const;
  [[nodiscard]] std::optional<Extent> ReadRecord(ElfAddress record) const;

  const ElfFile& file_;
  uint64_t isa_bit_;
  mutable std::once_flag read_once_;
  // The linker's sorted table in .eh_frame_hdr. Without it, .eh_frame is scanned once.
  mutable ElfAddress header_address_;
  mutable Bytes header_table_;
  mutable std::vector<Entry> scanned_;
};

}  // namespace sanesym
