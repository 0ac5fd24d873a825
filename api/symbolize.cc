// From addresses to names.
#include <algorithm>
#include <utility>

#include "api/distinct_addresses.h"
#include "api/output.h"
#include "api/reasons.h"
#include "api/source.h"
#include "core/base/parallel.h"

namespace sanesym::api {
namespace {

// Turns answers into results. Threads may fill different ones at once.
class ResultWriter {
 public:
  ResultWriter(Output& output, std::span<sanesym_result> results, bool wants_lines)
      : output_(output), results_(results), wants_lines_(wants_lines) {}

  // The answers are of one module.
  void operator()(size_t first, std::span<const Answer> answers) const {
    if (const KeptText* text = answers.front().text) output_.Hold(text->shared_from_this());
    size_t frame_count = 0;
    bool lacks_lines = false;
    for (const Answer& answer : answers) {
      frame_count += answer.frames.size();
      lacks_lines |= answer.frames.empty();
    }
    const sanesym_reason no_lines =
        wants_lines_ && lacks_lines ? WhyNoLines(answers.front()) : SANESYM_REASON_LINES_NOT_ASKED;
    sanesym_frame* frames = output_.Allocate<sanesym_frame>(frame_count).data();
    for (const Answer& answer : answers) {
      const std::optional<ElfAddress> address = answer.elf_address();
      const bool is_asked_directly = answer.object.empty() && answer.module != nullptr;
      results_[first++] = {
          .struct_size = sizeof(sanesym_result),
          .reason = answer.miss ? ReasonOf(*answer.miss) : SANESYM_REASON_NONE,
          .lines_reason = answer.frames.empty() ? no_lines : SANESYM_REASON_NONE,
          .name = ToText(answer.name),
          .offset = answer.symbol_offset,
          .size = answer.symbol_size,
          .module = ToText(is_asked_directly ? answer.module->name() : answer.object),
          .elf_address = address.value_or(ElfAddress()).value,
          .frames = answer.frames.empty() ? nullptr : frames,
          .frame_count = static_cast<uint32_t>(answer.frames.size()),
          .has_elf_address = address.has_value(),
          .size_inferred = answer.size_inferred,
          .why = ToText(answer.reason),
          .notes = NotesOf(answer)};
      for (const Frame& frame : answer.frames)
        *frames++ = {ToText(frame.function), ToText(frame.file), frame.line, frame.column};
    }
  }

 private:
  [[nodiscard]] const sanesym_notes* NotesOf(const Answer& answer) const {
    if (answer.folded.empty() && answer.candidates.empty() && answer.aliases.empty() &&
        answer.explanation.empty()) {
      return nullptr;
    }
    // Unlike names, sentences last only as long as their answer.
    const std::span<sanesym_text> sentences = ListOf(answer.explanation);
    for (sanesym_text& sentence : sentences) {
      const std::span<char> copy = output_.Allocate<char>(sentence.size);
      std::copy_n(sentence.data, sentence.size, copy.begin());
      sentence = ToText({copy.data(), copy.size()});
    }
    const auto texts = [](std::span<sanesym_text> list) {
      return sanesym_texts{list.data(), list.size()};
    };
    sanesym_notes& notes = output_.Allocate<sanesym_notes>(1).front();
    notes = {sizeof notes, texts(ListOf(answer.folded)), texts(ListOf(answer.candidates)),
             texts(ListOf(answer.aliases)), texts(sentences)};
    return &notes;
  }

  [[nodiscard]] std::span<sanesym_text> ListOf(std::span<const std::string_view> texts) const {
    const std::span<sanesym_text> list = output_.Allocate<sanesym_text>(texts.size());
    std::ranges::transform(texts, list.begin(), ToText);
    return list;
  }

