// Runs `perf record` with the options that make a report right. The user's own come after them, and
// replace those that they contradict.
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/io/output.h"
#include "cli/io/shell_word.h"
#include "cli/record/child.h"
#include "cli/record/perf_options.h"
#include "core/file/descriptor.h"
#include "core/file/mapped_file.h"
#include "profile/profile.h"

namespace sanesym::cli {
namespace {

using Command = std::vector<std::string>;

constexpr const char* kExamples = R"(Examples:
  sanesym record -- ./program && sanesym report --flamegraph profile.svg
  sanesym record -- node --perf-prof app.js
  sanesym record --call-graph dwarf,65528 -F 99 -p 1234 -- sleep 10

Any other option is one of `perf record`, and replaces the default that it contradicts.
The exit status is that of perf, and so that of the command.)";

enum class Trial : uint8_t { kPlain, kBuildIds, kKernelChains, kWholeCpu };

// Gives 0 if the kernel lets this process sample itself in that way, else the error's number.
int TryEvent(uint32_t type, Trial trial = Trial::kPlain) {
  const bool on_all_of_a_cpu = trial == Trial::kWholeCpu;
  // Event 0 is cycles among those of hardware, and cpu-clock among those of software.
  perf_event_attr event{.type = type, .size = sizeof event};
  event.sample_period = 1'000'000;
  event.disabled = event.exclude_kernel = event.exclude_hv = 1;
  event.build_id = trial == Trial::kBuildIds ? 1 : 0;
  event.sample_type = trial == Trial::kKernelChains ? PERF_SAMPLE_CALLCHAIN : 0;
  const Descriptor opened(
      static_cast<int>(syscall(SYS_perf_event_open, &event, on_all_of_a_cpu ? -1 : 0,
                               on_all_of_a_cpu ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC)));
  return opened ? 0 : errno;
}

bool IsRefusal(int error) { return error == EACCES || error == EPERM; }

// `help` is what `perf record -h` prints, which lists only what this perf can do.
Command Defaults(const PerfOptions& given, std::string_view help) {
  Command words;
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  // perf would write the recording to standard output if that is a pipe.
  if (!given.HasAny({"o", "output"})) add({"-o", given.output()});
  if (!given.HasAny({"e", "event", "pfm-events"})) {
    // perf may have rights that this process lacks, and then picks the event itself.
    const int error = TryEvent(PERF_TYPE_HARDWARE);
    if (!IsRefusal(error)) add({"-e", error == 0 ? "cycles" : "cpu-clock"});
    if (!given.HasAny({"F", "freq", "c", "count"})) add({"-F", "999"});
  }
  if (!given.HasAny({"g", "call-graph"})) add({"--call-graph", "dwarf,16384"});
  // New kernels refuse a user chains that could hold their own frames, and an old perf then gives
  // up.
  if (!given.HasAny({"user-callchains", "kernel-callchains"}) &&
      help.contains("--user-callchains") && TryEvent(PERF_TYPE_SOFTWARE) == 0 &&
      IsRefusal(TryEvent(PERF_TYPE_SOFTWARE, Trial::kKernelChains))) {
    add({"--user-callchains"});
  }
  if (!given.HasAny({"k", "clockid", "no-clockid"})) add({"-k", "monotonic"});
  if (!given.HasAny({"z", "compression-level", "no-compression-level"}) &&
      help.contains("--compression-level")) {
    add({"-z"});
  }
  if (!given.HasAny({"buildid-mmap", "no-buildid-mmap", "buildid-all"}) &&
      help.contains("--buildid-mmap") && TryEvent(PERF_TYPE_SOFTWARE, Trial::kBuildIds) != EINVAL) {
    add({"--buildid-mmap"});
  }
  return words;
}

std::string ForShell(const Command& command) {
  std::string line;
  for (const std::string& word : command)
    line.append(line.empty() ? "" : " ").append(ShellWord(word));
  return line;
}

// Says nothing unless the kernel refuses what was asked for.
void ExplainRefusal(const PerfOptions& given) {
  const bool wants_cpus = given.HasAny({"a", "all-cpus", "C", "cpu"});
  if (!IsRefusal(TryEvent(PERF_TYPE_SOFTWARE, wants_cpus ? Trial::kWholeCpu : Trial::kPlain)))
    return;
  const Result<MappedFile> setting = MappedFile::Read("/proc/sys/kernel/perf_event_paranoid");
  int level = 0;
  const std::string_view text = setting ? AsText(setting->bytes()) : "";
  std::from_chars(text.begin(), text.end(), level);
  const int needed = wants_cpus ? 0 : 2;
  if (level <= needed) {
    return Complain(
        "the system forbids perf events, though kernel.perf_event_paranoid allows them; a "
        "container needs --cap-add PERFMON");
  }
  Complain(
      fmt::format("kernel.perf_event_paranoid is {}, which forbids this; run `sudo sysctl "
                  "kernel.perf_event_paranoid={}`{}, or record as root",
                  level, needed, wants_cpus ? "" : " (or 1, to see the kernel too)"));
}

// Unset unless it is a file or a directory.
std::optional<FileStatus> RecordingAt(const std::string& path) {
  const std::optional<FileStatus> status = FileStatus::Of(path);
  return status && (S_ISREG(status->mode) || S_ISDIR(status->mode)) ? status : std::nullopt;
}

// With the kernel's build IDs perf keeps no files, and it never keeps those that are only callers.
Result<void> KeepFiles(const perf::Profile& profile, const std::string& cache) {
  if (cache.empty()) return {};
  std::set<std::string_view> paths;
  for (const Answer& place : profile.places()) {
    // perf takes a comma for the end of a path.
    if (place.elf_address() && place.object.starts_with('/') && !place.object.contains(','))
      paths.insert(place.object);
  }
  // One argument may have 128 KiB.
  constexpr size_t kLongestList = 100'000;
  for (auto next = paths.begin(); next != paths.end();) {
    std::string list;
    for (; next != paths.end() && list.size() < kLongestList; ++next)
      list.append(list.empty() ? "" : ",").append(*next);
    SANESYM_TRY(OutputOf(Command{"perf", "--buildid-dir", cache, "buildid-cache", "--add", list}));
  }
  return {};
}

// perf begins its file before it starts the command, and renames the last one to make room.
void UndoRecording(const std::string& path, const std::optional<FileStatus>& before) {
  const std::string old = path + ".old";
  const std::optional<FileStatus> moved = FileStatus::Of(old);
  if (!before) std::remove(path.c_str());
  if (before && moved && moved->IsSameVersion(*before)) std::rename(old.c_str(), path.c_str());
}

// Looks at what perf wrote. `before` is what lay there earlier.
Result<void> Finish(const PerfOptions& given, const std::optional<FileStatus>& before,
                    bool has_failed) {
  const bool keeps_files = !given.HasAny({"N", "no-buildid-cache", "B", "no-buildid"});
  if (!keeps_files && !has_failed) return {};
  const Symbolizer symbolizer;
  Result<perf::RecordingInput> input = perf::RecordingInput::Open(given.output());
  SANESYM_TRY(input);
  const Result<perf::Profile> profile = perf::Profile::Read(
      std::move(*input), symbolizer, {.stacks = keeps_files, .demangle = false});
  SANESYM_TRY(profile);
  if (has_failed && profile->unfiltered_samples() == 0 && !profile->recording().cut.empty()) {
    UndoRecording(given.output(), before);
    return {};
  }
  if (!keeps_files) return {};
  return KeepFiles(*profile, *symbolizer.modules().finder().search().build_id_cache);
}

}  // namespace

