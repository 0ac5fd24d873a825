#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/limits.h"

namespace sanesym {

// Bounds the time that many hostile names cost together. Once it is spent, only simple names are
// demangled. Real names spend none of it. For one thread.
struct DemangleBudget {
  int64_t nanoseconds = 10 * kMaxDemangleNanoseconds;
};

// Appends the C++ or Rust name as binutils would print it, keeping a stub's `@plt`. Any other
// name, and one that is past a limit on its length or its time, is appended as it is.
void AppendDemangled(std::string_view name, std::string& out, DemangleBudget& budget);

inline void AppendDemangled(std::string_view name, std::string& out) {
  DemangleBudget budget;
  AppendDemangled(name, out, budget);
}

// False for most names that AppendDemangled would leave alone.
constexpr bool LooksMangled(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R");
}

}  // namespace sanesym
