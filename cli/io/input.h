#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace sanesym::cli {

// Waits for at least one byte, even if the descriptor does not block. 0 at the end.
Result<size_t> ReadSome(int descriptor, std::span<std::byte> into);

// The lines of standard input, if it is short and has all arrived. They stay there to be read.
std::vector<std::string> PeekAtWholeInput();

}  // namespace sanesym::cli
