#include "core/perf/dating.h"

#include <gtest/gtest.h>

namespace sanesym::perf {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// The truth: a recording of 5 s, made an hour after the boot.
constexpr WallTime kBooted = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);
constexpr WallTime kStart = kBooted + 1h;
constexpr uint64_t kFirst = nanoseconds(1h).count();
constexpr uint64_t kLast = nanoseconds(1h + 5s).count();

constexpr FileTimes kOriginal{kStart - 100ms, kStart + 5900ms};
constexpr FileTimes kCopy{kStart + 10min, kStart + 10min + 1ms};

BootClock ClockAt(WallTime now, WallTime booted = kBooted, nanoseconds suspended = {}) {
  return {now, static_cast<uint64_t>((now - booted - suspended).count()), suspended};
}

testing::AssertionResult HoldsTheTruth(const Dating& dating, nanoseconds within = 100'000h * 9) {
  const Bounds bounds = dating.Of(kLast);
  if (bounds.earliest <= kStart + 5s && kStart + 5s <= bounds.latest && bounds.width() <= within)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << (bounds.earliest - kStart - 5s).count() << " to "
                                     << (bounds.latest - kStart - 5s).count() << " ns off";
}

TEST(Dating, AnOriginalIsDatedByItsFile) {
  const Dating dating(kFirst, kLast, kOriginal);
  EXPECT_TRUE(HoldsTheTruth(dating, 2s));
  EXPECT_EQ(dating.Of(0).earliest, kOriginal.created);
  EXPECT_EQ(dating.finished(), kOriginal.modified);
}

TEST(Dating, ACopyGivesOnlyAnUpperBound) {
  for (const FileTimes& copy : {kCopy, {kCopy.created, kOriginal.modified}, {{}, kCopy.modified}})
    EXPECT_EQ(Dating(kFirst, kLast, copy).Of(kFirst).earliest, WallTime());
}

TEST(Dating, AnArchiveDropsTheFraction) {
  EXPECT_GT(Dating(kFirst, kLast, {kCopy.created, kStart + 4s}).Of(kFirst).latest, kStart);
}

TEST(Dating, ACopyIsOfThisBootOnlyIfSomethingThatRanIs) {
  Dating dating(kFirst, kLast, kCopy);
  const BootClock clock = ClockAt(kStart + 11min);
  EXPECT_FALSE(dating.Compare(clock));
  EXPECT_LT(dating.Of(kFirst).latest, kStart + 1s);
  dating.NotBefore(kFirst, kBooted - 1h);
  dating.NotBefore(kFirst, kStart + 1min);
  EXPECT_FALSE(dating.Compare(clock));
  dating.NotBefore(kFirst, kStart - 1min);
  EXPECT_TRUE(dating.Compare(clock));
  EXPECT_TRUE(HoldsTheTruth(dating, 200ms));
  EXPECT_LT(dating.finished(), kStart + 20s);
}

TEST(Dating, ALaterBootNeverMisleads) {
  for (const FileTimes& file : {kOriginal, kCopy, {kStart + 30h, kStart + 30h}}) {
    for (const nanoseconds uptime : {nanoseconds(10min), nanoseconds(29h)}) {
      Dating dating(kFirst, kLast, file);
      dating.NotBefore(kFirst, kStart - 1min);
      EXPECT_FALSE(dating.Compare(ClockAt(kStart + 30h, kStart + 30h - uptime)));
      EXPECT_TRUE(HoldsTheTruth(dating));
    }
  }
}

TEST(Dating, ASuspendNeverMisleads) {
  Dating dating(kFirst, kLast, kOriginal);
  EXPECT_TRUE(dating.Compare(ClockAt(kStart + 9h, kBooted, 8h)));
  EXPECT_TRUE(HoldsTheTruth(dating, 2s));
}

TEST(Dating, ASlowCopyIsFoundOut) {
  constexpr FileTimes kSlow{kStart + 10min, kStart + 11min};
  Dating by_boot(kFirst, kLast, kSlow);
  by_boot.Compare(ClockAt(kStart + 12min));
  Dating by_recording(kFirst, kLast, kSlow);
  by_recording.Exactly(kFirst - 1000, kStart - 1us);
  for (const Dating& dating : {by_boot, by_recording}) {
    EXPECT_TRUE(HoldsTheTruth(dating));
    EXPECT_LT(dating.finished(), kStart + 20s);
  }
  EXPECT_EQ(by_recording.Of(kLast).width(), 0s);
}

TEST(Dating, WithoutTimesNoClockHelps) {
  Dating dating(0, 0, kOriginal);
  dating.Exactly(kFirst, kStart);
  EXPECT_FALSE(dating.Compare(ClockAt(kStart + 1min)));
  EXPECT_EQ(dating.Of(0).earliest, kOriginal.created);
}

}  // namespace
}  // namespace sanesym::perf
