// How the library behaves inside another's program.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): <csignal> lacks sigset_t.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <new>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "props/interface/tour.h"

namespace {

// Allocations fail once this has counted down to 0. It is negative while they may all succeed.
std::atomic<int64_t> allocations_left = -1;
std::atomic<bool> fails_once = false;

std::atomic<int> started_threads = 0;
std::atomic<int> threads_open_to_signals = 0;

void* Allocate(size_t size, size_t alignment) {
  if (allocations_left == 0) {
    if (fails_once) allocations_left = -1;
    throw std::bad_alloc();
  }
  if (allocations_left > 0) --allocations_left;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(size_t size) { return Allocate(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return Allocate(size, std::max(static_cast<size_t>(alignment), sizeof(void*)));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  ++started_threads;
  const auto blocks = [&](int signal) { return sigismember(&blocked, signal) == 1; };
  if (!blocks(SIGPROF) || !blocks(SIGTERM) || !blocks(SIGRTMIN) || blocks(SIGBUS))
    ++threads_open_to_signals;
  const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return real(thread, attributes, start, argument);
}

namespace sanesym::props {
namespace {

using testing::HasSubstr;
using testing::Not;

// The large one is indexed in parallel.
constexpr uint64_t kFew = 20, kMany = 20'000;

class Guest : public testing::Test {
 protected:
  [[nodiscard]] static Tour TourOf(uint64_t functions) {
    return {testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name(),
            functions};
  }
};

TEST_F(Guest, TheTourShowsSomething) {
  const std::string text = TourOf(kFew).OpenAndAsk(1);
  EXPECT_THAT(text, Not(HasSubstr("FAILED")));
  for (const char* part : {"app::Work()", "schedule", "SanesymTourStop", "compiled 1000"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST_F(Guest, StartsThreadsOnlyIfAllowedAndBlocksTheirSignals) {
  const Tour tour = TourOf(kMany);
  started_threads = threads_open_to_signals = 0;
  // The small interface has no number of threads.
  const auto ask = [&](size_t threads) {
    Tour::Objects objects;
    EXPECT_EQ(tour.Open(tour.Config(threads), objects), "");
    sanesym_close(std::exchange(objects.image, nullptr));
    return tour.Ask(objects);
  };
  const std::string alone = ask(1);
  EXPECT_EQ(started_threads, 0);
  EXPECT_TRUE(ask(2) == alone);
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  EXPECT_EQ(started_threads > 0, CPU_COUNT(&cores) > 1);
  EXPECT_EQ(threads_open_to_signals, 0);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGPROF), 0);
}

TEST_F(Guest, RunningOutOfMemoryIsAnErrorThatPasses) {
  const Tour tour = TourOf(kFew);
  const std::string expected = tour.OpenAndAsk(1);
  for (const bool once : {true, false}) {
    fails_once = once;
    int failures = 0;
    const std::string text = tour.OpenAndAsk(1, [&](const std::function<sanesym_status()>& call) {
      for (int64_t n = 0;; n += 1 + n / 256, ++failures) {
        allocations_left = n;
        const sanesym_status status = call();
        allocations_left = -1;
        if (status != SANESYM_OUT_OF_MEMORY) return status;
      }
    });
    EXPECT_EQ(text, expected);
    EXPECT_GT(failures, 1000);
  }
}

TEST_F(Guest, WithoutMemoryANameStaysMangled) {
  const std::string name = "_Z1fyyyy";
  std::string text(name.size(), '?');
  fails_once = false;
  allocations_left = 0;
  const size_t size = sanesym_demangle({name.data(), name.size()}, text.data(), text.size() + 1);
  allocations_left = -1;
  EXPECT_EQ(size, name.size());
  EXPECT_EQ(text, name);
}

// Runs `work` on a stack that is painted, and gives how much of it was touched.
size_t StackUseOf(std::function<void()> work) {
  constexpr size_t kBytes = 1 << 20;
  constexpr uint8_t kPaint = 0xa5;
  void* const memory =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span stack(static_cast<uint8_t*>(memory), kBytes);
  std::ranges::fill(stack, kPaint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, memory, kBytes);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread;
  EXPECT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  const size_t used =
      stack.end() - std::ranges::find_if(stack, [](uint8_t byte) { return byte != kPaint; });
  munmap(memory, kBytes);
  return used;
}

TEST_F(Guest, KeepsToItsStatedStack) {
  const Tour tour = TourOf(kMany);
  std::string text;
  const size_t used = StackUseOf([&] { text = tour.OpenAndAsk(1); }) - StackUseOf([] {});
  EXPECT_FALSE(text.contains("FAILED"));
  EXPECT_LE(used, size_t{SANESYM_STACK_BYTES});
  std::printf("%zu bytes of stack\n", used);
}

TEST_F(Guest, AChildCanUseWhatOtherThreadsWereUsingAtTheFork) {
  const Tour tour = TourOf(kFew);
  Tour::Objects objects;
  ASSERT_EQ(tour.Open(tour.Config(2), objects), "");
  const std::string expected = tour.Ask(objects);
  std::vector<std::jthread> busy(3);
  for (std::jthread& thread : busy) {
    thread = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) EXPECT_EQ(tour.Ask(objects), expected);
    });
  }
  for (int round = 0; round < 30; ++round) {
    const pid_t child = fork();
    // A child that hangs makes the test time out.
    if (child == 0) _exit(tour.Ask(objects) == expected ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST_F(Guest, IsNoCancellationPoint) {
  const Tour tour = TourOf(kFew);
  std::string text;
  std::thread([&] {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    pthread_cancel(pthread_self());
    text = tour.OpenAndAsk(1, [](const std::function<sanesym_status()>& call) {
      pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
      const sanesym_status status = call();
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      return status;
    });
  }).join();
  EXPECT_EQ(text, tour.OpenAndAsk(1));
}

}  // namespace
}  // namespace sanesym::props
