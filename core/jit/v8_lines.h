// Mends two faults of the line records that V8 writes.
//
// For baseline code V8 writes the table of the function's bytecode, whose offsets are not those of
// the machine code. For optimized code it names the function's own script in every entry, also in
// those that were inlined from another. But baseline code inlines nothing, so its records tell
// which script has a statement at which line and column.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/jit/source_line.h"

namespace sanesym {

// V8 names a function `KIND:TIERNAME SCRIPT:LINE:COLUMN`, as in `JS:*main /app.js:3:14`.
struct V8Name {
  static std::optional<V8Name> Parse(std::string_view name);

  // All after the tier, which is the same for each compilation of one function.
  std::string_view function;
  uint32_t line = 0;
  // 0 from node 18, which leaves it out.
  uint32_t column = 0;
};

// A function's name, and all entries of its line record.
struct V8Record {
  std::string_view name;
  std::span<SourceLine> lines;
};

// Empties the records of baseline code. Gives an inlined entry its script, or line 0 if that is in
// doubt.
void MendV8Lines(std::span<V8Record> records);

}  // namespace sanesym
