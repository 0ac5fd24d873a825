#include "profile/recorded_modules.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "core/base/text.h"
#include "core/elf/identity.h"

namespace sanesym::perf {
namespace {

std::optional<uint64_t> OnDumpsClock(const Recording& recording, uint64_t time, JitClock clock) {
  const Event& event = recording.events.front();
  if ((event.sample_type & PERF_SAMPLE_TIME) == 0) return std::nullopt;
  if (clock == JitClock::kMonotonic)
    return event.clock_id == CLOCK_MONOTONIC ? std::optional(time) : std::nullopt;
  if (event.clock_id || !recording.counter) return std::nullopt;
  return recording.counter->ToCounter(time);
}

}  // namespace

RecordedModules::RecordedModules(const Recording& recording, const History& history,
                                 const FileStatus& file, std::string folder, ModuleCache& cache)
    : recording_(recording),
      history_(history),
      folder_(std::move(folder)),
      dating_(history.oldest(), history.newest(), recording, file),
      is_of_this_host_(IsOfThisHost(recording)),
      modules_(cache),
      evidence_(recording, history, dating_, cache.finder()) {}

const MapsLine* RecordedModules::Running::Find(const Mapped& mapped) const {
  const auto line = std::ranges::lower_bound(
      lines, mapped.mapping.start, {}, [](const MapsLine& known) { return known.mapping.start; });
  const bool is_same = line != lines.end() && line->mapping.start == mapped.mapping.start &&
                       line->mapping.offset == mapped.mapping.offset &&
                       WithoutDeleted(line->path) == WithoutDeleted(mapped.path) &&
                       (mapped.inode.number == 0 || mapped.inode.number == line->inode.number);
  return is_same ? &*line : nullptr;
}

// A process of the same ID is the same one if it has most of the recorded files at their places.
const RecordedModules::Running* RecordedModules::IfRunning(const Process& process) {
  const auto [entry, is_new] = running_.try_emplace(process.id);
  if (is_new && !recording_.host.empty() && is_of_this_host_ && !process.has_successor) {
    // The end of its main thread looks like the end of the process.
    if (process.ended && !FileStatus::Of(fmt::format("/proc/{}", process.pid))) return nullptr;
    const ProcessFolder folder(process.pid);
    if (process.ended && !folder.HasLostMainThread()) return nullptr;
    const MappedFile text = folder.ReadMaps().value_or(MappedFile());
    Running running{folder,
                    ParseProcessMaps(AsText(text.bytes())).value_or(std::vector<MapsLine>())};
    int balance = 0;
    for (const uint32_t change : process.changes) {
      const Mapped& mapped = history_.mapped(change);
      if (!IsAnonymous(mapped.path) && mapped.mapping.executable)
        balance += running.Find(mapped) != nullptr ? 2 : -1;
    }
    if (balance > 0) entry->second = std::move(running);
  }
  return entry->second ? &*entry->second : nullptr;
}

const ModuleHandle& RecordedModules::OfMapping(uint32_t change) {
  const Mapped& mapped = history_.mapped(change);
  if (IsAnonymous(mapped.path)) return modules_.Without(mapped.path, Refusal(Miss::kAnonymous));
  const std::lock_guard lock(mutex_);
  if (mapped.path.starts_with("[vdso")) return OfVdso(mapped);
  LivePaths live;
  if (const Running* running =
          IfRunning(history_.processes()[history_.changes()[change].process])) {
    const MapsLine* line = running->Find(mapped);
    const bool is_out_of_reach = line != nullptr && (!running->folder.root().empty() ||
                                                     WithoutDeleted(line->path) != line->path);
    if (is_out_of_reach) live = running->folder.PathsOf(*line);
  }
  auto identity = evidence_.IdentityOf(change, live);
  if (!identity) return modules_.Without(WithoutDeleted(mapped.path), std::move(identity).error());
  if (modules_.finder().search().trust && identity->build_id.empty() && identity->inode.number == 0)
    live = {};
  return modules_.OfFile(std::move(*identity), std::move(live));
}

const ModuleHandle& RecordedModules::OfVdso(const Mapped& mapped) {
  FileIdentity ran{mapped.path, mapped.build_id};
  if (ran.build_id.empty()) ran.build_id = recording_.BuildIdOf(mapped.path);
  utsname machine{};
  uname(&machine);
  // A 32-bit process has another vDSO.
  if (ran.build_id.empty() && mapped.mapping.start.value > UINT32_MAX && is_of_this_host_ &&
      recording_.kernel_release == machine.release) {
    if (const Result<ElfFile> own = ElfFile::Parse(OwnVdso()))
      ran.build_id.assign(BuildId(*own).begin(), BuildId(*own).end());
  }
  return modules_.OfFile(std::move(ran));
}

// Processes take turns at an ID, and with it at the name of a JIT's file.
std::optional<std::string> RecordedModules::WhyNotWrittenBy(const Process& process,
                                                            const FileStatus& file,
                                                            bool is_copy) const {
  // A copy may have lost the fraction of its time.
  const auto margin = is_copy ? std::chrono::seconds(2) : std::chrono::milliseconds(kTick);
  if (process.started != 0 && (is_of_this_host_ || recording_.time_of_day)) {
    const std::optional<WallTime> dated = dating_.Earliest(process.started);
    const std::optional<WallTime> started = dated ? dated : evidence_.EarliestStartOf(process);
    if (started && file.modified + margin < *started)
      return "it was left by an earlier process of this ID";
    if (!dated && file.modified + std::chrono::hours(1) < dating_.Latest(process.started))
      return "it is over an hour older than this copy of the recording, so it may be an earlier "
             "process's";
  }
  if (!is_copy && process.ended && file.modified > dating_.finished() + kTick)
    return "it was written after the process had ended";
  return std::nullopt;
}

const ModuleHandle& RecordedModules::OfJitFile(const std::string& path, ModuleKind kind,
                                               auto verify) {
  const FileSearch& search = modules_.finder().search();
  const auto at = [&](const SearchPath& place, bool is_copy) -> const ModuleHandle& {
    return modules_.OfJitFile(path, kind, {place},
                              [&search, verify, is_copy](const JitModule& file) {
                                return search.trust ? std::nullopt : verify(file, is_copy);
                              });
  };
  const ModuleHandle& own = at({path, /*in_sysroot=*/true}, !search.sysroot.empty());
  if (folder_.empty()) return own;
  const SearchPath beside{folder_ + std::string(BaseName(path))};
  const std::optional<FileStatus> first = FileStatus::Of(path);
  const std::optional<FileStatus> second = FileStatus::Of(beside.path);
  if (!second || (first && first->IsSameVersion(*second)) || !own.refusal()) return own;
  const ModuleHandle& moved = at(beside, !is_of_this_host_);
  return !moved.refusal() || !first ? moved : own;
}

const ModuleHandle& RecordedModules::OfJitDump(uint32_t change) {
  const ModuleHandle*& known = dumps_[change];
  if (known != nullptr) return *known;
  const Mapped& mapped = history_.mapped(change);
  const Process& process = history_.processes()[history_.changes()[change].process];
  const Running* running = IfRunning(process);
  if (const MapsLine* line = running == nullptr ? nullptr : running->Find(mapped))
    return *(known = &modules_.OfJitDump(running->folder, *line));

  const auto verify = [this, &mapped, &process](const JitModule& module,
                                                bool is_copy) -> std::optional<std::string> {
    const JitDump& dump = static_cast<const JitDumpModule&>(module).dump();
    const FileStatus& file = module.file().status();
    // On one clock, the dump's own times tell, also for a copy. Later code is never credited.
    if (const auto started = OnDumpsClock(recording_, process.started, dump.header().clock)) {
      const std::span<const JitFunction> functions = dump.functions();
      if (process.started == 0 || functions.empty() || functions.back().time >= *started)
        return std::nullopt;
      return "it was left by an earlier process of this ID";
    }
    if (!is_copy && is_of_this_host_ && mapped.inode.number != 0 &&
        CompareInodes(mapped.inode, file.inode) == InodeMatch::kOther) {
      return "another file has taken its place";
    }
    return WhyNotWrittenBy(process, file, is_copy || !is_of_this_host_);
  };
  return *(known = &OfJitFile(mapped.path, ModuleKind::kJitDump, verify));
}

const ModuleHandle& RecordedModules::OfPerfMap(const Process& process) {
  const FileSearch& search = modules_.finder().search();
  if (const Running* running = IfRunning(process);
      running != nullptr && search.sysroot.empty() && !search.trust) {
    const ModuleHandle& own = modules_.OfPerfMap(running->folder, running->folder.PerfMapPath());
    // A map may have been copied out of the container, under the ID that the host knows.
    if (running->folder.root().empty() || !own.refusal()) return own;
  }
  const std::string path = fmt::format("/tmp/perf-{}.map", process.pid);
  const auto verify = [this, &process](const JitModule& map,
                                       bool is_copy) -> std::optional<std::string> {
    if (!is_copy && !is_of_this_host_)
      return fmt::format("the recording is of another host, {}", recording_.host);
    if (process.has_successor) return "a later process had this ID too";
    return WhyNotWrittenBy(process, map.file().status(), is_copy);
  };
  return OfJitFile(path, ModuleKind::kPerfMap, verify);
}

const JitFiles& RecordedModules::JitFilesOf(const Process& process) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = jit_files_.try_emplace(process.id);
  JitFiles& files = entry->second;
  if (!is_new) return files;
  for (const auto& [change, until] : process.dumps)
    files.dumps.push_back({&OfJitDump(change), until});
  if (process.pid != kNoProcess) files.map = &OfPerfMap(process);
  files.on_clock = [this](uint64_t time, JitClock clock) {
    return OnDumpsClock(recording_, time, clock);
  };
  return files;
}

std::vector<std::string> RecordedModules::Notes() const {
  std::set<std::string> notes;
  const auto add = [&](const ModuleHandle* handle) {
    const auto module = handle == nullptr ? nullptr : handle->Get();
    if (module == nullptr) return;
    for (const std::string& note : module->Notes())
      notes.insert(fmt::format("{}: {}", handle->name(), note));
  };
  const std::lock_guard lock(mutex_);
  for (const auto& [change, dump] : dumps_) add(dump);
  for (const auto& [process, files] : jit_files_) add(files.map);
  return {notes.begin(), notes.end()};
}

}  // namespace sanesym::perf
