#include "core/index/timeline.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sanesym {
namespace {

// The cells of one claim. `end` is not included.
struct CellRange {
  uint32_t begin, end;
};

// Appends the starts of the cells after the first, and gives each claim its cells.
std::vector<CellRange> CutIntoCells(std::span<const Claim> claims,
                                    std::vector<RuntimeAddress>& cells) {
  struct Edge {
    uint64_t address;
    uint32_t* cell;
  };
  std::vector<CellRange> ranges(claims.size(), {0, UINT32_MAX});
  std::vector<Edge> edges;
  edges.reserve(2 * claims.size());
  for (size_t id = 0; id < claims.size(); ++id) {
    edges.push_back({claims[id].first.value, &ranges[id].begin});
    if (claims[id].last.value != UINT64_MAX)
      edges.push_back({claims[id].last.value + 1, &ranges[id].end});
  }
  std::ranges::sort(edges, {}, &Edge::address);
  for (const Edge& edge : edges) {
    if (edge.address != cells.back().value) cells.emplace_back(edge.address);
    *edge.cell = cells.size() - 1;
  }
  for (CellRange& range : ranges) range.end = std::min<size_t>(range.end, cells.size());
  return ranges;
}

// Visits the nodes that make up a range, and gives the number of levels that they lie on.
unsigned ForEachNode(CellRange range, size_t cell_count, auto&& visit) {
  unsigned levels = 0;
  for (size_t begin = cell_count + range.begin, end = cell_count + range.end; begin < end;
       begin /= 2, end /= 2, ++levels) {
    if (begin % 2 == 1) visit(begin++);
    if (end % 2 == 1) visit(--end);
  }
  return levels;
}

}  // namespace

Timeline::Timeline(std::vector<Claim> claims) : claims_(std::move(claims)) {
  const std::vector<CellRange> ranges = CutIntoCells(claims_, cells_);
  list_starts_.resize(2 * cells_.size() + 1);
  for (const CellRange range : ranges) {
    const unsigned levels =
        ForEachNode(range, cells_.size(), [&](size_t node) { ++list_starts_[node]; });
    used_levels_ = std::max(used_levels_, levels);
  }
  std::partial_sum(list_starts_.begin(), list_starts_.end(), list_starts_.begin());

  std::vector<ClaimId> by_time(claims_.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  if (!std::ranges::is_sorted(claims_, {}, &Claim::from))
    std::ranges::sort(by_time, [&](ClaimId a, ClaimId b) { return IsEarlier(a, b); });
  // Filling each list from its end leaves its start behind.
  lists_.resize(list_starts_.back());
  for (auto id = by_time.rbegin(); id != by_time.rend(); ++id)
    ForEachNode(ranges[*id], cells_.size(),
                [&](size_t node) { lists_[--list_starts_[node]] = *id; });
}

bool Timeline::IsEarlier(ClaimId a, ClaimId b) const {
  return std::pair(claims_[a].from, a) < std::pair(claims_[b].from, b);
}

size_t Timeline::CellOf(RuntimeAddress address) const {
  // Samples fall anywhere, so a search that branches would be mispredicted at every step.
  size_t cell = 0;
  for (size_t count = cells_.size(); count > 1; count -= count / 2)
    cell += cells_[cell + count / 2].value <= address.value ? count / 2 : 0;
  return cell;
}

void Timeline::ForEachListAbove(size_t cell, auto&& visit) const {
  size_t node = cells_.size() + cell;
  for (unsigned level = 0; level < used_levels_; ++level, node /= 2) {
    const uint32_t begin = list_starts_[node];
    const uint32_t end = list_starts_[node + 1];
    if (begin != end) visit(std::span(lists_).subspan(begin, end - begin));
  }
}

ClaimId Timeline::LatestInCell(size_t cell, uint64_t time) const {
  const auto had_begun = [&](ClaimId id) { return claims_[id].from <= time; };
  ClaimId latest = kNoClaim;
  ForEachListAbove(cell, [&](std::span<const ClaimId> list) {
    const auto end =
        had_begun(list.back()) ? list.end() : std::ranges::partition_point(list, had_begun);
    if (end != list.begin() && (latest == kNoClaim || IsEarlier(latest, end[-1]))) latest = end[-1];
  });
  return latest;
}

ClaimId Timeline::FindLatest(RuntimeAddress address, uint64_t time) const {
  return LatestInCell(CellOf(address), time);
}

size_t Timeline::CountEver(RuntimeAddress address) const {
  size_t count = 0;
  ForEachListAbove(CellOf(address), [&](std::span<const ClaimId> list) { count += list.size(); });
  return count;
}

std::vector<ClaimId> Timeline::History(RuntimeAddress address, size_t limit) const {
  std::vector<ClaimId> history;
  ForEachListAbove(CellOf(address), [&](std::span<const ClaimId> list) {
    history.insert(history.end(), list.end() - std::min(limit, list.size()), list.end());
  });
  std::ranges::sort(history, [&](ClaimId a, ClaimId b) { return IsEarlier(b, a); });
  history.resize(std::min(limit, history.size()));
  return history;
}

std::vector<Timeline::Piece> Timeline::Snapshot(uint64_t time) const {
  std::vector<Piece> pieces;
  for (size_t cell = 0; cell < cells_.size(); ++cell) {
    const ClaimId id = LatestInCell(cell, time);
    if (id == kNoClaim || claims_[id].EndedBy(time)) continue;
    const RuntimeAddress last = LastOfCell(cell);
    if (!pieces.empty() && pieces.back().claim == id && pieces.back().last + 1 == cells_[cell]) {
      pieces.back().last = last;
    } else {
      pieces.push_back({cells_[cell], last, id});
    }
  }
  return pieces;
}

}  // namespace sanesym
