// Writes the line table of one unit.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "corpus/debug_entries.h"
#include "corpus/debug_model.h"
#include "corpus/dialect.h"

namespace sanesym::corpus {

struct LineSequence {
  uint64_t start = 0;
  std::vector<SourceRow> rows;
  bool is_live = false;
};

void WriteLineTable(const SourceUnit& unit, std::span<const LineSequence> sequences,
                    uint8_t code_unit, Dialect& dialect, DebugSections& out);

}  // namespace sanesym::corpus
