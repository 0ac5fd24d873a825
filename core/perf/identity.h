// Which files and which kernel ran. What a recording says of them is not always enough.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file/file_times.h"
#include "core/file/mapped_file.h"
#include "core/perf/dating.h"
#include "core/perf/recording.h"
#include "core/perf/tally.h"
#include "core/process/file_cache.h"
#include "core/process/kernel.h"

namespace sanesym::perf {

// Whether the file is on the device that the record names, but is not the file that it names.
bool IsAnotherFile(const Mapped& mapped, const FileStatus& status);

// perf reads build IDs when the recording ends, from whatever lies at each path by then. So such an
// ID is left out where the file was replaced meanwhile, and the inode decides. But a file that is
// overwritten keeps its inode, so it must also be older than the mapping. For one thread.
class Identities {
 public:
  // See Dating for `written`. All else must outlive this.
  Identities(const Recording& recording, const Tally& tally, const FileTimes& written,
             const FileCache& files);

  FileIdentity Of(const Mapped& mapped);
  KernelDescription DescribeKernel();
  // Whether the file was last written long before the process started.
  bool Predates(const std::string& path, const Process& process);

 private:
  // A file with the recorded build ID, from which perf may have read it.
  struct Witness {
    FileStatus status;
    FileTimes times;
    // No earlier than when it came to the recorded path.
    WallTime arrived;
  };

  struct PathFacts {
    const Mapped* last = nullptr;
    std::optional<FileTimes> times;
    // Each is unset until it is needed.
    std::optional<std::vector<Witness>> witnesses;
    std::optional<WallTime> written;
  };

  bool IsRecordedIdStale(const Mapped& mapped, PathFacts& facts);
  [[nodiscard]] std::optional<Witness> LinkInCache(const std::string& path, Bytes build_id) const;
  [[nodiscard]] std::vector<Witness> FindWitnesses(const std::string& path,
                                                   const PathFacts& facts) const;
  std::string_view DoubtAboutContents(const Mapped& mapped, PathFacts& facts);
  [[nodiscard]] WallTime LastWritten(const std::string& path, const FileTimes& times) const;
  // Narrows the dating as far as it goes, which takes some milliseconds the first time.
  bool IsOfThisBoot();
  bool IsOfThisKernel();

  const Recording& recording_;
  const Tally& tally_;
  const FileCache& files_;
  // False under a sysroot, whose files are copies.
  bool has_own_files_;
  Dating dating_;
  std::optional<bool> of_this_boot_;
  std::map<std::string_view, PathFacts> paths_;
};

}  // namespace sanesym::perf
