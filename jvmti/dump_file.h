#pragma once

#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/jit/source_line.h"

namespace sanesym::jvmti {

// This process's jitdump, which any thread may add to. It never fails its caller: after an error
// it prints one warning, keeps the whole records, and writes no more.
class DumpFile {
 public:
  // Makes `jit-PID.dump` in the directory.
  explicit DumpFile(std::string_view directory);

  [[nodiscard]] bool is_open();

  // It is in the file when this returns, so a killed process loses nothing.
  void AddCode(std::string_view name, Bytes code, std::span<const SourceLine> lines = {});
  void Close();

 private:
  void WriteBuffer();
  void Warn(const char* problem, int cause) const;

  const uint32_t pid_;
  const std::string path_;
  std::mutex mutex_;
  int descriptor_ = -1;
  off_t size_ = 0;
  uint64_t next_index_ = 0;
  std::string buffer_;
};

}  // namespace sanesym::jvmti
