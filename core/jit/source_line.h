#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace sanesym {

// The source of a function's code from `offset` up to the next line's, or to the code's end.
struct SourceLine {
  uint32_t offset = 0;
  // 0 for code that belongs to no line.
  uint32_t line = 0;
  // 0 if unknown.
  uint32_t column = 0;
  std::string_view file;
};

// Null if the code at that offset has no line.
inline const SourceLine* LineAt(std::span<const SourceLine> lines, uint64_t offset) {
  const auto after = std::ranges::upper_bound(lines, offset, {}, &SourceLine::offset);
  return after == lines.begin() || after[-1].line == 0 ? nullptr : &after[-1];
}

}  // namespace sanesym
