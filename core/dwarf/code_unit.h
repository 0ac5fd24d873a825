#pragma once

#include <memory>
#include <utility>

#include "core/base/lazy.h"
#include "core/dwarf/functions.h"
#include "core/dwarf/line_table.h"
#include "core/dwarf/unit.h"

namespace sanesym::dwarf {

// A unit that an address has hit, with its tables.
class CodeUnit {
 public:
  // `split` is null unless `unit` is a skeleton whose other half was found.
  CodeUnit(const Unit& unit, std::unique_ptr<const Unit> split, const LineTable& lines)
      : split_(std::move(split)),
        unit_(split_ != nullptr ? *split_ : unit),
        lines_(lines),
        outermost_(unit_, FunctionTable::Depth::kOutermost) {}

  // The unit that has the entries.
  [[nodiscard]] const Unit& unit() const { return unit_; }
  [[nodiscard]] const LineTable& lines() const { return lines_; }
  [[nodiscard]] const FunctionTable& outermost_functions() const { return outermost_; }
  [[nodiscard]] const FunctionTable& all_functions() const {
    if (outermost_.is_complete()) return outermost_;
    return all_.Get([&] { return FunctionTable(unit_, FunctionTable::Depth::kAll); });
  }

 private:
  std::unique_ptr<const Unit> split_;
  const Unit& unit_;
  const LineTable& lines_;
  FunctionTable outermost_;
  Lazy<FunctionTable> all_;
};

}  // namespace sanesym::dwarf
