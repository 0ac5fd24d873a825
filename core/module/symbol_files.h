// The source files of local symbols. In a symbol table, an STT_FILE symbol comes before the local
// symbols of its file.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/big_vector.h"
#include "core/base/lazy.h"
#include "core/elf/symbol_table.h"
#include "core/module/image.h"
#include "core/module/module.h"

namespace sanesym {

// The .symtab of the file, or else of its debug file.
std::optional<SymbolTable> FullTableOf(const Image& image);

// The first few questions each scan the table, and later ones use a hash table. Thread-safe.
class SymbolFiles {
 public:
  // The image must outlive it.
  explicit SymbolFiles(const Image& image) : image_(image) {}

  // For the symbol that the image's index has at `start`. `owner` keeps the text.
  [[nodiscard]] std::string_view At(ElfAddress start, const Module& owner) const;

 private:
  struct Local {
    uint64_t start;
    // An offset in the string table.
    uint32_t name;
    // The number of its file, from 1. It is 0 in a free slot.
    uint32_t file;
  };
  enum Verdict : uint8_t { kNotCompared, kSameName, kOtherName };
  struct Table {
    // By number. They point into the file until they are kept.
    std::vector<std::string_view> files = {{}};
    std::string_view strings;
    BigVector<Local> slots;
    // For each slot, whether the index has that name for the address.
    mutable std::vector<std::atomic<Verdict>> verdicts;
  };

  // Fills in the files and strings, and calls `visit(local)` for each symbol that has a file.
  void Scan(Table& table, const auto& visit) const;
  [[nodiscard]] Table Build(const Module& owner) const;
  [[nodiscard]] bool NamesItsAddress(const Local& local, const Table& table) const;
  [[nodiscard]] std::string_view ByScanning(ElfAddress start, const Module& owner) const;

  const Image& image_;
  mutable std::atomic<uint32_t> scans_ = 0;
  Lazy<Table> table_;
};

}  // namespace sanesym
