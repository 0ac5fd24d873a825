#include "core/file/file_times.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>

namespace sanesym {
namespace {

WallTime TimeOf(const statx_timestamp& stamp) {
  // The year 2096, so that sums and differences of times fit in nanoseconds.
  constexpr int64_t kLastSecond = 4'000'000'000;
  return WallTime(std::chrono::seconds(std::clamp<int64_t>(stamp.tv_sec, 0, kLastSecond)) +
                  std::chrono::nanoseconds(stamp.tv_nsec));
}

std::optional<FileTimes> TimesAt(int descriptor, const char* path, int flags) {
  struct statx status{};
  if (statx(descriptor, path, flags, STATX_BTIME | STATX_MTIME | STATX_CTIME, &status) != 0)
    return std::nullopt;
  FileTimes times{.modified = TimeOf(status.stx_mtime), .changed = TimeOf(status.stx_ctime)};
  if ((status.stx_mask & STATX_BTIME) != 0 && status.stx_btime.tv_sec > 0)
    times.created = TimeOf(status.stx_btime);
  return times;
}

}  // namespace

std::optional<FileTimes> FileTimes::Of(const std::string& path) {
  return TimesAt(AT_FDCWD, path.c_str(), 0);
}

std::optional<FileTimes> FileTimes::Of(int descriptor) {
  return TimesAt(descriptor, "", AT_EMPTY_PATH);
}

}  // namespace sanesym
