#include "verify/findings.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <tuple>
#include <utility>

#include "core/file/output_directory.h"
#include "verify/confirmed.h"
#include "verify/text.h"

namespace sanesym::verify {
namespace {

// A tool that fails at random would otherwise be shrunk for ever.
constexpr size_t kMaxShrunkKinds = 64;

// As one word of a baseline, and one part of a path.
std::string Label(const Tool& tool) {
  std::string label = tool.name();
  std::ranges::replace_if(
      label, [](unsigned char c) { return c <= ' ' || c == '#' || c == '/'; }, '_');
  return label;
}

Confirmation ConfirmationOf(const Tool& tool, const Kind& kind) {
  static const Baseline confirmed = ParseBaseline(kConfirmed).value();
  const std::string release = fmt::format("{}-{}", NameOf(tool.family()), tool.version());
  Confirmation found = Confirmation::kNotChecked;
  for (const KnownFailure& known : confirmed.failures) {
    if (known.tool != release) continue;
    if (known.kind.Covers(kind)) return Confirmation::kOnRealBinaries;
    found = Confirmation::kGeneratedOnly;
  }
  return found;
}

void CompareWith(const Baseline& baseline, Standing& standing) {
  const std::string label = Label(*standing.tool);
  if (const auto earlier = baseline.answers.find(label); earlier == baseline.answers.end()) {
    standing.lacks_count = std::ranges::count(baseline.failures, label, &KnownFailure::tool) != 0;
  } else if (standing.right_answers().HaveDroppedFrom(earlier->second)) {
    standing.dropped_from = earlier->second;
  }
  // A failure also vanishes when the tool stops answering.
  if (standing.dropped_from || standing.score.all.right == 0) return;
  for (const auto& [tool, kind] : baseline.failures) {
    const auto is_covered = [&](const auto& failure) { return kind.Covers(failure.first); };
    if (tool == label && std::ranges::none_of(standing.score.failures, is_covered))
      standing.fixed.push_back(kind);
  }
}

Finding* FindCovering(std::vector<Finding>& findings, const Kind& kind) {
  const auto found = std::ranges::find_if(
      findings, [&](const Finding& finding) { return finding.kind.Covers(kind); });
  return found == findings.end() ? nullptr : &*found;
}

// Another version of a tool mostly fails on the same small image, which saves shrinking again.
Result<std::optional<Example>> Borrow(const Tool& tool, const Kind& kind, Way way,
                                      std::span<const Standing* const> relatives, TimeLimit limit) {
  for (const Standing* relative : relatives) {
    for (const Finding& finding : relative->findings) {
      if (!finding.example || !finding.kind.Covers(kind)) continue;
      auto example = Shrink(tool, finding.kind, finding.example->source, way, false, limit);
      SANESYM_TRY(example);
      if (example->reproduced) return std::move(*example);
    }
  }
  return std::nullopt;
}

// Shrinks each failure that no kind so far covers. What is left of its tags is a new kind.
Result<void> SortIntoKinds(const Plan& plan, const Baseline& baseline,
                           std::span<const Standing* const> relatives, Standing& standing) {
  const Tool& tool = *standing.tool;
  std::vector<Finding>& findings = standing.findings;
  for (const KnownFailure& known : baseline.failures) {
    if (known.tool == Label(tool)) findings.push_back({known.kind});
  }
  std::vector<std::pair<Kind, Occurrences>> failures(standing.score.failures.begin(),
                                                     standing.score.failures.end());
  // The plainest generated ones cover the most for the least work.
  std::ranges::sort(failures, {}, [&](const auto& failure) {
    const auto& [kind, seen] = failure;
    return std::tuple(seen.image < AllScenarios().size(), kind.tags.size(), std::cref(kind));
  });
  size_t shrunk = 0;
  for (const auto& [kind, seen] : failures) {
    if (FindCovering(findings, kind) != nullptr) continue;
    // Each try of a time-out costs the whole limit.
    const bool had_timeout = std::ranges::any_of(findings, [](const Finding& finding) {
      return finding.example && finding.kind.fault == Fault::kTimeout;
    });
    const bool simplify =
        ++shrunk <= kMaxShrunkKinds && !(kind.fault == Fault::kTimeout && had_timeout);
    auto borrowed = Borrow(tool, kind, seen.way, relatives, plan.limit);
    SANESYM_TRY(borrowed);
    Result<Example> example =
        *borrowed ? std::move(**borrowed)
                  : Shrink(tool, kind, plan.SourceOf(seen.image), seen.way, simplify, plan.limit);
    SANESYM_TRY(example);
    std::erase_if(findings, [&](const Finding& finding) {
      return finding.example && example->kind.Covers(finding.kind);
    });
    findings.push_back({.kind = example->kind, .example = std::move(*example)});
  }
  for (const auto& [kind, seen] : failures) FindCovering(findings, kind)->count += seen.count;
  std::erase_if(findings, [](const Finding& finding) { return finding.count == 0; });
  for (Finding& finding : findings) finding.confirmation = ConfirmationOf(tool, finding.kind);
  std::ranges::sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.count, a.kind) < std::tie(a.count, b.kind);
  });
  return {};
}

