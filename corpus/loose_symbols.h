// Symbols that no program stands behind, crowded into a few bytes: input for the sanitizer alone.
// There is no truth for them, only the rules.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/base/result.h"
#include "core/base/symbol_set.h"

namespace sanesym::corpus {

struct LooseSymbols {
  SymbolSet set;
  // As from .eh_frame.
  std::vector<Extent> functions;
};

// From a stream of choices (choices.h).
Result<LooseSymbols> GenerateLooseSymbols(Bytes stream);

// One line for each region, function and symbol.
std::string Describe(const LooseSymbols& symbols);

}  // namespace sanesym::corpus
