// Puts samples in order of time. A recording is in order only within one CPU's buffer, and its
// marks of rounds may be missing or wrong. So this is a merge sort: sorted runs go to a temporary
// file, and only a small part of each is in memory while they are merged.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/base/result.h"
#include "core/file/descriptor.h"

namespace sanesym::perf {

struct TimedSample {
  uint64_t time = 0;
  uint64_t period = 0;
  // An index into Profile::entries().
  uint32_t entry = 0;
  uint32_t cpu = 0;
};

using TakeSample = std::function<Result<void>(const TimedSample&)>;

class SampleTimeline {
 public:
  explicit SampleTimeline(size_t run_length = size_t{1} << 18) : run_length_(run_length) {}

  void Add(const TimedSample& sample) {
    if (latest_.size() == run_length_) Spill();
    latest_.push_back(sample);
  }
  // Call this after the last sample.
  Result<void> Finish();

  // Samples of the same time come as they were added. The first failure ends it.
  Result<void> ForEach(const TakeSample& take) const;

 private:
  void Spill();

  size_t run_length_;
  std::vector<TimedSample> latest_;
  // It holds the earlier runs, all of the full length.
  Descriptor file_;
  uint64_t spilled_runs_ = 0;
  std::optional<Error> failure_;
};

}  // namespace sanesym::perf
