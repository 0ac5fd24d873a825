// A batch whose addresses all lie in ELF files only has the kernel confirm those mappings, and
// checks those files. Any other batch reads the whole list again: what anonymous memory holds
// depends on its neighbours, and on which JIT files there are.
#include "core/space/live_process.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/space/inherited_perf_map.h"
#include "core/space/jit_files.h"
#include "core/space/mapped_modules.h"
#include "core/space/mapping_query.h"
#include "core/space/process_folder.h"
#include "core/space/watched_file.h"

namespace sanesym {
namespace {

WallTime Now() { return std::chrono::system_clock::now(); }

struct KnownFile {
  [[nodiscard]] bool IsOutdated() const {
    // A file that changed after it was seen in the process is refused, until it is seen again.
    const std::optional<FileStatus>& status = watch.status();
    return watch.IsOutdated() || (status && status->changed > seen && status->changed < Now());
  }

  WatchedFile watch;
  WallTime seen;
  const ModuleHandle* module = nullptr;
};

// Of the first path that can be read.
std::string HeadOf(std::span<const std::string> paths) {
  constexpr size_t kHeadBytes = 4096;
  for (const std::string& path : paths) {
    if (const Result<MappedFile> file = MappedFile::Open(path))
      return std::string(AsText(file->bytes()).substr(0, kHeadBytes));
  }
  return {};
}

// One state of a JIT's file. These come without end, so each owns its handles.
struct JitFile {
  JitFile(ModuleCache& cache, std::vector<std::string> places)
      : paths(std::move(places)), head(HeadOf(paths)), modules(cache) {}

  [[nodiscard]] bool WasBegunAnew() const {
    return known->IsOutdated() && !HeadOf(paths).starts_with(head);
  }

  std::vector<std::string> paths;
  std::string head;
  MappedModules modules;
  std::optional<ModuleHandle> own_part;
  std::optional<KnownFile> known;
};

// A snapshot, with what it takes to tell that it still holds.
struct Look {
  struct Line {
    // By depth. Null until an address falls into the mapping.
    std::array<std::atomic<const KnownFile*>, 2> file{};
    // When the kernel last confirmed it, up to its first use.
    std::atomic<WallTime> confirmed;
  };

  [[nodiscard]] bool HasOutdatedJitFile() const {
    return std::ranges::any_of(jit_files,
                               [](const auto& file) { return file->known->IsOutdated(); });
  }

  [[nodiscard]] bool HasOutdatedFile() const {
    std::array<const KnownFile*, 2> checked{};
    for (const Line& line : lines) {
      for (size_t depth = 0; depth < checked.size(); ++depth) {
        const KnownFile* const file = line.file[depth];
        if (file != nullptr && std::exchange(checked[depth], file) != file && file->IsOutdated())
          return true;
      }
    }
    return HasOutdatedJitFile();
  }

