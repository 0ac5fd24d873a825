#include "cli/report/request.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "cli/open_file.h"
#include "cli/report/filter_options.h"
#include "core/base/text.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  perf record -g ./program && sanesym report
  sanesym report --children --comm worker
  sanesym report --callers malloc
  sanesym report other.data --sort tid,line --json
  sanesym report --flamegraph profile.svg
  sanesym report --pprof profile.pb.gz && go tool pprof -top profile.pb.gz
  perf record -o - ./program | sanesym report -i -
  perf record -e page-faults -d ./program && sanesym report --data)";

// What does not go into the request as it is.
struct Typed {
  std::string input;
  std::string recording;
  std::string sort;
  std::string flame_graph;
  std::string pprof;
  std::string build_id_cache;
  std::string symfs;
  std::string call_graph = "none";
  bool json = false;
  bool folded = false;
  bool script = false;
  bool inlines = true;
  bool demangle = true;
  bool short_names = false;
  bool full_names = false;
  bool ignored = false;
  FilterOptions filters;
};

void AddOptions(Arguments& arguments, Typed& typed, Request& request) {
  perf::ProfileOptions& profile = request.profile;
  arguments.Value("FILE", typed.recording, "The recording; by default perf.data");
  arguments.Value("-i,--input FILE", typed.input, "The same, or - for standard input");
  arguments.Value("-s,--sort KEYS", typed.sort,
                  "What a row stands for: some of comm,pid,tid,cpu,dso,symbol,line,address");
  arguments.Flag("--children,!--no-children", request.rows.children,
                 "Also count the samples in each row's callees");
  arguments.Value("--callers NAME", request.rows.callers,
                  "Show who calls this function, and what it calls");
  arguments.Flag("-d,--data", profile.data, "Name the data that was touched, not the code");
  arguments.Value("-e,--event NAME", profile.event, "Report only this event");
  typed.filters.AddTo(arguments);

  arguments.Flag("--json", typed.json, "Print one JSON object for each row");
  arguments.Flag("--folded", typed.folded, "Print one line for each stack");
  arguments.Flag("--script", typed.script, "Print each sample as `perf script` does");
  arguments.Value("--flamegraph FILE", typed.flame_graph,
                  "Draw the stacks into this SVG file, or -");
  arguments.Value("--pprof FILE", typed.pprof, "Write a profile for pprof to this file, or -");
  arguments.Flag("--period", request.by_period, "Weigh stacks by period, not by samples");
  arguments.Flag("--inlines,--inline,!--no-inlines,!--no-inline", typed.inlines,
                 "Show inlined calls in stacks");
  arguments.Flag("--demangle,!--no-demangle", typed.demangle, "Demangle C++, Rust and D names");
  arguments.Flag("--short-names", typed.short_names,
                 "Leave out template arguments and parameters, as on a terminal");
  arguments.Flag("--full-names", typed.full_names, "Show whole names, as in a pipe");
  arguments.Value("--limit", request.limit, "Show this many rows of each table; 0 shows all");
  arguments.Flag("--header", request.header, "Show the command and duration, as on a terminal");
  arguments.Flag("-q,--quiet", request.quiet, "Print no summary on standard error");

  AddFileSearch(arguments, request.search);
  arguments.Value("--symfs DIR", typed.symfs, "perf's name for --sysroot");
  arguments.Value("--buildid-dir DIR", typed.build_id_cache,
                  "perf's build-ID cache, if not ~/.debug");
  arguments.Value("-k,--vmlinux FILE", profile.vmlinux, "The kernel that ran");
  arguments.Value("--kallsyms FILE", profile.kallsyms, "A copy of its /proc/kallsyms");
  arguments.Flag("--trust", request.search.trust,
                 "Use the file at each recorded path, whatever speaks against it");
  arguments.Flag("-n,-f,--stdio,--show-nr-samples,--force", typed.ignored,
                 "perf's options for what is always done here");
  arguments.Value("-g,--call-graph none", typed.call_graph, "Likewise");
}

// The finest key of code counts, and includes the coarser ones.
Result<void> ParseSortKeys(std::string_view keys, RowOptions& rows) {
  constexpr std::array<std::pair<std::string_view, Grouping>, 7> kOfCode{{
      {"dso", Grouping::kObject},
      {"symbol", Grouping::kSymbol},
      {"sym", Grouping::kSymbol},
      {"line", Grouping::kLine},
      {"srcline", Grouping::kLine},
      {"address", Grouping::kAddress},
      {"addr", Grouping::kAddress},
  }};
  constexpr std::array<std::pair<std::string_view, bool RowOptions::*>, 4> kOfRunner{{
      {"comm", &RowOptions::by_thread_name},
      {"pid", &RowOptions::by_pid},
      {"tid", &RowOptions::by_tid},
      {"cpu", &RowOptions::by_cpu},
  }};
  if (!keys.empty()) rows.grouping = Grouping::kNone;
  while (!keys.empty()) {
    std::string key(TrimBlanks(TakeUntil(keys, ',')));
    std::ranges::transform(key, key.begin(), [](unsigned char c) { return std::tolower(c); });
    const auto is_key = [&](const auto& known) { return known.first == key; };
    if (const auto* code = std::ranges::find_if(kOfCode, is_key); code != kOfCode.end()) {
      rows.grouping = std::max(rows.grouping, code->second);
    } else if (const auto* runner = std::ranges::find_if(kOfRunner, is_key);
               runner != kOfRunner.end()) {
      rows.*runner->second = true;
    } else if (key != "overhead" || keys.empty()) {
      return Fail("--sort: `{}` is none of comm, pid, tid, cpu, dso, symbol, line and address",
                  key);
    }
  }
  return {};
}

