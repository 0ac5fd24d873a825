#include "core/base/parallel.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace sanesym {
namespace {

// Each thread reserves 8 MiB of address space for its stack and 64 MiB for malloc. Under
// `ulimit -v`, all of them together get about a quarter.
size_t MostHelpers() {
  constexpr rlim_t kLimitPerHelper = rlim_t{256} << 20;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur / kLimitPerHelper;
}

// Of all calls, since they may be nested.
std::atomic<size_t> running_helpers = 0;

}  // namespace

size_t CoreCount() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

void ParallelFor(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      // Running out of memory must reach the caller, whichever thread it happens on.
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };

  const size_t wanted = count < 2 ? 0 : std::min(count, CoreCount()) - 1;
  std::vector<std::thread> helpers;
  helpers.reserve(wanted);
  while (helpers.size() < wanted && running_helpers < MostHelpers()) {
    try {
      helpers.emplace_back(drain);
      ++running_helpers;
    } catch (const std::exception&) {
      break;  // The threads that did start share the work.
    }
  }
  drain();
  for (std::thread& helper : helpers) helper.join();
  running_helpers -= helpers.size();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sanesym
