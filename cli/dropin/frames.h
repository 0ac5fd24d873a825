// What addr2line and llvm-symbolizer have in common: their answers are lists of frames.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/io/output.h"
#include "core/module/elf_module.h"
#include "core/module/module_handle.h"
#include "core/symbolize/answer.h"

namespace sanesym::cli {

// Clients send the all-ones address to find the end of an answer, so it never resolves.
inline constexpr ElfAddress kNowhere(UINT64_MAX);

// perf ends each request with this line, which must not cost an index of all names.
inline constexpr std::string_view kPerfsComma = ",";

// The address that those tools mean by a number. `module` is null if the file has changed.
inline ElfAddress AddressMeantBy(uint64_t number, const ElfModule* module) {
  if (module == nullptr || number >= module->elf().max_address()) return kNowhere;
  return module->FromSectionRelative(number).value_or(kNowhere);
}

inline bool HasSymbol(const Answer& answer) { return !answer.miss && answer.address != kNowhere; }

// Their output has no room for a reason, and this one the user must act on.
inline void WarnOnceOfDamagedIndex(const Answer& answer, const ElfModule* module) {
  if (answer.miss != Miss::kDamagedSymbols || module == nullptr || !module->is_only_index()) return;
  static std::atomic<bool> has_warned = false;
  if (!has_warned.exchange(true))
    Complain(fmt::format("{}: {}", answer.module->name(), answer.reason));
}

inline ElfAddress SymbolStart(const Answer& answer) {
  return *answer.address - answer.symbol_offset;
}

// Innermost first. Without line data, one frame that holds the symbol and its file; else none. A
// line whose function is not known may be an inlined one's, so the symbol follows it as its caller.
// This may add to the module's text, so ask HasPlainText() afterwards.
inline void FramesOf(const Answer& answer, const ElfModule* module, std::vector<Frame>& frames) {
  frames.clear();
  if (answer.address != kNowhere) frames.assign(answer.frames.begin(), answer.frames.end());
  if (!HasSymbol(answer)) return;
  const ElfAddress start = SymbolStart(answer);
  if (frames.empty()) {
    frames.push_back({.function = answer.name,
                      .file = module == nullptr ? "" : module->FileOfSymbolAt(start),
                      .start = start});
  } else if (frames.size() == 1 && frames[0].function.empty()) {
    frames.push_back({.function = answer.name, .start = start});
  }
}

// LLVM shows a compiler's copy of a function, such as `f.cold`, under the copy's name.
inline void ShowCopyByItsName(const Answer& answer, Frame& outermost) {
  if (outermost.function.empty() || !answer.name.starts_with(outermost.function)) return;
  const std::string_view suffix = answer.name.substr(outermost.function.size());
  if (!suffix.empty() && !suffix.starts_with('.') && !suffix.starts_with(" [clone .")) return;
  outermost.function = answer.name;
  outermost.start = SymbolStart(answer);
}

}  // namespace sanesym::cli
