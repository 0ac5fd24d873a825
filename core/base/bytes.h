#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/checked.h"

namespace sanesym {

using Bytes = std::span<const uint8_t>;

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

constexpr std::optional<Bytes> Slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (!Fits(offset, size, bytes.size())) return std::nullopt;
  return bytes.subspan(offset, size);
}

// A cursor that never leaves its bytes. After a read past the end every read gives 0 and ok() is
// false, so a parser can read a whole record and check once.
class ByteReader {
 public:
  ByteReader() = default;
  ByteReader(Bytes bytes, std::endian order)
      : begin_(bytes.data()), next_(begin_), end_(begin_ + bytes.size()), order_(order) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool empty() const { return next_ == end_; }
  [[nodiscard]] size_t position() const { return next_ - begin_; }
  [[nodiscard]] size_t remaining() const { return end_ - next_; }
  [[nodiscard]] std::endian order() const { return order_; }

  void Invalidate() {
    ok_ = false;
    next_ = end_;
  }

  void Seek(uint64_t position) {
    if (!ok_ || position > static_cast<size_t>(end_ - begin_)) return Invalidate();
    next_ = begin_ + position;
  }

  void Skip(uint64_t size) {
    if (size > remaining()) [[unlikely]]
      return Invalidate();
    next_ += size;
  }

  Bytes Take(uint64_t size) {
    const uint8_t* start = next_;
    Skip(size);
    return ok_ ? Bytes(start, size) : Bytes();
  }

  template <typename Integer>
  Integer Read() {
    Integer value = 0;
    if (sizeof value > remaining()) [[unlikely]] {
      Invalidate();
      return 0;
    }
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return order_ == std::endian::native ? value : std::byteswap(value);
  }

  uint8_t U8() { return Read<uint8_t>(); }
  uint16_t U16() { return Read<uint16_t>(); }
  uint32_t U32() { return Read<uint32_t>(); }
  uint64_t U64() { return Read<uint64_t>(); }

  // An unsigned number of 1, 2, 4 or 8 bytes.
  uint64_t Unsigned(size_t size) {
    if (size == 8) return U64();
    if (size == 4) return U32();
    if (size == 2) return U16();
    if (size == 1) return U8();
    Invalidate();
    return 0;
  }

  uint64_t Uleb() { return Leb</*kSigned=*/false>(); }
  int64_t Sleb() { return static_cast<int64_t>(Leb</*kSigned=*/true>()); }

  // Text up to a NUL, which is consumed too.
  std::string_view CString() {
    const size_t length = AsText({next_, end_}).find('\0');
    const Bytes text = Take(length);
    Skip(1);
    return AsText(text);
  }

 private:
  template <bool kSigned>
  uint64_t Leb() {
    uint64_t value = 0;
    // Assemblers pad these numbers, but never to more than 16 bytes.
    for (unsigned shift = 0; next_ != end_ && shift < 16 * 7; shift += 7) {
      const uint8_t byte = *next_++;
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) [[likely]]
        return kSigned && shift < 57 ? SignExtend(value, shift + 7) : value;
    }
    Invalidate();
    return 0;
  }

  const uint8_t* begin_ = nullptr;
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  std::endian order_ = std::endian::native;
  bool ok_ = true;
};

}  // namespace sanesym
