// A benchmark is named NAME/SIZE. The test and the regression gate pick sizes by that name.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/base/result.h"

namespace sanesym::bench {

// A benchmark that measures a failure must not pass for a fast one.
inline void Require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "benchmark failed: {}\n", what);
  std::abort();
}

template <typename T>
T Must(Result<T> result) {
  Require(result.has_value(), result ? "" : result.error().message);
  return std::move(*result);
}

// Reports the time for each of the `count` items of one iteration.
inline void CountItems(benchmark::State& state, size_t count) {
  state.counters["per_item"] = benchmark::Counter(
      count, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

// Wall time, since work is spread over the cores.
inline void FromThousandToTenMillion(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)
      ->Range(1'000, 10'000'000)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace sanesym::bench
