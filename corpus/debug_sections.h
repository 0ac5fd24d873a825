#pragma once

#include <vector>

#include "core/elf/writer.h"
#include "corpus/debug_model.h"
#include "corpus/link.h"

namespace sanesym::corpus {

// The DWARF for a model whose program has been linked. It is not yet compressed.
std::vector<OutputSection> DebugSectionsOf(const DebugModel& model, const Linked& linked);

// Where the debug data says that each function of the unit starts.
std::vector<uint64_t> StatedStarts(const DebugModel& model, const SourceUnit& unit,
                                   const Linked& linked);

uint64_t SizeOf(const FunctionSource& function);

}  // namespace sanesym::corpus
