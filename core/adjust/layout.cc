#include "core/adjust/layout.h"

#include <algorithm>
#include <map>
#include <utility>

namespace sanesym {
namespace {

Location LocationIn(const Segment& segment, uint64_t distance) {
  return {segment.address + distance, segment.offset + distance, distance < segment.file_size,
          &segment};
}

uint64_t ImpliedBias(const Mapping& mapping, const Segment& segment) {
  return (mapping.start.value - mapping.offset.value) -
         (segment.address.value - segment.offset.value);
}

// How well a mapping is explained as a part of the segment; 0 if it is not. All segments may share
// one page of the file, so holding some of the segment's bytes is not proof.
// `reach` is how far the image extends beyond the start of its first segment, and unset for others.
int Evidence(const Mapping& mapping, const Segment& segment, uint64_t page_mask,
             std::optional<uint64_t> reach) {
  const uint64_t first = segment.offset.value;
  // If a segment is all zeros but starts in mid-page, ld.so still maps that page of the file.
  if (mapping.size == 0 || (segment.file_size == 0 && first <= mapping.offset.value)) return 0;
  const uint64_t last = first + (std::max<uint64_t>(segment.file_size, 1) - 1);
  const uint64_t mapped_last = mapping.offset.value + (mapping.size - 1);
  // ld.so maps the first segment at the size of the whole image, to reserve the room. Later
  // mappings replace that from its start, and may leave only its tail.
  const bool is_reservation = reach && mapped_last >= first && mapped_last - first >= *reach;
  if (!is_reservation && (mapped_last < first || mapping.offset.value > last)) return 0;
  const bool within_its_pages =
      mapping.offset.value >= (first & ~page_mask) && mapped_last <= (last | page_mask);
  return 4 + (mapping.executable == segment.executable ? 2 : 0) +
         (within_its_pages || is_reservation ? 1 : 0);
}

}  // namespace

Layout::Layout(std::span<const Segment> segments, bool has_offsets)
    : segments_(segments.begin(), segments.end()), has_offsets_(has_offsets) {
  std::vector<IntervalMap::Interval> addresses;
  std::vector<IntervalMap::Interval> stored;
  std::vector<IntervalMap::Interval> implied;
  for (uint32_t id = 0; id < segments_.size(); ++id) {
    const Segment& segment = segments_[id];
    const uint64_t offset = segment.offset.value;
    addresses.push_back({segment.address.value, segment.extent().last.value, id});
    if (segment.file_size != 0) stored.push_back({offset, offset + (segment.file_size - 1), id});
    if (segment.file_size != segment.memory_size) {
      implied.push_back({offset + segment.file_size, offset + (segment.memory_size - 1), id});
    }
  }
  by_address_ = IntervalMap(addresses);
  by_stored_offset_ = IntervalMap(stored);
  by_implied_offset_ = IntervalMap(implied);
}

std::expected<Location, Miss> Layout::Locate(ElfAddress address) const {
  const uint32_t id = by_address_.Find(address.value);
  if (id == IntervalMap::kNone) return std::unexpected(Miss::kOutsideImage);
  if (id == IntervalMap::kSeveral) return std::unexpected(Miss::kOverlappingSegments);
  if (!has_offsets_) return std::unexpected(Miss::kNoOffsets);
  return LocationIn(segments_[id], address - segments_[id].address);
}

std::expected<Location, Miss> Layout::Locate(FileOffset offset) const {
  if (!has_offsets_) return std::unexpected(Miss::kNoOffsets);
  uint32_t id = by_stored_offset_.Find(offset.value);
  if (id == IntervalMap::kNone) id = by_implied_offset_.Find(offset.value);
  if (id == IntervalMap::kNone) return std::unexpected(Miss::kOffsetNotLoaded);
  if (id == IntervalMap::kSeveral) return std::unexpected(Miss::kOverlappingSegments);
  return LocationIn(segments_[id], offset - segments_[id].offset);
}

std::optional<LoadBias> Layout::FindBias(std::span<const Mapping> mappings,
                                         const Mapping* own) const {
  if (segments_.empty()) return std::nullopt;
  // The page size is at most the lowest bit that any mapping has set.
  uint64_t all_bits = 0;
  for (const Mapping& mapping : mappings)
    all_bits |= mapping.start.value | mapping.size | mapping.offset.value;
  const uint64_t page_mask = ~all_bits & (all_bits - 1);

  std::map<uint64_t, int> total_by_bias;
  std::map<uint64_t, int> remnants_by_bias;
  std::map<uint64_t, int> own_biases;
  for (const Mapping& mapping : mappings) {
    std::map<uint64_t, int> best_by_bias;
    for (const Segment& segment : segments_) {
      std::optional<uint64_t> reach;
      if (&segment == &segments_.front()) reach = segments_.back().extent().last - segment.address;
      const int evidence = Evidence(mapping, segment, page_mask, reach);
      if (evidence == 0) continue;
      const uint64_t bias = ImpliedBias(mapping, segment);
      best_by_bias[bias] = std::max(best_by_bias[bias], evidence);
    }
    for (const auto& [bias, evidence] : best_by_bias) total_by_bias[bias] += evidence;
    // Any part of the file may be what is left of ld.so's reservation, which settles a tie.
    if (const uint64_t bias = ImpliedBias(mapping, segments_.front());
        best_by_bias.try_emplace(bias).second)
      ++remnants_by_bias[bias];
    if (&mapping == own) own_biases = std::move(best_by_bias);
  }

  std::optional<LoadBias> winner;
  std::pair most(0, 0);
  for (const auto& [bias, total] : total_by_bias) {
    if (own != nullptr && !own_biases.contains(bias)) continue;
    const std::pair score(total, remnants_by_bias[bias]);
    if (score >= most) winner = score == most ? std::nullopt : std::optional(LoadBias{bias});
    most = std::max(most, score);
  }
  return winner;
}

}  // namespace sanesym
