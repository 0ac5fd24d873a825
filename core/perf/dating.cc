#include "core/perf/dating.h"

#include <algorithm>

namespace sanesym::perf {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

// No true time is later, and sums of such times fit.
constexpr nanoseconds kLongest = std::chrono::years(30);
// Files get their times from a clock that lags by up to a tick.
constexpr nanoseconds kTick = 10ms;
// perf takes longer than this to start and end, and a small file is copied faster.
constexpr nanoseconds kShortestRun = 20ms;
// What perf may need to read the build IDs after the last record.
constexpr nanoseconds kFinishing = 3s;
// NTP corrects the time of day but not perf's clock, and crystals are good to 1 part in this.
constexpr int64_t kDriftRatio = 10'000;

nanoseconds Duration(uint64_t time) {
  return nanoseconds(std::min<uint64_t>(time, kLongest.count()));
}

}  // namespace

Dating::Dating(uint64_t first, uint64_t last, const FileTimes& written)
    : first_(first), last_(std::max(first, last)), written_(written.modified) {
  // tar, zip and scp keep only whole seconds, and FAT only even ones.
  if (written_.time_since_epoch() % 1s == 0s) written_ += 2s;
  const nanoseconds length = Since(last_);
  start_.latest = std::max(written_ - length + kTick, start_.earliest);
  // A copy is made in less time than the recording took, or has an earlier time set on it.
  is_original_ =
      written.created && written.modified - *written.created >= std::max(length, kShortestRun);
  if (is_original_) start_.earliest = *written.created;
}

nanoseconds Dating::Since(uint64_t time) const {
  return Duration(std::clamp(time, first_, last_) - first_);
}

void Dating::Exactly(uint64_t time, WallTime wall) {
  if (first_ == 0) return;
  const WallTime start = wall + Duration(first_) - Duration(time);
  // Then it was written by `perf inject`, or copied slowly.
  if (start < start_.earliest - kFinishing) is_original_ = false;
  start_ = {start, start};
}

void Dating::NotBefore(uint64_t time, WallTime wall) {
  const WallTime start = wall - Since(time);
  if (start <= start_.latest) start_.earliest = std::max(start_.earliest, start);
}

bool Dating::Compare(const BootClock& clock) {
  if (first_ == 0 || clock.reading < last_) return false;
  const nanoseconds age = Duration(clock.reading - first_);
  const nanoseconds drift = age / kDriftRatio;
  const Bounds if_this_boot{clock.now - age - drift - clock.suspended, clock.now - age + drift};
  if (if_this_boot.earliest > start_.latest) return false;
  // An earlier boot would make it earlier still.
  start_.latest = std::min(start_.latest, if_this_boot.latest);
  const WallTime booted = clock.now - Duration(clock.reading) - clock.suspended;
  const bool is_this_boot = start_.earliest >= booted;
  if (start_.earliest > start_.latest + kTick) {
    // What seemed to be the original is a slow copy, or the recording is of another machine.
    start_.earliest = {};
    is_original_ = false;
    return false;
  }
  if (is_this_boot) start_.earliest = std::max(start_.earliest, if_this_boot.earliest);
  return is_this_boot;
}

Bounds Dating::Of(uint64_t time) const {
  return {start_.earliest + Since(time), start_.latest + Since(time)};
}

WallTime Dating::finished() const {
  return is_original_ ? written_ : std::min(written_, Of(last_).latest + kFinishing);
}

}  // namespace sanesym::perf
