// What a recording says of the files and the kernel that ran.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/file/mapped_file.h"
#include "core/perf/recording.h"
#include "core/perf/tally.h"
#include "core/process/file_cache.h"
#include "core/process/kernel.h"

namespace sanesym::perf {

// Whether the file is on the device that the record names, but is not the file that it names.
bool IsAnotherFile(const Mapped& mapped, const FileStatus& status);

// perf reads build IDs when the recording ends, from whatever lies at each path by then. So such an
// ID is left out wherever the file may have been replaced meanwhile, and the inode decides.
class Identities {
 public:
  // See ProfileOptions for `ended`. Leave it unset if the paths lie under a sysroot.
  Identities(const Recording& recording, std::span<const Step> steps, std::optional<int64_t> ended);

  FileIdentity Of(const Mapped& mapped);

 private:
  struct PathFacts {
    const Mapped* last = nullptr;
    // Unset until it is needed.
    std::optional<bool> replaced;
  };

  [[nodiscard]] bool WasReplacedWhileRecording(const Mapped& mapped) const;

  const Recording& recording_;
  // When the recording ended. Unset unless its paths are those of this machine.
  std::optional<int64_t> ended_;
  std::vector<uint8_t> vdso_build_id_;
  std::map<std::string_view, PathFacts> paths_;
};

KernelDescription DescribeKernel(const Recording& recording, std::span<const Step> steps);

}  // namespace sanesym::perf
