#include "cli/report/summary.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "cli/io/escape.h"
#include "cli/report/texts.h"

namespace sanesym::cli {
namespace {

using perf::Cause;
using perf::Place;

// More would bury the report. --json has every reason.
constexpr size_t kMaxGaps = 12;

// Places that lack the same thing for the same reason.
struct Gap {
  const Place* example = nullptr;
  uint64_t samples = 0;
  // Samples that have such a place among their callers.
  uint64_t called_from = 0;
  uint32_t last_callers = perf::kNone;
};

bool HasDebugData(const Place& place) {
  return place.address && place.file->image()->dwarf_file() != nullptr;
}

std::string_view Advice(const Place& place, bool data) {
  switch (place.cause) {
    case Cause::kNamed:
      if (HasDebugData(place)) return {};
      if (place.kind == Place::kJit) return "a jitdump has lines where the JIT writes them";
      if (place.kind == Place::kKernel)
        return "install the kernel's debug package, or pass --vmlinux";
      return "build it with -g, install its debug package, or pass --debug-dir";
    case Cause::kNoAddress:
      return data ? "record an event that has data addresses, such as page-faults, with -d" : "";
    case Cause::kUnmapped:
      return data ? "" : "stacks go astray in code that is built without -fno-omit-frame-pointer";
    case Cause::kNoFile:
      return "pass --sysroot with the files that ran or --buildid-dir with perf's cache of them, "
             "or record with --buildid-mmap";
    case Cause::kStripped:
      return "install its debug package, or pass --debug-dir";
    case Cause::kKernel:
      return "pass --vmlinux or --kallsyms, or run as a user who may read /proc/kallsyms";
    case Cause::kAnonymous:
      return data ? ""
                  : "for JIT code, record with -k 1 and have it write a jitdump: node --perf-prof, "
                    "java -agentpath:libsanesym-jvmti.so";
    case Cause::kNoDump:
      return "put back the one that the process wrote, or pass --sysroot";
    case Cause::kAmbiguousInMap:
      return "record with -k 1 and a jitdump, such as that of node --perf-prof";
    case Cause::kAmbiguousWithoutClock:
      return "record with -k 1";
    case Cause::kForeign:
    case Cause::kNoSymbol:
      break;
  }
  return {};
}

std::vector<Gap> FindGaps(const perf::Profile& profile, bool about_lines) {
  std::vector<Gap> gaps;
  std::map<std::tuple<std::string_view, std::string_view, Cause>, uint32_t> ids;
  std::vector<uint32_t> gap_by_place;
  for (const Place& place : profile.places()) {
    uint32_t id = perf::kNone;
    if (place.cause != Cause::kNamed || (about_lines && place.frames.empty())) {
      id = ids.try_emplace({place.object, place.reason, place.cause}, gaps.size()).first->second;
      if (id == gaps.size()) gaps.push_back({&place});
    }
    gap_by_place.push_back(id);
  }
  std::vector<uint64_t> samples_by_callers(profile.callers_count());
  for (const perf::Entry& entry : profile.entries()) {
    if (const uint32_t id = gap_by_place[entry.place]; id != perf::kNone)
      gaps[id].samples += entry.weight.samples;
    samples_by_callers[entry.callers] += entry.weight.samples;
  }
  for (uint32_t callers = 0; callers < samples_by_callers.size(); ++callers) {
    for (const perf::PlaceId place : profile.Callers(callers)) {
      const uint32_t id = gap_by_place[place];
      if (id != perf::kNone && std::exchange(gaps[id].last_callers, callers) != callers)
        gaps[id].called_from += samples_by_callers[callers];
    }
  }
  std::erase_if(gaps, [](const Gap& gap) { return gap.samples + gap.called_from == 0; });
  std::ranges::sort(gaps, [](const Gap& a, const Gap& b) {
    return std::tie(b.samples, b.called_from, a.example) <
           std::tie(a.samples, a.called_from, b.example);
  });
  return gaps;
}

std::string Samples(uint64_t count) {
  return fmt::format("{} sample{}", count, count == 1 ? "" : "s");
}

std::string Describe(const Gap& gap) {
  const Place& place = *gap.example;
  std::string text = gap.samples == 0 ? "" : Samples(gap.samples);
  if (gap.called_from != 0)
    text += fmt::format("{}callers of {}", text.empty() ? "" : " and ", Samples(gap.called_from));
  if (!place.object.empty()) text.append(" in ").append(place.object);
  std::string_view reason = place.cause == Cause::kNamed ? "no line is known" : place.reason;
  if (reason.starts_with(fmt::format("{}: ", place.object)))
    reason.remove_prefix(place.object.size() + 2);
  return text.append(": ").append(reason);
}

void AppendGap(const Gap& gap, bool data, Output& out) {
  const Place& place = *gap.example;
  AppendLine(Describe(gap), out << "  ");
  const Image* image = place.file == nullptr ? nullptr : place.file->image();
  if (image != nullptr && image->debug_file() == nullptr) {
    for (const Attempt& attempt : image->debug_attempts()) {
      if (attempt.exists)
        AppendLine(fmt::format("not used: {}: {}", attempt.path, attempt.refusal), out << "    ");
    }
  }
  if (const std::string_view advice = Advice(place, data); !advice.empty())
    AppendLine(advice, out << "    ");
}

}  // namespace

void AppendSummary(const perf::Profile& profile, const perf::ProfileOptions& options,
                   bool about_lines, Output& out) {
  const std::vector<Gap> gaps = FindGaps(profile, about_lines);
  uint64_t total = 0;
  for (const perf::Weight weight : profile.totals()) total += weight.samples;
  uint64_t unnamed = 0;
  for (const Gap& gap : gaps) unnamed += gap.example->cause == Cause::kNamed ? 0 : gap.samples;

  for (const std::string& note : profile.Notes()) AppendComplaint(note, out);
  if (total == 0) return AppendComplaint("the recording has no samples", out);
  AppendComplaint(unnamed == 0 ? fmt::format("{}, all with a name", Samples(total))
                               : fmt::format("{}, of which {} ({}) stayed unknown", Samples(total),
                                             unnamed, Percent(unnamed, total)),
                  out);
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kMaxGaps)))
    AppendGap(gap, options.data, out);
  if (gaps.size() > kMaxGaps) {
    out << fmt::format("  and {} smaller causes; --json gives the reason of each row\n",
                       gaps.size() - kMaxGaps);
  }
}

}  // namespace sanesym::cli
