#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/io/json.h"
#include "cli/open_file.h"
#include "core/file/mapped_file.h"
#include "core/file/output_directory.h"
#include "verify/findings.h"

namespace sanesym::cli {
namespace {

using verify::Counts;
using verify::Finding;
using verify::Standing;

constexpr const char* kExamples =
    R"(Asks symbolizers about the named scenarios and about generated images, whose truth is known.
Without --tool it asks sanesym and each addr2line, eu-addr2line, llvm-symbolizer and perf on PATH.
A program of any other name speaks the line protocol (see verify.md). The exit status is 1 when
a tool fails in a way that the baseline does not have, or has fewer right answers than there.

Examples:
  sanesym verify
  sanesym verify --tool perf --images 1000 --keep reports
  sanesym verify --tool build/bin/llvm-symbolizer --write-baseline known.txt
  sanesym verify --tool build/bin/llvm-symbolizer --baseline known.txt)";

constexpr uint64_t kMaxImages = 100'000'000;
constexpr uint64_t kMaxSeconds = 3600;

struct Options {
  std::vector<std::string> tools;
  std::optional<uint64_t> images = 150;
  std::optional<uint64_t> seed = 1;
  std::optional<uint64_t> seconds = 10;
  std::string keep;
  std::string baseline;
  std::string new_baseline;
  bool json = false;
};

void WriteCounts(JsonWriter& json, const Counts& counts) {
  json.Key("right").Number(counts.right);
  json.Key("wrong").Number(counts.wrong);
  json.Key("unknown").Number(counts.unknown);
}

void WriteKind(JsonWriter& json, const verify::Kind& kind) {
  json.Key("fault").Text(NameOf(kind.fault));
  json.Key("tags").TextList(kind.tags);
}

void WriteFinding(JsonWriter& json, const Finding& finding) {
  json.BeginObject();
  WriteKind(json, finding.kind);
  json.Key("count").Number(finding.count);
  json.Key("known").Bool(!finding.example);
  json.Key("confirmed").Bool(finding.confirmation == verify::Confirmation::kOnRealBinaries);
  json.Key("checked").Bool(finding.confirmation != verify::Confirmation::kNotChecked);
  if (const auto& example = finding.example) {
    if (!example->recipe.empty()) json.Key("generate").Text(example->recipe);
    json.Key("command").Text(ForShell(example->call.command));
    json.Key("expected").Text(example->expected);
    json.Key("actual").Text(example->actual);
  }
  json.EndObject();
}

void WriteJson(const Standing& standing, Output& out) {
  const verify::Score& score = standing.score;
  JsonWriter json(out);
  json.BeginObject();
  json.Key("tool").Text(standing.tool->name());
  json.Key("version").TextOrNull(standing.tool->version());
  WriteCounts(json, score.all);
  json.Key("asked").Number(score.asked);
  json.Key("dropped").Bool(standing.dropped_from.has_value());
  json.Key("crashes").Number(score.crashes);
  json.Key("timeouts").Number(score.timeouts);
  json.Key("refusals").Number(score.refusals);
  json.Key("abandoned").Bool(score.abandoned);
  json.Key("quirks").BeginObject();
  for (const std::string& quirk : verify::AllQuirks()) {
    if (!score.by_quirk.contains(quirk)) continue;
    json.Key(quirk).BeginObject();
    WriteCounts(json, score.by_quirk.at(quirk));
    json.EndObject();
  }
  json.EndObject();
  json.Key("findings").BeginList();
  for (const Finding& finding : standing.findings) WriteFinding(json, finding);
  json.EndList();
  json.Key("fixed").BeginList();
  for (const verify::Kind& kind : standing.fixed) {
    json.BeginObject();
    WriteKind(json, kind);
    json.EndObject();
  }
  json.EndList();
  json.EndObject();
  json.EndLine();
}

using Table = std::vector<std::vector<std::string>>;

// The first column is aligned to the left, the others to the right.
void WriteTable(const Table& table, Output& out) {
  std::vector<size_t> widths(table[0].size());
  for (const auto& row : table) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : table) {
    std::string line = fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t column = 1; column < row.size(); ++column)
      line += fmt::format("  {:>{}}", row[column], widths[column]);
    AppendLine(line, out);
  }
}

