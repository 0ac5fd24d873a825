// When a recording was made. Its times count from the boot, those of files from 1970, and only
// with `perf record -k` does it say how the two relate. Otherwise the evidence gives bounds.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/file/file_times.h"

namespace sanesym::perf {

// A moment that is known only to lie between two others.
struct Bounds {
  [[nodiscard]] std::chrono::nanoseconds width() const { return latest - earliest; }

  WallTime earliest;
  WallTime latest;
};

// The clocks of the running system at one moment.
struct BootClock {
  // Of the clock with this ID, or else of perf's own. Unset if it cannot be read.
  static std::optional<BootClock> Read(std::optional<int32_t> clock_id);

  WallTime now;
  // What a record would have as its time.
  uint64_t reading = 0;
  // Since the boot. The clock stood still meanwhile.
  std::chrono::nanoseconds suspended{};
};

class Dating {
 public:
  // `first` and `last` are the times of its records. `written` is of the file that holds them; a
  // pipe is created when its reading starts, and modified when that ends.
  Dating(uint64_t first, uint64_t last, const FileTimes& written);

  // Each of these narrows the bounds, unless it contradicts what is known.
  void Exactly(uint64_t time, WallTime wall);
  void NotBefore(uint64_t time, WallTime wall);
  // Returns whether the recording is sure to be of this boot. Give all other evidence first.
  bool Compare(const BootClock& clock);

  // Time 0, which perf gives to what it found at its start, is that of the first record.
  [[nodiscard]] Bounds Of(uint64_t time) const;
  // By then perf had read the build IDs.
  [[nodiscard]] WallTime finished() const;

 private:
  [[nodiscard]] std::chrono::nanoseconds Since(uint64_t time) const;

  uint64_t first_;
  uint64_t last_;
  WallTime written_;
  bool is_original_;
  // Of the first record.
  Bounds start_;
};

}  // namespace sanesym::perf
