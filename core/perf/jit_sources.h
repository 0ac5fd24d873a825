// Finds the jitdumps and perf maps of a recording's processes, and asks them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/perf/identity.h"
#include "core/perf/place.h"
#include "core/perf/recording.h"
#include "core/perf/tally.h"
#include "core/process/jit_files.h"
#include "core/process/resolution.h"

namespace sanesym::perf {

// Opens each file once, when it is first needed. For one thread.
class JitSources {
 public:
  // A jitdump or a perf map.
  struct File {
    std::string path;
    // Unset if it cannot be used.
    std::optional<JitFiles> contents;
    std::string refusal;
    // Of a dump's loads and moves, in order.
    std::vector<uint64_t> times;
  };

  struct Hit {
    // The one that knows the address. Else one that cannot be used, or else null.
    const File* file = nullptr;
    Resolution found;
    // The dump had several functions there, and its clock is not the recording's.
    bool needs_clock = false;
  };

  // The recording may still be empty.
  JitSources(const Recording& recording, std::string sysroot)
      : recording_(recording), sysroot_(std::move(sysroot)) {}

  // For TallyOptions::era. The dump must not grow any more.
  uint64_t Era(uint32_t step, const Mapped& dump, uint64_t time);

  Hit Find(const Tally& tally, Identities& identities, const Process& process,
           RuntimeAddress address, uint64_t time);
  static Place PlaceOf(const Hit& hit, RuntimeAddress address);

  // One line for each file that was used, but is not whole.
  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  [[nodiscard]] std::optional<uint64_t> OnClock(uint64_t time, JitClock clock) const;
  const File& DumpOf(uint32_t step, const Mapped& mapped);
  const File& MapOf(const Process& process, Identities& identities);

  const Recording& recording_;
  std::string sysroot_;
  std::map<uint32_t, const File*> dumps_by_step_;
  // By path, inode and generation.
  std::map<std::tuple<std::string, uint64_t, uint64_t>, File> dumps_;
  std::map<const Process*, const File*> maps_by_process_;
  // By process ID, and whether it is too old for the process.
  std::map<std::pair<uint32_t, bool>, File> maps_;
};

}  // namespace sanesym::perf
