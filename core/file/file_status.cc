#include "core/file/file_status.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace sanesym {
namespace {

WallTime TimeOf(const statx_timestamp& stamp) {
  // The year 2096, so that sums and differences of times fit in nanoseconds.
  constexpr int64_t kLastSecond = 4'000'000'000;
  return WallTime(std::chrono::seconds(std::clamp<int64_t>(stamp.tv_sec, 0, kLastSecond)) +
                  std::chrono::nanoseconds(stamp.tv_nsec));
}

std::optional<FileStatus> StatusAt(int descriptor, const char* path, int flags) {
  struct statx found{};
  if (statx(descriptor, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found) != 0)
    return std::nullopt;
  FileStatus status{.inode = {makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino},
                    .mode = found.stx_mode,
                    .links = found.stx_nlink,
                    .size = found.stx_size,
                    .modified = TimeOf(found.stx_mtime),
                    .changed = TimeOf(found.stx_ctime)};
  if ((found.stx_mask & STATX_BTIME) != 0 && found.stx_btime.tv_sec > 0)
    status.created = TimeOf(found.stx_btime);
  return status;
}

}  // namespace

std::optional<FileStatus> FileStatus::Of(const std::string& path) {
  return StatusAt(AT_FDCWD, path.c_str(), 0);
}

std::optional<FileStatus> FileStatus::Of(int descriptor) {
  return StatusAt(descriptor, "", AT_EMPTY_PATH);
}

std::string RealPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace sanesym
