#pragma once

#include <atomic>
#include <cstdint>

#include "core/base/limits.h"

namespace sanesym::dwarf {

// Any number of entries may point into one table, so work is rationed, in bytes read. A unit spends
// its own share before its file's, so one that drains the file leaves the others theirs.
class Budget {
 public:
  explicit Budget(uint64_t input_bytes, const Budget* reserve = nullptr)
      : left_(static_cast<int64_t>(input_bytes * kMaxDwarfWorkPerByte)), reserve_(reserve) {}

  // False once more has been asked for than there was.
  bool Spend(uint64_t bytes) const {
    const auto cost = static_cast<int64_t>(bytes);
    if (left_.fetch_sub(cost, std::memory_order_relaxed) >= cost) return true;
    return reserve_ != nullptr && reserve_->Spend(bytes);
  }

 private:
  mutable std::atomic<int64_t> left_;
  const Budget* reserve_;
};

}  // namespace sanesym::dwarf
