#include "profile/stack_walker.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cstring>

#include "profile/call_chain.h"

namespace sanesym::perf {
namespace {

using unwind::End;
using unwind::Target;

// The chains that are remembered take at most 32 MiB.
constexpr size_t kMaxChainWords = 4 << 20;

// A short recording is not worth the pages of a large cache.
unwind::RuleCache CacheFor(const History& history) {
  constexpr unsigned kLeastBits = 10;
  return unwind::RuleCache(std::clamp<unsigned>(std::bit_width(history.sample_count()) + 1,
                                                kLeastBits, unwind::RuleCache::kUsualBits));
}

}  // namespace

StackWalker::StackWalker(const SampleStream& stream, Places& places, ListInterner<PlaceId>& callers)
    : history_(stream.history()),
      recording_(stream.recording()),
      places_(places),
      callers_(callers),
      unwinder_(CacheFor(history_)) {
  for (size_t abi = 0; abi < targets_.size(); ++abi)
    targets_[abi] = Target::OfPerf(recording_.architecture, abi, recording_.order);
}

StackWalker::Walked StackWalker::Walk(const Sample& sample, const RecordedSpace& space) {
  sample_ = &sample;
  event_ = &recording_.events[sample.event];
  space_ = &space;
  const bool has_only_chain = !event_->copies_stack() && !event_->has_branch_calls();
  const Outcome outcome = has_only_chain ? RecallOrBuild() : Build();
  ++ends_.stacks;
  ends_.gaps += outcome.has_gap ? 1 : 0;
  if (outcome.truncation) ++ends_.truncated[std::to_underlying(*outcome.truncation)];
  return outcome.walked;
}

StackWalker::Outcome StackWalker::RecallOrBuild() {
  const CallChain chain(*sample_);
  const std::optional<RuntimeAddress> leaf = chain.leaf();
  if (!leaf) return Build();
  // Far more chains differ in their leaf than in what it means for the callers.
  const PlaceId place = places_.OfCode(*space_, sample_->mode, *leaf);
  const bool is_checked = sample_->mode == Mode::kUser && event_->has_stacks();
  const uint64_t effect_of_leaf = is_checked ? EffectOfLeaf(place, *leaf) : 0;
  if (effect_of_leaf == kNone) return Build();
  constexpr size_t kFront = 2;
  const Bytes words = chain.callers().Take(chain.callers().remaining());
  key_.resize(kFront + words.size() / 8);
  key_[0] = space_->version();
  key_[1] = effect_of_leaf << 32 | sample_->event << 8 | std::to_underlying(sample_->mode);
  if (!words.empty()) std::memcpy(&key_[kFront], words.data(), words.size());
  // Each cookie is new, but what it stands for is not.
  if (const std::optional<uint64_t> cookie = CookieOf(chain.callers()))
    key_.back() = recording_.deferred_chains.NumberOf(*cookie);

  if (chain_words_ > kMaxChainWords) {
    chains_ = {};
    outcomes_.clear();
    chain_words_ = 0;
  }
  const uint32_t id = chains_.Add(key_);
  if (id == outcomes_.size()) {
    chain_words_ += key_.size() + sizeof(Outcome) / 8;
    return outcomes_.emplace_back(Build());
  }
  Outcome& known = outcomes_[id];
  if (!known.steady.Holds(*space_)) return known = Build();
  known.walked.leaf = place;
  return known;
}

// kNone until a chain has shown which machine the process runs on.
uint32_t StackWalker::EffectOfLeaf(PlaceId place, RuntimeAddress address) {
  if (place >= effects_.size()) effects_.resize(size_t{place} * 2 + 1, kNone);
  if (effects_[place] != kNone || version_of_target_ != space_->version() || !last_target_)
    return effects_[place];
  code_.MoveTo(*space_);
  const uint32_t effect = unwinder_.EffectOnChain(*last_target_, code_, address);
  return effects_[place] = NoticeChange() ? kNone : effect;
}

bool StackWalker::NoticeChange() {
  if (!code_.NoticeChange()) return false;
  unwinder_ = unwind::Unwinder(CacheFor(history_));
  return true;
}

StackWalker::Outcome StackWalker::Build() {
  // A file that changed is opened again or is unknown, so a second change is very rare.
  constexpr int kMostAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    outcome_ = {};
    stack_.clear();
    code_.MoveTo(*space_);
    SplitChain();
    const size_t in_kernel = stack_.size();
    AddUserFrames();
    if (!NoticeChange()) break;
    if (attempt < kMostAttempts) continue;
    stack_.resize(std::min(stack_.size(), std::max<size_t>(in_kernel, 1)));
    outcome_.truncation = Truncation::kUnknownFile;
    break;
  }
  if (stack_.empty()) stack_.push_back(places_.WithoutAddress());
  if (outcome_.truncation) stack_.push_back(places_.OfMissingFrames(Miss::kTruncatedStack));
  outcome_.walked = {stack_.front(), callers_.Add(std::span(stack_).subspan(1))};
  return outcome_;
}

