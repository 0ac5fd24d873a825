#include "profile/timeline.h"

#include <unistd.h>

#include <algorithm>
#include <queue>
#include <span>
#include <utility>

#include "profile/temporary_file.h"

namespace sanesym::perf {
namespace {

constexpr size_t kSamplesReadAtOnce = 1024;

// Samples of the same time keep their order.
void SortByTime(std::vector<TimedSample>& samples) {
  if (std::ranges::is_sorted(samples, {}, &TimedSample::time)) return;
  std::vector<std::pair<uint64_t, size_t>> order;
  order.reserve(samples.size());
  for (const TimedSample& sample : samples) order.emplace_back(sample.time, order.size());
  std::ranges::sort(order);
  std::vector<TimedSample> sorted;
  sorted.reserve(samples.size());
  for (const auto& [time, index] : order) sorted.push_back(samples[index]);
  samples = std::move(sorted);
}

// What is left of one run.
struct Run {
  Result<void> Refill(const Descriptor& file) {
    if (!ready.empty() || next == end) return {};
    buffer.resize(std::min<uint64_t>(kSamplesReadAtOnce, end - next));
    const auto size = static_cast<ssize_t>(std::span(buffer).size_bytes());
    if (pread(file.get(), buffer.data(), size, static_cast<off_t>(next * sizeof buffer[0])) != size)
      return Fail("cannot read the samples back from a temporary file");
    next += buffer.size();
    ready = buffer;
    return {};
  }

  std::span<const TimedSample> ready;
  // Numbers of samples in the file.
  uint64_t next = 0;
  uint64_t end = 0;
  std::vector<TimedSample> buffer;
};

}  // namespace

void SampleTimeline::Spill() {
  const auto write_run = [&]() -> Result<void> {
    if (!file_) {
      Result<Descriptor> made = MakeTemporaryFile();
      SANESYM_TRY(made);
      file_ = std::move(*made);
    }
    SortByTime(latest_);
    ++spilled_runs_;
    return AppendToTemporaryFile(file_, std::as_bytes(std::span(latest_)));
  };
  if (!failure_) {
    if (const Result<void> written = write_run(); !written) failure_ = written.error();
  }
  latest_.clear();
}

Result<void> SampleTimeline::Finish() {
  if (failure_) return std::unexpected(*failure_);
  SortByTime(latest_);
  return {};
}

Result<void> SampleTimeline::ForEach(const TakeSample& take) const {
  std::vector<Run> runs;
  runs.reserve(spilled_runs_ + 1);
  for (uint64_t run = 0; run < spilled_runs_; ++run)
    runs.push_back({.next = run * run_length_, .end = (run + 1) * run_length_});
  runs.push_back({.ready = latest_});

  // The time of each run's next sample, and the run's number.
  using Head = std::pair<uint64_t, size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto offer = [&](size_t number) -> Result<void> {
    Run& run = runs[number];
    SANESYM_TRY(run.Refill(file_));
    if (!run.ready.empty()) heads.emplace(run.ready.front().time, number);
    return {};
  };
  for (size_t number = 0; number < runs.size(); ++number) SANESYM_TRY(offer(number));
  while (!heads.empty()) {
    const size_t number = heads.top().second;
    heads.pop();
    SANESYM_TRY(take(runs[number].ready.front()));
    runs[number].ready = runs[number].ready.subspan(1);
    SANESYM_TRY(offer(number));
  }
  return {};
}

}  // namespace sanesym::perf
