#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/file/file_times.h"
#include "core/perf/recording.h"

namespace sanesym::cli {

// One line on standard error that is rewritten as work goes on. It appears only on a terminal, and
// only once the work has taken a while.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  // With a total of 0, `done` counts bytes.
  void Show(std::string_view stage, uint64_t done, uint64_t total);
  void Clear();

 private:
  bool on_terminal_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point due_;
};

// A recording in a file, a pipe, or the directory that `perf record --threads` makes.
struct RecordingInput {
  // "-" is standard input. `progress` must outlive the result.
  static Result<RecordingInput> Open(const std::string& path, ProgressLine& progress);

  perf::Source source;
  std::vector<perf::Source> parts;
  // See ProfileOptions.
  std::optional<FileTimes> times;
};

}  // namespace sanesym::cli
