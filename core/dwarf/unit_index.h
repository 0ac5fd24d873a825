#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/dwarf/debug_file.h"
#include "core/dwarf/intervals.h"

namespace sanesym::dwarf {

// Which units claim which code.
struct UnitIndex {
  // By .debug_aranges, which touches no unit but may leave any out.
  static UnitIndex FromAranges(const DebugFile& file);
  // By the units themselves: their ranges, or failing that their line tables.
  static UnitIndex FromUnits(const DebugFile& file);

  // The offset of the unit that is asked first about an address.
  [[nodiscard]] std::optional<uint64_t> FirstUnitAt(uint64_t address) const;

  // The offsets of the units that own the ranges.
  std::vector<uint64_t> offsets;
  IntervalIndex ranges;
};

}  // namespace sanesym::dwarf