  Output& output_;
  std::span<sanesym_result> results_;
  bool wants_lines_;
};

template <typename Question>
void AskFile(const Opened& opened, std::span<const RuntimeAddress> numbers, const Query& query,
             const ResultWriter& write) {
  std::vector<Question> questions;
  questions.reserve(numbers.size());
  for (const RuntimeAddress number : numbers) questions.emplace_back(number.value);
  const auto ask = [&](size_t next, size_t count) {
    opened.shared->symbolizer.Symbolize(
        *opened.file, std::span<const Question>(questions).subspan(next, count), query,
        [&](std::span<const Answer> answers) {
          write(std::exchange(next, next + answers.size()), answers);
        });
  };
  // Threads share a large batch, unless the symbolizer has a better way to divide it.
  constexpr size_t kPiece = 4096;
  const std::shared_ptr<const Module> module =
      questions.size() > kPiece ? opened.file->Get() : nullptr;
  if (module == nullptr || module->GainsFromOrder(query)) return ask(0, questions.size());
  ParallelForIfSlow((questions.size() + kPiece - 1) / kPiece, [&](size_t piece) {
    ask(piece * kPiece, std::min(kPiece, questions.size() - (piece * kPiece)));
  });
}

Outcome<const sanesym_results*> Symbolize(const sanesym_source* source, uint64_t time,
                                          const uint64_t* addresses, size_t count, uint32_t flags) {
  SANESYM_TRY(CheckFlags(flags, SANESYM_DEMANGLE | SANESYM_LINES | SANESYM_OFFSETS |
                                    SANESYM_ALIASES | SANESYM_EXPLAIN | SANESYM_NO_REFRESH));
  SANESYM_TRY(DistinctAddresses::Check(addresses, count));
  Outcome<std::shared_ptr<const Opened>> current = Source::Current(source, flags);
  SANESYM_TRY(current);
  const Opened& opened = **current;
  const auto has = [&](uint32_t flag) { return (flags & flag) != 0; };
  if (has(SANESYM_OFFSETS) && (opened.file == nullptr || !opened.file->layout()))
    return Refuse(SANESYM_UNSUPPORTED, "only an ELF file has offsets");
  if (time != kLatest && opened.file == nullptr)
    return Refuse(SANESYM_UNSUPPORTED, "only a file can be asked about another time");

  const Query query{.demangle = has(SANESYM_DEMANGLE),
                    .lines = has(SANESYM_LINES),
                    .aliases = has(SANESYM_ALIASES),
                    .explain = has(SANESYM_EXPLAIN),
                    .function_bounds = false,
                    .check_files = !has(SANESYM_NO_REFRESH),
                    .time = time};
  const DistinctAddresses batch({addresses, count});
  const std::span<const RuntimeAddress> sorted = batch.addresses();
  auto output = std::make_unique<Output>();
  const std::span<sanesym_result> results = output->Allocate<sanesym_result>(sorted.size());
  const ResultWriter write(*output, results, query.lines);
  const Symbolizer& symbolizer = opened.shared->symbolizer;
  if (opened.is_process()) {
    const auto snapshot = opened.SnapshotFor(sorted, Depth::kSymbols, flags);
    symbolizer.SymbolizeSorted(*snapshot, sorted, query, std::cref(write));
    output->Hold(snapshot);
  } else if (opened.kernel != nullptr) {
    symbolizer.SymbolizeSorted(*opened.kernel, sorted, query, std::cref(write));
  } else if (has(SANESYM_OFFSETS)) {
    AskFile<FileOffset>(opened, sorted, query, write);
  } else {
    AskFile<ElfAddress>(opened, sorted, query, write);
  }
  // Its handles, and the snapshot's, own the names of modules.
  output->Hold(std::move(*current));
  return batch.Publish<sanesym_results>(std::move(output), results);
}

}  // namespace

extern "C" sanesym_status sanesym_symbolize_at(const sanesym_source* source, uint64_t time,
                                               const uint64_t* addresses, size_t count,
                                               uint32_t flags, const sanesym_results** results,
                                               sanesym_error* error) {
  return Produce(Source::ThreadsOf(source), results, error,
                 [&] { return Symbolize(source, time, addresses, count, flags); });
}

extern "C" sanesym_status sanesym_symbolize(const sanesym_source* source, const uint64_t* addresses,
                                            size_t count, uint32_t flags,
                                            const sanesym_results** results, sanesym_error* error) {
  return sanesym_symbolize_at(source, kLatest, addresses, count, flags, results, error);
}

}  // namespace sanesym::api
