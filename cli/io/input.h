#pragma once

#include <cstddef>
#include <span>

#include "core/base/result.h"

namespace sanesym::cli {

// Waits for at least one byte, even if standard input does not block. 0 at the end.
Result<size_t> ReadInput(std::span<char> into);

// Whether a read would not wait, now or within a moment.
bool IsAboutToBeReadable(int descriptor);

}  // namespace sanesym::cli
