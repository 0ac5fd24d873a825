// RISC-V. The mapping symbol `$x` may carry an ISA string with no dot before it: `$xrv64i2p1`.
// Instructions are little-endian in every file.
//
// A stub is `auipc t3, high; lw or ld t3, low(t3); jalr t1, t3` and one instruction of padding.
// The ABI has no GLOB_DAT: a slot that is not lazy gets the plain relocation of its width.
#include <cstring>

#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

constexpr uint32_t kStubSize = 16;
constexpr uint32_t kJalrT1T3 = 0x000e0367;

constexpr bool IsAuipcT3(uint32_t word) { return (word & 0xfff) == 0xe17; }
constexpr bool IsLoadT3FromT3(uint32_t word) { return (word & 0xfefff) == 0xe2e03; }

std::optional<Event> ClassifyDollarName(const char* name) {
  return std::strncmp(name, "$xrv", 4) == 0 ? std::optional(Event::kMappingSymbol) : std::nullopt;
}

std::optional<Stub> Decode(const StubSite& site) {
  ByteReader code(site.code, std::endian::little);
  const uint32_t auipc = code.U32();
  const uint32_t load = code.U32();
  if (!IsAuipcT3(auipc) || !IsLoadT3FromT3(load) || code.U32() != kJalrT1T3) return std::nullopt;
  return Stub{site.address.value + SignExtend(auipc & ~0xfffU, 32) + SignExtend(load >> 20, 12),
              kStubSize};
}

}  // namespace

const Architecture kRiscV32{
    .name = "RISC-V",
    .classify_dollar_name = ClassifyDollarName,
    .stubs = {Decode, kStubSize, R_RISCV_JUMP_SLOT, R_RISCV_32, R_RISCV_IRELATIVE},
};

const Architecture kRiscV64{
    .name = "RISC-V",
    .classify_dollar_name = ClassifyDollarName,
    .stubs = {Decode, kStubSize, R_RISCV_JUMP_SLOT, R_RISCV_64, R_RISCV_IRELATIVE},
};

}  // namespace sanesym
