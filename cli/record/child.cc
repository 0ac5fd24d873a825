#include "cli/record/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/file/spawn.h"

namespace sanesym::cli {
namespace {

Result<pid_t> Start(std::span<const std::string> command, std::array<int, 3> streams) {
  // If it is ignored, children leave no status.
  std::signal(SIGCHLD, SIG_DFL);
  return Spawn(
      {.program = command.front(), .words = {command.begin(), command.end()}, .streams = streams});
}

}  // namespace

Result<int> RunInForeground(std::span<const std::string> command) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR2}) sigaddset(&awaited, signal);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  const Result<pid_t> child = Start(command, ChildProcess().streams);
  int status = 0;
  while (child && waitpid(*child, &status, WNOHANG) == 0) {
    siginfo_t sent;
    // The terminal sends its signals to the child too.
    if (sigwaitinfo(&awaited, &sent) > 0 && sent.si_signo != SIGCHLD && sent.si_code != SI_KERNEL)
      kill(*child, sent.si_signo);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  SANESYM_TRY(child);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<std::string> OutputOf(std::span<const std::string> command) {
  Result<Pipe> pipe = Pipe::Open();
  SANESYM_TRY(pipe);
  const int output = pipe->writing.get();
  const Result<pid_t> child = Start(command, {ChildProcess::kNull, output, output});
  SANESYM_TRY(child);
  pipe->writing = Descriptor();
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(pipe->reading.get(), piece.data(), piece.size())) > 0;)
    text.append(piece.data(), count);
  waitpid(*child, nullptr, 0);
  return text;
}

}  // namespace sanesym::cli
