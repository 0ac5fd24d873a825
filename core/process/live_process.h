#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/process/address_space.h"
#include "core/process/file_cache.h"
#include "core/process/jit_files.h"

namespace sanesym {

// The text of /proc/PID/maps. The error names the first line that is no mapping.
Result<std::vector<MappedRegion>> ParseProcessMaps(std::string_view text);

// A running process, as it is mapped at the moment of Open. It is never stopped or changed.
class LiveProcess {
 public:
  // Without a sysroot, debug files are sought under the process's root and then on this system.
  static Result<LiveProcess> Open(uint32_t pid, DebugSearch debug = {});

  // Any number of threads may ask. Files are opened on first need.
  [[nodiscard]] Resolution Lookup(RuntimeAddress address) const;

 private:
  explicit LiveProcess(FileSearch search)
      : files_(std::make_unique<FileCache>(std::move(search))), space_(*files_) {}

  std::unique_ptr<FileCache> files_;
  AddressSpace space_;
  std::unique_ptr<const JitFiles> jit_;
};

}  // namespace sanesym
