#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/result.h"
#include "core/base/symbol_set.h"
#include "core/elf/elf_file.h"

namespace sanesym {

// One table of symbols and the tables that go with it.
struct SymbolTable {
  [[nodiscard]] size_t size() const;

  const ElfFile* file = nullptr;
  SymbolSource source = SymbolSource::kSymtab;
  // Added to each address: how far prelinking moved the file that ran from its debug file.
  uint64_t shift = 0;
  Bytes entries;
  Bytes strings;
  Bytes versions;
  Bytes extended_indexes;
  // Without section headers a symbol's section number tells only whether it is defined.
  bool has_sections = true;
};

// Unset if the file has no such table, or if it is damaged.
std::optional<SymbolTable> FindSymtab(const ElfFile& file, Damage& damage);
std::optional<SymbolTable> FindDynsym(const ElfFile& file, Damage& damage);

// For a relocatable file, whose symbols count from their sections: the address of each.
std::vector<uint64_t> SymbolAddresses(const SymbolTable& table);

// The value of the first defined symbol of this name, even if it is absolute or names no bytes.
std::optional<uint64_t> FindSymbolValue(const SymbolTable& table, std::string_view name);

// All symbols of the tables in their order, each table's null entry included.
Result<SymbolSet> ReadSymbols(std::span<const SymbolTable> tables, size_t room_for_more = 0);

}  // namespace sanesym
