// AArch64. `$x` and `$d` mark code and data. Instructions are little-endian in every file.
//
// A stub is `adrp x16, page; ldr x17, [x16, #offset]; add x16, ...; br x17`. With branch
// protection, `bti c` comes first or `autia1716` before the branch, and it is padded to 24 bytes.
#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

constexpr uint32_t kBtiC = 0xd503245f;
constexpr uint32_t kAutia1716 = 0xd503219f;
constexpr uint32_t kNop = 0xd503201f;
constexpr uint32_t kBrX17 = 0xd61f0220;

constexpr bool IsAdrpX16(uint32_t word) { return (word & 0x9f00001f) == 0x90000010; }
constexpr bool IsLdrX17FromX16(uint32_t word) { return (word & 0xffc003ff) == 0xf9400211; }
constexpr bool IsAddToX16(uint32_t word) { return (word & 0xffc003ff) == 0x91000210; }

std::optional<Stub> Decode(const StubSite& site) {
  ByteReader code(site.code, std::endian::little);
  uint32_t adrp = code.U32();
  if (adrp == kBtiC) adrp = code.U32();
  const uint64_t own_page = (site.address.value + code.position() - 4) & ~uint64_t{0xfff};
  const uint32_t ldr = code.U32();
  uint32_t branch = code.U32();
  if (IsAddToX16(branch)) branch = code.U32();
  if (branch == kAutia1716) branch = code.U32();
  if (!IsAdrpX16(adrp) || !IsLdrX17FromX16(ldr) || branch != kBrX17) return std::nullopt;

  uint32_t size = code.position();
  while (size < 24 && code.U32() == kNop) size += 4;
  const uint64_t pages = SignExtend(((adrp >> 5 & 0x7ffff) << 2) | (adrp >> 29 & 3), 21);
  return Stub{own_page + (pages << 12) + uint64_t{ldr >> 10 & 0xfff} * 8, size};
}

}  // namespace

const Architecture kAarch64{
    .name = "AArch64",
    .stubs = {Decode, 4, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
};

}  // namespace sanesym
