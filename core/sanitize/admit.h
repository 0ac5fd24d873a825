#pragma once

#include <cstdint>

#include "core/base/big_vector.h"
#include "core/sanitize/sanitize.h"

namespace sanesym {

// A symbol that names an address.
struct Candidate {
  uint64_t start;
  uint32_t symbol;
  // Whether it has a size that stays inside its region.
  bool sized;
};

// In the order of the set.
BigVector<Candidate> Admit(const SymbolSet& set, const SanitizeOptions& options, RepairLog* log);

// Removes the candidates that no answer within `focus` depends on.
void KeepOnlyNear(Extent focus, const SymbolSet& set, BigVector<Candidate>& candidates);

}  // namespace sanesym
