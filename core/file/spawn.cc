#include "core/file/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace sanesym {
namespace {

// With a null pointer at the end.
std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

Result<Pipe> Pipe::Open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError();
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<std::string> OwnEnvironment() {
  std::vector<std::string> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  return variables;
}

Result<pid_t> Spawn(ChildProcess child) {
  if (!child.environment) child.environment = OwnEnvironment();
  const std::vector<char*> words = Pointers(child.words);
  const std::vector<char*> variables = Pointers(*child.environment);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // The command ignores this one.
  sigaddset(&signals, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (child.has_own_group ? POSIX_SPAWN_SETPGROUP : 0));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(child.streams); ++stream) {
    if (child.streams[stream] >= 0)
      posix_spawn_file_actions_adddup2(&actions, child.streams[stream], stream);
  }
  // Last, since a descriptor of ours may have that number.
  for (int stream = 0; stream < std::ssize(child.streams); ++stream) {
    if (child.streams[stream] == ChildProcess::kNull)
      posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }

  pid_t pid = 0;
  const int cause = posix_spawnp(&pid, child.program.c_str(), &actions, &attributes, words.data(),
                                 variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (cause == 0) return pid;
  errno = cause;
  return SystemError();
}

}  // namespace sanesym
