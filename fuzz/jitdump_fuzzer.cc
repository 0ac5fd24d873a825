// Any bytes as a jitdump: its answers agree with its claims, and its ELF files with its lines.
#include <elf.h>

#include "core/jit/jit_dump.h"
#include "fuzz/require.h"
#include "props/jit_properties.h"

namespace sanesym::fuzz {
namespace {

void CheckAnswer(const JitDump& dump, RuntimeAddress address, uint64_t time) {
  const std::span<const Claim> claims = dump.timeline().claims();
  const Claim* latest = nullptr;
  for (const Claim& claim : claims) {
    if (claim.first <= address && address <= claim.last && claim.from <= time &&
        (latest == nullptr || claim.from >= latest->from)) {
      latest = &claim;
    }
  }
  const auto hit = dump.Find(address, time);
  Require(hit.has_value() == (latest != nullptr && !latest->EndedBy(time)),
          "an address is named if and only if its latest claim lasts");
  if (!hit) return;
  Require(hit->start == latest->first, "the latest claim answers");
  Require(address - hit->start < hit->function->code.size(), "code owns only its own bytes");
}

// On ARM and MIPS no instruction has an odd address, and readers of DWARF clear that bit.
bool IsConvertible(const JitDump& dump, const JitFunction& function) {
  const uint32_t machine = dump.header().machine;
  uint64_t all_offsets = function.code.size();
  for (const SourceLine& line : function.lines) all_offsets |= line.offset;
  const bool has_isa_bit = machine == EM_ARM || machine == EM_MIPS || machine == EM_MIPS_RS3_LE;
  if (has_isa_bit && all_offsets % 2 != 0) return false;
  return !function.code.empty() && machine <= UINT16_MAX;
}

void Check(const JitDump& dump) {
  for (const Claim& claim : dump.timeline().claims()) {
    for (const RuntimeAddress address :
         {claim.first - 1, claim.first, claim.last, claim.last + 1}) {
      for (const uint64_t time : {claim.from - 1, claim.from, kEndOfTime})
        CheckAnswer(dump, address, time);
    }
  }
  for (const Timeline::Piece& piece : dump.timeline().Snapshot(kEndOfTime))
    Require(dump.FunctionOf(piece.claim) != nullptr, "what is listed is a function");
  for (const JitFunction& function : dump.functions()) {
    uint64_t next_offset = 0;
    for (const SourceLine& line : function.lines) {
      Require(line.offset >= next_offset && line.offset < function.code.size(),
              "lines rise, and lie within the code");
      next_offset = line.offset + 1;
    }
    if (!IsConvertible(dump, function)) continue;
    const props::Failure failure = props::CheckJitElf(dump, function);
    Require(!failure, failure.value_or(""));
  }
}

}  // namespace
}  // namespace sanesym::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (const auto dump = sanesym::JitDump::Parse({data, size})) sanesym::fuzz::Check(*dump);
  return 0;
}