// Adds the frames that are not the process's, and leaves the others in `user_chain_`.
void StackWalker::SplitChain() {
  const CallChain chain(*sample_);
  user_chain_.clear();
  const auto add = [&](Mode mode, RuntimeAddress address, bool is_return_address) {
    if (mode == Mode::kUser) return user_chain_.push_back(address.value);
    Add(mode, address - std::min<uint64_t>(address.value, is_return_address ? 1 : 0));
  };
  if (const std::optional<RuntimeAddress> leaf = chain.leaf()) add(sample_->mode, *leaf, false);
  if (!chain.leaf() && sample_->mode != Mode::kUser) stack_.push_back(places_.WithoutAddress());
  chain.ForEachCaller(add);
  is_kernel_part_cut_ = sample_->mode == Mode::kKernel &&
                        (stack_.size() >= event_->max_depth || event_->omits_kernel_chain);

  const std::optional<uint64_t> cookie = CookieOf(sample_->chain);
  is_deferred_ = cookie.has_value();
  if (!cookie) return;
  const std::span<const uint64_t> deferred = recording_.deferred_chains.Find(*cookie);
  // It starts where the process entered the kernel, which may be the sample's own frame.
  const size_t known = std::min(user_chain_.size(), deferred.size());
  user_chain_.insert(user_chain_.end(), deferred.begin() + static_cast<ptrdiff_t>(known),
                     deferred.end());
}

void StackWalker::AddUserFrames() {
  const bool has_registers = event_->copies_stack() && !sample_->registers.empty();
  const bool has_calls = event_->has_branch_calls() && !sample_->branches.empty();
  if (sample_->mode == Mode::kForeign || !event_->has_stacks()) {
    // These stacks claim no root.
    return AddUncheckedChain();
  }
  if (!has_registers && !has_calls && user_chain_.empty()) {
    // Threads of the kernel have no more than this.
    if (is_kernel_part_cut_) {
      outcome_.truncation =
          event_->omits_kernel_chain ? Truncation::kNotRecorded : Truncation::kDepthLimit;
    } else if (is_deferred_ || sample_->mode == Mode::kUser ||
               (event_->omits_user_chain && !event_->copies_stack() && space_->has_mappings())) {
      outcome_.truncation = Truncation::kNotRecorded;
    }
    return;
  }
  if (is_kernel_part_cut_ || (sample_->mode == Mode::kKernel && !event_->has_chain())) AddGap();
  if (has_registers) return Unwind();
  event_->has_branch_calls() ? FollowBranches() : CheckChain();
}

void StackWalker::Unwind() {
  std::optional<Target> target = targets_[sample_->register_abi % targets_.size()];
  // A recording that is cut has lost its architecture.
  if (recording_.architecture.empty()) target = TargetOfCode(user_chain_);
  const Bytes values = ByteReader(sample_->registers).Take(sample_->registers.remaining());
  const unwind::Registers registers =
      target ? unwind::Registers::OfPerf(*target, event_->user_registers, values)
             : unwind::Registers();
  if (!target || !registers.Has(target->abi->program_counter)) {
    if (!user_chain_.empty()) return CheckChain();
    outcome_.truncation = target ? Truncation::kNotRecorded : Truncation::kUnknownMachine;
    return;
  }
  const unwind::Stack& stack = unwinder_.Unwind(*target, code_, registers, sample_->stack);
  Add(stack);
  // A precise event's own address may be an instruction before that of the registers.
  if (sample_->mode == Mode::kUser && sample_->code && *sample_->code != stack.frames[0].address)
    stack_[0] = places_.OfCode(*space_, Mode::kUser, *sample_->code, outcome_.steady);
  if (stack.end == End::kCut)
    NoteCutCopy(registers.values[target->abi->stack_pointer], stack.bytes_needed);
}

