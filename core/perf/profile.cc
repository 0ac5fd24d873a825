#include "core/perf/profile.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "core/base/parallel.h"
#include "core/perf/identity.h"
#include "core/perf/jit_sources.h"
#include "core/perf/locator.h"

namespace sanesym::perf {
namespace {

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
  explicit State(const ProfileOptions& wanted)
      : options(wanted),
        files(options.files),
        jit_sources(recording, options.files.debug.sysroot),
        tally(TallyOptionsOf()) {}

  Result<void> Resolve(const FileTimes& written) {
    const Result<std::vector<bool>> selected = SelectEvents(recording.events, options.event);
    SANESYM_TRY(selected);
    identities.emplace(recording, tally, written, files);
    KernelDescription description = identities->DescribeKernel();
    description.vmlinux = options.vmlinux;
    description.kallsyms = options.kallsyms;
    Result<Kernel> kernel = Kernel::Open(std::move(description), files);
    SANESYM_TRY(kernel);
    locator.emplace(tally, *identities, files, std::move(*kernel), jit_sources);

    Progress("reading symbols", 0, 0);
    locator->Prepare(options.lines);

    totals.resize(recording.events.size());
    callers.Add({});
    entries.reserve(tally.kinds.size());
    for (uint32_t id = 0; id < tally.kinds.size(); ++id) {
      if (id % 1024 == 0) Progress("naming addresses", id, tally.kinds.size());
      const SampleKind& kind = tally.kinds[id];
      if (!(*selected)[kind.event]) continue;
      const auto [weight, time] = tally.counts[id];
      entries.push_back(
          {kind.event, PlaceOf(kind, time), CallersOf(kind, time), kind.thread_name, weight});
      totals[kind.event] += weight;
    }
    if (options.lines) FindLines();
    return {};
  }

  const ProfileOptions options;
  Recording recording;
  FileCache files;
  JitSources jit_sources;
  Tally tally;
  std::optional<Identities> identities;
  std::optional<Locator> locator;
  std::vector<Entry> entries;
  std::vector<Weight> totals;
  ListInterner<PlaceId> callers;

 private:
  struct Chain {
    uint64_t era;
    uint64_t mode;
    uint32_t view;
    uint32_t callers;
  };

  TallyOptions TallyOptionsOf() {
    TallyOptions wanted{options.stacks, options.data};
    if (options.file) {
      wanted.era = [this](uint32_t step, const Mapped& dump, uint64_t time) {
        return jit_sources.Era(step, dump, time);
      };
    }
    return wanted;
  }

  void Progress(std::string_view stage, uint64_t done, uint64_t total) const {
    if (options.progress) options.progress(stage, done, total);
  }

  PlaceId PlaceOf(const SampleKind& kind, uint64_t time) {
    if (kind.has_address == 0) return locator->WithoutAddress();
    return options.data ? locator->Data(kind.view, kind.mode, kind.address)
                        : locator->Code(kind.view, kind.mode, kind.address, time);
  }

  uint32_t CallersOf(const SampleKind& kind, uint64_t time) {
    if (kind.callers == 0) return 0;
    const uint32_t id =
        chains_.Add({kind.era, std::to_underlying(kind.mode), kind.view, kind.callers});
    if (id < callers_by_chain_.size()) return callers_by_chain_[id];
    stack_.clear();
    Mode mode = kind.mode;
    // A return address lies after its call, perhaps in the next function. The first address after
    // a mark is where an interrupt came.
    uint64_t back = 1;
    for (const uint64_t word : tally.callers[kind.callers]) {
      const std::optional<Mode> mark = ModeOfMark(word);
      if (!mark) {
        stack_.push_back(
            locator->Code(kind.view, mode, RuntimeAddress(word) - std::min(word, back), time));
      }
      mode = mark.value_or(mode);
      back = mark ? 0 : 1;
    }
    return callers_by_chain_.emplace_back(callers.Add(stack_));
  }