  MappedFile text;
  // When the whole list was last found to be this.
  std::atomic<WallTime> seen;
  std::vector<Line> lines;
  std::vector<std::shared_ptr<const JitFile>> jit_files;
  // Set while the process lives but hides its mappings. Then the lines are the last that were seen.
  std::optional<Refusal> doubt;
  std::optional<ProcessSnapshot> snapshot;
};

// The indexes of the lines that hold the addresses. Unset unless each is in a file.
std::optional<std::vector<size_t>> FileLinesOf(std::span<const RuntimeAddress> addresses,
                                               std::span<const MapsLine> lines) {
  std::vector<size_t> found;
  Mapping latest;
  for (const RuntimeAddress address : addresses) {
    if (address - latest.start < latest.size) continue;
    const auto after = std::ranges::upper_bound(
        lines, address, {}, [](const MapsLine& line) { return line.mapping.start; });
    if (after == lines.begin()) return std::nullopt;
    latest = after[-1].mapping;
    if (address - latest.start >= latest.size || IsAnonymous(after[-1].path)) return std::nullopt;
    found.push_back(after - lines.begin() - 1);
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

class WatchedProcess final : public LiveProcess {
 public:
  WatchedProcess(uint32_t pid, ModuleCache& cache)
      : folder_(pid),
        start_time_(folder_.StartTime()),
        perf_map_path_(folder_.PerfMapPath()),
        cache_(cache),
        modules_{MappedModules(cache), MappedModules(cache, Depth::kHeaders)} {}

  [[nodiscard]] bool exists() const { return start_time_.has_value(); }

  Result<void> Update() const override {
    const std::lock_guard lock(mutex_);
    const WallTime now = Now();
    const Result<MappedFile> text = folder_.ReadMaps();
    if (!text) {
      const auto failure = Fail("{}/maps: {}", folder_.path(), text.error().message);
      if (look_ != nullptr && !look_->doubt && folder_.StartTime() == start_time_) {
        Replace(MakeLook(look_->text, ParseProcessMaps(AsText(look_->text.bytes())).value(), now,
                         Refusal(Miss::kDoubtfulFile, failure.error().message)));
      }
      if (!folder_.StartTime()) NoticeEnd();
      return failure;
    }
    if (text->bytes().empty() || folder_.StartTime() != start_time_) {
      NoticeEnd();
      return Fail("process {} has ended, or is a thread of the kernel", BaseName(folder_.path()));
    }
    has_new_program_ |= inherited_.Notice(folder_, perf_map_path_);
    if (look_ != nullptr && !has_new_program_ && !look_->doubt &&
        AsText(look_->text.bytes()) == AsText(text->bytes()) && !look_->HasOutdatedFile()) {
      look_->seen = now;
      return {};
    }
    Result<std::vector<MapsLine>> lines = ParseProcessMaps(AsText(text->bytes()));
    if (!lines) return Fail("{}/maps: {}", folder_.path(), lines.error().message);
    if (has_new_program_) {
      files_.clear();
      jit_files_.clear();
    }
    Replace(MakeLook(*text, std::move(*lines), now));
    has_new_program_ = false;
    return {};
  }

  [[nodiscard]] std::shared_ptr<const ProcessSnapshot> SnapshotFor(
      std::span<const RuntimeAddress> addresses, Depth depth) const override {
    std::shared_ptr<Look> look = latest();
    // It fails when the process has ended, and then what was last seen stands.
    if (!addresses.empty() && !StillHolds(*look, addresses, depth)) {
      std::ignore = Update();
      look = latest();
    }
    const ProcessSnapshot* const snapshot = &*look->snapshot;
    return {std::move(look), snapshot};
  }

  void Refresh(std::span<const RuntimeAddress> addresses) const override {
    keeps_handles_ = true;
    std::ignore = SnapshotFor(addresses, Depth::kSymbols);
  }

  [[nodiscard]] ModuleAddress Locate(RuntimeAddress address) const override {
    return latest()->snapshot->Locate(address);
  }

 private:
  [[nodiscard]] std::shared_ptr<Look> latest() const {
    const std::lock_guard lock(look_mutex_);
    return look_;
  }

  void Replace(std::shared_ptr<Look> look) const {
    const std::lock_guard lock(look_mutex_);
    look_.swap(look);
  }

  // Reads what a JIT wrote between the last look and its end. That is done once, and not if a later
  // process of the same ID shows itself, since it writes to the same paths. Needs the lock.
  void NoticeEnd() const {
    if (std::exchange(has_ended_, true) || look_ == nullptr || look_->doubt ||
        !look_->HasOutdatedJitFile() || folder_.StartTime().value_or(*start_time_) != start_time_ ||
        std::ranges::any_of(look_->jit_files, &JitFile::WasBegunAnew)) {
      return;
    }
    const std::span<const MapsLine> lines = look_->snapshot->lines();
    Replace(MakeLook(look_->text, {lines.begin(), lines.end()}, look_->seen));
  }

  // A later process of the same ID can pass only where it gives the same answers.
  bool StillHolds(Look& look, std::span<const RuntimeAddress> addresses, Depth depth) const {
    const std::span<const MapsLine> lines = look.snapshot->lines();
    const std::optional<std::vector<size_t>> used = FileLinesOf(addresses, lines);
    if (!used || look.doubt) return false;
    const WallTime now = Now();
    if (!StillHasMappings(folder_, AsText(look.text.bytes()), lines, *used)) return false;
    const KnownFile* checked = nullptr;
    bool has_new_file = false;
    for (const size_t index : *used) {
      const KnownFile* const file = look.lines[index].file[std::to_underlying(depth)];
      if (file == nullptr) {
        look.lines[index].confirmed = now;
        has_new_file = true;
      } else if (std::exchange(checked, file) != file &&
                 (file->IsOutdated() || !file->module->layout())) {
        return false;
      }
    }
    // A file that is not open yet may turn out to hold a JIT's code.
    return !has_new_file || !look.HasOutdatedJitFile();
  }

  // Needs the lock.
  std::shared_ptr<Look> MakeLook(MappedFile text, std::vector<MapsLine> lines, WallTime now,
                                 std::optional<Refusal> doubt = {}) const {
    auto look = std::make_shared<Look>();
    look->text = std::move(text);
    look->seen = now;
    look->lines = std::vector<Look::Line>(lines.size());
    look->doubt = std::move(doubt);
    JitFiles jit = look->doubt ? JitFiles() : FindJitFiles(lines, look->jit_files);
    look->snapshot.emplace(
        std::move(lines), ProcessSnapshot::Coverage::kAll,
        [this, owner = look.get()](uint32_t line, Depth depth) -> const ModuleHandle& {
          return ModuleOf(*owner, line, depth);
        },
        std::move(jit), [this](const Mapping& part) { return folder_.ReadMemory(part); });
    return look;
  }

  // Needs the lock.
  const KnownFile& Known(const std::string& name, Inode inode, Depth depth,
                         const std::vector<std::string>& paths, WallTime seen, auto open) const {
    const KnownFile*& known = files_[{name, inode, depth}];
    if (known != nullptr && !known->IsOutdated()) return *known;
    KnownFile file{WatchedFile(paths), seen};
    file.module = &open();
    return *(known = &all_files_.emplace_back(std::move(file)));
  }

  const ModuleHandle& ModuleOf(Look& look, uint32_t index, Depth depth) const {
    const MapsLine& line = look.snapshot->lines()[index];
    MappedModules& modules = modules_[std::to_underlying(depth)];
    if (IsAnonymous(line.path)) return modules.Without(line.path, Refusal(Miss::kAnonymous));
    if (look.doubt) return modules.Without(line.path, *look.doubt);
    Look::Line& state = look.lines[index];
    const std::lock_guard lock(mutex_);
    // Threads may race to the first use of a line, and must all get one file.
    std::atomic<const KnownFile*>& file = state.file[std::to_underlying(depth)];
    if (file == nullptr) {
      file = line.path == "[vdso]"
                 ? &VdsoOf(line, depth)
                 : &FileOf(line, depth, std::max(look.seen.load(), state.confirmed.load()));
    }
    return *file.load()->module;
  }

  // These three need the lock.
  const KnownFile& FileOf(const MapsLine& line, Depth depth, WallTime seen) const {
    const LivePaths live = folder_.PathsOf(line);
    return Known(line.path, line.inode, depth, live.paths, seen, [&]() -> const ModuleHandle& {
      return modules_[std::to_underlying(depth)].OfFile({line.path, {}, line.inode, seen}, live);
    });
  }

  const KnownFile& VdsoOf(const MapsLine& line, Depth depth) const {
    const auto open = [&]() -> const ModuleHandle& {
      MappedFile bytes = folder_.ReadMemory(line.mapping);
      // All 64-bit processes have the same vDSO.
      if (bytes.bytes().empty() && line.mapping.start.value > UINT32_MAX)
        bytes = MappedFile::Own({OwnVdso().begin(), OwnVdso().end()});
      return modules_[std::to_underlying(depth)].OfBytes(line.path, std::move(bytes));
    };
    return Known(line.path, {.number = line.mapping.start.value}, depth, {}, WallTime::max(), open);
  }

  JitFiles FindJitFiles(const std::vector<MapsLine>& lines,
                        std::vector<std::shared_ptr<const JitFile>>& files) const {
    const auto add = [&](const std::string& name, Inode inode,
                         const std::vector<std::string>& paths, auto open) {
      std::shared_ptr<const JitFile>& known = jit_files_[{name, inode}];
      if (known == nullptr || known->known->IsOutdated()) {
        const auto file = std::make_shared<JitFile>(cache_, paths);
        file->known.emplace(WatchedFile(paths), WallTime::max());
        file->known->module = &open(*file);
        if (keeps_handles_ || look_ == nullptr) kept_jit_files_.push_back(file);
        known = file;
      }
      return files.emplace_back(known)->known->module;
    };
    JitFiles jit;
    for (const MapsLine& line : lines) {
      if (!IsJitDumpPath(line.path)) continue;
      const auto open_dump = [&](JitFile& file) -> const ModuleHandle& {
        return file.modules.OfJitDump(folder_, line);
      };
      jit.dumps.push_back({add("jitdump", line.inode, folder_.PathsOf(line).paths, open_dump)});
    }
    const auto open_map = [&](JitFile& file) -> const ModuleHandle& {
      const ModuleHandle& whole = file.modules.OfPerfMap(folder_, perf_map_path_);
      if (!inherited_) return whole;
      return file.own_part.emplace(perf_map_path_, cache_, inherited_.OwnPartOf(whole, cache_));
    };
    jit.map = add(perf_map_path_, {}, {folder_.root() + perf_map_path_}, open_map);
    return jit;
  }

  ProcessFolder folder_;
  std::optional<int64_t> start_time_;
  std::string perf_map_path_;
  ModuleCache& cache_;
  // By depth.
  mutable std::array<MappedModules, 2> modules_;

  // Guards all below. Readers of `look_` take only its own, so that they need not wait for /proc.
  mutable std::mutex mutex_;
  mutable InheritedPerfMap inherited_;
  mutable bool has_new_program_ = false;
  mutable bool has_ended_ = false;
  mutable std::map<std::pair<std::string, Inode>, std::shared_ptr<const JitFile>> jit_files_;
  // A caller of Refresh() and Locate() holds no snapshot that would keep its handles alive.
  mutable std::atomic<bool> keeps_handles_ = false;
  mutable std::vector<std::shared_ptr<const JitFile>> kept_jit_files_;
  mutable std::deque<KnownFile> all_files_;
  mutable std::map<std::tuple<std::string, Inode, Depth>, const KnownFile*> files_;
  mutable std::mutex look_mutex_;
  mutable std::shared_ptr<Look> look_;
};

}  // namespace

Result<std::unique_ptr<const LiveProcess>> OpenLiveProcess(uint32_t pid, ModuleCache& cache) {
  auto process = std::make_unique<const WatchedProcess>(pid, cache);
  if (!process->exists()) return Fail("there is no process {}", pid);
  SANESYM_TRY(process->Update());
  return process;
}

}  // namespace sanesym
