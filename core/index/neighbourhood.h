// Sanitizes only the symbols that the answer at one address depends on.
//
// A cluster is a run of symbols that overlap or share a start. The sweep carries nothing from one
// cluster to the next, except that a symbol without a size ends where the next one starts. So the
// neighbourhood of an address is the last cluster that starts at or below it. It grows downwards if
// the sanitizer drops all of that, and upwards if it ends in a symbol without a size. Clusters are
// found from values and sizes alone, since reading a name often costs a page fault.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/address.h"
#include "core/base/lazy.h"
#include "core/base/result.h"
#include "core/base/symbol_store.h"
#include "core/base/work_budget.h"
#include "core/index/symbol_index.h"
#include "core/sanitize/sanitize.h"

namespace sanesym {

class AddressBuckets;

struct NeighbourhoodInputs {
  const SymbolStore& store;
  const AddressBuckets& buckets;
  // Of store.ReadStubs(). Answers point into its names.
  const Lazy<Result<SymbolSet>>& stubs;
  const SanitizeOptions& rules;
};

// An index that agrees with the whole sweep's at `address`, and means nothing elsewhere. Unset if
// the budget ran out or a limit was passed.
std::optional<SymbolIndex> SanitizeNeighbourhood(const NeighbourhoodInputs& inputs,
                                                 ElfAddress address, WorkBudget& budget);

}  // namespace sanesym
