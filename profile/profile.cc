#include "profile/profile.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <utility>

#include "core/base/interner.h"
#include "core/base/parallel.h"
#include "profile/call_chain.h"
#include "profile/places.h"
#include "profile/sample_stream.h"
#include "profile/stack_walker.h"

namespace sanesym::perf {
namespace {

// An address that a JIT reused for thousands of functions is no better known for listing them all.
constexpr uint32_t kMaxCandidates = 16;

// For each event, whether `wanted` names it. A name without modifiers counts only if no event has
// exactly that name.
Result<std::vector<bool>> SelectEvents(std::span<const Event> events, std::string_view wanted) {
  const bool exact = std::ranges::find(events, wanted, &Event::name) != events.end();
  std::vector<bool> selected;
  std::string names;
  for (const Event& event : events) {
    const std::string_view name = event.name;
    const bool has_modifiers = name.starts_with(wanted) && name.size() > wanted.size() &&
                               (name[wanted.size()] == ':' || name[wanted.size()] == '/');
    selected.push_back(wanted.empty() || (exact ? name == wanted : has_modifiers));
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  if (std::ranges::find(selected, true) != selected.end()) return selected;
  return Fail("there is no event `{}`; the recording has {}", wanted, names);
}

}  // namespace

class Profile::State {
 public:
  State(std::unique_ptr<SampleStream> opened, ProfileOptions wanted)
      : options(std::move(wanted)),
        stream(std::move(opened)),
        places(*stream),
        totals(stream->recording().events.size()),
        thread_names(stream->history().thread_names()) {
    callers.Add({});
    if (options.stacks) walker_.emplace(*stream, places, callers);
  }

  Result<void> Count(const Symbolizer& symbolizer) {
    const Result<std::vector<bool>> selected =
        SelectEvents(stream->recording().events, options.event);
    SANESYM_TRY(selected);
    const Result<SampleFilter> filter =
        options.filter.For(stream->recording(), stream->history().sample_times());
    SANESYM_TRY(filter);
    if (options.cpus) SANESYM_TRY(CheckIsRecorded(stream->recording(), PERF_SAMPLE_CPU));
    const bool keeps_all = filter->empty();
    Result<void> read;
    // Reading the kernel's symbols takes about as long as reading the samples.
    ParallelFor(stream->history().has_kernel_samples() ? 2 : 1, [&](size_t job) {
      if (job == 1)
        return static_cast<void>(
            stream->kernel().Locate(stream->kernel_start().value_or(RuntimeAddress())));
      read = stream->ForEach([&](const Sample& sample, const RecordedSpace& space) {
        if (!(*selected)[sample.event]) return;
        ++unfiltered_samples;
        if (keeps_all || Keeps(*filter, sample, space)) Add(sample, space);
      });
    });
    SANESYM_TRY(read);
    SANESYM_TRY(timeline.Finish());
    for (const Entry& entry : entries) totals[entry.event] += entry.weight;
    entry_ids_ = {};
    if (walker_) stack_ends = walker_->ends();
    walker_.reset();
    if (options.progress) options.progress("reading symbols", 0, 0);
    places.Symbolize(symbolizer, {.demangle = options.demangle,
                                  .lines = options.lines,
                                  .declarations = options.declarations,
                                  .owners = !options.data,
                                  .max_candidates = kMaxCandidates});
    return {};
  }

  const ProfileOptions options;
  std::unique_ptr<SampleStream> stream;
  Places places;
  std::vector<Entry> entries;
  std::vector<Weight> totals;
  ListInterner<PlaceId> callers;
  ListInterner<char> thread_names;
  StackEnds stack_ends;
  SampleTimeline timeline;
  uint64_t unfiltered_samples = 0;

 private:
  struct EntryKey {
    uint32_t event;
    PlaceId place;
    uint32_t callers;
    uint32_t thread_name;
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
  };

  PlaceId PlaceOf(const Sample& sample, const RecordedSpace& space) {
    if (options.data) {
      // Events that touch no data give 0.
      const bool has_address = sample.data.value_or(RuntimeAddress()).value != 0;
      return has_address ? places.OfData(space, sample.mode, *sample.data)
                         : places.WithoutAddress();
    }
    const std::optional<RuntimeAddress> leaf = CallChain(sample).leaf();
    return leaf ? places.OfCode(space, sample.mode, *leaf) : places.WithoutAddress();
  }

