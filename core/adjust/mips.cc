// MIPS. Bit 0 of a function's value selects microMIPS or MIPS16; data keeps it. Linkers differ in
// which tables have it set. The 32-bit assembler's local labels start with `$L` instead of `.L`.
#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

std::optional<Event> ClassifyDollarName(const char* name) {
  return name[1] == 'L' ? std::optional(Event::kAssemblerLabel) : std::nullopt;
}

}  // namespace

const Architecture kMips{.name = "MIPS", .isa_bit = 1, .classify_dollar_name = ClassifyDollarName};

}  // namespace sanesym
