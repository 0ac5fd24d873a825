// Answers a large batch unit by unit, on all cores, and hands the answers out in the order of the
// questions. Each unit of debug data is then decoded and searched while it is in the cache, and is
// not touched again.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/base/big_vector.h"
#include "core/module/list_arena.h"
#include "core/module/module.h"

namespace sanesym {

// For one thread. The module and the addresses must outlive it.
class SortedBatch {
 public:
  // With fewer addresses, few share a unit.
  static constexpr size_t kLeastAddresses = 1024;
  // It answers this many at a time, which bounds its memory.
  static constexpr size_t kWindow = 1 << 17;

  SortedBatch(const Module& module, std::span<const ElfAddress> addresses, const Query& query);

  // As Module::Lookup(), for the addresses that come next in the batch.
  size_t Lookup(std::span<const ElfAddress> addresses, ListArena& lists, std::span<Answer> answers);

 private:
  struct Question {
    uint64_t start;
    uint32_t position;
  };

  // Gives 0, and then where each run ends. A thread takes one run at a time.
  std::vector<size_t> GroupByUnit(std::vector<Question>& questions) const;
  void AnswerWindow();
  void AnswerRun(std::span<const Question> run, std::deque<ListArena>& arenas);

  const Module& module_;
  Query query_;
  std::span<const ElfAddress> rest_;
  // Of the present window, in the order of the questions. Null if the lists took too much memory.
  std::vector<const Answer*> known_;
  size_t next_ = 0;
  // They hold the answers and their lists.
  std::vector<std::deque<ListArena>> arenas_;
  std::atomic<size_t> arena_count_ = 0;
};

}  // namespace sanesym
