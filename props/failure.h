#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sanesym::props {

// What a check returns: unset if the property holds, else what went wrong.
using Failure = std::optional<std::string>;

// As `property: what went wrong`.
inline Failure Named(std::string_view property, const Failure& failure) {
  return failure ? Failure(std::string(property) + ": " + *failure) : std::nullopt;
}

}  // namespace sanesym::props
