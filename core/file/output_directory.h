#pragma once

#include <string>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym {

// A directory in which files appear whole or not at all. Threads may share it.
class OutputDirectory {
 public:
  // Makes it and its parents if they are missing. All errors start with a path.
  static Result<OutputDirectory> Open(const std::string& path);

  // Replaces whatever has that name. A link there is not followed.
  [[nodiscard]] Result<void> Write(const std::string& name, Bytes contents) const;

 private:
  explicit OutputDirectory(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// Writing replaces the name, which must not happen to anything but a regular file.
Result<void> CheckIsReplaceable(const std::string& path);

// The same for one file, after that check.
Result<void> WriteFile(const std::string& path, Bytes contents);

}  // namespace sanesym