Result<ExitStatus> RunRecord(Words words) {
  Arguments arguments("sanesym record",
                      "Runs `perf record` with the options that make a report right.", kExamples);
  std::vector<std::string> only_for_help;
  arguments.List("COMMAND", only_for_help, "perf's options, then -- and the command to record");
  const PerfOptions given(words);
  if (given.HasAny({"h", "help"}))
    return arguments.Parse(std::array{std::string("--help")}).value_or(kDone);
  if (!given.has_command() &&
      !given.HasAny({"a", "all-cpus", "C", "cpu", "p", "pid", "t", "tid", "u", "uid"})) {
    return arguments.WrongCall("name a command after --, or a process with -p");
  }

  const Result<std::string> help = OutputOf(Command{"perf", "record", "-h"});
  if (!help) {
    return Fail(
        "cannot run perf: {}; install linux-perf (Debian), linux-tools-generic (Ubuntu) or perf",
        help.error().message);
  }
  Command command = Defaults(given, *help);
  command.insert(command.begin(), {"perf", "record"});
  command.insert(command.end(), words.begin(), words.end());
  if (!given.HasAny({"q", "quiet"})) Complain(ForShell(command));

  const std::optional<FileStatus> before = RecordingAt(given.output());
  const Result<int> status = RunInForeground(command);
  if (!status) return Fail("cannot run perf: {}", status.error().message);
  if (*status != 0) ExplainRefusal(given);
  const std::optional<FileStatus> after = RecordingAt(given.output());
  if (after && !(before && after->IsSameVersion(*before)) && given.output() != "-") {
    // If perf failed, it has said why.
    if (const Result<void> kept = Finish(given, before, *status != 0); !kept && *status == 0)
      Complain(fmt::format("the files that ran were not kept: {}", kept.error().message));
  }
  return static_cast<ExitStatus>(*status);
}

}  // namespace sanesym::cli
