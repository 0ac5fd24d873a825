// Finding lines and inlined calls. The size is the number of rows in the line tables.
#include <fmt/core.h>

#include <span>
#include <vector>

#include "bench/rows_input.h"
#include "bench/support.h"
#include "core/module/image.h"
#include "core/module/source_lines.h"
#include "props/symbolized_image.h"

namespace sanesym::bench {
namespace {

void LookUpAll(const SourceLines& lines, std::span<const ElfAddress> addresses) {
  std::vector<Frame> frames;
  for (const ElfAddress address : addresses) {
    lines.Lookup(address, frames);
    Require(!frames.empty(), "an address has no line");
  }
}

void FirstLine(benchmark::State& state) {
  const RowsInput& input = GeneratedRows(state);
  const Image image = Must(Image::FromBytes(input.bytes));
  size_t next = 0;
  while (state.KeepRunning()) {
    LookUpAll(SourceLines(image), std::span(input.questions).subspan(next++ % kQuestions, 1));
  }
}
BENCHMARK(FirstLine)->Apply(FromThousandToTenMillion);

void PrepareLines(benchmark::State& state) {
  const RowsInput& input = GeneratedRows(state);
  const Image image = Must(Image::FromBytes(input.bytes));
  while (state.KeepRunning()) SourceLines(image).Prepare(input.questions);
  CountItems(state, kQuestions);
}
BENCHMARK(PrepareLines)->Apply(FromThousandToTenMillion);

// Through the symbolizer, in a file that is large enough to be answered unit by unit.
void FirstBatchOfLines(benchmark::State& state) {
  const RowsInput& input = GeneratedRows(state);
  const Buffer bytes = corpus::PaddedToBeLarge(input.bytes);
  while (state.KeepRunning()) {
    const props::SymbolizedImage image(Must(Image::FromBytes(bytes)));
    props::PlainSymbolizer().Symbolize(
        image.handle(), input.questions, {.lines = true}, [](std::span<const Answer> answers) {
          Require(!answers.back().frames.empty(), "an address has no line");
        });
  }
  CountItems(state, kQuestions);
}
BENCHMARK(FirstBatchOfLines)->Apply(FromThousandToTenMillion);

void PreparedLines(benchmark::State& state) {
  const RowsInput& input = GeneratedRows(state);
  const Image image = Must(Image::FromBytes(input.bytes));
  const SourceLines lines(image);
  lines.Prepare(input.questions);
  while (state.KeepRunning()) LookUpAll(lines, input.questions);
  CountItems(state, kQuestions);
}
BENCHMARK(PreparedLines)->Apply(FromThousandToTenMillion);

}  // namespace
}  // namespace sanesym::bench
