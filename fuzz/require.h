// Turns a wrong answer into a finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace sanesym::fuzz {

inline void Require(bool holds, std::string_view property) {
  if (holds) return;
  std::fprintf(stderr, "Broken property: %.*s\n", static_cast<int>(property.size()),
               property.data());
  std::abort();
}

// For the checks in props/, which say what went wrong.
inline void Require(const std::optional<std::string>& failure) {
  if (failure) Require(false, *failure);
}

}  // namespace sanesym::fuzz
