// From names to addresses, for every kind of module.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/base/result.h"
#include "core/module/module.h"

namespace sanesym {

struct ListedSymbol {
  // The module's KeptText owns it.
  std::string_view name;
  ElfAddress start;
  uint64_t size = 0;
  SymbolType type = SymbolType::kFunction;
  bool size_inferred = false;
  // Whether a lookup gives another name for this symbol.
  bool is_alias = false;
};

// Each name of each symbol that a lookup can give, once, in order of address.
Result<std::vector<ListedSymbol>> ListSymbols(const Module& module, bool demangle);

// Only these names: as the module spells them, or also demangled if that is asked for. The first
// call passes over all symbols.
Result<std::vector<ListedSymbol>> FindSymbols(const Module& module, bool demangle,
                                              const std::unordered_set<std::string_view>& names);

}  // namespace sanesym