void StackWalker::NoteCutCopy(uint64_t stack_pointer, uint64_t bytes_needed) {
  const bool is_full = sample_->stack.size() == sample_->stack_room && sample_->stack_room != 0;
  outcome_.truncation = is_full ? Truncation::kCopyTooSmall : Truncation::kCopyFailed;
  if (!is_full) return;
  const std::optional<RecordedSpace::Region> region =
      space_->RegionAt(RuntimeAddress(stack_pointer));
  ends_ += {.bytes_copied = sample_->stack_room,
            .bytes_for_a_step = bytes_needed,
            .bytes_for_all = region ? region->last.value - stack_pointer + 1 : UINT64_MAX};
}

// Each entry is a call that has not returned: its own address, and that of its target.
void StackWalker::FollowBranches() {
  ByteReader branches = sample_->branches;
  if (user_chain_.empty()) {
    ByteReader latest = branches;
    latest.Skip(8);
    user_chain_.push_back(latest.U64());
  }
  user_chain_.resize(1);
  for (; branches.remaining() >= 24; branches.Skip(16)) user_chain_.push_back(branches.U64());
  for (const uint64_t address : user_chain_) Add(Mode::kUser, RuntimeAddress(address));
  const std::optional<Target> target = TargetOfCode(user_chain_);
  if (!target || !unwinder_.IsOutermost(*target, code_, RuntimeAddress(user_chain_.back())))
    outcome_.truncation = Truncation::kBranchLimit;
}

void StackWalker::CheckChain() {
  const size_t depth = user_chain_.size() + (is_deferred_ ? 0 : stack_.size());
  size_t checked = user_chain_.size();
  if (const std::optional<Target> target = TargetOfCode(user_chain_)) {
    const unwind::Stack& stack = unwinder_.CheckChain(*target, code_, user_chain_);
    checked = stack.frames.size();
    Add(stack);
  } else {
    AddUncheckedChain();
    outcome_.truncation = Truncation::kUnknownMachine;
  }
  if (!outcome_.truncation) return;
  if (checked == user_chain_.size() && depth >= event_->max_depth) {
    outcome_.truncation = Truncation::kDepthLimit;
  } else if (user_chain_.size() == 1 && (is_deferred_ || event_->omits_user_chain)) {
    outcome_.truncation = Truncation::kNotRecorded;
  } else if (outcome_.truncation == Truncation::kNoRule) {
    outcome_.truncation = Truncation::kNoFramePointer;
  }
}

// A chain does not say whether its process has 32 bits, but the files do.
std::optional<Target> StackWalker::TargetOfCode(std::span<const uint64_t> addresses) {
  const std::optional<Target>& widest = targets_[PERF_SAMPLE_REGS_ABI_64];
  if (!widest && !recording_.architecture.empty()) return std::nullopt;
  if (version_of_target_ == space_->version()) return last_target_;
  for (const uint64_t address : addresses) {
    const unwind::Code code = code_.CodeAt(RuntimeAddress(address));
    if (code.kind != unwind::Code::kFile) continue;
    const ElfFile& file = code.frames->file();
    version_of_target_ = space_->version();
    return last_target_ = Target::OfElf(file.machine(), file.is_64_bit(), file.order());
  }
  return widest ? widest : last_target_;
}

void StackWalker::Add(Mode mode, RuntimeAddress address) {
  stack_.push_back(places_.OfCode(*space_, mode, address, outcome_.steady));
}

void StackWalker::Add(const unwind::Stack& stack) {
  for (const unwind::Frame& frame : stack.frames) {
    Add(Mode::kUser, frame.lookup_address());
    if (frame.hides_caller) AddGap();
  }
  if (stack.is_whole()) return;
  outcome_.truncation =
      stack.end == End::kOtherStack ? Truncation::kOtherStack : Truncation::kNoRule;
  if (stack.frames.empty() || stack.end == End::kOtherStack) return;
  const unwind::Code::Kind last = code_.CodeAt(stack.frames.back().lookup_address()).kind;
  if (last == unwind::Code::kUnknownFile) outcome_.truncation = Truncation::kUnknownFile;
  if (last == unwind::Code::kNotCode) outcome_.truncation = Truncation::kNoCode;
}

void StackWalker::AddUncheckedChain() {
  for (const uint64_t& address : user_chain_)
    Add(Mode::kUser, RuntimeAddress(address) - (&address == user_chain_.data() ? 0 : 1));
}

void StackWalker::AddGap() {
  stack_.push_back(places_.OfMissingFrames(Miss::kUnknownCaller));
  outcome_.has_gap = true;
}

}  // namespace sanesym::perf
