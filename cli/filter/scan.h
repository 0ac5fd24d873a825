// Small steps for the parsers of log lines. Each removes what it reads, and nothing if it fails.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cli/io/build_id.h"
#include "core/base/text.h"

namespace sanesym::cli {

inline constexpr std::string_view kDigits = "0123456789";

constexpr bool IsIdentifierChar(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

inline std::string_view TakeAnyOf(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// `prefix`, and then hexadecimal digits.
inline std::optional<uint64_t> TakeHex(std::string_view& text, std::string_view prefix) {
  std::string_view rest = text;
  if (!Skip(rest, prefix)) return std::nullopt;
  const std::optional<uint64_t> number = WordAsNumber(TakeAnyOf(rest, kHexDigits), 16);
  if (number) text = rest;
  return number;
}

}  // namespace sanesym::cli
