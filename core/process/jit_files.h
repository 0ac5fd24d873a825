#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/address.h"
#include "core/base/lazy.h"
#include "core/file/mapped_file.h"
#include "core/jit/jit_dump.h"
#include "core/jit/perf_map.h"
#include "core/process/resolution.h"

namespace sanesym {

// Whether the path ends in jit-PID.dump. A runtime maps its dump so that profilers learn of it.
bool IsJitDumpPath(std::string_view path);

// The jitdump and the perf map of one process, read when they are first needed. Thread-safe.
class JitFiles {
 public:
  struct Place {
    std::string path;
    // See MappedFile::Open.
    std::string root;
    // What answers call the file, if not by its path.
    std::string name;
  };

  // Of each kind, the first that can be read is used. Times are on the dump's clock.
  JitFiles(std::vector<Place> dumps, std::vector<Place> maps)
      : dumps_(std::move(dumps)), maps_(std::move(maps)) {}

  // Null if there is none.
  [[nodiscard]] const JitDump* dump() const;
  [[nodiscard]] const PerfMap* map() const;

  // Sets `jit` and `object`, or for code `reason`. The map is asked only about what the dump never
  // held.
  void Resolve(RuntimeAddress address, uint64_t time, Resolution& found) const;

 private:
  template <typename Content>
  struct Parsed {
    MappedFile file;
    std::optional<Content> content;
    std::string_view name;
  };

  template <typename Content>
  static const Parsed<Content>& Read(const Lazy<Parsed<Content>>& slot,
                                     const std::vector<Place>& places);
  bool ResolveInDump(RuntimeAddress address, uint64_t time, Resolution& found) const;

  std::vector<Place> dumps_;
  std::vector<Place> maps_;
  Lazy<Parsed<JitDump>> dump_;
  Lazy<Parsed<PerfMap>> map_;
};

}  // namespace sanesym
