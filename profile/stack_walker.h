// Gives each sample its stack: the kernel's frames, and under them those of the process. These come
// from a copy of its stack, from the CPU's list of calls (LBR), or from a frame-pointer chain,
// which may have been deferred to a later record. Where frames are missing, a place stands for
// them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/interner.h"
#include "core/unwind/unwinder.h"
#include "profile/places.h"
#include "profile/recorded_code.h"
#include "profile/sample_stream.h"
#include "profile/stack_ends.h"

namespace sanesym::perf {

// For one thread.
class StackWalker {
 public:
  struct Walked {
    PlaceId leaf = 0;
    // A number for the list of callers, innermost first.
    uint32_t callers = 0;
  };

  // It adds to `places` and `callers`. All must outlive it.
  StackWalker(const SampleStream& stream, Places& places, ListInterner<PlaceId>& callers);

  Walked Walk(const Sample& sample, const RecordedSpace& space);
  // Of all samples so far.
  [[nodiscard]] const StackEnds& ends() const { return ends_; }

 private:
  struct Outcome {
    Walked walked;
    // Unset for a whole stack.
    std::optional<Truncation> truncation;
    bool has_gap = false;
    // The samples that get the same from the same chain.
    Places::Steady steady;
  };

  // These work on the sample of the current call of Walk.
  Outcome RecallOrBuild();
  uint32_t EffectOfLeaf(PlaceId place, RuntimeAddress address);
  Outcome Build();
  bool NoticeChange();
  void SplitChain();
  void AddUserFrames();
  void Unwind();
  void FollowBranches();
  void CheckChain();
  std::optional<unwind::Target> TargetOfCode(std::span<const uint64_t> addresses);
  void Add(Mode mode, RuntimeAddress address);
  void Add(const unwind::Stack& stack);
  void AddUncheckedChain();
  void AddGap();
  void NoteCutCopy(uint64_t stack_pointer, uint64_t bytes_needed);

  const History& history_;
  const Recording& recording_;
  Places& places_;
  ListInterner<PlaceId>& callers_;
  RecordedCode code_;
  unwind::Unwinder unwinder_;
  StackEnds ends_;

  // By the word before a sample's registers.
  std::array<std::optional<unwind::Target>, 4> targets_;
  // What TargetOfCode found last, and for which process.
  std::optional<unwind::Target> last_target_;
  std::optional<uint64_t> version_of_target_;

  // Each chain is checked once. A key has all that the callers depend on, but for the time.
  ListInterner<uint64_t> chains_;
  std::vector<Outcome> outcomes_;
  size_t chain_words_ = 0;
  std::vector<uint64_t> key_;
  // By place.
  std::vector<uint32_t> effects_;

  const Sample* sample_ = nullptr;
  const Event* event_ = nullptr;
  const RecordedSpace* space_ = nullptr;
  Outcome outcome_;
  // The leaf first.
  std::vector<PlaceId> stack_;
  // The process's part of the chain: its program counter, then return addresses.
  std::vector<uint64_t> user_chain_;
  bool is_deferred_ = false;
  bool is_kernel_part_cut_ = false;
};

}  // namespace sanesym::perf
