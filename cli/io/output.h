#pragma once

#include <rapidjson/stringbuffer.h>

#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/result.h"

namespace sanesym::cli {

// Text on its way to a file descriptor.
class Output : public rapidjson::StringBuffer {
 public:
  [[nodiscard]] std::string_view view() const { return {stack_.Bottom<char>(), GetSize()}; }

  Output& operator<<(char c) {
    Put(c);
    return *this;
  }

  Output& operator<<(std::string_view text) {
    if (!text.empty()) std::memcpy(Push(text.size()), text.data(), text.size());
    return *this;
  }

  Output& Decimal(uint64_t value) {
    constexpr size_t kMaxDigits = 20;
    char* const begin = Push(kMaxDigits);
    Pop(begin + kMaxDigits - std::to_chars(begin, begin + kMaxDigits, value).ptr);
    return *this;
  }

  // With `0x`, in lower case, and with at least `min_digits` digits.
  Output& Hex(uint64_t value, int min_digits = 1) {
    const int unused_digits = std::min(std::countl_zero(value) / 4, 16 - min_digits);
    value <<= unused_digits * 4;
    char* const begin = Push(18);
    begin[0] = '0';
    begin[1] = 'x';
    PutEightDigits(value >> 32, begin + 2);
    PutEightDigits(value, begin + 10);
    Pop(unused_digits);
    return *this;
  }

  // Writes all of the text and empties the buffer.
  Result<void> FlushTo(int descriptor);
  // For long listings: writes to standard output once there is enough for a large write.
  Result<void> FlushIfLarge();

 private:
  // Spreads the eight nibbles over eight bytes, and makes digits of them all at once.
  static void PutEightDigits(uint32_t value, char* out) {
    constexpr uint64_t kEachByte = 0x0101010101010101;
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
    const uint64_t is_letter = (nibbles + 6 * kEachByte) >> 4 & kEachByte;
    uint64_t digits = nibbles + '0' * kEachByte + is_letter * ('a' - '0' - 10);
    if (std::endian::native == std::endian::little) digits = std::byteswap(digits);
    std::memcpy(out, &digits, sizeof digits);
  }
};

// Prints `sanesym: MESSAGE` on standard error, as one harmless line.
void Complain(std::string_view message);
void AppendComplaint(std::string_view message, Output& out);

}  // namespace sanesym::cli
