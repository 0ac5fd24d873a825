// Starts other programs.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/file/descriptor.h"

namespace sanesym {

struct Pipe {
  // Neither end is left open in a child.
  static Result<Pipe> Open();

  Descriptor reading;
  Descriptor writing;
};

struct ChildProcess {
  // For `streams`: ours, and /dev/null.
  static constexpr int kInherited = -1;
  static constexpr int kNull = -2;

  // Sought on PATH unless it has a slash.
  std::string program;
  // Starting with the name that it is called by.
  std::vector<std::string> words;
  // Unset: ours.
  std::optional<std::vector<std::string>> environment;
  // Its standard input, output and error.
  std::array<int, 3> streams{kInherited, kInherited, kInherited};
  bool has_own_group = false;
};

// Each as `NAME=VALUE`.
std::vector<std::string> OwnEnvironment();

// The child blocks no signal, whatever this thread does. The caller must wait for it.
Result<pid_t> Spawn(ChildProcess child);

}  // namespace sanesym