  bool Keeps(const SampleFilter& filter, const Sample& sample, const RecordedSpace& space) {
    const uint32_t name = ThreadNameOf(sample, space);
    return filter.Keeps(sample, std::string_view(thread_names[name])) &&
           (filter.objects.empty() || filter.KeepsObject(places.ObjectOf(PlaceOf(sample, space))));
  }

  void Add(const Sample& sample, const RecordedSpace& space) {
    EntryKey key{.event = sample.event,
                 .pid = options.pids ? sample.task.pid : 0,
                 .tid = options.tids ? sample.task.tid : 0,
                 .cpu = options.cpus ? sample.cpu : 0};
    if (options.stacks && !options.data) {
      const StackWalker::Walked walked = walker_->Walk(sample, space);
      key.place = walked.leaf;
      key.callers = walked.callers;
    } else {
      key.place = PlaceOf(sample, space);
    }
    if (options.stacks || options.thread_names) key.thread_name = ThreadNameOf(sample, space);
    const uint32_t id = entry_ids_.Add(key);
    if (id == entries.size())
      entries.push_back(
          {key.event, key.place, key.callers, key.thread_name, key.pid, key.tid, key.cpu});
    entries[id].weight += {1, sample.period};
    if (options.timeline) timeline.Add({sample.time, sample.period, id, sample.cpu});
  }

  uint32_t ThreadNameOf(const Sample& sample, const RecordedSpace& space) {
    if (space.thread_name() != kNone) return space.thread_name();
    const auto tid = static_cast<int32_t>(sample.task.tid);
    // The idle task is in no record.
    if (tid != unnamed_.first || unnamed_.second == kNone)
      unnamed_ = {tid, thread_names.Add(tid == 0 ? "swapper" : fmt::format(":{}", tid))};
    return unnamed_.second;
  }

  Interner<EntryKey> entry_ids_;
  std::optional<StackWalker> walker_;
  // The last thread that had no name, and the one that it was given.
  std::pair<int32_t, uint32_t> unnamed_{0, kNone};
};

Result<Profile> Profile::Read(RecordingInput input, const Symbolizer& symbolizer,
                              const ProfileOptions& options) {
  auto stream =
      SampleStream::Open(std::move(input), symbolizer, {options.vmlinux, options.kallsyms});
  SANESYM_TRY(stream);
  auto state = std::make_unique<State>(std::move(*stream), options);
  SANESYM_TRY(state->Count(symbolizer));
  return Profile(std::move(state));
}

Profile::Profile(std::unique_ptr<const State> state) : state_(std::move(state)) {}
Profile::Profile(Profile&&) noexcept = default;
Profile& Profile::operator=(Profile&&) noexcept = default;
Profile::~Profile() = default;

const Recording& Profile::recording() const { return state_->stream->recording(); }
std::span<const Entry> Profile::entries() const { return state_->entries; }
std::span<const Answer> Profile::places() const { return state_->places.answers(); }
bool Profile::IsInKernel(PlaceId place) const { return state_->places.IsInKernel(place); }
std::span<const Weight> Profile::totals() const { return state_->totals; }
uint64_t Profile::unfiltered_samples() const { return state_->unfiltered_samples; }
TimeSpan Profile::sample_times() const { return state_->stream->history().sample_times(); }
Result<void> Profile::ForEachSample(const TakeSample& take) const {
  return state_->timeline.ForEach(take);
}
std::span<const PlaceId> Profile::Callers(uint32_t callers) const {
  return state_->callers[callers];
}
const StackEnds& Profile::stack_ends() const { return state_->stack_ends; }
size_t Profile::callers_count() const { return state_->callers.size(); }
size_t Profile::thread_name_count() const { return state_->thread_names.size(); }

std::string_view Profile::ThreadName(uint32_t thread_name) const {
  return std::string_view(state_->thread_names[thread_name]);
}

std::vector<std::string> Profile::Notes() const {
  std::vector<std::string> notes = state_->stream->Notes();
  for (size_t index = 0; index < recording().events.size() && state_->options.stacks; ++index) {
    const Event& event = recording().events[index];
    if (state_->totals[index].samples == 0) continue;
    if (!event.has_stacks()) {
      notes.push_back(fmt::format("{} has no call chains; record with -g", event.name));
    }
  }
  return notes;
}

}  // namespace sanesym::perf
