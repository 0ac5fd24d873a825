#pragma once

#include <atomic>
#include <cstdint>

namespace sanesym {

// Work that threads may still do, in a unit that the owner chooses.
class WorkBudget {
 public:
  explicit WorkBudget(int64_t units) : left_(units) {}

  [[nodiscard]] bool Allows(uint64_t units) const {
    return left_.load(std::memory_order_relaxed) >= static_cast<int64_t>(units);
  }
  [[nodiscard]] bool IsOverspent() const { return !Allows(0); }
  // False if that was more than was left.
  bool Spend(uint64_t units) {
    const auto amount = static_cast<int64_t>(units);
    return left_.fetch_sub(amount, std::memory_order_relaxed) >= amount;
  }

 private:
  std::atomic<int64_t> left_;
};

}  // namespace sanesym
