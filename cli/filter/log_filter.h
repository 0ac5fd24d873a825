// Copies a log, and adds to each line that holds a frame what is at that place. It only ever adds,
// and only at the end of a line, so all other text passes on as soon as it has come.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/filter/frame_place.h"
#include "cli/filter/kernel_frames.h"
#include "cli/filter/markup.h"
#include "cli/filter/user_frames.h"
#include "cli/io/names.h"
#include "cli/io/output.h"
#include "core/symbolize/symbolizer.h"

namespace sanesym::cli {

// What is added starts with this. Each inlined call's caller gets a line that starts with kCaller.
inline constexpr std::string_view kAnswerMark = " => ";
inline constexpr std::string_view kCallerMark = "        inlined in ";

struct LogOptions {
  std::string vmlinux;
  // Programs, libraries, archives and kernel modules.
  std::vector<std::string> files;
  bool demangle = true;
};

class LogFilter {
 public:
  // All must outlive this.
  LogFilter(const Symbolizer& symbolizer, const LogOptions& options, Output& out);

  // The next bytes, cut anywhere.
  void Feed(std::string_view text);
  void Finish();

 private:
  void LookAhead(std::string_view text);
  void Copy(std::string_view part);
  void EndLine();
  void Annotate(std::string_view line);
  void AnnotateMarkup(std::string_view line);
  void BeginAnswer();
  void Print(const Result<FramePlace>& place);
  void Print(const Answer& answer, const FramePlace& place);
  void PrintSymbol(const Answer& answer, const FramePlace& place);

  const Symbolizer& symbolizer_;
  const LogOptions& options_;
  Output& out_;
  Escaper escape_;
  UserFrames user_;
  KernelFrames kernel_;
  MarkupReader markup_;

  // The line so far, unless it is too long. All of it has been copied but its last carriage
  // returns.
  std::string line_;
  bool is_too_long_ = false;
  size_t held_returns_ = 0;
  size_t answers_in_line_ = 0;
};

}  // namespace sanesym::cli
