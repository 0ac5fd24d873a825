#include "profile/stack_ends.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace sanesym::perf {
namespace {

// The most that perf takes. A record's other fields come out of it.
constexpr uint64_t kLargestCopy = 65528;
constexpr uint64_t kLargestSureCopy = 60 << 10;

std::string AdviceOnCopy(const StackEnds& ends) {
  const auto rounded = [](uint64_t bytes) {
    return (bytes + kSmallestPage - 1) / kSmallestPage * kSmallestPage;
  };
  if (ends.bytes_for_all <= kLargestSureCopy && ends.bytes_for_all > ends.bytes_copied)
    return fmt::format("--call-graph dwarf,{} would have been enough", rounded(ends.bytes_for_all));
  if (ends.bytes_copied > kLargestSureCopy)
    return "perf copies no more; build with -fno-omit-frame-pointer and record with -g";
  const uint64_t next = rounded(std::max(ends.bytes_copied * 4, ends.bytes_for_a_step));
  return fmt::format("try --call-graph dwarf,{}", std::min(next, kLargestCopy));
}

std::string Cause(Truncation truncation, const StackEnds& ends) {
  switch (truncation) {
    case Truncation::kCopyTooSmall:
      return fmt::format("at the end of the {} bytes that were copied; {}", ends.bytes_copied,
                         AdviceOnCopy(ends));
    case Truncation::kCopyFailed:
      return "where the kernel could not read the stack, as when it grows or the process exits";
    case Truncation::kDepthLimit:
      return "at the kernel's depth limit; raise the sysctl kernel.perf_event_max_stack";
    case Truncation::kBranchLimit:
      return "where the CPU's list of calls ends; record with --call-graph dwarf";
    case Truncation::kNotRecorded:
      return "because the process's frames are not in the recording";
    case Truncation::kOtherStack:
      return "where the caller is on another stack, as under Go's systemstack or a sigaltstack";
    case Truncation::kNoCode:
      return "where no code is mapped, as during an exec";
    case Truncation::kUnknownFile:
      return "in a file that is missing or is not the one that ran";
    case Truncation::kUnknownMachine:
      return "or may, since sanesym cannot unwind or check stacks of this architecture";
    case Truncation::kNoFramePointer:
      return "in code that keeps no frame pointer; record with --call-graph dwarf";
    case Truncation::kNoRule:
      break;
  }
  return "in code that has neither unwind tables nor a frame pointer; if that is Java, run it with "
         "-XX:+PreserveFramePointer";
}

}  // namespace

StackEnds& StackEnds::operator+=(const StackEnds& other) {
  stacks += other.stacks;
  gaps += other.gaps;
  std::ranges::transform(truncated, other.truncated, truncated.begin(), std::plus());
  bytes_copied = std::max(bytes_copied, other.bytes_copied);
  bytes_for_a_step = std::max(bytes_for_a_step, other.bytes_for_a_step);
  bytes_for_all = std::max(bytes_for_all, other.bytes_for_all);
  return *this;
}

std::vector<std::string> StackEnds::Describe() const {
  const auto share = [&](uint64_t count) {
    return fmt::format("{} of {} stacks ({:.2f}%)", count, stacks,
                       100.0 * static_cast<double>(count) / static_cast<double>(stacks));
  };
  std::vector<std::string> lines;
  if (const uint64_t total = std::reduce(truncated.begin(), truncated.end()))
    lines.push_back(share(total) + " end early, and are rooted at [truncated]");
  for (size_t cause = 0; cause < truncated.size(); ++cause) {
    if (truncated[cause] == 0) continue;
    lines.push_back(
        fmt::format("  {} {}", truncated[cause], Cause(static_cast<Truncation>(cause), *this)));
  }
  if (gaps != 0) lines.push_back(share(gaps) + " may lack frames, shown as [unknown caller]");
  return lines;
}

}  // namespace sanesym::perf
