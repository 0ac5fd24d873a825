// The C interface, on a live process with dozens of libraries. The size is that of a batch.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "bench/support.h"
#include "corpus/debug_image.h"
#include "corpus/many_rows.h"
#include "sanesym/sources.h"

namespace sanesym::bench {
namespace {

constexpr size_t kLibraries = 40;
constexpr size_t kQuestions = 200'000;

// Maps the libraries into this process, and gives addresses all over them.
class Libraries {
 public:
  Libraries() {
    Require(mkdtemp(folder_.data()) != nullptr, "mkdtemp");
    std::vector<std::span<const char>> codes;
    for (size_t i = 0; i < kLibraries; ++i) {
      // The cache would take equal files for one.
      const size_t rows = (100 + i) * corpus::kRowsPerFunction;
      const corpus::Linked linked = Must(LinkWhole(corpus::ManyRows(rows)));
      std::string path = folder_ + "/library-XXXXXX";
      const int file = mkstemp(path.data());
      Require(write(file, linked.bytes.data(), linked.bytes.size()) == std::ssize(linked.bytes),
              "write");
      const Segment& text = *linked.SegmentAt(linked.AddressOf(0, 0));
      const void* start = mmap(nullptr, text.offset.value + text.file_size, PROT_READ | PROT_EXEC,
                               MAP_PRIVATE, file, 0);
      Require(start != MAP_FAILED, "mmap");
      close(file);
      codes.emplace_back(static_cast<const char*>(start) + text.offset.value +
                             (linked.AddressOf(0, 0) - text.address.value),
                         rows * corpus::kRowSize);
    }
    std::mt19937_64 random(1);
    while (addresses_.size() < kQuestions) {
      const std::span<const char> code = codes[random() % kLibraries];
      addresses_.push_back(reinterpret_cast<uintptr_t>(&code[random() % code.size()]));
    }
  }
  Libraries(const Libraries&) = delete;
  Libraries& operator=(const Libraries&) = delete;
  ~Libraries() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::span<const uint64_t> Next(size_t count) {
    if (next_ + count > addresses_.size()) next_ = 0;
    next_ += count;
    return std::span(addresses_).subspan(next_ - count, count);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "sanesym-XXXXXX";
  std::vector<uint64_t> addresses_;
  size_t next_ = 0;
};

std::span<const uint64_t> NextAddresses(size_t count) {
  static Libraries libraries;
  return libraries.Next(count);
}

v1::Source OpenSelf() { return *v1::SharedSymbolizer::Create()->OpenProcess(0); }

void Ask(const v1::Source& process, size_t count, uint32_t flags) {
  const auto results = process.Symbolize(NextAddresses(count).data(), count, flags);
  Require(results->size() == count, results.message());
  for (const sanesym_result* result : *results) {
    Require(result->reason == SANESYM_REASON_NONE, v1::View(result->why));
    Require((result->frame_count != 0) == ((flags & SANESYM_LINES) != 0), "an address has no line");
  }
}

void FirstBatch(benchmark::State& state, uint32_t flags) {
  NextAddresses(0);
  for ([[maybe_unused]] auto iteration : state) Ask(OpenSelf(), state.range(0), flags);
}

void LaterBatch(benchmark::State& state, uint32_t flags) {
  NextAddresses(0);
  const v1::Source process = OpenSelf();
  Ask(process, kQuestions / 10, flags);
  for ([[maybe_unused]] auto iteration : state) Ask(process, state.range(0), flags);
  CountItems(state, state.range(0));
}

void Sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1)->Arg(100)->Arg(10'000)->Arg(100'000)->UseRealTime()->Unit(
      benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(FirstBatch, names, 0)->Name("ProcessFirstNames")->Apply(Sizes);
BENCHMARK_CAPTURE(FirstBatch, lines, SANESYM_LINES)->Name("ProcessFirstLines")->Apply(Sizes);
BENCHMARK_CAPTURE(LaterBatch, names, 0)->Name("ProcessLaterNames")->Apply(Sizes);
BENCHMARK_CAPTURE(LaterBatch, lines, SANESYM_LINES)->Name("ProcessLaterLines")->Apply(Sizes);
BENCHMARK_CAPTURE(LaterBatch, unchecked, SANESYM_NO_REFRESH)
    ->Name("ProcessLaterNamesWithoutRefresh")
    ->Apply(Sizes);

}  // namespace
}  // namespace sanesym::bench
