#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sanesym::cli {

constexpr std::string_view TrimBlanks(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

// Hexadecimal after `0x`, else in the given base. Either case, blanks around it, at most 64 bits.
inline std::optional<uint64_t> ParseNumber(std::string_view text, int base = 10) {
  text = TrimBlanks(text);
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(value)
                                                                   : std::nullopt;
}

inline std::optional<uint64_t> ParseAddress(std::string_view text) { return ParseNumber(text, 16); }

}  // namespace sanesym::cli