Result<void> Keep(const Tool& tool, const Finding& finding, const std::string& path) {
  const Example& example = *finding.example;
  const Result<OutputDirectory> folder = OutputDirectory::Open(path);
  SANESYM_TRY(folder);
  SANESYM_TRY(folder->Write(kImageFile, example.image));
  if (!example.call.recording.empty())
    SANESYM_TRY(folder->Write(kRecordingFile, example.call.recording));
  const std::string command = ForShell(example.call.command);
  SANESYM_TRY(folder->Write("command.sh", AsBytes(AsScript(example.call.command)),
                            OutputDirectory::kExecutable));
  SANESYM_TRY(folder->Write("output.txt", AsBytes(example.output)));
  const std::string report = fmt::format(
      "Tool:     {} {}\nKind:     {}\nCommand:  {}\nExpected: {}\nActual:   {}\nSeen:     {}\n\n"
      "{}{}:\n{}",
      tool.name(), tool.version(), finding.kind.Spell(), command, example.expected, example.actual,
      Describe(finding.confirmation), kImageFile,
      example.recipe.empty() ? "" : fmt::format(", from `sanesym generate {}`", example.recipe),
      example.source.Describe());
  return folder->Write("report.txt", AsBytes(report));
}

}  // namespace

std::string_view Describe(Confirmation confirmation) {
  constexpr std::array kWords = {"also on real binaries", "generated only",
                                 "not checked for this version"};
  return kWords[std::to_underlying(confirmation)];
}

Result<std::vector<Standing>> Verify(const Tools& tools, const Plan& plan,
                                     const Baseline& baseline) {
  Result<std::vector<Score>> scores = HoldExam(tools, plan);
  SANESYM_TRY(scores);
  std::vector<Standing> standings(tools.size());
  std::mutex progress_mutex;
  const auto sort_family = [&](size_t family) -> Result<void> {
    std::vector<const Standing*> relatives;
    for (size_t index = 0; index < tools.size(); ++index) {
      if (tools[index]->family() != static_cast<Family>(family)) continue;
      Standing& standing = standings[index] = {tools[index].get(), std::move((*scores)[index])};
      if (const std::lock_guard lock(progress_mutex); !standing.score.failures.empty())
        plan.progress(fmt::format("shrinking the failures of {}", standing.tool->name()));
      SANESYM_TRY(SortIntoKinds(plan, baseline, relatives, standing));
      CompareWith(baseline, standing);
      relatives.push_back(&standing);
    }
    return {};
  };
  SANESYM_TRY(RunJobs(std::to_underlying(Family::kPlugin) + 1, sort_family));
  return standings;
}

Baseline Updated(Baseline baseline, std::span<const Standing> standings) {
  for (const Standing& standing : standings) {
    const std::string label = Label(*standing.tool);
    std::erase_if(baseline.failures,
                  [&](const KnownFailure& known) { return known.tool == label; });
    for (const Finding& finding : standing.findings)
      baseline.failures.push_back({label, finding.kind});
    baseline.answers[label] = standing.right_answers();
  }
  return baseline;
}

Result<void> KeepExamples(std::span<const Standing> standings, const std::string& folder) {
  constexpr size_t kMaxNameBytes = 120;
  for (const Standing& standing : standings) {
    size_t shortened = 0;
    for (const Finding& finding : standing.findings) {
      if (!finding.example) continue;
      std::string name = finding.kind.Spell("+");
      if (name.size() > kMaxNameBytes)
        name = fmt::format("{}-{}", name.substr(0, kMaxNameBytes), ++shortened);
      SANESYM_TRY(Keep(*standing.tool, finding,
                       fmt::format("{}/{}/{}", folder, Label(*standing.tool), name)));
    }
  }
  return {};
}

}  // namespace sanesym::verify
