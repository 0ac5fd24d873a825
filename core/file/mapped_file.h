// A mapping shows a file as it is now, so a file that is overwritten or cut changes under its
// reader. Small files are therefore copied, and large ones can tell whether they have changed.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/big_vector.h"
#include "core/base/bytes.h"
#include "core/base/result.h"
#include "core/file/file_status.h"

namespace sanesym {

class Descriptor;

// How to look for a change.
enum class ChangeCheck : uint8_t {
  // Asks the system first, so that a file that was cut is not touched.
  kBeforeReading,
  // The same, but the file may have grown, as a jitdump does.
  kBeforeReadingLog,
  // Looks only at the first and last bytes, which takes no system call.
  kAfterReading,
};

// The bytes of a regular file, until the last copy of this is gone. Thread-safe.
class MappedFile {
 public:
  static constexpr uint64_t kMaxReadFileBytes = uint64_t{1} << 30;

  MappedFile() = default;

  // Refuses anything but a regular file without opening it, so a FIFO or device cannot block.
  // With a `root`, neither `..` nor a symbolic link leads out of that directory.
  // A path at which nothing lies may name a member of an archive; see MemberPath.
  // The error gives the cause, but not the path.
  static Result<MappedFile> Open(const std::string& path, const std::string& root = {});
  // The same for a file that is open. The descriptor stays the caller's, and keeps its position.
  static Result<MappedFile> OfDescriptor(int descriptor);

  // The same for the files of /proc and /sys, which cannot be mapped and misstate their size.
  // Reading some of those has effects, so this is not for paths that an input names.
  static Result<MappedFile> Read(const std::string& path, const std::string& root = {});
  static MappedFile Own(BigVector<uint8_t> bytes, const FileStatus& origin = {});

  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }
  // As it was when the file was opened.
  [[nodiscard]] const FileStatus& status() const { return status_; }
  // In memory, where it cannot change.
  [[nodiscard]] MappedFile Copy() const { return Own({bytes().begin(), bytes().end()}, status_); }
  // `part` lies within bytes().
  [[nodiscard]] MappedFile Member(Bytes part) const;
  [[nodiscard]] bool is_copy() const { return mapping_ == nullptr; }

  // For a file that is read at random: it is then cached and mapped in large pieces.
  void PreferLargePages() const;
  // Stops counting these bytes as this process's memory, until they are read again.
  void ReleasePages(Bytes part) const;

  // Whether bytes() may no longer be what they were. Once true, it stays true.
  [[nodiscard]] bool HasChanged(ChangeCheck check) const;

 private:
  class Mapping;

  static Result<MappedFile> Map(Descriptor file);

  std::shared_ptr<const uint8_t> data_;
  size_t size_ = 0;
  FileStatus status_;
  // Owned by `data_`.
  const Mapping* mapping_ = nullptr;
};

// All the files that one module reads. Thread-safe.
class FileWatch {
 public:
  // False once so many are watched that checking them would be slow. Use a copy then.
  bool Add(const MappedFile& file);
  [[nodiscard]] bool AnyHasChanged(ChangeCheck check) const;

 private:
  mutable std::mutex mutex_;
  std::vector<MappedFile> files_;
};

}  // namespace sanesym
