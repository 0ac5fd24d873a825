#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace sanesym {

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// Which file on which file system. Each part is 0 if it is unknown.
struct Inode {
  friend auto operator<=>(const Inode&, const Inode&) = default;

  uint64_t device = 0;
  uint64_t number = 0;
  // Tells apart the files that had one number in turn.
  uint64_t generation = 0;
};

// What the file system says of a file. All 0 for bytes that came from no file.
struct FileStatus {
  // Both are unset if there is no such file, and leave out the generation.
  static std::optional<FileStatus> Of(const std::string& path);
  static std::optional<FileStatus> Of(int descriptor);

  // Whether both are of one file, which was not written in between.
  [[nodiscard]] bool IsSameVersion(const FileStatus& other) const {
    return inode.number != 0 && inode == other.inode && size == other.size &&
           modified == other.modified && member == other.member;
  }
  // Stricter: `cp -p` sets the time of the last write back, but not that of the last change.
  [[nodiscard]] bool IsUntouchedSince(const FileStatus& earlier) const {
    return IsSameVersion(earlier) && changed == earlier.changed;
  }

  Inode inode;
  uint32_t mode = 0;
  uint32_t links = 0;
  uint64_t size = 0;
  // Some file systems do not keep it.
  std::optional<WallTime> created;
  // A program can set this to any time, as `cp -p` and package managers do.
  WallTime modified;
  // No program can set this, but it also moves when the file is linked, renamed or given rights.
  WallTime changed;
  // Not 0 for a member of an archive: it tells them apart. All else is of the archive.
  uint64_t member = 0;
};

// With its links resolved. The path itself if nothing lies there.
std::string RealPath(const std::string& path);

}  // namespace sanesym
