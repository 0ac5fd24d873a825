// A program with any number of rows in its line tables.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "corpus/debug_model.h"

namespace sanesym::corpus {

inline constexpr uint32_t kRowSize = 4;
inline constexpr uint32_t kRowsPerFunction = 40;
inline constexpr uint64_t kFunctionSize = uint64_t{kRowSize} * kRowsPerFunction;

// Half of each function is inlined, and half of that in turn.
inline DebugModel ManyRows(size_t rows, size_t functions_per_unit = 100) {
  const size_t count = rows / kRowsPerFunction;
  DebugModel debug;
  Program& program = debug.model.program;
  program.base = 0x400000;
  program.sections = {{".text", Contents::kCode, count * kFunctionSize}};
  FunctionSource function{.calls = {{"outer", {2}}, {"inner", {3}, 1}}};
  for (uint32_t row = 0; row < kRowsPerFunction; ++row) {
    constexpr uint8_t kCallOfQuarter[] = {kNoCall, 1, 2, kNoCall};
    function.rows.push_back({kRowSize, {1 + row}, kCallOfQuarter[4 * row / kRowsPerFunction]});
  }
  for (size_t index = 0; index < count; ++index) {
    if (index % functions_per_unit == 0) debug.units.push_back({fmt::format("unit{}.c", index)});
    function.name = fmt::format("function{}", index);
    function.entity = index;
    program.entities.push_back({{{function.name}}, 0, index * kFunctionSize, kFunctionSize});
    debug.units.back().functions.push_back(function);
  }
  return debug;
}

// Only a file of this size has its batches answered unit by unit.
inline Buffer PaddedToBeLarge(Buffer file) {
  file.resize(std::max<size_t>(file.size(), 32 << 20));
  return file;
}

}  // namespace sanesym::corpus
