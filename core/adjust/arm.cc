// 32-bit ARM. Bit 0 of a function's value selects Thumb; data keeps it. `$a`, `$t` and `$d` mark
// ARM code, Thumb code and data. A big-endian file flagged BE8 has little-endian instructions.
//
// A stub adds to pc in two or three steps and ends in `ldr pc, [ip, #offset]!`, or, in the long
// form of lld and mold, loads the distance from a word after itself. Thumb callers may enter four
// bytes earlier, at `bx pc`.
#include <bit>

#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

constexpr uint64_t kPcAhead = 8;
constexpr uint16_t kThumbBxPc = 0x4778;
constexpr uint32_t kLldPadding = 0xd4d4d4d4;

// Without their twelve bits of immediate.
constexpr uint32_t kAddIpPc = 0xe28fc;
constexpr uint32_t kAddIpIp = 0xe28cc;
constexpr uint32_t kLoadPcFromIp = 0xe5bcf;

constexpr uint32_t RotatedImmediate(uint32_t word) {
  return std::rotr(word & 0xff, 2 * (word >> 8 & 0xf));
}

std::optional<Stub> DecodeShort(ByteReader code, uint64_t address) {
  uint32_t word = code.U32();
  if (word >> 12 != kAddIpPc) return std::nullopt;
  uint64_t slot = address + kPcAhead + RotatedImmediate(word);
  word = code.U32();
  for (int step = 0; step < 2 && word >> 12 == kAddIpIp; ++step) {
    slot += RotatedImmediate(word);
    word = code.U32();
  }
  if (word >> 12 != kLoadPcFromIp) return std::nullopt;
  const uint32_t size = code.position();
  return Stub{slot + (word & 0xfff), code.U32() == kLldPadding ? size + 4 : size};
}

std::optional<Stub> DecodeLong(ByteReader code, uint64_t address, std::endian data_order) {
  constexpr uint32_t kLoadIpFromLiteral = 0xe59fc004;
  constexpr uint32_t kAddPcToIp = 0xe08cc00f;
  constexpr uint32_t kJumpThroughIp = 0xe59cf000;
  if (code.U32() != kLoadIpFromLiteral || code.U32() != kAddPcToIp ||
      code.U32() != kJumpThroughIp) {
    return std::nullopt;
  }
  const uint32_t distance = ByteReader(code.Take(4), data_order).U32();
  if (!code.ok()) return std::nullopt;
  return Stub{address + 4 + kPcAhead + distance, static_cast<uint32_t>(code.position())};
}

std::optional<Stub> Decode(const StubSite& site) {
  const bool be8 = (site.file.flags() & EF_ARM_BE8) != 0;
  ByteReader code(site.code, be8 ? std::endian::little : site.file.order());
  code.Seek(code.U16() == kThumbBxPc ? 4 : 0);
  const uint64_t address = site.address.value + code.position();
  return DecodeShort(code, address).or_else([&] {
    return DecodeLong(code, address, site.file.order());
  });
}

}  // namespace

const Architecture kArm{
    .name = "ARM",
    .isa_bit = 1,
    .stubs = {Decode, 4, R_ARM_JUMP_SLOT, R_ARM_GLOB_DAT, R_ARM_IRELATIVE},
};

}  // namespace sanesym
