// Takes apart lines of text, and paths.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sanesym {

// Removes the text up to the separator, and that too.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

// False, and without effect, unless the text starts with the prefix.
inline bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// From a table of NUL-terminated strings. Empty unless it ends within `limit` bytes.
constexpr std::string_view StringAt(std::string_view table, uint64_t offset, size_t limit) {
  const std::string_view rest = table.substr(std::min<uint64_t>(offset, table.size()), limit + 1);
  const size_t length = rest.find('\0');
  return rest.substr(0, length == std::string_view::npos ? 0 : length);
}

constexpr std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

inline constexpr std::string_view kUtf16Advice = "is UTF-16; save it as UTF-8";

constexpr bool IsUtf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

constexpr bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

inline void SkipBlanks(std::string_view& text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
}

inline std::string_view TrimBlanks(std::string_view text) {
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  SkipBlanks(text);
  return text;
}

// Empty if only blanks are left.
inline std::string_view TakeWord(std::string_view& text) {
  SkipBlanks(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, IsBlank));
  text.remove_prefix(word.size());
  return word;
}

constexpr bool HasHexPrefix(std::string_view word) {
  return word.starts_with("0x") || word.starts_with("0X");
}

// All of the word must be the number. A hexadecimal one may start with 0x.
template <typename Number = uint64_t>
std::optional<Number> WordAsNumber(std::string_view word, int base) {
  if (base == 16 && HasHexPrefix(word)) word.remove_prefix(2);
  Number value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value, base);
  return error == std::errc() && stop == word.end() ? std::optional(value) : std::nullopt;
}

// In lower case.
inline std::string ToHex(std::span<const uint8_t> bytes) {
  std::string hex;
  for (const uint8_t byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

constexpr std::string_view BaseName(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// With its closing slash, or empty.
constexpr std::string_view Directory(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace sanesym
