#pragma once

namespace sanesym {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace sanesym
