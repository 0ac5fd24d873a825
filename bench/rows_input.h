// The image of corpus/many_rows.h at a benchmark's size, and random addresses in it.
#pragma once

#include <random>
#include <utility>
#include <vector>

#include "bench/support.h"
#include "corpus/debug_image.h"
#include "corpus/many_rows.h"

namespace sanesym::bench {

inline constexpr size_t kQuestions = 1 << 16;

struct RowsInput {
  size_t rows = 0;
  Buffer bytes;
  std::vector<ElfAddress> questions;
};

// Kept between the runs of one benchmark, since writing it takes longer than they do.
inline const RowsInput& GeneratedRows(const benchmark::State& state) {
  static RowsInput input;
  const size_t rows = state.range(0);
  if (input.rows == rows) return input;
  corpus::Linked linked = Must(LinkWhole(corpus::ManyRows(rows)));
  input = {rows, std::move(linked.bytes)};
  std::mt19937_64 random(1);
  while (input.questions.size() < kQuestions) {
    input.questions.emplace_back(linked.AddressOf(0, random() % (rows * corpus::kRowSize)));
  }
  return input;
}

}  // namespace sanesym::bench