Result<void> ChooseForm(const Typed& typed, Request& request) {
  for (const auto& [is_chosen, form] : {std::pair(typed.json, Request::kJson),
                                        {typed.folded, Request::kFolded},
                                        {typed.script, Request::kScript},
                                        {!typed.flame_graph.empty(), Request::kFlameGraph},
                                        {!typed.pprof.empty(), Request::kPprof}}) {
    if (is_chosen && std::exchange(request.form, form) != Request::kTable)
      return Fail("give only one of --json, --folded, --script, --flamegraph and --pprof");
  }
  request.output = typed.flame_graph + typed.pprof;
  if (typed.short_names && (typed.full_names || !typed.demangle))
    return Fail("--short-names goes with neither --full-names nor --no-demangle");
  if (typed.short_names) request.spelling = perf::Spelling::kShort;
  if (typed.full_names) request.spelling = perf::Spelling::kFull;
  if (!typed.demangle) request.spelling = request.rows.spelling = perf::Spelling::kMangled;
  return {};
}

Result<void> ChooseWhatToRead(const Typed& typed, Request& request) {
  RowOptions& rows = request.rows;
  perf::ProfileOptions& profile = request.profile;
  const bool has_rows = request.form <= Request::kJson;
  const bool by_symbol = rows.grouping == Grouping::kSymbol && !rows.by_thread_name &&
                         !rows.by_pid && !rows.by_tid && !rows.by_cpu;
  if (!has_rows && (profile.data || !by_symbol || !rows.callers.empty() || request.limit))
    return Fail("--sort, --callers, --limit and --data are for tables, not for stacks");
  if (!rows.callers.empty() && !by_symbol) return Fail("--callers lists functions; omit --sort");
  rows.children |= !rows.callers.empty();
  if (profile.data && rows.grouping == Grouping::kLine)
    return Fail("data has no lines; sort it by symbol, dso or address");
  if (profile.data && rows.children) return Fail("data has neither callers nor callees");

  // Names are spelled when they are shown, and some forms need two spellings.
  profile.demangle = false;
  profile.stacks = !has_rows || rows.children;
  const bool shows_functions = profile.stacks && rows.grouping == Grouping::kSymbol;
  // Only JSON has room for the lines of addresses.
  const bool shows_lines = rows.grouping == Grouping::kLine ||
                           (rows.grouping == Grouping::kAddress && request.form == Request::kJson);
  profile.lines = shows_functions ? typed.inlines : shows_lines && !profile.data;
  profile.declarations = has_rows && shows_functions;
  profile.timeline = request.form == Request::kScript;
  profile.thread_names = rows.by_thread_name || rows.by_pid || rows.by_tid;
  profile.pids = rows.by_pid || request.form == Request::kPprof;
  profile.tids = rows.by_tid || request.form == Request::kPprof || profile.timeline;
  profile.cpus = rows.by_cpu;
  return {};
}

Result<void> Complete(const Typed& typed, Request& request) {
  if (!typed.input.empty() && !typed.recording.empty())
    return Fail("give one recording, not {} and {}", typed.input, typed.recording);
  if (const std::string path = typed.input + typed.recording; !path.empty()) request.input = path;
  if (typed.call_graph != "none")
    return Fail("-g takes only `none`; call graphs are --children, --callers and --flamegraph");
  if (!typed.build_id_cache.empty()) request.search.build_id_cache = typed.build_id_cache;
  if (!typed.symfs.empty()) request.search.sysroot = typed.symfs;
  Result<perf::SampleFilter> filter = typed.filters.ToFilter();
  SANESYM_TRY(filter);
  request.profile.filter = std::move(*filter);
  SANESYM_TRY(ParseSortKeys(typed.sort, request.rows));
  SANESYM_TRY(ChooseForm(typed, request));
  return ChooseWhatToRead(typed, request);
}

}  // namespace

std::optional<ExitStatus> ParseRequest(Words words, Request& request) {
  Arguments arguments("sanesym report", "Reports where the samples of a perf recording fell.",
                      kExamples);
  Typed typed;
  AddOptions(arguments, typed, request);
  if (const std::optional<ExitStatus> status = arguments.Parse(words)) return status;
  // An unset variable of the shell must not turn the request into one for a table.
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& option = words[i - 1];
    if (words[i].empty() &&
        (option == "--flamegraph" || option == "--pprof" || option == "--callers"))
      return arguments.WrongCall(fmt::format("{} was given an empty word", option));
  }
  const Result<void> completed = Complete(typed, request);
  if (!completed) return arguments.WrongCall(completed.error().message);
  return std::nullopt;
}

}  // namespace sanesym::cli
