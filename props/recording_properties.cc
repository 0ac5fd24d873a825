#include "props/recording_properties.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "corpus/choices.h"
#include "profile/perf_data/format.h"

namespace sanesym::props {
namespace {

struct SampleList final : perf::Listener {
  struct Item {
    friend bool operator==(const Item&, const Item&) = default;

    uint32_t event;
    uint64_t time, period, address;
  };

  void OnSample(const perf::Sample& sample) override {
    items.push_back(
        {sample.event, sample.time, sample.period, sample.code.value_or(RuntimeAddress()).value});
  }

  Result<perf::Recording> Read(const perf::Source& source) {
    Result<perf::Recording> recording = SurveyRecording(source, *this);
    if (recording) SANESYM_TRY(ReadSamples(source, *recording, *this));
    return recording;
  }

  std::vector<Item> items;
};

// A name in an image is judged apart, since several may be right.
std::string ToText(std::string_view object, std::optional<ElfAddress> address,
                   std::string_view name, uint32_t line) {
  return address ? fmt::format(" {}@{:#x}", object, address->value)
                 : fmt::format(" {}[{}:{}]", object, name, line);
}

std::string ToText(const Answer& place) {
  return ToText(place.object, place.elf_address(), place.name,
                place.frames.empty() ? 0 : place.frames.front().line);
}

std::string ToText(const corpus::TruePlace& place) {
  return ToText(place.object, place.probe ? std::optional(place.probe->address) : std::nullopt,
                place.name, place.line);
}

Failure CompareWithTruth(const corpus::Session& session, const perf::Profile& profile) {
  // The true samples and period, less those that were reported.
  std::map<std::string, std::pair<int64_t, int64_t>> balance;
  std::map<std::string, const corpus::Probe*> probes;
  for (const corpus::TrueSample& sample : session.samples) {
    std::string stack = sample.event + " " + sample.thread;
    for (const corpus::TruePlace& place : sample.stack) {
      stack += ToText(place);
      if (place.probe) probes[ToText(place)] = &*place.probe;
    }
    balance[stack].first += 1;
    balance[stack].second += sample.period;
  }
  for (const perf::Entry& entry : profile.entries()) {
    std::string stack =
        fmt::format("{} {}{}", profile.recording().events[entry.event].name,
                    profile.ThreadName(entry.thread_name), ToText(profile.places()[entry.place]));
    for (const perf::PlaceId caller : profile.Callers(entry.callers)) {
      // No made-up stack has a root.
      if (profile.places()[caller].miss != Miss::kTruncatedStack)
        stack += ToText(profile.places()[caller]);
    }
    balance[stack].first -= entry.weight.samples;
    balance[stack].second -= entry.weight.period;
  }
  std::string differences;
  for (const auto& [stack, left] : balance) {
    if (left.first != 0 || left.second != 0)
      differences +=
          fmt::format("\n  missing {} samples, period {}: {}", left.first, left.second, stack);
  }
  if (!differences.empty()) return "true-stacks:" + differences;

  for (const Answer& place : profile.places()) {
    const auto probe = probes.find(ToText(place));
    if (probe == probes.end()) continue;
    const auto name = place.name.empty() ? std::nullopt : std::optional(place.name);
    if (probe->second->Judge(name) != corpus::Verdict::kRight)
      return fmt::format("true-names:{} is named `{}`", probe->first, place.name);
  }
  return std::nullopt;
}

Failure CheckNotes(const corpus::Session& session, const perf::Profile& profile) {
  std::set<std::string> expected;
  for (const corpus::TrueSample& sample : session.samples) {
    if (!sample.has_chain) expected.insert(sample.event + " has no call chains; record with -g");
  }
  for (const std::string& note : profile.Notes()) {
    if (expected.erase(note) == 0) return "notes: a false one: " + note;
  }
  return expected.empty() ? Failure() : "notes: one is missing: " + *expected.begin();
}

bool Passes(const std::vector<perf::SampleFilter::Range>& ranges, std::optional<uint64_t> value) {
  return ranges.empty() || (value >= ranges[0].first && value <= ranges[0].last);
}

// Its ranges end exactly at samples.
perf::SampleFilter ChooseFilter(std::span<const corpus::TrueSample> samples, uint64_t seed) {
  const auto sometimes = [&] { return corpus::NextRandom(seed) % 4 == 0; };
  const corpus::TrueSample& a = samples[corpus::NextRandom(seed) % samples.size()];
  const corpus::TrueSample& b = samples[corpus::NextRandom(seed) % samples.size()];
  perf::SampleFilter filter;
  const auto choose = [&](auto& ranges, std::optional<uint64_t> one,
                          std::optional<uint64_t> other) {
    if (sometimes() && one && other)
      ranges.push_back({std::min(*one, *other), std::max(*one, *other)});
  };
  choose(filter.pids, a.pid, b.pid);
  choose(filter.tids, a.tid, b.tid);
  choose(filter.cpus, a.cpu, b.cpu);
  choose(filter.times, a.time, b.time);
  if (sometimes()) filter.thread_names = {a.thread};
  if (const std::string& object = a.stack.front().object;
      sometimes() && object.starts_with("/image"))
    filter.objects = {sometimes() ? object : object.substr(1)};
  return filter;
}

}  // namespace

Failure CheckFilter(const corpus::Session& session, const std::string& root, uint64_t seed) {
  if (session.samples.empty()) return std::nullopt;
  const perf::SampleFilter filter = ChooseFilter(session.samples, seed);
  const std::string event = seed % 4 == 0 ? session.samples.back().event : "";
  constexpr std::string_view kLine = "\n  {} {} {}/{} CPU {} at {} for {}";
  std::string expected;
  for (const corpus::TrueSample& sample : session.samples) {
    if (Passes(filter.pids, sample.pid) && Passes(filter.tids, sample.tid) &&
        Passes(filter.cpus, sample.cpu) && Passes(filter.times, sample.time) &&
        (event.empty() || event == sample.event) &&
        (filter.thread_names.empty() || filter.thread_names[0] == sample.thread) &&
        (filter.objects.empty() || sample.stack.front().object.ends_with(filter.objects[0]))) {
      expected +=
          fmt::format(kLine, sample.event, sample.thread, sample.pid, sample.tid,
                      sample.cpu.value_or(perf::kNone), sample.time.value_or(0), sample.period);
    }
  }
  const Symbolizer symbolizer({.sysroot = root, .debuginfod_cache = "", .build_id_cache = ""});
  const auto profile = perf::Profile::Read(perf::RecordingInput::Of(session.recording), symbolizer,
                                           {.data = session.data,
                                            .thread_names = true,
                                            .pids = true,
                                            .tids = true,
                                            .timeline = true,
                                            .filter = filter,
                                            .event = event});
  if (!profile) return "filters: " + profile.error().message;
  std::string found;
  const Result<void> read = profile->ForEachSample([&](const perf::TimedSample& sample) {
    const perf::Entry& entry = profile->entries()[sample.entry];
    found += fmt::format(kLine, profile->recording().events[entry.event].name,
                         profile->ThreadName(entry.thread_name), entry.pid, entry.tid, sample.cpu,
                         sample.time, sample.period);
    return Result<void>();
  });
  if (!read) return "filters: " + read.error().message;
  return found == expected ? Failure()
                           : fmt::format("filters: it keeps{}\nand not{}", found, expected);
}

Failure CheckSession(const corpus::Session& session, const std::string& root) {
  // The second has room for one module, so that all are closed and opened again.
  for (const CacheLimits limits : {CacheLimits(), CacheLimits{.modules = 1}}) {
    const Symbolizer symbolizer({.sysroot = root, .debuginfod_cache = "", .build_id_cache = ""},
                                limits);
    const auto profile = perf::Profile::Read(
        perf::RecordingInput::Of(session.recording), symbolizer,
        {.stacks = true, .lines = true, .data = session.data, .demangle = false});
    if (!profile) return "reads: " + profile.error().message;
    if (!profile->recording().cut.empty()) return "is-whole: " + profile->recording().cut;
    if (symbolizer.modules().size() > limits.modules)
      return "bounded-cache: too many modules are open";
    if (Failure failure = CompareWithTruth(session, *profile)) return failure;
    if (Failure failure = CheckNotes(session, *profile)) return failure;
    if (Failure failure = CheckAnyRecording(session.recording, &*profile)) return failure;
  }
  return std::nullopt;
}

Failure CheckCutRecording(Bytes recording, size_t length) {
  SampleList whole;
  SampleList cut;
  if (!whole.Read(perf::SourceOf(recording))) return "cut: the whole is refused";
  const Result<perf::Recording> read = cut.Read(perf::SourceOf(recording.first(length)));
  if (std::ranges::mismatch(cut.items, whole.items).in1 != cut.items.end())
    return fmt::format("cut: at {} bytes the samples are not the first ones", length);
  // A stream may end after any record.
  const bool is_stream = recording[8] + recording[15] == perf::kStreamHeaderBytes;
  if (read && read->cut.empty() && !is_stream && cut.items.size() < whole.items.size())
    return fmt::format("cut: at {} bytes samples are lost without a word", length);
  return std::nullopt;
}

Failure CheckAnyRecording(Bytes recording, const perf::Profile* profile) {
  const perf::Source source = perf::SourceOf(recording);
  const perf::Source trickle = [&](uint64_t offset) -> Result<Bytes> {
    const Bytes rest = source(offset).value();
    return rest.first(std::min<size_t>(rest.size(), 1 + offset % 61));
  };
  SampleList at_once;
  SampleList in_pieces;
  const bool is_readable = at_once.Read(source).has_value();
  if (in_pieces.Read(trickle).has_value() != is_readable || at_once.items != in_pieces.items)
    return "pieces: the samples depend on how the bytes arrive";
  if (is_readable != (profile != nullptr)) return "totals: only the reader or the profile fails";
  if (profile == nullptr) return std::nullopt;

  std::vector<perf::Weight> totals(profile->totals().size());
  for (const SampleList::Item& item : at_once.items) totals[item.event] += {1, item.period};
  std::vector<perf::Weight> sums(totals.size());
  for (const perf::Entry& entry : profile->entries()) sums[entry.event] += entry.weight;
  if (sums != totals || !std::ranges::equal(totals, profile->totals()))
    return "totals: the profile has other samples than the recording";
  for (const Answer& place : profile->places()) {
    const bool is_named = !place.miss;
    if (is_named == place.name.empty() || (!is_named && place.reason.empty()))
      return fmt::format("reasons:{} has no name and no reason, or both", ToText(place));
  }
  return std::nullopt;
}

}  // namespace sanesym::props
