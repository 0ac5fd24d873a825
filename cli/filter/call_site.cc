#include "cli/filter/call_site.h"

#include <algorithm>
#include <optional>

#include "core/unwind/call_frames.h"
#include "core/unwind/target.h"

namespace sanesym::cli {

ElfAddress WithoutIsaBit(const ElfFile& file, ElfAddress address) {
  const bool has_bit = file.machine() == EM_ARM || file.machine() == EM_MIPS;
  return ElfAddress(has_bit ? address.value & ~uint64_t{1} : address.value);
}

bool IsInCode(const ElfFile& file, ElfAddress address) {
  return std::ranges::any_of(file.segments(), [&](const Segment& segment) {
    return segment.executable && segment.extent().Contains(address);
  });
}

FramePlace PlaceOfCall(const ModuleHandle& handle, const ElfFile& file, ElfAddress address) {
  const ElfAddress byte = WithoutIsaBit(file, address) - 1;
  return {&handle, byte, address - byte};
}

CallSite ClassifyReturnAddress(const ElfModule& module, ElfAddress address) {
  const ElfFile& file = module.elf();
  address = WithoutIsaBit(file, address);
  const auto target = unwind::Target::OfElf(file.machine(), file.is_64_bit(), file.order());
  const Segment* const segment = file.SegmentAt(address - 1);
  if (!target || segment == nullptr || file.is_debug_only()) return CallSite::kUnknown;
  const unwind::CodeView code{file.BytesAt(segment->address), address - segment->address,
                              file.order()};
  if (code.position > code.bytes.size()) return CallSite::kUnknown;
  if (std::ranges::any_of(target->abi->signal_returns,
                          [&](const auto& signal) { return code.Has(0, signal.code); }))
    return CallSite::kSignalReturn;
  if (target->abi->follows_call(code)) return CallSite::kAfterCall;
  const std::optional<unwind::FrameEntry> entry = module.call_frames().EntryAt(address);
  if (entry && entry->is_signal_frame) return CallSite::kSignalReturn;
  return entry && entry->code.first == address ? CallSite::kFunctionStart : CallSite::kNoCall;
}

}  // namespace sanesym::cli
