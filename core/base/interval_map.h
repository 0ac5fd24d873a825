#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sanesym {

// Tells which of some possibly overlapping intervals holds a point.
class IntervalMap {
 public:
  struct Interval {
    uint64_t first, last;
    uint32_t id;
  };

  static constexpr uint32_t kSeveral = UINT32_MAX - 1;
  static constexpr uint32_t kNone = UINT32_MAX;

  IntervalMap() = default;
  explicit IntervalMap(std::span<const Interval> intervals);

  // The id of the one interval that holds the point, else kNone or kSeveral.
  [[nodiscard]] uint32_t Find(uint64_t point) const;

 private:
  // Lasts until the next step.
  struct Step {
    uint64_t first;
    uint32_t id;
  };

  std::vector<Step> steps_;
};

}  // namespace sanesym
