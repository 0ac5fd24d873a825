#include "core/space/watched_file.h"

#include <utility>

namespace sanesym {

WatchedFile::WatchedFile(std::vector<std::string> paths)
    : paths_(std::move(paths)), status_(StatusNow()) {}

std::optional<FileStatus> WatchedFile::StatusNow() const {
  for (const std::string& path : paths_) {
    if (std::optional<FileStatus> now = FileStatus::Of(path)) return now;
  }
  return std::nullopt;
}

bool WatchedFile::IsOutdated() const {
  const std::optional<FileStatus> now = StatusNow();
  return now && !(status_ && now->IsUntouchedSince(*status_));
}

}  // namespace sanesym
