#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace sanesym {

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

struct FileTimes {
  // Both are unset if there is no such file. Symbolic links are followed.
  static std::optional<FileTimes> Of(const std::string& path);
  static std::optional<FileTimes> Of(int descriptor);

  // Some file systems do not keep it.
  std::optional<WallTime> created;
  // A program can set this one to any time, as `cp -p` and package managers do.
  WallTime modified;
  // Also moves when the file is linked, renamed or given other rights.
  WallTime changed;
};

}  // namespace sanesym
