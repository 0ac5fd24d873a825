#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/big_vector.h"
#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym {

// Which file on which file system. All 0 for bytes that came from no file.
struct FileStatus {
  friend auto operator<=>(const FileStatus&, const FileStatus&) = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  // Tells apart the files that had one inode number in turn. 0 if the file system has none.
  uint64_t generation = 0;
};

// A regular file, mapped read-only until the last copy of this is gone.
class MappedFile {
 public:
  static constexpr uint64_t kMaxReadFileBytes = uint64_t{1} << 30;

  MappedFile() = default;

  // Refuses anything but a regular file without opening it, so a FIFO or device cannot block.
  // With a `root`, neither `..` nor a symbolic link leads out of that directory.
  // The error gives the cause, but not the path.
  static Result<MappedFile> Open(const std::string& path, const std::string& root = {});

  // The same for the files of /proc and /sys, which cannot be mapped and misstate their size.
  // Reading some of those has effects, so this is not for paths that an input names.
  static Result<MappedFile> Read(const std::string& path, const std::string& root = {});
  static MappedFile Own(BigVector<uint8_t> bytes, FileStatus origin = {});

  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }
  [[nodiscard]] const FileStatus& status() const { return status_; }

 private:
  std::shared_ptr<const uint8_t> data_;
  size_t size_ = 0;
  FileStatus status_;
};

}  // namespace sanesym
