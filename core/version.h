#pragma once

namespace sanesym {

inline constexpr const char* kVersion = "0.2.0";

}  // namespace sanesym
