// What the dynamic loader reads.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/elf/elf_file.h"
#include "core/elf/relocation_table.h"

namespace sanesym {

// The sections in which linkers put the stubs that call through the loader's tables.
inline constexpr std::array<std::string_view, 5> kStubSections = {".plt", ".plt.sec", ".plt.bnd",
                                                                  ".plt.got", ".iplt"};

class DynamicTable {
 public:
  // Empty if the file has no PT_DYNAMIC.
  explicit DynamicTable(const ElfFile& file);

  [[nodiscard]] std::optional<uint64_t> Value(int64_t tag) const;
  // From the address that the tag gives to the end of its segment.
  [[nodiscard]] Bytes BytesAt(int64_t tag) const;
  // For DT_NEEDED and DT_SONAME. Those longer than a path are left out.
  [[nodiscard]] std::vector<std::string_view> Names(int64_t tag) const;
  // No tag holds this number on most machines, so it comes from the hash tables.
  [[nodiscard]] std::optional<uint64_t> SymbolCount() const;

 private:
  const ElfFile& file_;
  std::vector<Elf64_Dyn> entries_;
};

// Linkers put the relative relocations first and count them. They are most of a large library's.
enum class LeadingRelative : uint8_t { kVisit, kMaySkip };

// Visits the relocations that are applied when the file is loaded.
void ForEachRelocation(const ElfFile& file, const RelocationVisitor& visit,
                       LeadingRelative leading = LeadingRelative::kVisit);

}  // namespace sanesym
