#include "core/dwarf/unit_index.h"

#include <utility>

#include "core/base/parallel.h"
#include "core/dwarf/line_table.h"
#include "core/dwarf/unit.h"

namespace sanesym::dwarf {
namespace {

std::vector<Interval> RangesOf(const Unit& unit, uint32_t owner) {
  std::vector<Interval> ranges;
  const Entry& root = unit.root();
  if (unit.is_partial() || !root[Field::kStmtList]) return ranges;
  if (root[Field::kRanges] || root[Field::kHighPc]) {
    if (unit.AddRanges(root, owner, ranges)) return ranges;
    unit.NoteDamage("ranges");
    ranges.clear();
  }
  const LineTable lines(unit);
  for (const Interval& sequence : lines.sequences().all()) {
    ranges.push_back({sequence.begin, sequence.end, owner, 0});
  }
  return ranges;
}

}  // namespace

std::optional<uint64_t> UnitIndex::FirstUnitAt(uint64_t address) const {
  std::optional<uint64_t> offset;
  ranges.ForEachAt(address, [&](const Interval& range) {
    offset = offsets[range.owner];
    return false;
  });
  return offset;
}

UnitIndex UnitIndex::FromAranges(const DebugFile& file) {
  UnitIndex index;
  std::vector<Interval> ranges;
  for (ByteReader reader = file.ReaderAt(Section::kAranges, 0); !reader.empty();) {
    const size_t start = reader.position();
    Encoding encoding;
    const uint64_t length = ReadInitialLength(reader, encoding);
    const size_t length_field = reader.position() - start;
    ByteReader set(reader.Take(length), reader.order());
    const uint16_t version = set.U16();
    const uint64_t offset = set.Unsigned(encoding.offset_size);
    const uint8_t size = set.U8();
    const uint8_t segment_size = set.U8();
    if (version != 2 || (size != 4 && size != 8) || segment_size != 0) continue;
    set.Skip(-(length_field + set.position()) % (2 * size_t{size}));
    if (index.offsets.empty() || index.offsets.back() != offset) index.offsets.push_back(offset);
    // Discarded code can look like the closing pair of zeros, so only the length ends a set.
    while (set.remaining() >= 2 * size_t{size}) {
      const uint64_t begin = set.Unsigned(size);
      file.code().AddIfLive(begin, begin + set.Unsigned(size), index.offsets.size() - 1, ranges);
    }
  }
  index.ranges = IntervalIndex(std::move(ranges));
  return index;
}

UnitIndex UnitIndex::FromUnits(const DebugFile& file) {
  UnitIndex index{.offsets = file.UnitOffsets()};
  std::vector<std::vector<Interval>> by_unit(index.offsets.size());
  ParallelFor(by_unit.size(), [&](size_t i) {
    if (const Unit* unit = file.UnitAt(index.offsets[i])) by_unit[i] = RangesOf(*unit, i);
    if (i != 0) file.WalkedPast(index.offsets[i - 1], index.offsets[i]);
  });
  std::vector<Interval> ranges;
  for (const std::vector<Interval>& some : by_unit) {
    ranges.insert(ranges.end(), some.begin(), some.end());
  }
  index.ranges = IntervalIndex(std::move(ranges));
  return index;
}

}  // namespace sanesym::dwarf
