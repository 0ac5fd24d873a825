// Opening and asking jitdumps and perf maps. `per_item` shows whether time grows linearly.
#include <string>
#include <vector>

#include "bench/support.h"
#include "core/jit/jit_dump.h"
#include "core/jit/jit_elf.h"
#include "core/jit/perf_map.h"
#include "corpus/choices.h"
#include "corpus/jit_history.h"

namespace sanesym::bench {
namespace {

constexpr size_t kQuestions = 1 << 16;

enum class Reuse : uint8_t { kRare, kHeavy };

// With heavy reuse, a million loads overwrite each address about a thousand times.
std::string Generated(const benchmark::State& state, Reuse reuse) {
  return corpus::WriteManyLoads(state.range(0), reuse == Reuse::kHeavy ? 1 << 16 : 1ULL << 36);
}

void OpenJitDump(benchmark::State& state, Reuse reuse) {
  const std::string bytes = Generated(state, reuse);
  while (state.KeepRunning()) {
    const JitDump dump = Must(JitDump::Parse(AsBytes(bytes)));
    Require(std::ssize(dump.functions()) == state.range(0), "loads are missing");
  }
  CountItems(state, state.range(0));
}

// A random function, at the time of its load.
void FindInJitDump(benchmark::State& state, Reuse reuse) {
  const std::string bytes = Generated(state, reuse);
  const JitDump dump = Must(JitDump::Parse(AsBytes(bytes)));
  struct Question {
    RuntimeAddress address;
    uint64_t time;
  };
  std::vector<Question> questions;
  for (uint64_t random = 1; questions.size() < kQuestions;) {
    const JitFunction& function = dump.functions()[corpus::NextRandom(random) % state.range(0)];
    questions.push_back({function.address + random % function.code.size(), function.time});
  }
  while (state.KeepRunning()) {
    for (const auto [address, time] : questions) {
      const auto hit = dump.Find(address, time);
      Require(hit && hit->function->time == time &&
                  LineAt(hit->function->lines, address - hit->start) != nullptr,
              "a wrong answer");
    }
  }
  CountItems(state, kQuestions);
}

void OpenPerfMap(benchmark::State& state, Reuse reuse) {
  const std::string bytes = Generated(state, reuse);
  const JitDump dump = Must(JitDump::Parse(AsBytes(bytes)));
  std::string text;
  for (const JitFunction& function : dump.functions())
    text +=
        fmt::format("{:x} {:x} {}\n", function.address.value, function.code.size(), function.name);
  while (state.KeepRunning()) {
    const PerfMap map = Must(PerfMap::Parse(AsBytes(text)));
    Require(std::ssize(map.entries()) == state.range(0), "entries are missing");
  }
  CountItems(state, state.range(0));
}

void EncodeJitElf(benchmark::State& state) {
  const std::string bytes = Generated(state, Reuse::kRare);
  const JitDump dump = Must(JitDump::Parse(AsBytes(bytes)));
  while (state.KeepRunning()) {
    for (const JitFunction* function : FunctionsWithFiles(dump))
      benchmark::DoNotOptimize(Must(WriteJitElf(dump, *function)));
  }
  CountItems(state, state.range(0));
}

void UpToAMillion(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)->Range(1'000, 1'000'000)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(OpenJitDump, rare_reuse, Reuse::kRare)->Apply(UpToAMillion);
BENCHMARK_CAPTURE(OpenJitDump, heavy_reuse, Reuse::kHeavy)->Apply(UpToAMillion);
BENCHMARK_CAPTURE(FindInJitDump, rare_reuse, Reuse::kRare)->Apply(UpToAMillion);
BENCHMARK_CAPTURE(FindInJitDump, heavy_reuse, Reuse::kHeavy)->Apply(UpToAMillion);
BENCHMARK_CAPTURE(OpenPerfMap, rare_reuse, Reuse::kRare)->Apply(UpToAMillion);
BENCHMARK_CAPTURE(OpenPerfMap, heavy_reuse, Reuse::kHeavy)->Apply(UpToAMillion);
BENCHMARK(EncodeJitElf)->Arg(10'000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace sanesym::bench
