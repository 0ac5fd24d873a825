// Usage: lines_bench [BENCHMARK OPTIONS] FILE
// Times the line reader alone, on random bytes of the functions of a file with debug data.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <vector>

#include "core/image.h"
#include "core/source_lines.h"

namespace sanesym {
namespace {

constexpr size_t kBatch = 100'000;

// Empty unless the file has line data for some of them.
std::vector<ElfAddress> SampleAddresses(const Image& image) {
  std::vector<Extent> functions;
  for (RangeId id = 0; id < image.symbols().size(); ++id) {
    const Symbol symbol = image.symbols()[id];
    if (symbol.type == SymbolType::kFunction) functions.push_back(symbol.range);
  }
  std::mt19937_64 random(1);
  std::vector<ElfAddress> addresses;
  while (!functions.empty() && addresses.size() < kBatch) {
    const Extent function = functions[random() % functions.size()];
    addresses.push_back(function.first + random() % function.size());
  }
  const SourceLines lines(image);
  std::vector<Frame> frames;
  const auto has_lines = [&](ElfAddress address) {
    lines.Lookup(address, frames);
    return !frames.empty();
  };
  if (std::ranges::none_of(addresses, has_lines)) addresses.clear();
  return addresses;
}

void LookUpAll(const SourceLines& lines, std::span<const ElfAddress> addresses) {
  std::vector<Frame> frames;
  for (const ElfAddress address : addresses) {
    lines.Lookup(address, frames);
    benchmark::DoNotOptimize(frames.data());
  }
}

void FirstLookup(benchmark::State& state, const Image* image,
                 std::span<const ElfAddress> addresses) {
  size_t next = 0;
  while (state.KeepRunning()) {
    LookUpAll(SourceLines(*image), addresses.subspan(next++ % addresses.size(), 1));
  }
}

void PrepareBatch(benchmark::State& state, const Image* image,
                  std::span<const ElfAddress> addresses) {
  while (state.KeepRunningBatch(kBatch)) SourceLines(*image).Prepare(addresses);
}

void PreparedLookup(benchmark::State& state, const Image* image,
                    std::span<const ElfAddress> addresses) {
  const SourceLines lines(*image);
  lines.Prepare(addresses);
  while (state.KeepRunningBatch(kBatch)) LookUpAll(lines, addresses);
}

int Run(const char* path) {
  const Result<Image> image = Image::Open(path);
  const std::vector<ElfAddress> addresses =
      image ? SampleAddresses(*image) : std::vector<ElfAddress>();
  if (addresses.empty()) {
    fmt::print(stderr, "{}: {}\n", path, image ? "no function has lines" : image.error().message);
    return 1;
  }
  const std::span<const ElfAddress> all = addresses;
  benchmark::RegisterBenchmark("FirstLookup", FirstLookup, &*image, all)->UseRealTime();
  benchmark::RegisterBenchmark("PrepareBatch", PrepareBatch, &*image, all)->UseRealTime();
  benchmark::RegisterBenchmark("PreparedLookup", PreparedLookup, &*image, all)->UseRealTime();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace
}  // namespace sanesym

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc == 2) return sanesym::Run(argv[1]);
  fmt::print(stderr, "usage: lines_bench [BENCHMARK OPTIONS] FILE\n");
  return 2;
}
