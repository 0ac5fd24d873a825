#include "core/perf/jit_sources.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <ctime>
#include <set>

namespace sanesym::perf {
namespace {

bool Knows(const JitFiles& file, RuntimeAddress address, uint64_t time, Resolution& found) {
  file.Resolve(address, time, found);
  return found.jit || !found.reason.empty();
}

// Of all that a dump ever had at the address, the latest first.
std::vector<std::string_view> NamesEver(const JitDump& dump, RuntimeAddress address) {
  std::vector<std::string_view> names;
  std::set<std::string_view> seen;
  for (const ClaimId claim : dump.timeline().History(address, PerfMap::kMaxCandidates)) {
    const JitFunction* function = dump.FunctionOf(claim);
    if (function != nullptr && seen.insert(function->name).second) names.push_back(function->name);
  }
  return names;
}

}  // namespace

std::optional<uint64_t> JitSources::OnClock(uint64_t time, JitClock clock) const {
  const Event& event = recording_.events.front();
  if ((event.sample_type & PERF_SAMPLE_TIME) == 0) return std::nullopt;
  if (clock == JitClock::kMonotonic)
    return event.clock_id == CLOCK_MONOTONIC ? std::optional(time) : std::nullopt;
  if (event.clock_id || !recording_.counter) return std::nullopt;
  return recording_.counter->ToCounter(time);
}

const JitSources::File& JitSources::DumpOf(uint32_t step, const Mapped& mapped) {
  const File*& known = dumps_by_step_[step];
  if (known != nullptr) return *known;
  const auto [entry, is_new] = dumps_.try_emplace({mapped.path, mapped.inode, mapped.generation});
  File& file = entry->second;
  known = &file;
  if (!is_new) return file;

  file.path = mapped.path;
  const Result<MappedFile> bytes = MappedFile::Open(file.path, sysroot_);
  if (!bytes || (sysroot_.empty() && IsAnotherFile(mapped, bytes->status()))) {
    file.refusal = bytes ? "another file has taken its place" : bytes.error().message;
    return file;
  }
  file.contents.emplace(std::vector<JitFiles::Place>{{file.path, sysroot_}},
                        std::vector<JitFiles::Place>());
  if (const JitDump* dump = file.contents->dump()) {
    for (const Claim& claim : dump->timeline().claims()) file.times.push_back(claim.from);
    std::ranges::sort(file.times);
  } else {
    file.contents.reset();
    file.refusal = "it has no jitdump's header";
  }
  return file;
}

const JitSources::File& JitSources::MapOf(const Process& process, Identities& identities) {
  const File*& known = maps_by_process_[&process];
  if (known != nullptr) return *known;
  std::string path = fmt::format("/tmp/perf-{}.map", process.pid);
  const bool is_stale = identities.Predates(path, process);
  File& file = maps_[{process.pid, is_stale}];
  if (is_stale) {
    file.refusal = "it was left by an earlier process of this ID";
  } else if (!file.contents) {
    file.contents.emplace(std::vector<JitFiles::Place>(),
                          std::vector<JitFiles::Place>{{path, sysroot_}});
  }
  if (file.path.empty()) file.path = std::move(path);
  return *(known = &file);
}

uint64_t JitSources::Era(uint32_t step, const Mapped& mapped, uint64_t time) {
  const File& file = DumpOf(step, mapped);
  if (file.contents && file.contents->dump()->header().clock != JitClock::kMonotonic) return time;
  return std::ranges::upper_bound(file.times, time) - file.times.begin();
}

JitSources::Hit JitSources::Find(const Tally& tally, Identities& identities, const Process& process,
                                 RuntimeAddress address, uint64_t time) {
  Hit miss;
  for (auto use = process.dumps.rbegin(); use != process.dumps.rend(); ++use) {
    const File& file = DumpOf(use->step, std::get<Mapped>(tally.steps[use->step].what));
    Hit hit{&file};
    if (file.contents) {
      const JitDump& dump = *file.contents->dump();
      const std::optional<uint64_t> then = OnClock(std::min(time, use->until), dump.header().clock);
      hit.needs_clock = !then && dump.timeline().CountEver(address) > 1;
      if (hit.needs_clock) return hit;
      if (!Knows(*file.contents, address, then.value_or(kEndOfTime), hit.found)) continue;
      if (hit.found.jit) return hit;
    }
    // Until a child compiles something of its own at an address, it has its parent's code there.
    if (miss.file == nullptr) miss = std::move(hit);
    if (!file.contents) break;
  }
  // A dump knows better than a map that the code came later, or had gone.
  if (miss.file != nullptr && miss.file->contents) return miss;
  Hit hit{&MapOf(process, identities)};
  if (!hit.file->contents) return miss.file == nullptr ? hit : miss;
  return Knows(*hit.file->contents, address, time, hit.found) ? hit : miss;
}

Place JitSources::PlaceOf(const Hit& hit, RuntimeAddress address) {
  const auto& [file, found, needs_clock] = hit;
  Place place{.kind = Place::kJit,
              .object = file->path,
              .runtime_address = address,
              .reason = found.reason};
  if (!file->contents) {
    place.cause = Cause::kNoDump;
    place.reason = file->refusal;
  } else if (needs_clock) {
    place.cause = Cause::kAmbiguousWithoutClock;
    place.reason =
        "ambiguous: the address was reused, and the recording is not on the dump's clock";
    place.candidates = NamesEver(*file->contents->dump(), address);
  } else if (!found.candidates.empty()) {
    place.cause = Cause::kAmbiguousInMap;
    for (const PerfMapEntry* entry : found.candidates) place.candidates.push_back(entry->name);
  } else if (!found.jit || found.jit->name.empty()) {
    place.cause = Cause::kNoSymbol;
    if (found.jit) place.reason = JitCode::kUnnamed;
  } else {
    place.name = found.jit->name;
    place.offset = address - found.jit->start;
    if (found.jit->line != nullptr) place.frames = {found.jit->frame()};
  }
  return place;
}

std::vector<std::string> JitSources::Notes() const {
  std::vector<std::string> notes;
  for (const auto& [key, file] : dumps_) {
    if (!file.contents || file.contents->dump()->findings().ending == JitEnding::kWhole) continue;
    notes.push_back(fmt::format("{} is cut or damaged after byte {}, and lacks all later code",
                                file.path, file.contents->dump()->findings().used_bytes));
  }
  for (const auto& [key, file] : maps_) {
    if (!file.contents) continue;
    if (const PerfMap* map = file.contents->map(); map != nullptr && map->findings().cut)
      notes.push_back(fmt::format("{} ends in the middle of a line", file.path));
  }
  return notes;
}

}  // namespace sanesym::perf
