#include "cli/lookup/answer_printer.h"

#include "cli/io/escape.h"
#include "cli/io/frame_text.h"
#include "core/symbolize/symbolizer.h"

namespace sanesym::cli {

void AnswerPrinter::Print(std::span<const Answer> answers) {
  constexpr size_t kNamesAhead = 10;
  const auto prefetch = [&](size_t index) {
    const std::string_view name = answers[std::min(index, answers.size() - 1)].name;
    __builtin_prefetch(name.begin());
    __builtin_prefetch(name.end());
  };
  escape_kept_.SkipChecks(HasPlainText(answers));
  for (size_t index = 0; index < kNamesAhead; ++index) prefetch(index);
  for (size_t index = 0; index < answers.size(); ++index) {
    prefetch(index + kNamesAhead);
    if (style_.json) {
      PrintJson(answers[index]);
    } else {
      [[clang::always_inline]] PrintText(answers[index]);
    }
    out_.EndAnswer();
  }
}

// Most output is just this, so it makes room only once.
[[gnu::always_inline]] inline void AnswerPrinter::PrintSymbol(const Answer& answer) {
  const std::string_view name = escape_kept_(answer.name);
  const size_t room = 2 * kMaxHexBytes + name.size() + 2;
  char* const begin = out_.Push(room);
  char* next = WriteHex(begin, answer.address->value);
  *next++ = ' ';
  next = std::copy_n(name.data(), name.size(), next);
  *next++ = '+';
  out_.Pop(begin + room - WriteHex(next, answer.symbol_offset));
}

void AnswerPrinter::PrintText(const Answer& answer) {
  if (answer.runtime) {
    (out_ << "runtime ").Hex(answer.runtime->value) << (answer.address ? " address " : " ");
  }
  if (style_.by_offset && answer.offset) {
    (out_ << "offset ").Hex(answer.offset->value) << (answer.address ? " address " : " ");
  }
  if (!answer.name.empty()) {
    PrintSymbol(answer);
    if (answer.size_inferred) out_ << " (size inferred)";
    if (!answer.folded.empty()) out_ << " (folded: " << escape_(answer.owner) << ')';
  } else {
    if (answer.address) out_.Hex(answer.address->value) << ' ';
    out_ << "?? (" << escape_(answer.reason) << ')';
    if (answer.function) {
      (out_ << " in the function at ").Hex(answer.function->first.value) << '-';
      out_.Hex(answer.function->last.value);
    }
  }
  if (!answer.object.empty()) out_ << " in " << escape_(answer.object);
  if (style_.by_offset && answer.in_file == false) out_ << " (zero-filled, not in the file)";
  out_ << '\n';
  for (const std::string_view name : answer.candidates)
    out_ << "  candidate " << escape_(name) << '\n';
  if (!answer.frames.empty()) PrintFrames(answer.frames);
  for (const std::string_view line : answer.explanation) {
    AppendLine(line, out_ << "  # ");
  }
}

void AnswerPrinter::PrintFrames(std::span<const Frame> frames) {
  for (const Frame& frame : frames) {
    out_ << (&frame == frames.data() ? "  " : "  inlined in ");
    AppendFrame(frame, escape_kept_, out_);
    out_ << '\n';
  }
}

[[gnu::flatten]] void AnswerPrinter::PrintJson(const Answer& answer) {
  const bool hit = !answer.name.empty();
  json_.BeginObject();
  if (answer.runtime) json_.Key("runtime_address").Hex(answer.runtime->value);
  if (answer.runtime || !answer.object.empty()) {
    json_.Key("dso").TextOrNull(answer.object);
  }
  json_.Key("address").Hex(answer.address);
  json_.Key("file_offset").Hex(answer.offset);
  json_.Key("in_file").Bool(answer.in_file);
  json_.Key("symbol").EscapedOrNull(escape_kept_(answer.name));
  json_.Key("symbol_offset");
  hit ? json_.Hex(answer.symbol_offset) : json_.Null();
  json_.Key("symbol_size").NumberOrNull(answer.symbol_size);
  json_.Key("size_inferred").Bool(hit ? std::optional(answer.size_inferred) : std::nullopt);
  json_.Key("aliases").TextList(answer.aliases);
  if (!answer.folded.empty()) json_.Key("folded").TextList(answer.folded);
  json_.Key("reason").TextOrNull(answer.reason);
  if (answer.function) {
    json_.Key("function_start").Hex(answer.function->first.value);
    json_.Key("function_size").Number(answer.function->size());
  }
  if (!answer.candidates.empty()) json_.Key("candidates").TextList(answer.candidates);
  json_.Key("frames").BeginList();
  for (const Frame& frame : answer.frames) {
    json_.BeginObject();
    json_.Key("function").EscapedOrNull(escape_kept_(frame.function));
    json_.Key("file").EscapedOrNull(escape_kept_(frame.file));
    json_.Key("line").NumberOrNull(frame.line);
    json_.Key("column").NumberOrNull(frame.column);
    json_.EndObject();
  }
  json_.EndList();
  if (!answer.explanation.empty()) json_.Key("explanation").TextList(answer.explanation);
  json_.EndObject();
  json_.EndLine();
}

}  // namespace sanesym::cli
