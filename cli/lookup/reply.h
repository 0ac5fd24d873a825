// One answer of `lookup`, whatever kind of file gave it, and its two printed forms.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/io/json.h"
#include "cli/io/names.h"
#include "cli/io/output.h"
#include "core/base/address.h"
#include "core/dwarf/frame.h"
#include "core/process/resolution.h"

namespace sanesym::cli {

// Text that is "rendered" has been through the printer's NameRenderer; the rest is raw.
struct Reply {
  // The question, if it was about a process or the kernel.
  std::optional<RuntimeAddress> runtime;
  // The file, module or kind of memory that holds it.
  std::string_view object;
  std::optional<ElfAddress> address;
  std::optional<FileOffset> offset;
  std::optional<bool> in_file;
  // Rendered. Empty for a miss.
  std::string_view symbol;
  uint64_t symbol_offset = 0;
  uint64_t symbol_size = 0;
  bool size_inferred = false;
  std::span<const std::string_view> aliases;
  // Of a miss. Plain ASCII, or rendered.
  std::string_view reason;
  // Of a miss, if unwind data bounds the function.
  std::optional<Extent> function;
  // Of a miss, if it is ambiguous. Like frames, their text must never change or move.
  std::span<const std::string_view> candidates;
  // Their text must never change or move.
  std::span<const Frame> frames;
  std::span<const std::string> explanation;
};

struct ReplyStyle {
  NameStyle names;
  bool by_offset = false;
};

class ReplyPrinter {
 public:
  ReplyPrinter(ReplyStyle style, Output& out)
      : style_(style), out_(out), json_(out), names_(style.names) {}

  // False if the printed form leaves out the aliases, and the offset unless it was the question.
  [[nodiscard]] bool prints_everything() const { return style_.names.json; }
  NameRenderer& names() { return names_; }

  void Print(const Reply& reply) {
    style_.names.json ? PrintJson(reply) : PrintText(reply);
    out_.EndAnswer();
  }

  // Names the reply after JIT code. Its line goes into `frame`, unless that is null.
  void Name(const JitCode& code, RuntimeAddress address, Reply& reply, Frame* frame);

  // The line of a hit in text, up to its remarks, for a caller that has nothing else to print.
  void PrintSymbol(ElfAddress address, std::string_view symbol, uint64_t symbol_offset) {
    const size_t room = 2 * kMaxHexBytes + symbol.size() + 2;
    char* const begin = out_.Push(room);
    char* next = WriteHex(begin, address.value);
    *next++ = ' ';
    next = std::copy_n(symbol.data(), symbol.size(), next);
    *next++ = '+';
    out_.Pop(begin + room - WriteHex(next, symbol_offset));
  }
  void EndLine() { (out_ << '\n').EndAnswer(); }

 private:
  void PrintText(const Reply& reply);
  void PrintFrames(std::span<const Frame> frames);
  void PrintJson(const Reply& reply);

  ReplyStyle style_;
  Output& out_;
  JsonWriter json_;
  NameRenderer names_;
};

}  // namespace sanesym::cli
