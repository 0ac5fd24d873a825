#include "verify/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/io/shell_word.h"
#include "core/file/output_directory.h"
#include "core/file/spawn.h"
#include "verify/text.h"

namespace sanesym::verify {
namespace {

constexpr size_t kMaxOutputBytes = 16 << 20;
// How soon StopRunning and the time limit take effect.
constexpr int kTickMilliseconds = 20;

std::atomic<bool> stopping = false;

Result<Pipe> OpenUnblockedPipe() {
  Result<Pipe> pipe = Pipe::Open();
  if (pipe && fcntl(pipe->reading.get(), F_SETFL, O_NONBLOCK) != 0) return SystemError();
  return pipe;
}

// Takes what is waiting, and closes the pipe at its end.
void Drain(Descriptor& pipe, std::string& text) {
  std::array<char, 16 << 10> piece;
  while (pipe && text.size() <= kMaxOutputBytes) {
    const ssize_t size = read(pipe.get(), piece.data(), piece.size());
    if (size < 0) return;
    if (size == 0) pipe = Descriptor();
    text.append(piece.data(), size);
  }
}

std::vector<std::string> Environment(const ScratchFolder& scratch) {
  std::vector<std::string> variables = {"LC_ALL=C", "PERF_CONFIG=/dev/null",
                                        "PERF_BUILDID_DIR=" + scratch.path()};
  constexpr std::array kDropped = {
      "DEBUGINFOD_", "LC_ALL=", "LLVM_SYMBOLIZER_OPTS=", "PERF_CONFIG=", "PERF_BUILDID_DIR="};
  for (const std::string& variable : OwnEnvironment()) {
    if (std::ranges::none_of(kDropped,
                             [&](const char* name) { return variable.starts_with(name); }))
      variables.emplace_back(variable);
  }
  return variables;
}

// Does not reap it, so that its number stays ours until its group has been killed.
bool HasEnded(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

Outcome Watch(pid_t child, Descriptor output, Descriptor complaints, TimeLimit limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const Descriptor exit_signal(syscall(SYS_pidfd_open, child, 0));
  Outcome outcome;
  for (bool ended = false; !ended && outcome.ending == Ending::kExited && !stopping;) {
    std::array<pollfd, 3> watched = {
        {{output.get(), POLLIN}, {complaints.get(), POLLIN}, {exit_signal.get(), POLLIN}}};
    poll(watched.data(), watched.size(), kTickMilliseconds);
    ended = HasEnded(child);
    Drain(output, outcome.output);
    Drain(complaints, outcome.complaints);
    if (!ended && std::chrono::steady_clock::now() >= deadline) outcome.ending = Ending::kTimedOut;
    if (std::max(outcome.output.size(), outcome.complaints.size()) > kMaxOutputBytes)
      outcome.ending = Ending::kFlooded;
  }
  // It may have left its group.
  kill(child, SIGKILL);
  kill(-child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (outcome.ending != Ending::kExited) return outcome;
  if (WIFSIGNALED(status)) outcome.ending = Ending::kCrashed;
  outcome.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return outcome;
}

Result<Outcome> StartAndWatch(const Command& command, const ScratchFolder& scratch,
                              TimeLimit limit) {
  // Unlike a pipe, a file takes all the questions at once, whether or not they are read.
  const Descriptor input(memfd_create("questions", MFD_CLOEXEC));
  if (!input || !WriteAll(input.get(), AsBytes(command.input)) ||
      lseek(input.get(), 0, SEEK_SET) != 0)
    return SystemError();
  Result<Pipe> output = OpenUnblockedPipe();
  SANESYM_TRY(output);
  Result<Pipe> complaints = OpenUnblockedPipe();
  SANESYM_TRY(complaints);
  const Result<pid_t> child =
      Spawn({command.program,
             command.words,
             Environment(scratch),
             {input.get(), output->writing.get(), complaints->writing.get()},
             /*has_own_group=*/true});
  SANESYM_TRY(child);
  output->writing = Descriptor();
  complaints->writing = Descriptor();
  return Watch(*child, std::move(output->reading), std::move(complaints->reading), limit);
}

// `program` is in the shell's syntax.
std::string Pipeline(const Command& command, std::string program) {
  std::vector<std::string> words;
  if (!command.input.empty()) {
    words = {"printf", R"('%s\n')"};
    for (const std::string_view line : Split(command.input, '\n'))
      words.push_back(cli::ShellWord(line));
    words.emplace_back("|");
  }
  words.push_back(std::move(program));
  for (const std::string& word : std::span(command.words).subspan(1))
    words.push_back(cli::ShellWord(word));
  return Joined(words, " ");
}

}  // namespace

Result<ScratchFolder> ScratchFolder::Create() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  // llvm-symbolizer has no way to escape these in a path.
  if (parent.find_first_of("\"\n") != std::string::npos)
    return Fail("TMPDIR must hold no double quote and no newline");
  std::string path = parent + "/sanesym-verify-XXXXXX";
  if (mkdtemp(path.data()) == nullptr)
    return Fail("cannot make a folder in {}: {}", parent, SystemError().error().message);
  return ScratchFolder(std::move(path));
}

ScratchFolder::~ScratchFolder() {
  constexpr int kOpenFolders = 8;
  const auto remove = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  if (!path_.empty()) nftw(path_.c_str(), remove, kOpenFolders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

Result<void> ScratchFolder::Write(const std::string& name, Bytes contents) const {
  return WriteFile(path_ + "/" + name, contents);
}

std::string ForShell(const Command& command) {
  return Pipeline(command, cli::ShellWord(command.words[0]));
}

std::string AsScript(const Command& command) {
  const std::string& typed = command.words[0];
  // A program that was named by its path lies elsewhere on another machine.
  const std::string name = cli::ShellWord(BaseName(typed));
  return fmt::format(
      "#!/bin/sh\n# TOOL may name the program to run, by its full path.\n"
      "cd \"$(dirname \"$0\")\" || exit\nTOOL=${{TOOL:-{}}}\n{}\n",
      typed.contains('/') ? fmt::format("$(command -v {} || echo {})", cli::ShellWord(typed), name)
                          : name,
      Pipeline(command, "\"$TOOL\""));
}

std::string Outcome::Describe() const {
  constexpr size_t kMaxQuoted = 200;
  if (ending == Ending::kTimedOut) return "no end within the time limit";
  if (ending == Ending::kFlooded)
    return fmt::format("over {} MiB of output", kMaxOutputBytes >> 20);
  std::string text =
      fmt::format("{} {}", ending == Ending::kCrashed ? "signal" : "exit status", code);
  if (!complaints.empty())
    text += ": " + complaints.substr(0, std::min(complaints.find('\n'), kMaxQuoted));
  return text;
}

Result<Outcome> Run(const Command& command, const ScratchFolder& scratch, TimeLimit limit) {
  if (stopping) return Fail("interrupted");
  Result<Outcome> outcome = StartAndWatch(command, scratch, limit);
  if (!outcome) return Fail("cannot run {}: {}", command.program, outcome.error().message);
  if (stopping) return Fail("interrupted");
  return outcome;
}

void StopRunning() { stopping = true; }

}  // namespace sanesym::verify
