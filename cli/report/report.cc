#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/open_file.h"
#include "cli/report/flame_graph.h"
#include "cli/report/json_rows.h"
#include "cli/report/progress_line.h"
#include "cli/report/request.h"
#include "cli/report/stacks.h"
#include "cli/report/summary.h"
#include "cli/report/table.h"
#include "cli/report/texts.h"
#include "core/file/mapped_file.h"
#include "core/file/output_directory.h"
#include "profile/pprof.h"
#include "profile/script.h"

namespace sanesym::cli {
namespace {

using Lines = std::vector<std::string>;
using perf::Spelling;

std::string NameOfInput(const Request& request) {
  return request.input == "-" ? "standard input" : request.input;
}

Result<void> CheckOutput(const Request& request) {
  if (request.output == "-" && request.form == Request::kPprof && isatty(STDOUT_FILENO) != 0)
    return Fail("a pprof profile is not text; name a file, or redirect the output");
  if (request.output.empty() || request.output == "-") return {};
  std::error_code missing;
  if (std::filesystem::equivalent(request.output,
                                  request.input == "-" ? "/dev/stdin" : request.input, missing))
    return Fail("{}: the report would replace the recording", request.output);
  SANESYM_TRY(CheckIsReplaceable(request.output));
  // An easy slip, since the word after --folded or --script is the input.
  const Result<MappedFile> old = MappedFile::Open(request.output);
  const std::string_view start = old ? AsText(old->bytes()) : "";
  if (start.starts_with("PERFILE2") || start.starts_with("2ELIFREP"))
    return Fail("{}: the report would replace this recording; to read it, use -i", request.output);
  return {};
}

Result<perf::Profile> Read(const Request& request, const Symbolizer& symbolizer,
                           ProgressLine& progress) {
  perf::ProfileOptions options = request.profile;
  options.progress = [&](std::string_view stage, uint64_t done, uint64_t total) {
    progress.Show(stage, done, total);
  };
  Result<perf::RecordingInput> input = perf::RecordingInput::Open(request.input, options.progress);
  SANESYM_TRY(input);
  return perf::Profile::Read(std::move(*input), symbolizer, options);
}

TableStyle StyleOf(const Request& request, const Lines& summary) {
  TableStyle style{.spelling = request.spelling.value_or(Spelling::kFull),
                   .header = request.header,
                   .limit = request.limit.value_or(0) == 0 ? kUnlimited : *request.limit};
  winsize screen{};
  if (request.form == Request::kJson || ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0)
    return style;
  // A serial line does not know its size.
  const size_t width = screen.ws_col == 0 ? 80 : screen.ws_col;
  const size_t height = screen.ws_row == 0 ? 24 : screen.ws_row;
  style.header = true;
  style.spelling = request.spelling.value_or(Spelling::kShort);
  if (style.spelling == Spelling::kShort) style.width = width;
  // The prompt and the summary follow.
  size_t below = 1;
  if (!request.quiet && isatty(STDERR_FILENO) != 0) {
    for (const std::string& line : summary) below += (line.size() + sizeof "sanesym:") / width + 1;
  }
  if (!request.limit) style.height = height - std::min(below, height / 2);
  return style;
}

Result<void> Write(const std::string& path, std::string_view text) {
  return path == "-" ? WriteAll(STDOUT_FILENO, text) : WriteFile(path, AsBytes(text));
}

Result<void> WriteFlameGraph(const Request& request, const perf::Profile& profile,
                             const Lines& notes) {
  std::string title = NameOfInput(request);
  for (size_t event = 0; event < profile.totals().size(); ++event) {
    if (profile.totals()[event].samples != 0)
      title += ", " + profile.recording().events[event].name;
  }
  const Spelling spelling = request.spelling.value_or(Spelling::kFull);
  Output svg;
  DrawFlameGraph(Stacks(profile, {spelling, request.by_period, /*marks_inlined=*/true}),
                 {title, notes, request.by_period ? "events" : "samples",
                  /*short_labels=*/request.spelling.value_or(Spelling::kShort) == Spelling::kShort},
                 svg);
  return Write(request.output, svg.view());
}

Result<void> Print(const Request& request, const perf::Profile& profile,
                   const Symbolizer& symbolizer, const Lines& summary) {
  const Spelling spelling = request.spelling.value_or(Spelling::kFull);
  // Whoever opens a file sees neither the command nor standard error.
  Lines notes = summary;
  if (!profile.recording().command.empty())
    notes.insert(notes.begin(), profile.recording().command);
  switch (request.form) {
    case Request::kFolded:
      return PrintFolded(Stacks(profile, {spelling, request.by_period}));
    case Request::kScript:
      return perf::WriteScript(profile, spelling, EscapeForTerminal(),
                               [](std::string_view text) { return WriteAll(STDOUT_FILENO, text); });
    case Request::kFlameGraph:
      return WriteFlameGraph(request, profile, notes);
    case Request::kPprof: {
      const Result<std::string> bytes =
          perf::EncodePprof(profile, spelling, EscapeForTerminal(), notes);
      SANESYM_TRY(bytes);
      return Write(request.output, *bytes);
    }
    case Request::kTable:
    case Request::kJson:
      break;
  }
  const Result<Rows> rows = Rows::Of(profile, request.rows);
  SANESYM_TRY(rows);
  const TableStyle style = StyleOf(request, summary);
  return request.form == Request::kJson ? PrintJson(*rows, spelling, style.limit)
                                        : PrintTable(*rows, style, symbolizer);
}

}  // namespace

Result<ExitStatus> RunReport(Words words) {
  Request request;
  if (const std::optional<ExitStatus> status = ParseRequest(words, request)) return *status;
  SANESYM_TRY(CheckDirectories(request.search));
  SANESYM_TRY(CheckOutput(request));
  const Symbolizer& symbolizer = LastingSymbolizer(request.search);
  ProgressLine progress;
  const Result<perf::Profile> profile = Read(request, symbolizer, progress);
  progress.Clear();
  if (!profile) return Fail("{}: {}", NameOfInput(request), profile.error().message);
  const Lines summary =
      Summarize(*profile, request.profile, request.rows.grouping == Grouping::kLine);
  const Result<void> printed = Print(request, *profile, symbolizer, summary);
  // It may tell why --callers did not find a function.
  Output text;
  if (!request.quiet && (printed || !request.rows.callers.empty())) AppendSummary(summary, text);
  SANESYM_TRY(text.FlushTo(STDERR_FILENO));
  SANESYM_TRY(printed);
  return kDone;
}

}  // namespace sanesym::cli
