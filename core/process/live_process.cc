#include "core/process/live_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <map>
#include <string>
#include <utility>

#include "core/base/text.h"
#include "core/file/file_times.h"

namespace sanesym {
namespace {

// The kernel escapes only line feeds.
std::string Unescaped(std::string_view path) {
  constexpr std::string_view kLineFeed = "\\012";
  std::string plain;
  for (size_t at = 0; (at = path.find(kLineFeed)) != std::string_view::npos;) {
    plain.append(path.substr(0, at)) += '\n';
    path.remove_prefix(at + kLineFeed.size());
  }
  return plain.append(path);
}

// START-END rwxp OFFSET MAJOR:MINOR INODE PATH
std::optional<MappedRegion> ParseMapping(std::string_view line) {
  const auto start = WordAsNumber(TakeUntil(line, '-'), 16);
  const auto end = WordAsNumber(TakeWord(line), 16);
  const std::string_view rights = TakeWord(line);
  const auto offset = WordAsNumber(TakeWord(line), 16);
  std::string_view device = TakeWord(line);
  const auto major = WordAsNumber<uint32_t>(TakeUntil(device, ':'), 16);
  const auto minor = WordAsNumber<uint32_t>(device, 16);
  const auto inode = WordAsNumber(TakeWord(line), 10);
  if (!start || !end || *end <= *start || rights.size() != 4 || !offset || !major || !minor ||
      !inode) {
    return std::nullopt;
  }
  SkipBlanks(line);
  return MappedRegion{
      {RuntimeAddress(*start), *end - *start, FileOffset(*offset), rights[2] == 'x'},
      !rights.starts_with("---"),
      {.path = Unescaped(line), .device_major = *major, .device_minor = *minor, .inode = *inode}};
}

bool IsSameFile(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// The files of one process in /proc.
class ProcessFolder {
 public:
  explicit ProcessFolder(uint32_t pid) : pid_(pid), path_(fmt::format("/proc/{}", pid)) {
    if (!IsSameFile(path_ + "/root", "/") || !IsSameFile(path_ + "/ns/mnt", "/proc/self/ns/mnt")) {
      root_ = path_ + "/root";
    }
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  // Empty if the process sees the files that we see.
  [[nodiscard]] const std::string& root() const { return root_; }

  // Only a privileged user may open it.
  [[nodiscard]] std::string LinkTo(const Mapping& mapping) const {
    return fmt::format("{}/map_files/{:x}-{:x}", path_, mapping.start.value,
                       mapping.start.value + mapping.size);
  }

  void FindFile(const MappedRegion& region, FileHunt& hunt) const {
    const auto verify = [&](const OpenedElf& found) { return CheckIdentity(region.file, found); };
    const std::string name(WithoutDeleted(region.file.path));
    hunt.Try(name, root_, verify);
    // The paths of a process in a chroot are shown from our root.
    if (!root_.empty()) hunt.Try(name, {}, verify);
    hunt.Try(LinkTo(region.mapping), {}, verify);
    hunt.Rename({name, /*in_sysroot=*/true});
    if (hunt.found() || name == region.file.path) return;
    hunt.Try(path_ + "/exe", {}, verify);
    hunt.Rename({name, /*in_sysroot=*/true});
    hunt.GiveUp("the file was deleted or replaced; only root can still read it, if it is ELF");
  }

  void FindVdso(const Mapping& mapping, FileHunt& hunt) const {
    constexpr uint64_t kMaxVdsoBytes = 1 << 20;
    const auto any = [](const OpenedElf& /*file*/) { return Result<void>(); };
    const std::string memory = path_ + "/mem";
    if (const int file = open(memory.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
      std::vector<uint8_t> bytes(std::min(mapping.size, kMaxVdsoBytes));
      const ssize_t count =
          pread(file, bytes.data(), bytes.size(), static_cast<off_t>(mapping.start.value));
      close(file);
      if (count > 0) hunt.TryBytes(memory, Bytes(bytes).first(count), any);
    }
    // Reading memory takes the right to trace. But all 64-bit processes have the same vDSO.
    if (mapping.start.value > UINT32_MAX) hunt.TryBytes("our own vDSO", OwnVdso(), any);
  }

  // What the process gets from getpid(), which names its JIT files.
  [[nodiscard]] uint64_t InnerPid() const {
    const MappedFile status = MappedFile::Read(path_ + "/status").value_or(MappedFile());
    uint64_t pid = pid_;
    for (std::string_view text = AsText(status.bytes()); !text.empty();) {
      std::string_view line = TakeUntil(text, '\n');
      if (TakeWord(line) != "NStgid:") continue;
      while (const auto inner = WordAsNumber(TakeWord(line), 10)) pid = *inner;
    }
    return pid;
  }

  // Whether the file was last written before the process started, as by an earlier one of its ID.
  [[nodiscard]] bool StartedAfter(const std::string& path) const {
    // For the time of day, which may have been corrected since.
    constexpr std::chrono::seconds kMargin(10);
    constexpr int kFieldsBeforeStart = 19;
    const MappedFile status = MappedFile::Read(path_ + "/stat").value_or(MappedFile());
    std::string_view fields = AsText(status.bytes());
    fields.remove_prefix(fields.rfind(')') + 1);
    for (int field = 0; field < kFieldsBeforeStart; ++field) TakeWord(fields);
    const std::optional<int64_t> ticks = WordAsNumber<int64_t>(TakeWord(fields), 10);
    const std::optional<FileTimes> times = FileTimes::Of(root_ + path);
    timespec uptime{};
    if (!ticks || !times || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0) return false;
    const std::chrono::seconds age(uptime.tv_sec - *ticks / sysconf(_SC_CLK_TCK));
    return times->modified + kMargin < std::chrono::system_clock::now() - age;
  }

 private:
  uint32_t pid_;
  std::string path_;
  std::string root_;
};

}  // namespace

Result<std::vector<MappedRegion>> ParseProcessMaps(std::string_view text) {
  std::vector<MappedRegion> regions;
  text = WithoutByteOrderMark(text);
  for (uint64_t number = 1; !text.empty(); ++number) {
    std::string_view line = TakeUntil(text, '\n');
    if (TrimBlanks(line).empty()) continue;
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::optional<MappedRegion> region = ParseMapping(line);
    if (!region) return Fail("line {} is not a mapping", number);
    regions.push_back(std::move(*region));
  }
  return regions;
}

Result<LiveProcess> LiveProcess::Open(uint32_t pid, DebugSearch debug) {
  const ProcessFolder folder(pid);
  if (access(folder.path().c_str(), F_OK) != 0) return Fail("there is no process {}", pid);
  const Result<MappedFile> text = MappedFile::Read(folder.path() + "/maps");
  const auto regions =
      text ? ParseProcessMaps(AsText(text->bytes())) : std::unexpected(text.error());
  if (!regions) return Fail("{}/maps: {}", folder.path(), regions.error().message);
  if (regions->empty()) return Fail("process {} has ended, or is a thread of the kernel", pid);

  if (debug.sysroot.empty() && !folder.root().empty()) {
    debug.sysroot = folder.root();
    debug.debug_dirs.emplace_back("/usr/lib/debug");
  }
  LiveProcess process({.debug = std::move(debug)});
  std::map<FileIdentity, const CachedFile*> files;
  std::vector<JitFiles::Place> dumps;
  for (const MappedRegion& region : *regions) {
    if (IsAnonymous(region.file.path) || !region.accessible) {
      process.space_.Map(0, region);
      continue;
    }
    const std::string name(WithoutDeleted(region.file.path));
    const CachedFile*& file = files[region.file];
    if (file == nullptr) {
      file = &process.files_->Add(name, [folder, region](FileHunt& hunt) {
        region.file.path == "[vdso]" ? folder.FindVdso(region.mapping, hunt)
                                     : folder.FindFile(region, hunt);
      });
    }
    process.space_.Map(0, region.mapping, *file);
    if (IsJitDumpPath(name)) {
      dumps.push_back({folder.LinkTo(region.mapping), {}, name});
      if (name == region.file.path) dumps.push_back({name, folder.root()});
    }
  }
  std::vector<JitFiles::Place> maps{
      {fmt::format("/tmp/perf-{}.map", folder.InnerPid()), folder.root()}};
  if (folder.StartedAfter(maps.front().path)) maps.clear();
  process.jit_ = std::make_unique<JitFiles>(std::move(dumps), std::move(maps));
  return process;
}

Resolution LiveProcess::Lookup(RuntimeAddress address) const {
  Resolution found = space_.Lookup(address);
  if (found.kind == Resolution::Kind::kAnonymous) jit_->Resolve(address, kEndOfTime, found);
  return found;
}

}  // namespace sanesym
