#include "core/symbolize/sorted_batch.h"

#include <algorithm>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/radix_sort.h"

namespace sanesym {
namespace {

// Each takes about a mebibyte.
constexpr size_t kMaxArenas = 256;

}  // namespace

SortedBatch::SortedBatch(const Module& module, std::span<const ElfAddress> addresses,
                         const Query& query)
    : module_(module), query_(query), rest_(addresses) {
  module.Prepare(addresses, {});
  // A few addresses show how much of a compressed file the batch needs.
  constexpr size_t kSample = 16;
  module.Prepare(addresses.first(std::min(kSample, addresses.size())), query);
}

std::vector<size_t> SortedBatch::GroupByUnit(std::vector<Question>& questions) const {
  SortByStart(std::span(questions));
  struct Stretch {
    uint64_t unit;
    size_t begin, end;
  };
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < questions.size(); ++i) {
    const uint64_t unit = module_.UnitNumberAt(ElfAddress(questions[i].start));
    if (stretches.empty() || stretches.back().unit != unit) stretches.push_back({unit, i});
    stretches.back().end = i + 1;
  }
  std::ranges::sort(stretches, {}, [](Stretch each) { return std::pair(each.unit, each.begin); });

  constexpr size_t kUsualRun = 2048, kRunsPerCore = 8;
  const size_t usual = std::min(kUsualRun, (questions.size() / (CoreCount() * kRunsPerCore)) + 1);
  std::vector<Question> grouped;
  grouped.reserve(questions.size());
  std::vector<size_t> ends{0};
  uint64_t previous = 0;
  for (const auto& [unit, begin, end] : stretches) {
    for (size_t i = begin; i < end; ++i) {
      // A run ends between units, unless one is so large that threads must share it.
      const bool is_next_unit = std::exchange(previous, unit) != unit;
      if (grouped.size() - ends.back() >= (is_next_unit ? usual : 2 * usual))
        ends.push_back(grouped.size());
      grouped.push_back(questions[i]);
    }
  }
  ends.push_back(grouped.size());
  questions = std::move(grouped);
  return ends;
}

void SortedBatch::AnswerWindow() {
  std::vector<Question> questions(std::min(kWindow, rest_.size()));
  for (uint32_t i = 0; i < questions.size(); ++i) questions[i] = {rest_[i].value, i};
  // A smaller batch reads little, and the next may well need the same units and pages.
  const bool reads_much = questions.size() >= kWindow / 8;
  const bool is_one_pass = reads_much && rest_.size() <= kWindow && known_.empty();
  rest_ = rest_.subspan(questions.size());
  const std::vector<size_t> ends = GroupByUnit(questions);

  known_.assign(questions.size(), nullptr);
  next_ = 0;
  arenas_ = std::vector<std::deque<ListArena>>(ends.size() - 1);
  arena_count_ = 0;
  ParallelFor(arenas_.size(), [&](size_t run) {
    const auto answer = [&] {
      AnswerRun(std::span(questions).subspan(ends[run], ends[run + 1] - ends[run]), arenas_[run]);
    };
    is_one_pass ? module_.Pass(answer) : answer();
    if (reads_much) module_.ReleasePages();
  });
}

void SortedBatch::AnswerRun(std::span<const Question> run, std::deque<ListArena>& arenas) {
  std::vector<ElfAddress> block;
  std::vector<Answer> answers;
  while (!run.empty()) {
    if (arenas.empty() || arenas.back().is_large()) {
      if (++arena_count_ > kMaxArenas) return;
      arenas.emplace_back();
    }
    block.clear();
    answers.clear();
    for (size_t i = 0; i < run.size() && block.size() < Module::kMaxBlock; ++i) {
      if (i != 0 && run[i].start == run[i - 1].start) continue;
      block.emplace_back(run[i].start);
      answers.push_back({.address = block.back(), .kind = module_.kind(), .text = &module_.text()});
    }
    answers.resize(module_.Lookup(block, query_, arenas.back(), answers));
    const std::span<const Answer> kept = arenas.back().Copy(answers);
    for (size_t i = 0; i < kept.size(); ++i) {
      for (; !run.empty() && run.front().start == block[i].value; run = run.subspan(1))
        known_[run.front().position] = &kept[i];
    }
  }
}

size_t SortedBatch::Lookup(std::span<const ElfAddress> addresses, ListArena& lists,
                           std::span<Answer> answers) {
  if (next_ == known_.size()) AnswerWindow();
  const std::span known =
      std::span(known_).subspan(next_, std::min(answers.size(), known_.size() - next_));
  // The offset of a question may choose among overlays, so such a question is asked as it is.
  const auto is_own = [](const Answer& answer) { return answer.offset.has_value(); };
  if (std::ranges::count(known, nullptr) != 0 || std::ranges::any_of(answers, is_own)) {
    const size_t count =
        module_.Lookup(addresses.first(known.size()), query_, lists, answers.first(known.size()));
    next_ += count;
    return count;
  }
  constexpr size_t kCacheLine = 64;
  for (const Answer* answer : known) {
    for (size_t at = 0; at < sizeof(Answer); at += kCacheLine)
      __builtin_prefetch(reinterpret_cast<const char*>(answer) + at);
  }
  for (size_t i = 0; i < known.size(); ++i) {
    const Answer asked = std::exchange(answers[i], *known[i]);
    answers[i].runtime = asked.runtime;
    answers[i].object = asked.object;
    answers[i].module = asked.module;
    for (const Frame& frame : answers[i].frames) __builtin_prefetch(&frame);
  }
  next_ += known.size();
  return known.size();
}

}  // namespace sanesym
