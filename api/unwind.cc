// From registers and a copy of a stack to its frames.
#include <elf.h>
#include <link.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "api/output.h"
#include "api/source.h"
#include "core/space/process_code.h"

// The linker's name for the header of the file that this code is in.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace sanesym::api {
namespace {

std::optional<unwind::Target> TargetOf(const sanesym_sample& sample) {
  if (sample.machine == 0)
    return unwind::Target::OfElf(__ehdr_start.e_machine, sizeof(void*) == 8, std::endian::native);
  return unwind::Target::OfElf(sample.machine, !sample.is_32_bit,
                               sample.is_big_endian ? std::endian::big : std::endian::little);
}

unwind::Registers RegistersOf(const sanesym_sample& sample, const unwind::Target& target) {
  return unwind::Registers::OfPerf(
      {target.abi, std::endian::native}, sample.register_mask,
      {reinterpret_cast<const uint8_t*>(sample.registers), sizeof sample.registers});
}

sanesym_stack_end EndOf(const unwind::Stack& stack) {
  if (stack.is_whole()) return SANESYM_STACK_WHOLE;
  if (stack.end == unwind::End::kCut) return SANESYM_STACK_CUT;
  if (stack.end == unwind::End::kOtherStack) return SANESYM_STACK_SWITCHED;
  return stack.end == unwind::End::kNoRule ? SANESYM_STACK_NO_RULE : SANESYM_STACK_BROKEN;
}

IdleUnwinder TakeUnwinder(Shared& shared, const unwind::Target& target) {
  // 256 KiB.
  constexpr unsigned kRuleBits = 12;
  const std::lock_guard lock(shared.unwinders_mutex);
  const auto idle = std::ranges::find_if(shared.unwinders, [&](const IdleUnwinder& each) {
    return each.target.abi == target.abi && each.target.order == target.order;
  });
  if (idle == shared.unwinders.end())
    return {target, unwind::Unwinder(unwind::RuleCache(kRuleBits))};
  IdleUnwinder taken = std::move(*idle);
  shared.unwinders.erase(idle);
  return taken;
}

// Null if the snapshot still holds. Which mappings matter is known only after unwinding.
std::shared_ptr<const ProcessSnapshot> NewerSnapshot(const Opened& opened,
                                                     const ProcessSnapshot& used,
                                                     const unwind::Stack& stack, uint32_t flags) {
  if ((flags & SANESYM_NO_REFRESH) != 0) return nullptr;
  std::vector<RuntimeAddress> addresses;
  addresses.reserve(stack.frames.size());
  for (const unwind::Frame& frame : stack.frames) addresses.push_back(frame.lookup_address());
  // A return address in a new library looks like no code at all.
  const bool may_lack_code = !stack.is_whole() && stack.end != unwind::End::kCut;
  const auto now = may_lack_code || std::ranges::any_of(stack.frames, &unwind::Frame::hides_caller)
                       ? opened.WholeSnapshot(flags)
                       : opened.SnapshotFor(addresses, Depth::kSymbols, flags);
  return now.get() == &used ? nullptr : now;
}

const sanesym_stack* Publish(const unwind::Stack& stack) {
  const size_t count = stack.frames.size();
  auto output = std::make_unique<Output>();
  const std::span<uint64_t> addresses = output->Allocate<uint64_t>(count);
  const std::span<uint64_t> lookups = output->Allocate<uint64_t>(count);
  const std::span<bool> gaps = output->Allocate<bool>(count);
  for (size_t i = 0; i < count; ++i) {
    addresses[i] = stack.frames[i].address.value;
    lookups[i] = stack.frames[i].lookup_address().value;
    gaps[i] = stack.frames[i].hides_caller;
  }
  return Output::Publish(std::move(output),
                         sanesym_stack{sizeof(sanesym_stack), count, addresses.data(),
                                       lookups.data(), gaps.data(), EndOf(stack)});
}

Outcome<const sanesym_stack*> Unwind(const Opened& opened, const sanesym_sample& sample,
                                     uint32_t flags) {
  const std::optional<unwind::Target> target = TargetOf(sample);
  if (!target) return Refuse(SANESYM_UNSUPPORTED, "stacks of this machine cannot be unwound");
  const unwind::Registers registers = RegistersOf(sample, *target);
  if (!registers.Has(target->abi->program_counter) || !registers.Has(target->abi->stack_pointer))
    return Invalid("the registers lack the program counter or the stack pointer");
  const Bytes copy(static_cast<const uint8_t*>(sample.stack), sample.stack_size);

  IdleUnwinder taken = TakeUnwinder(*opened.shared, *target);
  // It lies in the unwinder.
  const unwind::Stack* stack = nullptr;
  const auto unwind_in = [&](const ProcessSnapshot& snapshot) -> Result<void> {
    const SnapshotCode code(snapshot);
    stack = &taken.unwinder.Unwind(*target, code, registers, copy);
    if (code.HasChanged()) return Fail("{}", Describe(Miss::kFileChanged));
    return {};
  };
  const auto last_seen = opened.SnapshotFor({}, Depth::kSymbols, flags);
  SANESYM_TRY(unwind_in(*last_seen));
  if (const auto newer = NewerSnapshot(opened, *last_seen, *stack, flags))
    SANESYM_TRY(unwind_in(*newer));
  std::unique_ptr<const sanesym_stack, void (*)(const void*)> result(Publish(*stack), sanesym_free);
  const std::lock_guard lock(opened.shared->unwinders_mutex);
  opened.shared->unwinders.push_back(std::move(taken));
  return result.release();
}

}  // namespace

extern "C" sanesym_status sanesym_unwind(const sanesym_source* source, const sanesym_sample* sample,
                                         uint32_t flags, const sanesym_stack** stack,
                                         sanesym_error* error) {
  const auto unwind = [&]() -> Outcome<const sanesym_stack*> {
    SANESYM_TRY(CheckFlags(flags, SANESYM_NO_REFRESH));
    if (sample == nullptr) return Invalid("the sample is NULL");
    const Outcome<sanesym_sample> given = ReadSized(sample);
    SANESYM_TRY(given);
    if (given->stack == nullptr && given->stack_size != 0) return Invalid("the stack is NULL");
    const auto opened = Source::Current(source, flags);
    SANESYM_TRY(opened);
    if (!(*opened)->is_process())
      return Refuse(SANESYM_UNSUPPORTED, "only the stack of a process can be unwound");
    return Unwind(**opened, *given, flags);
  };
  return Produce(Source::ThreadsOf(source), stack, error, unwind);
}

}  // namespace sanesym::api
