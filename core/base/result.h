#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace sanesym {

// One line that names the cause. It may quote input, so escape it before it reaches a terminal.
struct Error {
  std::string message;
};

template <typename T>
using Result = std::expected<T, Error>;

template <typename... Arguments>
std::unexpected<Error> Fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return std::unexpected(Error{fmt::format(format, std::forward<Arguments>(arguments)...)});
}

}  // namespace sanesym

// Returns from the calling function if the Result holds an error.
#define SANESYM_TRY(result)                                                          \
  do {                                                                               \
    if (const auto& tried = (result); !tried) return std::unexpected(tried.error()); \
  } while (false)
