#pragma once

#include <span>

#include "core/image.h"
#include "core/source_lines.h"

namespace sanesym::cli {

// Gives the outermost frame the symbol's name where that is the same function and the debug data
// has no name for it (assembly) or only the short one (static C++ functions).
void CompleteFunctionName(std::span<Frame> frames, const Symbol& symbol);

}  // namespace sanesym::cli
