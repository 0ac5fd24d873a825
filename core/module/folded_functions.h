// Tells different functions that share their code from one function that has several names.
//
// Symbol tables write both alike, and lld and mold drop the debug data of what they fold. So names
// count as different functions unless their spelling or binding shows an alias: to hide a function
// would be a wrong name, while to show an alias is only noise. docs/rules.md has the rule.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/base/lazy.h"
#include "core/index/lazy_index.h"
#include "core/module/image.h"
#include "core/module/kept_text.h"
#include "core/module/list_arena.h"
#include "core/module/source_lines.h"
#include "core/symbolize/answer.h"

namespace sanesym {

// What can have folded an image's functions, by the marks that tools leave in it.
enum class FoldingTool : uint8_t {
  // Leaves weak functions and most exported ones apart.
  kGcc,
  // lld, mold or rustc.
  kAnyFunction,
  // Also drops the symbols of static functions that it folds, but keeps their debug data.
  kGold,
};

FoldingTool FoldingToolOf(const Image& image);

// For the symbols of one index. Thread-safe.
class FoldedFunctions {
 public:
  // `lines` is null unless there is debug data for these symbols.
  FoldedFunctions(const LazyIndex& index, const KeptText& text, FoldingTool tool,
                  const SourceLines* lines)
      : index_(index),
        text_(text),
        tool_(tool),
        lines_(tool == FoldingTool::kGold ? lines : nullptr) {}

  [[nodiscard]] bool MayBeShared(const Symbol& symbol) const {
    return symbol.has_aliases || lines_ != nullptr;
  }
  // Sets Answer::folded and Answer::owner if the symbol's code is shared.
  void Fill(const Symbol& symbol, bool demangle, ListArena& lists, Answer& answer) const;

 private:
  enum class Sharing : uint8_t { kUnknown, kAlone, kShared };

  struct Sharers {
    // Empty unless the code is shared.
    std::vector<std::string_view> names;
    std::string_view joined;
  };

  [[nodiscard]] std::vector<FunctionName> NamesOf(const Symbol& symbol) const;
  [[nodiscard]] Sharers Find(const Symbol& symbol, bool demangle) const;

  const LazyIndex& index_;
  const KeptText& text_;
  FoldingTool tool_;
  const SourceLines* lines_;
  // By range.
  Lazy<std::unique_ptr<std::atomic<Sharing>[]>> sharing_;
  // By whether they are demangled, then by range.
  std::array<Lazy<std::vector<LazyBox<Sharers>>>, 2> known_;
};

}  // namespace sanesym
