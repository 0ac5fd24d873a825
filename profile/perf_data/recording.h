// Reads perf.data from front to back, and hands out its records as they come.
#pragma once

#include <linux/perf_event.h>

#include <bit>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/adjust/layout.h"
#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/base/interner.h"
#include "core/base/result.h"
#include "core/file/file_status.h"

namespace sanesym::perf {

// Whose address it is. Guests and hypervisors are foreign: the recording has no files for them.
enum class Mode : uint8_t { kUser, kKernel, kForeign };

inline constexpr uint32_t kNone = IdTable::kNone;
inline constexpr uint32_t kNoProcess = UINT32_MAX;
// The kernel's own mapping has this path, followed by the name of a symbol.
inline constexpr std::string_view kKernelPath = "[kernel.kallsyms]";

struct Task {
  friend bool operator==(Task, Task) = default;

  uint32_t pid = kNoProcess;
  uint32_t tid = kNoProcess;
};

struct Sample {
  // An index into Recording::events.
  uint32_t event = 0;
  Mode mode = Mode::kUser;
  Task task;
  // 0 if the recording has no times.
  uint64_t time = 0;
  // The number of changes before it in the file, which settles equal times.
  uint32_t changes_before = 0;
  uint32_t cpu = kNone;
  uint64_t period = 0;
  std::optional<RuntimeAddress> code;
  std::optional<RuntimeAddress> data;
  // Words of 8 bytes: addresses, innermost first, and the kernel's PERF_CONTEXT marks.
  ByteReader chain;
  // Entries of 24 bytes, the latest first: from, to and flags.
  ByteReader branches;
  // PERF_SAMPLE_REGS_ABI_*, and a word for each bit of Event::user_registers unless that is NONE.
  uint64_t register_abi = 0;
  ByteReader registers;
  // The part of the copy of the user's stack that is real, from the stack pointer up.
  Bytes stack;
  // How much the kernel tried to copy.
  uint64_t stack_room = 0;
};

struct Mapped {
  Mode mode = Mode::kUser;
  uint32_t pid = 0;
  Mapping mapping;
  // False for PROT_NONE.
  bool accessible = true;
  std::string path;
  // A record has one or the other.
  std::vector<uint8_t> build_id;
  Inode inode;
};

struct Forked {
  Task child;
  Task parent;
  // Made up by perf for a task that was already running.
  bool made_up = false;
};

struct Named {
  Task task;
  std::string name;
  bool exec = false;
};

// Code that the kernel made or freed while it ran, such as a BPF program.
struct KernelCode {
  RuntimeAddress start;
  uint64_t size = 0;
  std::string name;
  bool freed = false;
};

struct Exited {
  Task task;
};

// The kernel dropped records, because a buffer was full.
struct Lost {};

using Change = std::variant<Mapped, Forked, Named, Exited, KernelCode, Lost>;

class Listener {
 public:
  virtual ~Listener() = default;
  // From SurveyRecording.
  virtual void OnChange(uint64_t /*time*/, Change /*change*/) {}  // NOLINT(*-value-param)
  virtual void OnSampleTime(uint64_t /*time*/, Mode /*mode*/) {}
  // From ReadSamples.
  virtual void OnSample(const Sample& /*sample*/) {}
};

struct Event {
  // Whether its samples tell of another thread, which slept, in their raw data.
  [[nodiscard]] bool is_off_cpu() const { return has_bpf_output && name == "offcpu-time"; }
  // Whether its periods are nanoseconds.
  [[nodiscard]] bool counts_time() const { return is_clock || is_off_cpu(); }
  [[nodiscard]] bool has_chain() const {
    return (sample_type & PERF_SAMPLE_CALLCHAIN) != 0 || is_off_cpu();
  }
  [[nodiscard]] bool copies_stack() const { return (sample_type & PERF_SAMPLE_STACK_USER) != 0; }
  // Whether its branches are the calls that have not returned, as with `--call-graph lbr`.
  [[nodiscard]] bool has_branch_calls() const {
    return (sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
           (branch_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
  }
  [[nodiscard]] bool has_stacks() const {
    return has_chain() || copies_stack() || has_branch_calls();
  }

  std::string name;
  // As in perf_event_attr.
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t branch_type = 0;
  uint64_t user_registers = 0;
  bool has_bpf_output = false;
  bool is_clock = false;
  // The period of a sample that states none.
  uint64_t period = 0;
  bool inherited = false;
  // Whether records other than samples end with their task, time and event.
  bool has_trailers = false;
  // As for clock_gettime. Unset for perf's own clock.
  std::optional<int32_t> clock_id;
  // The most frames that the kernel puts into a chain.
  uint32_t max_depth = PERF_MAX_STACK_DEPTH;
  bool omits_kernel_chain = false;
  bool omits_user_chain = false;
};

// The parts of call chains that the kernel walked only when it went back to the process. The
// samples that it took until then have the cookie of that part.
class DeferredChains {
 public:
  void Add(uint64_t cookie, std::span<const uint64_t> addresses) {
    const uint32_t chain = chains_.Add(addresses);
    const uint32_t index = cookies_.Add(cookie);
    if (index == chain_by_cookie_.size()) chain_by_cookie_.push_back(chain);
    // Nothing tells which of two different chains is whose.
    if (chain_by_cookie_[index] != chain) chain_by_cookie_[index] = kNone;
  }

  // The same for equal chains. kNone if there is none.
  [[nodiscard]] uint32_t NumberOf(uint64_t cookie) const {
    const uint32_t index = cookies_.Find(cookie);
    return index == kNone ? kNone : chain_by_cookie_[index];
  }
  // Empty if there is none.
  [[nodiscard]] std::span<const uint64_t> Find(uint64_t cookie) const {
    const uint32_t number = NumberOf(cookie);
    return number == kNone ? std::span<const uint64_t>() : chains_[number];
  }

 private:
  Interner<uint64_t> cookies_;
  std::vector<uint32_t> chain_by_cookie_;
  ListInterner<uint64_t> chains_;
};

// From the recording's times to the CPU's counter.
struct CounterClock {
  [[nodiscard]] uint64_t ToCounter(uint64_t time) const {
    return (static_cast<__uint128_t>(time - zero) << shift) / multiplier;
  }

  uint64_t shift = 0;
  uint64_t multiplier = 1;
  uint64_t zero = 0;
};

// One moment on both clocks.
struct TimeOfDay {
  std::chrono::sys_time<std::chrono::nanoseconds> wall;
  uint64_t time = 0;
};

// All that is not a sample or a change. Some of it comes last in the file.
struct Recording {
  // Empty if there is none.
  [[nodiscard]] std::vector<uint8_t> BuildIdOf(std::string_view path) const {
    const auto found = build_ids.find(path);
    return found == build_ids.end() ? std::vector<uint8_t>() : found->second;
  }

  std::vector<Event> events;
  // By path. perf reads these from the files when the recording ends.
  std::map<std::string, std::vector<uint8_t>, std::less<>> build_ids;
  // perf's own command line, with blanks between the words.
  std::string command;
  std::string host;
  std::string kernel_release;
  std::string cpu_id;
  // As `uname -m` prints it.
  std::string architecture;
  std::endian order = std::endian::little;
  DeferredChains deferred_chains;
  std::optional<CounterClock> counter;
  std::optional<TimeOfDay> time_of_day;
  // Records that the kernel dropped before perf saw them.
  uint64_t lost = 0;
  // Records that are too short for their type, or belong to no event.
  uint64_t unreadable = 0;
  bool has_hardware_trace = false;
  // Why the reading stopped early. Empty if the recording is whole.
  std::string cut;
};

// Lends any number of the bytes from `offset` on, until its next call. None only at the end.
using Source = std::function<Result<Bytes>(uint64_t offset)>;

// Borrows the bytes.
Source SourceOf(Bytes bytes);

// The first pass, for all but the contents of samples. Fails if there is no usable header. Damage
// after that ends the reading, and sets Recording::cut. `parts` are the files data.0, data.1 and so
// on that `perf record --threads` writes.
Result<Recording> SurveyRecording(const Source& source, Listener& listener,
                                  std::span<const Source> parts = {});

// The second pass, for the samples. It adds the damage that it finds in them to `surveyed`.
Result<void> ReadSamples(const Source& source, Recording& surveyed, Listener& listener,
                         std::span<const Source> parts = {});

}  // namespace sanesym::perf