Table QuirkTable(std::span<const Standing> standings) {
  Table table = {{"wrong/unknown, by quirk"}};
  for (const Standing& standing : standings) table[0].push_back(standing.tool->name());
  for (const std::string& quirk : verify::AllQuirks()) {
    std::vector<std::string> row = {quirk};
    for (const Standing& standing : standings) {
      const auto found = standing.score.by_quirk.find(quirk);
      if (found == standing.score.by_quirk.end()) {
        row.emplace_back("-");
      } else if (const Counts& counts = found->second; counts.wrong + counts.unknown == 0) {
        row.emplace_back("ok");
      } else {
        row.push_back(fmt::format("{}/{}", counts.wrong, counts.unknown));
      }
    }
    if (std::ranges::count(row, "-") != std::ssize(standings)) table.push_back(std::move(row));
  }
  return table;
}

Table TotalsTable(std::span<const Standing> standings) {
  Table table = {
      {"tool", "version", "right", "wrong", "unknown", "crashes", "timeouts", "refusals", "kinds"}};
  for (const Standing& standing : standings) {
    const verify::Tool* tool = standing.tool;
    const verify::Score& score = standing.score;
    auto& row = table.emplace_back();
    row = {tool->name(), tool->version().empty() ? "?" : tool->version()};
    for (const uint64_t count :
         {score.all.right, score.all.wrong, score.all.unknown, score.crashes, score.timeouts,
          score.refusals, uint64_t{standing.findings.size()}}) {
      row.push_back(std::to_string(count));
    }
  }
  return table;
}

void WriteText(std::span<const Standing> standings, Output& out) {
  WriteTable(QuirkTable(standings), out);
  for (const Standing& standing : standings) {
    if (standing.findings.empty() && standing.fixed.empty()) continue;
    AppendLine(standing.tool->name() + ":", out << '\n');
    for (const auto& [kind, count, confirmation, example] : standing.findings) {
      std::string line = fmt::format("{:>7}  {}", count, kind.Spell());
      if (!example) {
        line += " (in the baseline)";
      } else {
        line += fmt::format(" ({}): expected {}, got {}", Describe(confirmation), example->expected,
                            example->actual);
      }
      AppendLine(line, out);
    }
    for (const verify::Kind& kind : standing.fixed)
      AppendLine(fmt::format("{:>7}  {} (in the baseline, but no longer fails)", 0, kind.Spell()),
                 out);
  }
  WriteTable(TotalsTable(standings), out << '\n');
}

Result<verify::Baseline> ReadBaseline(const std::string& path) {
  if (path.empty()) return {};
  const Result<MappedFile> file = MappedFile::Open(path);
  if (!file) return Fail("{}: {}", path, file.error().message);
  Result<verify::Baseline> baseline = verify::ParseBaseline(AsText(file->bytes()));
  if (!baseline) return Fail("{}: {}", path, baseline.error().message);
  return baseline;
}

std::atomic<int> fatal_signal = 0;

