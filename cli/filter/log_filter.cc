#include "cli/filter/log_filter.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "cli/filter/frame_syntax.h"
#include "cli/filter/oops_syntax.h"
#include "cli/filter/scan.h"
#include "cli/io/frame_text.h"
#include "cli/io/questions.h"
#include "core/demangle/demangle.h"

namespace sanesym::cli {
namespace {

// Terminals' colours may stand anywhere in a frame.
std::string WithoutColours(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    plain += TakeUntil(line, '\x1b');
    if (!Skip(line, "[")) continue;
    TakeAnyOf(line, "0123456789;");
    if (!Skip(line, "m")) Skip(line, "K");
  }
  return plain;
}

}  // namespace

LogFilter::LogFilter(const Symbolizer& symbolizer, const LogOptions& options, Output& out)
    : symbolizer_(symbolizer),
      options_(options),
      out_(out),
      user_(symbolizer, options.files),
      kernel_(symbolizer, options.vmlinux, options.files) {}

// Frames are answered one by one, but those that have come together can be read on all cores.
void LogFilter::LookAhead(std::string_view text) {
  if (!line_.empty() || is_too_long_) TakeUntil(text, '\n');
  std::vector<LoggedFrame> frames;
  for (text = text.substr(0, text.rfind('\n') + 1); !text.empty();) {
    const std::string_view line = TakeUntil(text, '\n');
    if (line.size() <= kMaxLineBytes && !line.contains('\x1b'))
      std::ranges::copy(ParseFrames(TrimBlanks(line)), std::back_inserter(frames));
  }
  user_.Prepare(frames);
}

void LogFilter::Feed(std::string_view text) {
  LookAhead(text);
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    Copy(text.substr(0, end));
    EndLine();
    out_ << '\n';
    out_.EndAnswer();
    text.remove_prefix(end + 1);
  }
  Copy(text);
}

void LogFilter::Finish() { EndLine(); }

void LogFilter::Copy(std::string_view part) {
  // Serial consoles end lines in two.
  constexpr size_t kMaxHeld = 4;
  is_too_long_ |= line_.size() + part.size() > kMaxLineBytes;
  if (!is_too_long_) line_ += part;
  const std::string_view text = part.substr(0, part.find_last_not_of('\r') + 1);
  for (; !text.empty() && held_returns_ != 0; --held_returns_) out_ << '\r';
  out_ << text;
  for (held_returns_ += part.size() - text.size(); held_returns_ > kMaxHeld; --held_returns_)
    out_ << '\r';
}

void LogFilter::EndLine() {
  answers_in_line_ = 0;
  if (line_.contains('\x1b')) line_ = WithoutColours(line_);
  if (!is_too_long_) Annotate(WithoutByteOrderMark(line_));
  for (; held_returns_ != 0; --held_returns_) out_ << '\r';
  line_.clear();
  is_too_long_ = false;
}

void LogFilter::Annotate(std::string_view line) {
  // A blank line may have come between the frames when the log was pasted.
  if (line = TrimBlanks(line); line.empty()) return;
  if (line.contains("{{{")) AnnotateMarkup(line);
  for (const KernelPlace& place : ParseKernelPlaces(line)) Print(kernel_.Locate(place));
  if (answers_in_line_ != 0) return;
  for (const LoggedFrame& frame : ParseFrames(line)) {
    const Result<FramePlace> place = user_.Locate(frame);
    if (place || !frame.may_be_prose || user_.is_undecided()) Print(place);
  }
  if (answers_in_line_ != 0) return;
  user_.EndBacktrace();
  if (const std::optional<KernelHeading> heading = ParseKernelHeading(line))
    kernel_.SetKernel(*heading);
}

void LogFilter::AnnotateMarkup(std::string_view line) {
  for (const MarkupNode& node : SplitMarkup(line)) {
    markup_.faults.clear();
    if (node.tag == "reset") {
      markup_.Reset();
    } else if (node.tag == "symbol" && node.fields.size() == 1) {
      std::string shown;
      AppendDemangled(node.fields[0], shown);
      if (shown == node.fields[0] || !options_.demangle) continue;
      BeginAnswer();
      out_ << escape_(shown);
    } else if (const std::optional<MarkupQuestion> question = markup_.ReadQuestion(node)) {
      Print(user_.Locate(*question, markup_));
    } else if (node.is_contextual()) {
      const auto add = [&] { return markup_.AddModule(node) || markup_.AddMapping(node); };
      if (add() || !markup_.faults.back().is_conflict) continue;
      // Another process has begun without a reset, or the addresses have been used again. The old
      // mappings would give its frames wrong names.
      markup_.Reset();
      add();
    }
  }
}

void LogFilter::BeginAnswer() {
  if (answers_in_line_++ != 0) out_ << (held_returns_ != 0 ? "\r\n" : "\n") << "       ";
  out_ << kAnswerMark;
}

void LogFilter::Print(const Result<FramePlace>& place) {
  BeginAnswer();
  if (!place) {
    out_ << "?? (" << escape_(place.error().message) << ')';
    return;
  }
  const Query query{.demangle = options_.demangle, .lines = !place->is_data, .max_candidates = 0};
  symbolizer_.Symbolize(*place->module, std::span(&place->address, 1), query,
                        [&](std::span<const Answer> answers) { Print(answers.front(), *place); });
}

void LogFilter::PrintSymbol(const Answer& answer, const FramePlace& place) {
  (out_ << escape_(answer.name) << '+').Hex(answer.symbol_offset + place.moved_back);
}

void LogFilter::Print(const Answer& answer, const FramePlace& place) {
  if (!answer.frames.empty()) {
    AppendFrame(answer.frames.front(), escape_, out_);
    if (answer.frames.back().function.empty() && !answer.miss) {
      out_ << " in ";
      PrintSymbol(answer, place);
    }
  } else if (!answer.miss) {
    PrintSymbol(answer, place);
  } else {
    out_ << "?? (" << escape_(answer.reason) << ')';
    return;
  }
  if (!answer.folded.empty()) out_ << " (folded: " << escape_(answer.owner) << ')';
  if (!place.remark.empty()) out_ << " (" << place.remark << ')';
  for (size_t index = 1; index < answer.frames.size(); ++index) {
    out_ << (held_returns_ != 0 ? "\r\n" : "\n") << kCallerMark;
    AppendFrame(answer.frames[index], escape_, out_);
  }
}

}  // namespace sanesym::cli
