#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "core/base/bytes.h"
#include "core/perf/dating.h"

namespace sanesym::perf {
namespace {

using std::chrono::nanoseconds;

std::optional<nanoseconds> ReadClock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

// No system call gives the scheduler's clock, which perf uses by default. But an event that
// watches this thread's mappings records, with the time, that its own buffer is mapped.
std::optional<nanoseconds> ReadPerfClock() {
  perf_event_attr event{.type = PERF_TYPE_SOFTWARE,
                        .size = sizeof event,
                        .config = PERF_COUNT_SW_DUMMY,
                        .sample_type = PERF_SAMPLE_TIME,
                        .exclude_kernel = 1,
                        .exclude_hv = 1,
                        .mmap_data = 1,
                        .sample_id_all = 1};
  const auto descriptor =
      static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (descriptor < 0) return std::nullopt;
  const auto page = static_cast<size_t>(getpagesize());
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (pages == MAP_FAILED) return std::nullopt;
  ByteReader record({static_cast<const uint8_t*>(pages) + page, page}, std::endian::native);
  const bool is_mapping = record.U32() == PERF_RECORD_MMAP;
  record.Skip(2);
  record.Seek(record.U16() - sizeof(uint64_t));
  const nanoseconds time(record.U64());
  munmap(pages, 2 * page);
  return is_mapping && record.ok() ? std::optional(time) : std::nullopt;
}

}  // namespace

std::optional<BootClock> BootClock::Read(std::optional<int32_t> clock_id) {
  const std::optional<nanoseconds> reading = clock_id ? ReadClock(*clock_id) : ReadPerfClock();
  const std::optional<nanoseconds> now = ReadClock(CLOCK_REALTIME);
  const std::optional<nanoseconds> awake = ReadClock(CLOCK_MONOTONIC);
  const std::optional<nanoseconds> up = ReadClock(CLOCK_BOOTTIME);
  if (!reading || !now || !awake || !up) return std::nullopt;
  return BootClock{WallTime(*now), static_cast<uint64_t>(reading->count()), *up - *awake};
}

}  // namespace sanesym::perf
