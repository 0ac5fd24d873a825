// s390x. Symbols need no adjusting. The kernel's text is at address 0, which is an address like
// any other.
//
// A stub starts with `larl %r1, slot; lg %r1, 0(%r1)`. It takes 32 bytes, or 16 with mold.
#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

constexpr uint32_t kStubSize = 32;
constexpr uint16_t kLarlR1 = 0xc010;

std::optional<Stub> Decode(const StubSite& site) {
  ByteReader code(site.code, std::endian::big);
  if (code.U16() != kLarlR1) return std::nullopt;
  const uint64_t halfwords = SignExtend(code.U32(), 32);
  if (code.U32() != 0xe3101000 || code.U16() != 0x0004) return std::nullopt;
  return Stub{site.address.value + halfwords * 2, kStubSize};
}

}  // namespace

const Architecture kS390{
    .name = "s390",
    .stubs = {Decode, 16, R_390_JMP_SLOT, R_390_GLOB_DAT, R_390_IRELATIVE},
};

}  // namespace sanesym
