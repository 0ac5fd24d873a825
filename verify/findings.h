// Sorts a tool's failures into kinds, and keeps those in files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verify/baseline.h"
#include "verify/shrink.h"

namespace sanesym::verify {

// Whether the same version of the tool shows a kind on a real toolchain's binary.
enum class Confirmation : uint8_t { kOnRealBinaries, kGeneratedOnly, kNotChecked };
std::string_view Describe(Confirmation confirmation);

struct Finding {
  Kind kind;
  // Of probes, or for a breakdown, of runs.
  uint64_t count = 0;
  Confirmation confirmation = Confirmation::kNotChecked;
  // Unset if the baseline has the kind.
  std::optional<Example> example;
};

struct Standing {
  [[nodiscard]] RightAnswers right_answers() const { return {score.all.right, score.asked}; }

  const Tool* tool = nullptr;
  Score score;
  // The most frequent first.
  std::vector<Finding> findings;
  // The baseline's kinds that no longer occur.
  std::vector<Kind> fixed;
  // The baseline's count, if the tool has fallen below it.
  std::optional<RightAnswers> dropped_from;
  // The baseline lists the tool's failures but no count, as version 1 does.
  bool lacks_count = false;
};

Result<std::vector<Standing>> Verify(const Tools& tools, const Plan& plan,
                                     const Baseline& baseline);

// The baseline with these tools' lines replaced by what covers their findings.
Baseline Updated(Baseline baseline, std::span<const Standing> standings);

// Writes a folder for each example.
Result<void> KeepExamples(std::span<const Standing> standings, const std::string& folder);

}  // namespace sanesym::verify