// The tools have process groups of their own, which a terminal's signals do not reach. So while
// this lives, a signal first ends them and removes the scratch folders.
class OrderlyExit {
 public:
  OrderlyExit() {
    const auto stop = [](int number) {
      fatal_signal = number;
      verify::StopRunning();
    };
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
      if (std::signal(number, stop) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    // An inherited SIG_IGN would hide how a tool ended.
    std::signal(SIGCHLD, SIG_DFL);
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
  }

  ~OrderlyExit() {
    ShowProgress("");
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    if (fatal_signal != 0) std::raise(fatal_signal);
  }
};

Result<ExitStatus> Report(std::span<const Standing> standings, const verify::Baseline& baseline,
                          const Options& options) {
  Output out;
  if (!options.json) WriteText(standings, out);
  for (const Standing& standing : standings) {
    if (options.json) WriteJson(standing, out);
  }
  SANESYM_TRY(out.FlushTo(STDOUT_FILENO));
  if (!options.keep.empty()) SANESYM_TRY(KeepExamples(standings, options.keep));
  bool has_news = false, has_silent_tool = false;
  for (const Standing& standing : standings) {
    const std::string& name = standing.tool->name();
    const verify::Score& score = standing.score;
    if (score.abandoned) {
      Complain(fmt::format("gave up on {}, which only timed out", name));
    } else if (score.all.right == 0) {
      Complain(fmt::format("{} answered none of {} questions right", name, score.asked));
    } else if (const auto& earlier = standing.dropped_from) {
      Complain(fmt::format("{} answered {} of {} questions right, and {} of {} in the baseline",
                           name, score.all.right, score.asked, earlier->right, earlier->asked));
    } else if (standing.lacks_count && options.new_baseline.empty()) {
      PrintNote(options.baseline,
                {fmt::format("it has no count of right answers for {}, so a drop goes unnoticed; "
                             "--write-baseline adds one",
                             name)});
    }
    has_silent_tool |= score.all.right == 0;
    has_news |= standing.dropped_from.has_value();
    for (const Finding& finding : standing.findings) has_news |= finding.example.has_value();
  }
  if (options.new_baseline.empty()) return has_news || has_silent_tool ? kFailed : kDone;
  if (has_silent_tool) return Fail("{} was not written", options.new_baseline);
  SANESYM_TRY(
      WriteFile(options.new_baseline, AsBytes(SpellBaseline(Updated(baseline, standings)))));
  return kDone;
}

}  // namespace

Result<ExitStatus> RunVerify(Words words) {
  Options options;
  Arguments arguments("sanesym verify", "Checks symbolizers against known truth.", kExamples);
  arguments.List("--tool NAME", options.tools, "Ask only this tool: a name, or a program's path");
  arguments.Value("--images", options.images, "How many images to generate (150)");
  arguments.Value("--seed", options.seed, "Which images to generate (1)");
  arguments.Value("--timeout", options.seconds, "The seconds that one run of a tool may take (10)");
  arguments.Value("--keep DIR", options.keep,
                  "Save a bug report for each new kind of failure in DIR");
  arguments.Value("--baseline FILE", options.baseline,
                  "A FILE of known failures, which are no findings");
  arguments.Value("--write-baseline FILE", options.new_baseline,
                  "Write all kinds of failure to FILE");
  arguments.Flag("--json", options.json, "Print one JSON object for each tool");
  if (const auto status = arguments.Parse(words)) return *status;
  if (*options.images > kMaxImages)
    return arguments.WrongCall(fmt::format("--images can be at most {}", kMaxImages));
  if (*options.seconds == 0 || *options.seconds > kMaxSeconds)
    return arguments.WrongCall(fmt::format("--timeout must be from 1 to {}", kMaxSeconds));

  const Result<verify::Baseline> baseline = ReadBaseline(options.baseline);
  SANESYM_TRY(baseline);
  // Better now than after a long run.
  if (!options.keep.empty()) SANESYM_TRY(OutputDirectory::Open(options.keep));
  if (!options.new_baseline.empty()) SANESYM_TRY(CheckIsReplaceable(options.new_baseline));
  const verify::Plan plan{*options.images, *options.seed, verify::TimeLimit(*options.seconds),
                          ShowProgress};
  std::optional<OrderlyExit> orderly(std::in_place);
  const Result<verify::Tools> tools = verify::FindTools(options.tools, plan.limit);
  if (!tools && fatal_signal == 0 && !options.tools.empty())
    return arguments.WrongCall(tools.error().message);
  SANESYM_TRY(tools);
  const Result<std::vector<Standing>> standings = Verify(*tools, plan, *baseline);
  orderly.reset();
  SANESYM_TRY(standings);
  return Report(*standings, *baseline, options);
}

}  // namespace sanesym::cli
