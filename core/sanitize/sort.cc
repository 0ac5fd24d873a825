// A radix sort. Large or widely spread input is first split by its top bits, so that each part
// fits in the cache and has few bits left; those are then sorted from the lowest up.
#include "core/sanitize/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace sanesym {
namespace {

constexpr size_t kMinForRadix = 128;
constexpr size_t kMaxInCache = size_t{1} << 18;
constexpr unsigned kMaxDigitBits = 11;
constexpr unsigned kMaxPasses = 3;
constexpr unsigned kSplitBits = 6;

using Counts = std::array<uint32_t, size_t{1} << kMaxDigitBits>;

struct Digit {
  [[nodiscard]] size_t Of(const Candidate& candidate) const {
    return ((candidate.start - base) >> shift) & ((size_t{1} << bits) - 1);
  }

  uint64_t base;
  unsigned shift;
  unsigned bits;
};

// Leaves in `ends` where each value of the digit ends in `to`.
void Distribute(std::span<const Candidate> from, std::span<Candidate> to, Digit digit,
                Counts& ends) {
  const std::span<uint32_t> next = std::span(ends).first(size_t{1} << digit.bits);
  std::ranges::fill(next, 0);
  for (const Candidate& candidate : from) ++next[digit.Of(candidate)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  for (const Candidate& candidate : from) to[next[digit.Of(candidate)]++] = candidate;
}

// The two spans have one size. The input is in `data`, and the output goes to `result`, which is
// one of them.
void Sort(std::span<Candidate> data, std::span<Candidate> spare, Candidate* result) {
  uint64_t lowest = UINT64_MAX;
  uint64_t highest = 0;
  for (const Candidate& candidate : data) {
    lowest = std::min(lowest, candidate.start);
    highest = std::max(highest, candidate.start);
  }
  const unsigned width = std::bit_width(highest - lowest);
  const unsigned digit_bits = std::min<unsigned>(kMaxDigitBits, std::bit_width(data.size()));
  Counts ends;
  if (data.size() < kMinForRadix) {
    std::ranges::sort(data, {}, &Candidate::start);
  } else if (width > kMaxPasses * digit_bits || (data.size() > kMaxInCache && width > kSplitBits)) {
    Distribute(data, spare, {lowest, width - kSplitBits, kSplitBits}, ends);
    for (size_t part = 0, begin = 0; begin < data.size(); begin = ends[part++]) {
      const size_t size = ends[part] - begin;
      Sort(spare.subspan(begin, size), data.subspan(begin, size), result + begin);
    }
    return;
  } else {
    const unsigned passes = (width + digit_bits - 1) / digit_bits;
    for (unsigned pass = 0; pass < passes; ++pass) {
      const unsigned bits = (width + passes - 1) / passes;
      Distribute(data, spare, {lowest, pass * bits, bits}, ends);
      std::swap(data, spare);
    }
  }
  if (data.data() != result) std::ranges::copy(data, result);
}

}  // namespace

void SortByStart(std::span<Candidate> candidates) {
  BigVector<Candidate> spare(candidates.size());
  Sort(candidates, spare, candidates.data());
}

}  // namespace sanesym
