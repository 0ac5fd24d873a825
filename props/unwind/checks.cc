#include "props/unwind/checks.h"

#include <algorithm>
#include <atomic>

#include "core/unwind/limits.h"

namespace sanesym::props {
namespace {

using corpus::StoppedProgram;
using unwind::Code;
using unwind::End;
using unwind::Frame;
using unwind::FrameAddress;
using unwind::Stack;

constexpr uint64_t kSize = StoppedProgram::kFunctionBytes;

std::string Show(FrameAddress frame) {
  return fmt::format(" {:x}{}", frame.address.value, frame.is_return_address ? "" : "!");
}

std::string Show(const Stack& stack, std::span<const FrameAddress> truth) {
  std::string text = "\n  found:";
  for (const Frame& frame : stack.frames) text += Show(frame) + (frame.hides_caller ? " ?" : "");
  text += fmt::format(" ({})\n  truth:", Describe(stack.end));
  for (const FrameAddress frame : truth) text += Show(frame);
  return text;
}

// Tries each size that a cut stack asks for, and one byte less, until the stack is no longer cut.
Failure CheckCuts(const LoadedProgram& loaded, Bytes copy, const Stack& whole,
                  unwind::Unwinder& unwinder) {
  const auto unwind = [&](size_t size) {
    return unwinder.Unwind(loaded.target, loaded, loaded.registers, copy.first(size));
  };
  for (size_t size = 0; size <= copy.size();) {
    const Stack cut = unwind(size);
    if (cut.end != End::kCut) {
      if (cut.frames == whole.frames && cut.end == whole.end) return std::nullopt;
      return fmt::format("cut at {}, it differs but is not marked{}", size, Show(cut, {}));
    }
    if (cut.frames.size() > whole.frames.size() ||
        !std::equal(cut.frames.begin(), cut.frames.end() - 1, whole.frames.begin()) ||
        cut.frames.back().address != whole.frames[cut.frames.size() - 1].address) {
      return fmt::format("cut at {}, it is no prefix{}", size, Show(cut, {}));
    }
    if (cut.bytes_needed <= size) return fmt::format("cut at {}, it asks for no more", size);
    if (cut.bytes_needed - 1 <= copy.size() && unwind(cut.bytes_needed - 1).end != End::kCut)
      return fmt::format("cut at {}, it asks for more than it needs", size);
    size = cut.bytes_needed;
  }
  return whole.end == End::kCut ? std::nullopt : Failure("it asks for more than the whole");
}

// Makes every frame record lead to the same one, and to the same caller.
Failure CheckLoops(const StoppedProgram& program, const LoadedProgram& loaded,
                   unwind::Unwinder& unwinder) {
  const ElfFormat format = program.convention->format;
  const uint64_t record =
      loaded.registers.values[loaded.target.abi->stack_pointer] + program.stack.size() / 32 * 16;
  ByteWriter words(format);
  while (words.size() < program.stack.size()) {
    words.Word(record);
    words.Word(program.true_frames[1].address);
  }
  const Buffer copy = std::move(words).Finish();
  const size_t frames =
      unwinder.Unwind(loaded.target, loaded, loaded.registers, copy).frames.size();
  if (frames <= copy.size() / format.address_size()) return std::nullopt;
  return fmt::format("{} frames from {} bytes", frames, copy.size());
}

}  // namespace

Result<std::unique_ptr<LoadedProgram>> LoadedProgram::Load(const StoppedProgram& program) {
  Result<ElfFile> file = ElfFile::Parse(program.elf);
  SANESYM_TRY(file);
  const ElfFormat format = program.convention->format;
  const std::optional<unwind::Target> target =
      unwind::Target::OfPerf(program.convention->uname, format.is_64_bit ? 2 : 1, format.order);
  if (!target) return Fail("no target for {}", program.convention->uname);
  return std::unique_ptr<LoadedProgram>(new LoadedProgram(program, std::move(*file), *target));
}

LoadedProgram::LoadedProgram(const StoppedProgram& program, ElfFile file, unwind::Target picked)
    : target(picked),
      registers(unwind::Registers::OfPerf(target, program.register_mask, program.registers)),
      program_(program),
      file_(std::move(file)),
      frames_(file_, 0,
              {[&program] {
                 return CallFrames::DebugFrame{program.debug_frame, program.debug_frame_shift};
               },
               [&program](ElfAddress address) {
                 const uint64_t index = (address.value - StoppedProgram::kText) / kSize;
                 return CallFrames::Function{program.names.at(index),
                                             ElfAddress(StoppedProgram::kText + index * kSize)};
               }}) {
  static std::atomic<uint64_t> programs = 0;
  generation_ = ++programs;
}

Code LoadedProgram::CodeAt(RuntimeAddress address) const {
  const ElfAddress in_file(address.value - StoppedProgram::kBias);
  if (in_file.value - StoppedProgram::kText < program_.jit_code.size())
    return Code::InFile(frames_, in_file);
  const uint64_t offset = address.value - StoppedProgram::kJitText;
  if (offset >= program_.jit_code.size()) return Code::NotCode();
  return Code::Jit(Bytes(program_.jit_code).subspan(offset / kSize * kSize, kSize),
                   program_.jit_eh_frames[offset / kSize], offset % kSize);
}

Failure CheckSound(const Stack& stack, std::span<const FrameAddress> truth) {
  if (stack.frames.empty() || stack.frames.back().hides_caller)
    return "it has no last frame" + Show(stack, truth);
  // Whether the frames so far can stand for the first n true ones. Recursion leaves a choice.
  std::vector<bool> fits(truth.size() + 1);
  fits[0] = true;
  for (const Frame& frame : stack.frames) {
    for (size_t n = truth.size(); n != 0; --n)
      fits[n] = fits[n - 1] && truth[n - 1] == FrameAddress(frame);
    fits[0] = false;
    for (size_t n = 1; frame.hides_caller && n <= truth.size(); ++n)
      fits[n] = fits[n] || fits[n - 1];
  }
  if (std::ranges::count(fits, true) == 0) return "a call that never happened" + Show(stack, truth);
  if (stack.end == End::kRoot && !fits.back()) return "a false root" + Show(stack, truth);
  return std::nullopt;
}

Failure CheckWhole(const Stack& stack, std::span<const FrameAddress> truth) {
  if (const Failure failure = CheckSound(stack, truth)) return failure;
  if (stack.end != End::kRoot || stack.frames.size() != truth.size())
    return "frames are missing" + Show(stack, truth);
  return std::nullopt;
}

Failure CheckStoppedProgram(const StoppedProgram& program, unwind::Unwinder& unwinder) {
  const Result<std::unique_ptr<LoadedProgram>> made = LoadedProgram::Load(program);
  if (!made) return "opens: " + made.error().message;
  const LoadedProgram& loaded = **made;
  std::vector<FrameAddress> truth;
  truth.reserve(program.true_frames.size());
  for (const StoppedProgram::Frame frame : program.true_frames)
    truth.push_back({RuntimeAddress(frame.address), frame.is_return_address});

  const Stack stack = unwinder.Unwind(loaded.target, loaded, loaded.registers, program.stack);
  if (Failure failure = Named("true-calls", CheckSound(stack, truth))) return failure;
  if (program.can_be_unwound) {
    if (Failure failure = Named("whole-stacks", CheckWhole(stack, truth))) return failure;
  }
  if (Failure failure = Named("cut-stacks", CheckCuts(loaded, program.stack, stack, unwinder)))
    return failure;
  if (Failure failure = Named("no-loops", CheckLoops(program, loaded, unwinder))) return failure;
  if (!program.chain_can_be_checked) return std::nullopt;

  const Stack chain = unwinder.CheckChain(loaded.target, loaded, program.chain);
  if (Failure failure = Named("true-chains", CheckSound(chain, truth))) return failure;
  if (!program.chain_is_whole) return std::nullopt;
  if (Failure failure = Named("whole-chains", CheckWhole(chain, truth))) return failure;
  if (std::ranges::any_of(chain.frames, &Frame::hides_caller))
    return "whole-chains: a needless doubt" + Show(chain, truth);
  const Stack cut =
      unwinder.CheckChain(loaded.target, loaded, std::span(program.chain).first(truth.size() - 1));
  return cut.end == End::kCut ? std::nullopt : Failure("cut-chains: unmarked" + Show(cut, truth));
}

Failure CheckAnyProgram(const StoppedProgram& program) {
  const Result<std::unique_ptr<LoadedProgram>> made = LoadedProgram::Load(program);
  if (!made) return std::nullopt;
  const LoadedProgram& loaded = **made;
  unwind::Unwinder forgetful(unwind::RuleCache(2));
  unwind::Unwinder unwinder(unwind::RuleCache(6));
  const Stack stack = forgetful.Unwind(loaded.target, loaded, loaded.registers, program.stack);
  if (stack.frames.size() > unwind::kMaxFrames) return "bounded: too many frames";
  for (int round = 0; round < 2; ++round) {
    const Stack& again = unwinder.Unwind(loaded.target, loaded, loaded.registers, program.stack);
    if (again.frames != stack.frames || again.end != stack.end)
      return "cache: it changes a stack" + Show(stack, {}) + Show(again, {});
  }
  const Stack& chain = unwinder.CheckChain(loaded.target, loaded, program.chain);
  const auto address_of = [](const Frame& frame) { return frame.address.value; };
  if (std::ranges::mismatch(chain.frames, program.chain, {}, address_of).in1 != chain.frames.end())
    return "true-chains: it is no prefix of the kernel's" + Show(chain, {});
  return std::nullopt;
}

}  // namespace sanesym::props