  void FindLines() {
    std::map<const CachedFile*, std::vector<Place*>> by_file;
    for (Place& place : locator->places) {
      if (place.address) by_file[place.file].push_back(&place);
    }
    const std::vector<std::pair<const CachedFile*, std::vector<Place*>>> work(by_file.begin(),
                                                                              by_file.end());
    Progress("reading debug data", 0, 0);
    ParallelFor(work.size(), [&](size_t index) {
      const auto& [file, places] = work[index];
      std::vector<ElfAddress> addresses;
      addresses.reserve(places.size());
      for (const Place* place : places) addresses.push_back(*place->address);
      const SourceLines& lines = *file->lines();
      lines.Prepare(addresses);
      for (Place* place : places) lines.Lookup(*place->address, place->frames);
    });
  }

  Interner<Chain> chains_;
  std::vector<uint32_t> callers_by_chain_;
  std::vector<PlaceId> stack_;
};

Result<Profile> Profile::Read(const Source& source, std::span<const Source> parts,
                              const ProfileOptions& options) {
  auto state = std::make_unique<State>(options);
  const WallTime opened = std::chrono::system_clock::now();
  Result<Recording> recording = ReadRecording(source, state->tally, parts);
  SANESYM_TRY(recording);
  state->recording = std::move(*recording);
  const FileTimes pipe{opened, std::chrono::system_clock::now()};
  state->tally.Finish();
  SANESYM_TRY(state->Resolve(options.file.value_or(pipe)));
  return Profile(std::move(state));
}

Profile::Profile(std::unique_ptr<const State> state) : state_(std::move(state)) {}
Profile::Profile(Profile&&) noexcept = default;
Profile& Profile::operator=(Profile&&) noexcept = default;
Profile::~Profile() = default;

const Recording& Profile::recording() const { return state_->recording; }
std::span<const Entry> Profile::entries() const { return state_->entries; }
std::span<const Place> Profile::places() const { return state_->locator->places; }
std::span<const Weight> Profile::totals() const { return state_->totals; }
std::span<const PlaceId> Profile::Callers(uint32_t callers) const {
  return state_->callers[callers];
}
size_t Profile::callers_count() const { return state_->callers.size(); }

size_t Profile::thread_name_count() const { return state_->tally.thread_names.size(); }

std::string_view Profile::ThreadName(uint32_t thread_name) const {
  return std::string_view(state_->tally.thread_names[thread_name]);
}

std::vector<std::string> Profile::Notes() const {
  const Recording& recording = state_->recording;
  std::vector<std::string> notes = state_->jit_sources.Notes();
  if (!recording.cut.empty())
    notes.push_back(
        fmt::format("the recording is cut: {}; all that is whole was used", recording.cut));
  if (recording.unreadable != 0)
    notes.push_back(fmt::format("damaged records that were left out: {}", recording.unreadable));
  if (recording.lost != 0) {
    notes.push_back(fmt::format(
        "the kernel dropped {} records before perf saw them; record with a larger --mmap-pages",
        recording.lost));
  }
  if (state_->tally.late_changes != 0) {
    notes.push_back(fmt::format("{} changes to processes came too late to be put in order of time",
                                state_->tally.late_changes));
  }
  if (recording.has_hardware_trace)
    notes.emplace_back(
        "the hardware trace was not decoded; `perf inject --itrace` makes samples of it");
  for (size_t index = 0; index < recording.events.size() && state_->options.stacks; ++index) {
    const Event& event = recording.events[index];
    if (state_->totals[index].samples == 0) continue;
    if (event.needs_unwinding) {
      notes.push_back(
          fmt::format("the user stacks of {} were not unwound, and only their leaf frames are "
                      "shown; build with "
                      "-fno-omit-frame-pointer and record with --call-graph fp",
                      event.name));
    } else if ((event.sample_type & PERF_SAMPLE_CALLCHAIN) == 0) {
      notes.push_back(fmt::format("{} has no call chains; record with -g", event.name));
    }
  }
  return notes;
}

}  // namespace sanesym::perf
