#include "core/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace sanesym {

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
  while (helpers.size() < wanted) {
    try {
      helpers.emplace_back(drain);
    } catch (const std::system_error&) {
      break;  // The threads that did start share the work.
    }
  }
  drain();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sanesym
