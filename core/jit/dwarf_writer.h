// Writes the least DWARF that binutils, elfutils and LLVM all find lines in.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/address.h"
#include "core/elf/writer.h"
#include "core/jit/source_line.h"

namespace sanesym {

struct FunctionWithLines {
  std::string_view name;
  ElfAddress start;
  uint64_t size = 0;
  // Their offsets rise and lie below `size`. Columns are left out.
  std::span<const SourceLine> lines;
};

// Adds the sections for one DWARF 4 unit, which covers exactly that function.
void AddDwarf(const FunctionWithLines& function, OutputElf& elf);

}  // namespace sanesym
