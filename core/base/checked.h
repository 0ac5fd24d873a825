// Arithmetic on numbers that come from a file.
#pragma once

#include <cstdint>
#include <optional>

namespace sanesym {

constexpr std::optional<uint64_t> CheckedAdd(uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::nullopt : std::optional(sum);
}

constexpr std::optional<uint64_t> CheckedMultiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::nullopt : std::optional(product);
}

// The last of `size` bytes from `first`, if there are any and they do not wrap.
constexpr std::optional<uint64_t> LastByte(uint64_t first, uint64_t size) {
  return size == 0 ? std::nullopt : CheckedAdd(first, size - 1);
}

// Whether `size` bytes at `offset` lie within `total` bytes.
constexpr bool Fits(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

// The low `bits` bits of `value`, as a two's complement number that wraps when added.
constexpr uint64_t SignExtend(uint64_t value, unsigned bits) {
  return static_cast<uint64_t>(static_cast<int64_t>(value << (64 - bits)) >> (64 - bits));
}

}  // namespace sanesym
