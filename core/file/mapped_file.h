#pragma once

#include <memory>
#include <string>

#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym {

// A regular file, mapped read-only until the last copy of this is gone.
class MappedFile {
 public:
  MappedFile() = default;

  // Refuses anything but a regular file without opening it, so a FIFO or device cannot block.
  // With a `root`, neither `..` nor a symbolic link leads out of that directory.
  // The error gives the cause, but not the path.
  static Result<MappedFile> Open(const std::string& path, const std::string& root = {});

  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<const uint8_t> data_;
  size_t size_ = 0;
};

}  // namespace sanesym
