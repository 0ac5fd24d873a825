// A profile's stacks as lists of labels, and the two forms in which they are printed.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/io/output.h"
#include "core/base/result.h"
#include "core/perf/interner.h"
#include "core/perf/profile.h"

namespace sanesym::cli {

struct Label {
  enum Kind : uint8_t { kRoot, kUser, kKernel, kJit, kUnknown };

  // Harmless on a terminal, and without `;`.
  std::string text;
  Kind kind = kRoot;
};

struct StackOptions {
  bool demangle = true;
  // Weigh a sample by its period, and not as 1.
  bool by_period = false;
};

class Stacks {
 public:
  struct Stack {
    // Outermost first: the event if there are several, the thread's name, then the functions.
    std::span<const uint32_t> labels;
    uint64_t weight;
  };

  Stacks(const perf::Profile& profile, StackOptions options);

  // All different, and in the order of their labels' text.
  [[nodiscard]] std::span<const Stack> stacks() const { return stacks_; }
  [[nodiscard]] const Label& label(uint32_t id) const { return labels_[id]; }

 private:
  std::vector<Label> labels_;
  perf::ListInterner<uint32_t> lists_;
  std::vector<Stack> stacks_;
};

// To standard output: `thread;outer;inner WEIGHT`, one a line.
Result<void> PrintFolded(const Stacks& stacks);

// An SVG that needs no other file. `title` is any text, and `unit` a plain word.
void DrawFlameGraph(const Stacks& stacks, std::string_view title, std::string_view unit,
                    Output& out);

}  // namespace sanesym::cli
