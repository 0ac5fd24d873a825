#pragma once

#include <cstdint>

namespace sanesym {

// 2^64 divided by the golden ratio. Multiplying by it spreads a number over the top bits.
inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace sanesym
