#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/lookup/reply.h"
#include "core/image.h"
#include "core/source_lines.h"

namespace sanesym::cli {

// Says how an answer came about: the arithmetic, the symbols that lost, and the files tried.
class Explainer {
 public:
  // `lines` is null if there are none or they were not asked for.
  Explainer(const Image& image, Audit audit, const SourceLines* lines);

  [[nodiscard]] std::vector<std::string> Explain(const Reply& reply, bool by_offset) const;

 private:
  using Lines = std::vector<std::string>;

  void ExplainTranslation(const Reply& reply, bool by_offset, Lines& out) const;
  void ExplainHit(ElfAddress address, const Symbol& symbol, Lines& out) const;
  void ExplainGap(ElfAddress address, Lines& out) const;
  void ExplainFiles(const Reply& reply, Lines& out) const;
  // The entries about symbols that start in the extent.
  void ListEntries(Extent starts, Lines& out) const;

  const Image& image_;
  // Its log is sorted by the symbols' values here.
  Audit audit_;
  // The entries that say which symbol took bytes from which, sorted by the taker's value.
  std::vector<LogEntry> overlaps_;
  const SourceLines* lines_;
};

}  // namespace sanesym::cli
