// Puts a recording's records in order of time, follows its tasks, and counts equal samples as one.
// It opens no file: which files ran is certain only once the recording has ended.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>
#include <vector>

#include "core/perf/interner.h"
#include "core/perf/recording.h"

namespace sanesym::perf {

inline constexpr uint32_t kNone = IdTable::kNone;

// A jitdump that a process mapped, or that an ancestor had when it forked.
struct DumpUse {
  // Of its Mapped.
  uint32_t step = 0;
  // What the ancestor compiled after this time is not the process's.
  uint64_t until = UINT64_MAX;
};

// One address space, from a fork or exec to the next exec.
struct Process {
  uint32_t pid = 0;
  // 0 if it was running before the recording.
  uint64_t started = 0;
  // The latest last.
  std::vector<DumpUse> dumps;
};

// The start of a process, with a copy of its parent's mappings if it has one.
struct Started {
  uint32_t parent = kNone;
};

// Steps are numbered in order of time, and their numbers are the clock of all mappings.
struct Step {
  // kNone for the kernel.
  uint32_t process = kNone;
  std::variant<Started, Mapped, KernelCode> what;
};

// A process, for as long as none of its code is mapped anew.
struct View {
  uint32_t process = 0;
  // The last step before it.
  uint32_t step = 0;
};

// What the samples of one count have in common.
struct SampleKind {
  RuntimeAddress address;
  // Differs between times at which a JIT had different code.
  uint64_t era = 0;
  uint32_t view = 0;
  // Both are 0 unless stacks are kept.
  uint32_t callers = 0;
  uint32_t thread_name = 0;
  uint16_t event = 0;
  Mode mode = Mode::kUser;
  uint8_t has_address = 0;
};

struct Weight {
  friend bool operator==(Weight, Weight) = default;
  Weight& operator+=(Weight other) {
    samples += other.samples;
    period += other.period;
    return *this;
  }

  uint64_t samples = 0;
  uint64_t period = 0;
};

struct Count {
  Weight weight;
  // Of one of the samples.
  uint64_t time = 0;
};

struct TallyOptions {
  bool stacks = false;
  // Count the address that was read or written, and not that of the code.
  bool data = false;
  // A number that is the same for two times only if the dump says the same of both, and that never
  // falls as time goes on. Without this, each time is an era.
  std::function<uint64_t(uint32_t step, const Mapped& dump, uint64_t time)> era;
};

class Tally final : public Listener {
 public:
  explicit Tally(TallyOptions options);

  void OnSample(const Sample& sample) override;
  void OnChange(uint64_t time, Change change) override;
  void OnRound() override;
  // Call this when the recording has ended.
  void Finish() { Deliver(UINT64_MAX); }

  std::vector<Process> processes;
  std::vector<Step> steps;
  std::vector<View> views;
  // Call chains without their first frame. They start in the sample's mode.
  ListInterner<uint64_t> callers;
  ListInterner<char> thread_names;
  Interner<SampleKind> kinds;
  // One for each kind.
  std::vector<Count> counts;
  // Changes that came after later samples had been counted.
  uint64_t late_changes = 0;
  // Of all records. 0 if they have no times.
  uint64_t oldest = 0;
  uint64_t newest = 0;

 private:
  struct WaitingSample {
    uint64_t time;
    uint64_t period;
    RuntimeAddress address;
    // The number of changes before it in the file, which settles equal times.
    uint32_t changes_before;
    uint32_t callers;
    Task task;
    uint16_t event;
    Mode mode;
    bool has_address;
  };

  struct WaitingChange {
    uint64_t time;
    uint32_t changes_before;
    Change change;
  };

  // What a pid or tid stands for now.
  struct Current {
    uint32_t process = kNone;
    uint32_t view = kNone;
    uint32_t thread_name = kNone;
  };

  uint32_t InternCallers(const Sample& sample, WaitingSample& waiting);
  void NoteTime(uint64_t time);
  void DeliverIfFull();
  void Deliver(uint64_t until);
  void Add(const WaitingSample& sample);
  void Apply(uint64_t time, Mapped mapped);
  void Apply(uint64_t time, Forked forked);
  void Apply(uint64_t time, const Named& named);
  void Apply(uint64_t time, KernelCode code);

  // Valid until the next call.
  Current& CurrentOf(uint32_t id);
  uint32_t Start(uint32_t pid, uint32_t parent, uint64_t time);
  uint32_t ProcessOf(uint32_t pid);
  uint32_t ViewOf(uint32_t pid);
  uint32_t ThreadNameOf(uint32_t tid);

  TallyOptions options_;
  std::vector<WaitingSample> waiting_samples_;
  std::vector<WaitingChange> waiting_changes_;
  size_t left_waiting_ = 0;
  uint32_t changes_seen_ = 0;

  uint64_t newest_before_round_ = 0;
  uint64_t newest_counted_ = 0;
  uint32_t last_kernel_step_ = 0;
  Interner<uint32_t> task_ids_;
  std::vector<Current> current_;
  std::vector<uint64_t> chain_;
};

// The mode that a word of a call chain switches to, if it is a mark and no address.
std::optional<Mode> ModeOfMark(uint64_t word);

}  // namespace sanesym::perf
