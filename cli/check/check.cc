#include <array>
#include <utility>

#include "cli/check/check_jit.h"
#include "cli/check/report.h"
#include "cli/commands.h"
#include "cli/open_file.h"
#include "core/module/symbol_module.h"
#include "core/sanitize/audit_text.h"
#include "core/saved/container.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(The exit status is 1 if a file is damaged, or with --strict if its symbols overlap or a
jitdump has corrupt line records.

Examples:
  sanesym check /usr/lib/x86_64-linux-gnu/*.so.*
  sanesym check --verbose --strict vmlinux)";

constexpr std::array kOutcomes{"kept", "merged", "dropped", "repaired"};

std::string_view Label(Outcome outcome) { return kOutcomes[static_cast<size_t>(outcome)]; }

struct CheckOptions : check::Style {
  FileSearch search;
  std::optional<uint64_t> line_bias;
};

check::Summary Summarize(std::string_view rules, size_t ranges, const Audit& audit) {
  check::Summary summary{.kind_key = "architecture",
                         .kind = rules,
                         .symbols = audit.set.symbols.size(),
                         .ranges = ranges,
                         .damaged = !audit.damage.empty(),
                         .damage = audit.damage};
  std::array<uint64_t, kEventCount> counts{};
  for (const LogEntry& entry : audit.log) ++counts[static_cast<size_t>(entry.event)];
  for (size_t index = 0; index < kEventCount; ++index) {
    const EventInfo& event = Describe(static_cast<Event>(index));
    const bool is_damage = event.severity == Severity::kDamage;
    summary.damaged |= is_damage && counts[index] != 0;
    summary.overlaps += event.severity == Severity::kOverlap ? counts[index] : 0;
    summary.counts.push_back({event.name, counts[index],
                              fmt::format("{}{}", is_damage ? "damage: " : "", event.meaning),
                              Label(event.outcome)});
  }
  return summary;
}

check::Detail DetailOf(const Audit& audit, const LogEntry& entry) {
  const RawSymbol& symbol = audit.set.symbols[entry.symbol];
  check::Detail detail{.kind = Describe(entry.event).name,
                       .symbol = RawName(audit, entry.symbol),
                       .address = symbol.value,
                       .size = symbol.size,
                       .outcome = Label(Describe(entry.event).outcome),
                       .describe = [&] { return DescribeEntry(audit, entry); }};
  if (entry.other != kNoSymbol) detail.other = RawName(audit, entry.other);
  return detail;
}

Result<bool> CheckSymbols(std::string_view path, const SymbolModule& module,
                          const CheckOptions& options) {
  const bool is_index = saved::IsIndex(module.file().bytes());
  if (is_index)
    PrintNote(path, {"a saved index keeps no repairs, so it is only checked for damage"});
  const Result<Audit> audit = module.RunAudit();
  SANESYM_TRY(audit);
  const Result<Listing> listing = module.List(kLatest);
  if (!listing) return Fail("{}: {}", path, listing.error().message);
  check::Summary summary = Summarize(module.rules(), listing->count, *audit);
  summary.has_repairs = !is_index;
  check::Report report(path, options);
  report.PrintSummary(summary);
  for (const LogEntry& entry : audit->log) {
    if (options.verbose && entry.event != Event::kKept)
      SANESYM_TRY(report.PrintDetail(DetailOf(*audit, entry)));
  }
  SANESYM_TRY(report.Finish());
  return !summary.damaged && (!options.strict || summary.overlaps == 0);
}

Result<bool> CheckModule(std::string_view path, const Module& module, const CheckOptions& options) {
  switch (module.kind()) {
    case ModuleKind::kElf:
    case ModuleKind::kKernelList:
      return CheckSymbols(path, static_cast<const SymbolModule&>(module), options);
    case ModuleKind::kJitDump:
      return CheckJitDump(path, static_cast<const JitDumpModule&>(module),
                          options.line_bias.has_value(), options);
    case ModuleKind::kPerfMap:
      return CheckPerfMap(path, static_cast<const PerfMapModule&>(module), options);
  }
  std::unreachable();
}

Result<bool> CheckFile(const std::string& path, const CheckOptions& options) {
  // One for each file, since none is needed again.
  const Symbolizer symbolizer(options.search);
  const Result<OpenedFile> file = OpenFile(symbolizer, path, {}, options.line_bias);
  SANESYM_TRY(file);
  const Result<bool> passed = CheckModule(path, *file->module, options);
  SANESYM_TRY(file->CheckUnchanged());
  return passed;
}

}  // namespace

Result<ExitStatus> RunCheck(Words words) {
  std::vector<std::string> paths;
  CheckOptions options;
  Arguments arguments("sanesym check",
                      "Reports what had to be repaired in the symbols of files, and why.",
                      kExamples);
  arguments.Flag("--json", options.json, "Print one JSON object a line");
  arguments.Flag("--strict", options.strict, "Fail if symbols overlap, too");
  arguments.Flag("-v,--verbose", options.verbose, "List each repair after the counts");
  AddFileSearch(arguments, options.search);
  AddLineBiasOption(arguments, options.line_bias);
  arguments.List("FILE", paths, fmt::format("Each {}", kKnownFormats), Arguments::kRequired);
  if (const auto status = arguments.Parse(words)) return *status;

  SANESYM_TRY(CheckDirectories(options.search));
  ExitStatus status = kDone;
  for (const std::string& path : paths) {
    const Result<bool> passed = CheckFile(path, options);
    if (!passed) Complain(passed.error().message);
    if (!passed.value_or(false)) status = kFailed;
  }
  return status;
}

}  // namespace sanesym::cli
