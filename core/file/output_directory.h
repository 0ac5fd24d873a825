#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym {

// A directory in which files appear whole or not at all. Threads may share it.
class OutputDirectory {
 public:
  // Before the umask.
  static constexpr mode_t kPlain = 0666;
  static constexpr mode_t kExecutable = 0777;

  // Makes it and its parents if they are missing. All errors start with a path.
  static Result<OutputDirectory> Open(const std::string& path);

  // Replaces whatever has that name. A link there is not followed.
  [[nodiscard]] Result<void> Write(const std::string& name, Bytes contents,
                                   mode_t mode = kPlain) const;

 private:
  explicit OutputDirectory(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// Writing replaces the name, which must not happen to anything but a regular file.
Result<void> CheckIsReplaceable(const std::string& path);

// The same for one file, after that check.
Result<void> WriteFile(const std::string& path, Bytes contents);

}  // namespace sanesym
