#pragma once

#include <cstdint>
#include <optional>

#include "core/base/bytes.h"
#include "core/dwarf/form.h"

namespace sanesym::dwarf {

// The header of a line number program (DWARF 5, section 6.2.4).
struct LineHeader {
  static std::optional<LineHeader> Read(ByteReader reader, Encoding unit_encoding);

  Encoding encoding;
  uint8_t instruction_length = 0;
  int8_t line_base = 0;
  uint8_t line_range = 0;
  uint8_t opcode_base = 0;
  Bytes operand_counts;
  Bytes directories_and_files;
  Bytes program;
};

}  // namespace sanesym::dwarf
