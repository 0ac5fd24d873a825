// The decoded units of a file. Each is kept once it has been decoded, unless that was in a pass.
//
// A pass is one thread's walk over many units, one after another. It holds the last few privately,
// so their memory is used again while it is in the cache. A unit that is needed a second time, by
// anyone, is kept, so none is decoded more than twice.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/base/lazy.h"
#include "core/dwarf/code_unit.h"
#include "core/dwarf/debug_file.h"
#include "core/dwarf/split_units.h"

namespace sanesym::dwarf {

// Thread-safe. Units are named by their offset in .debug_info.
class CodeUnits {
 public:
  explicit CodeUnits(const DebugFile& file) : file_(file) {}

  // Null if the unit is damaged or has no lines.
  [[nodiscard]] const CodeUnit* Kept(uint64_t offset) const;

  // This thread is in a pass while `walk` runs.
  void Pass(const std::function<void()>& walk) const;
  [[nodiscard]] bool is_in_pass() const;
  // These need a pass. What they give is valid until DropPassed().
  [[nodiscard]] const CodeUnit* Held(uint64_t offset) const;
  // Null if the unit must be kept.
  [[nodiscard]] const CodeUnit* Hold(uint64_t offset) const;
  void DropPassed() const;

 private:
  // Units may share a line table, so it is by that table that they count as read. Gives whether
  // this is the first time.
  bool MarkAsRead(const Unit& unit) const;

  const DebugFile& file_;
  SplitUnits split_units_;
  LazyMap<bool> read_;
  LazyMap<LineTable> line_tables_;
  LazyMap<std::unique_ptr<const CodeUnit>> kept_;
};

}  // namespace sanesym::dwarf
