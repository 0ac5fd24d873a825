#include "core/perf/tally.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/perf/format.h"
#include "core/perf/limits.h"
#include "core/process/jit_files.h"

namespace sanesym::perf {
namespace {

constexpr auto kPlaceInTime = [](const auto& waiting) {
  return std::tuple(waiting.time, waiting.changes_before);
};

}  // namespace

std::optional<Mode> ModeOfMark(uint64_t word) {
  // A stack that has gone astray holds other small negative numbers too.
  switch (word) {
    case PERF_CONTEXT_USER:
      return Mode::kUser;
    case PERF_CONTEXT_KERNEL:
      return Mode::kKernel;
    case PERF_CONTEXT_HV:
    case PERF_CONTEXT_GUEST:
    case PERF_CONTEXT_GUEST_KERNEL:
    case PERF_CONTEXT_GUEST_USER:
      return Mode::kForeign;
    default:
      return std::nullopt;
  }
}

Tally::Tally(TallyOptions options) : options_(std::move(options)) {
  callers.Add({});
  thread_names.Add({});
}

uint32_t Tally::InternCallers(const Sample& sample, WaitingSample& waiting) {
  ByteReader reader = sample.chain;
  chain_.resize(reader.remaining() / 8);
  for (uint64_t& word : chain_) word = reader.U64();
  std::span<const uint64_t> rest(chain_.begin(), std::ranges::find(chain_, kDeferredUserContext));

  // The chain opens with the sample's own frame, unless the kernel's part was left out.
  const std::optional<Mode> opening = rest.empty() ? std::nullopt : ModeOfMark(rest.front());
  const size_t own = opening ? 1 : 0;
  if (opening.value_or(sample.mode) == sample.mode && own < rest.size() && !ModeOfMark(rest[own])) {
    if (!waiting.has_address) waiting.address = RuntimeAddress(rest[own]);
    waiting.has_address = true;
    rest = rest.subspan(own + 1);
  }
  return options_.stacks ? callers.Add(rest) : 0;
}

void Tally::OnSample(const Sample& sample) {
  const std::optional<RuntimeAddress> address = options_.data ? sample.data : sample.code;
  WaitingSample waiting{.time = sample.time,
                        .period = sample.period,
                        .address = address.value_or(RuntimeAddress()),
                        .changes_before = changes_seen_,
                        .callers = 0,
                        .task = sample.task,
                        .event = static_cast<uint16_t>(sample.event),
                        .mode = sample.mode,
                        .has_address = address.has_value()};
  if (options_.data) {
    // Events that touch no data give 0.
    waiting.has_address = waiting.address.value != 0;
  } else if (options_.stacks || !address) {
    waiting.callers = InternCallers(sample, waiting);
  }
  NoteTime(sample.time);
  waiting_samples_.push_back(waiting);
  DeliverIfFull();
}

void Tally::OnChange(uint64_t time, Change change) {
  if (time != 0 && time < newest_counted_) ++late_changes;
  NoteTime(time);
  waiting_changes_.push_back({time, changes_seen_++, std::move(change)});
  DeliverIfFull();
}

void Tally::NoteTime(uint64_t time) {
  // Subtracting 1 makes 0, which is no time, the largest.
  oldest = std::min(oldest - 1, time - 1) + 1;
  newest = std::max(newest, time);
}

void Tally::DeliverIfFull() {
  if (waiting_samples_.size() + waiting_changes_.size() >= kMaxUnorderedRecords) [[unlikely]]
    Deliver(UINT64_MAX);
}

void Tally::OnRound() {
  const uint64_t until = std::exchange(newest_before_round_, newest);
  // With times that make no sense nothing may ever be due, and each round would look at it all.
  const size_t waiting = waiting_samples_.size() + waiting_changes_.size();
  if (waiting >= 2 * left_waiting_) Deliver(until);
}

// Samples do not affect each other, so they are sorted only if a change falls among them.
void Tally::Deliver(uint64_t until) {
  const auto is_later = [until](const auto& waiting) { return waiting.time > until; };
  const auto changes = std::ranges::partition(waiting_changes_, is_later);
  const auto samples = std::ranges::partition(waiting_samples_, is_later);
  if (!changes.empty()) {
    std::ranges::sort(changes, {}, kPlaceInTime);
    std::ranges::sort(samples, {}, kPlaceInTime);
  }
  auto sample = samples.begin();
  for (WaitingChange& change : changes) {
    for (; sample != samples.end() && kPlaceInTime(*sample) <= kPlaceInTime(change); ++sample)
      Add(*sample);
    std::visit([&](auto& what) { Apply(change.time, std::move(what)); }, change.change);
  }
  for (; sample != samples.end(); ++sample) Add(*sample);
  waiting_changes_.erase(changes.begin(), changes.end());
  waiting_samples_.erase(samples.begin(), samples.end());
  left_waiting_ = waiting_samples_.size() + waiting_changes_.size();
}

void Tally::Add(const WaitingSample& sample) {
  SampleKind kind{.address = sample.address,
                  .view = ViewOf(sample.task.pid),
                  .callers = sample.callers,
                  .thread_name = options_.stacks ? ThreadNameOf(sample.task.tid) : 0,
                  .event = sample.event,
                  .mode = sample.mode,
                  .has_address = sample.has_address};
  for (const DumpUse& use : processes[views[kind.view].process].dumps) {
    const uint64_t time = std::min(sample.time, use.until);
    kind.era +=
        options_.era ? options_.era(use.step, std::get<Mapped>(steps[use.step].what), time) : time;
  }
  const uint32_t id = kinds.Add(kind);
  if (id == counts.size()) counts.push_back({.time = sample.time});
  counts[id].weight += {1, sample.period};
  newest_counted_ = std::max(newest_counted_, sample.time);
}

Tally::Current& Tally::CurrentOf(uint32_t id) {
  const uint32_t index = task_ids_.Add(id);
  if (index == current_.size()) current_.emplace_back();
  return current_[index];
}

uint32_t Tally::Start(uint32_t pid, uint32_t parent, uint64_t time) {
  const uint32_t process = processes.size();
  processes.push_back({pid, time});
  steps.push_back({process, Started{parent}});
  Current& current = CurrentOf(pid);
  current.process = process;
  current.view = kNone;
  return process;
}

uint32_t Tally::ProcessOf(uint32_t pid) {
  const uint32_t process = CurrentOf(pid).process;
  return process == kNone ? Start(pid, kNone, 0) : process;
}

uint32_t Tally::ViewOf(uint32_t pid) {
  const uint32_t view = CurrentOf(pid).view;
  if (view != kNone && views[view].step >= last_kernel_step_) return view;
  const uint32_t process = ProcessOf(pid);
  views.push_back({process, static_cast<uint32_t>(steps.size() - 1)});
  return CurrentOf(pid).view = views.size() - 1;
}

uint32_t Tally::ThreadNameOf(uint32_t tid) {
  uint32_t& name = CurrentOf(tid).thread_name;
  // The idle task is in no record.
  if (name == kNone)
    name = thread_names.Add(tid == 0 ? "swapper" : fmt::format(":{}", static_cast<int32_t>(tid)));
  return name;
}

void Tally::Apply(uint64_t time, Mapped mapped) {
  mapped.time = time;
  if (mapped.mode == Mode::kForeign) return;
  if (mapped.mode == Mode::kKernel) return steps.push_back({kNone, std::move(mapped)});
  const uint32_t process = ProcessOf(mapped.pid);
  // Allocators map data all the time, and that changes no code.
  if (mapped.mapping.executable || options_.data) CurrentOf(mapped.pid).view = kNone;
  if (IsJitDumpPath(mapped.path)) {
    std::vector<DumpUse>& dumps = processes[process].dumps;
    std::erase_if(dumps, [&](const DumpUse& use) {
      return std::get<Mapped>(steps[use.step].what).path == mapped.path;
    });
    if (dumps.size() == kMaxJitDumpsOfProcess) dumps.erase(dumps.begin());
    dumps.push_back({static_cast<uint32_t>(steps.size())});
  }
  steps.push_back({process, std::move(mapped)});
}

void Tally::Apply(uint64_t time, Forked forked) {
  const uint32_t name = forked.made_up ? kNone : CurrentOf(forked.parent.tid).thread_name;
  CurrentOf(forked.child.tid).thread_name = name;
  if (forked.child.pid == forked.parent.pid || forked.child.pid != forked.child.tid) return;
  const uint32_t parent = forked.made_up ? kNone : ProcessOf(forked.parent.pid);
  const uint32_t child = Start(forked.child.pid, parent, forked.made_up ? 0 : time);
  if (parent == kNone) return;
  for (const DumpUse& use : processes[parent].dumps)
    processes[child].dumps.push_back({use.step, std::min(use.until, time)});
}

void Tally::Apply(uint64_t time, const Named& named) {
  if (named.exec) Start(named.task.pid, kNone, time);
  CurrentOf(named.task.tid).thread_name = thread_names.Add(named.name);
}

void Tally::Apply(uint64_t /*time*/, KernelCode code) {
  last_kernel_step_ = steps.size();
  steps.push_back({kNone, std::move(code)});
}

}  // namespace sanesym::perf
