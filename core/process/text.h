// Takes apart the lines of text that the kernel prints.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sanesym {

// Removes the text up to the separator, and that too.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

constexpr bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

inline void SkipBlanks(std::string_view& text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
}

// Empty if only blanks are left.
inline std::string_view TakeWord(std::string_view& text) {
  SkipBlanks(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, IsBlank));
  text.remove_prefix(word.size());
  return word;
}

// All of the word must be the number. A hexadecimal one may start with 0x.
template <typename Number = uint64_t>
std::optional<Number> WordAsNumber(std::string_view word, int base) {
  if (base == 16 && word.starts_with("0x")) word.remove_prefix(2);
  Number value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value, base);
  return error == std::errc() && stop == word.end() ? std::optional(value) : std::nullopt;
}

}  // namespace sanesym
