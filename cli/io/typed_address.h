#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.h"

namespace sanesym::cli {

// Hexadecimal after `0x`, else in the given base. Either case, blanks around it, at most 64 bits.
inline std::optional<uint64_t> ParseNumber(std::string_view text, int base = 10) {
  text = TrimBlanks(text);
  return WordAsNumber(text, HasHexPrefix(text) ? 16 : base);
}

// As binutils and LLVM read numbers: octal after a leading 0.
inline std::optional<uint64_t> ParseNumberAsInC(std::string_view text) {
  return ParseNumber(text, TrimBlanks(text).starts_with('0') ? 8 : 10);
}

// Gives nanoseconds, from seconds with up to nine decimals. A double would not hold them all.
inline std::optional<uint64_t> ParseSeconds(std::string_view text) {
  constexpr size_t kDecimals = 9;
  if (text == ".") return std::nullopt;
  std::string digits(TakeUntil(text, '.'));
  if (text.size() > kDecimals) return std::nullopt;
  return WordAsNumber(digits.append(text).append(kDecimals - text.size(), '0'), 10);
}

// Converts all digits at once. Takes only what programs write: 8 to 18 characters and no blanks.
inline std::optional<uint64_t> ParseBareAddress(std::string_view text) {
  using Words = uint64_t __attribute__((vector_size(16)));
  using Chars = uint8_t __attribute__((vector_size(16)));
  using Pairs = uint16_t __attribute__((vector_size(16)));
  using Packed = uint8_t __attribute__((vector_size(8)));
  constexpr uint64_t kZeros = 0x3030303030303030;
  if (std::endian::native != std::endian::little || text.size() < 8) return std::nullopt;
  const size_t digits = text.size() - (text.starts_with("0x") ? 2 : 0);
  if (digits > 16) return std::nullopt;

  // The last eight digits, and those before them, each with '0's in front to make eight.
  uint64_t low = 0;
  uint64_t high = kZeros;
  std::memcpy(&low, &text[text.size() - 8], sizeof low);
  if (digits > 8) {
    std::memcpy(&high, &text[text.size() - digits], sizeof high);
    high = (high ^ kZeros) << (16 - digits) * 8 ^ kZeros;
  } else {
    low = ((low ^ kZeros) & UINT64_MAX << (8 - digits) * 8) ^ kZeros;
  }
  const auto chars = std::bit_cast<Chars>(Words{high, low});
  const auto is_letter = std::bit_cast<Chars>((chars | 0x20) - 'a' < 6);
  const auto valid = std::bit_cast<Words>(is_letter | std::bit_cast<Chars>(chars - '0' < 10));
  if ((valid[0] & valid[1]) != UINT64_MAX) return std::nullopt;
  const auto nibbles = std::bit_cast<Pairs>((chars & 0xf) + (is_letter & 9));
  return std::byteswap(
      std::bit_cast<uint64_t>(__builtin_convertvector(nibbles << 4 | nibbles >> 8, Packed)));
}

inline std::optional<uint64_t> ParseAddress(std::string_view text) {
  if (const std::optional<uint64_t> address = ParseBareAddress(text)) return address;
  return ParseNumber(text, 16);
}

}  // namespace sanesym::cli
