#include "core/base/interval_map.h"

#include <algorithm>

namespace sanesym {

IntervalMap::IntervalMap(std::span<const Interval> intervals) {
  struct Edge {
    uint64_t point;
    uint32_t id;
    int change;
  };
  std::vector<Edge> edges;
  for (const Interval& interval : intervals) {
    edges.push_back({interval.first, interval.id, +1});
    if (interval.last != UINT64_MAX) edges.push_back({interval.last + 1, interval.id, -1});
  }
  std::ranges::sort(edges, {}, &Edge::point);

  int64_t open = 0;
  uint32_t open_ids = 0;  // The xor of all open ids, which is the id itself when only one is open.
  for (const Edge& edge : edges) {
    open += edge.change;
    open_ids ^= edge.id;
    if (steps_.empty() || steps_.back().first != edge.point) steps_.push_back({edge.point, kNone});
    steps_.back().id = open == 1 ? open_ids : (open == 0 ? kNone : kSeveral);
  }
}

uint32_t IntervalMap::Find(uint64_t point) const {
  const auto after = std::ranges::upper_bound(steps_, point, {}, &Step::first);
  return after == steps_.begin() ? kNone : after[-1].id;
}

}  // namespace sanesym
