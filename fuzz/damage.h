// Fuzzing without an engine, so that each run of the tests tries the same damaged inputs.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/bytes.h"

namespace sanesym::fuzz {

// A copy of the input with one to four edits, which depend on `seed` alone. Most edits keep all
// other bytes in place: they put a field at a bound or move it a little. Some cut the input, or
// drop or repeat a piece of it.
std::vector<uint8_t> Damage(Bytes input, uint64_t seed);

}  // namespace sanesym::fuzz
