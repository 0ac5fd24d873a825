#pragma once

#include <optional>
#include <string>

namespace sanesym::props {

// What a check returns: unset if the property holds, else what went wrong.
using Failure = std::optional<std::string>;

}  // namespace sanesym::props
