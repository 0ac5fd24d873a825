#pragma once

#include <compare>
#include <cstdint>

namespace sanesym {

// A number that can be mixed up with no other kind of address.
template <typename Kind>
struct Address {
  constexpr Address() = default;
  constexpr explicit Address(uint64_t number) : value(number) {}

  friend constexpr auto operator<=>(Address, Address) = default;
  friend constexpr Address operator+(Address a, uint64_t bytes) { return Address(a.value + bytes); }
  friend constexpr Address operator-(Address a, uint64_t bytes) { return Address(a.value - bytes); }
  friend constexpr uint64_t operator-(Address a, Address b) { return a.value - b.value; }

  uint64_t value = 0;
};

// Where a byte was in a running process.
using RuntimeAddress = Address<struct RuntimeKind>;
// Where a byte is in the file.
using FileOffset = Address<struct FileKind>;
// Where the linker put a byte: what nm and objdump print.
using ElfAddress = Address<struct ElfKind>;

// One or more bytes. The last is included, so that an extent can reach the top of memory.
struct Extent {
  [[nodiscard]] constexpr bool Contains(ElfAddress address) const {
    return first <= address && address <= last;
  }
  [[nodiscard]] constexpr uint64_t size() const { return last - first + 1; }
  friend constexpr bool operator==(Extent, Extent) = default;

  ElfAddress first;
  ElfAddress last;
};

// Of any machine that Linux runs on.
inline constexpr uint64_t kSmallestPage = 4096;

inline constexpr Extent kAllAddresses{ElfAddress(0), ElfAddress(UINT64_MAX)};

}  // namespace sanesym
