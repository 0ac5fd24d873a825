// How the C interface captures a stack, and why it says that one ends.
#include <elf.h>
#include <gtest/gtest.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): <csignal> lacks sigaction.
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <span>
#include <vector>

#include "sanesym/sources.h"

namespace sanesym::props {
namespace {

using v1::SharedSymbolizer;
using v1::Source;

constexpr uint64_t kStack = 0x8000;
constexpr size_t kPage = 0x1000;

// On x86-64. The registers are perf's 7th to 9th.
sanesym_sample SampleOf(uint64_t code, uint64_t frame_pointer, std::span<const uint64_t> stack) {
  return {.struct_size = sizeof(sanesym_sample),
          .machine = EM_X86_64,
          .register_mask = 0x1c0,
          .registers = {frame_pointer, kStack, code},
          .stack = stack.data(),
          .stack_size = stack.size_bytes()};
}

TEST(Stacks, SayWhyTheyEnd) {
  const sanesym_region code{sizeof code, kPage, kPage, 0, PROT_EXEC};
  const Source process =
      *SharedSymbolizer::Create()->OpenMappings({sizeof(sanesym_mappings), &code, 1});
  const auto end_of = [&](uint64_t frame_pointer, const std::vector<uint64_t>& stack) {
    return (*process.Unwind(SampleOf(kPage, frame_pointer, stack)))->end;
  };
  EXPECT_EQ(end_of(kStack, {0}), SANESYM_STACK_CUT);
  EXPECT_EQ(end_of(kStack + 1, {0, 0}), SANESYM_STACK_NO_RULE);
  EXPECT_EQ(end_of(kStack, {0, 3 * kPage}), SANESYM_STACK_BROKEN);
}

TEST(Stacks, ReachIntoNewCodeUnlessARefreshIsForbidden) {
  constexpr size_t kPart = 1 << 16;
  auto* const memory =
      static_cast<char*>(mmap(nullptr, 2 * kPart, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto old_code = reinterpret_cast<uintptr_t>(memory);
  ASSERT_EQ(mprotect(memory, kPart, PROT_READ | PROT_EXEC), 0);
  const Source process = *SharedSymbolizer::Create()->OpenProcess(0);
  const std::array<uint64_t, 2> stack{1, old_code + kPart + 8};
  const sanesym_sample sample = SampleOf(old_code, kStack, stack);
  EXPECT_EQ((*process.Unwind(sample))->count, 1U);
  ASSERT_EQ(mprotect(memory + kPart, kPart, PROT_READ | PROT_EXEC), 0);
  EXPECT_EQ((*process.Unwind(sample, SANESYM_NO_REFRESH))->count, 1U);
  EXPECT_EQ((*process.Unwind(sample))->count, 2U);
  munmap(memory, 2 * kPart);
}

TEST(Stacks, OfAHandlerOnItsOwnStackEndAtTheSwitch) {
  static sanesym_sample sample;
  static std::array<uint8_t, 1 << 16> copy;
  static std::array<uint8_t, 1 << 18> own_stack;
  struct sigaction action{}, old_action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int /*signal*/) {
    ucontext_t context;
    getcontext(&context);
    sanesym_capture(&context, copy.data(), copy.size(), &sample);
  };
  const stack_t alternate{.ss_sp = own_stack.data(), .ss_size = own_stack.size()};
  stack_t old_stack{};
  ASSERT_EQ(sigaltstack(&alternate, &old_stack), 0);
  sigaction(SIGUSR1, &action, &old_action);
  raise(SIGUSR1);
  sigaction(SIGUSR1, &old_action, nullptr);
  sigaltstack(&old_stack, nullptr);
  const Source process = *SharedSymbolizer::Create()->OpenProcess(0);
  EXPECT_EQ((*process.Unwind(sample))->end, SANESYM_STACK_SWITCHED);
}

TEST(Stacks, ThatCannotBeCopiedAreEmptyAndKeepErrno) {
  const ucontext_t context{};
  uint64_t word = 0;
  sanesym_sample sample;
  errno = EDOM;
  EXPECT_TRUE(sanesym_capture(&context, &word, sizeof word, &sample));
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(sample.stack_size, 0U);
}

}  // namespace
}  // namespace sanesym::props
