#pragma once

#include <cstdint>

#include "core/base/limits.h"
#include "core/base/work_budget.h"

namespace sanesym::dwarf {

// Any number of entries may point into one table, so work is rationed, in bytes read. A unit spends
// its own share before its file's, so one that drains the file leaves the others theirs.
class Budget {
 public:
  explicit Budget(uint64_t input_bytes, const Budget* reserve = nullptr)
      : share_(static_cast<int64_t>(input_bytes * kMaxDwarfWorkPerByte)), reserve_(reserve) {}

  // False once more has been asked for than there was.
  bool Spend(uint64_t bytes) const {
    return share_.Spend(bytes) || (reserve_ != nullptr && reserve_->Spend(bytes));
  }

 private:
  mutable WorkBudget share_;
  const Budget* reserve_;
};

}  // namespace sanesym::dwarf
