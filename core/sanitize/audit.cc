#include "core/sanitize/audit.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/radix_sort.h"
#include "core/sanitize/sanitize.h"

namespace sanesym {

Result<Audit> Audit::Sanitize(const SanitizeOptions& rules) && {
  SANESYM_TRY(sanesym::Sanitize(set, rules, &log));
  SortLog();
  return std::move(*this);
}

void Audit::SortLog() {
  // By symbol first, in linear time. Few symbols have more than one entry.
  struct Keyed {
    uint64_t start;
    LogEntry entry;
  };
  std::vector<Keyed> keyed;
  keyed.reserve(log.size());
  for (const LogEntry& entry : log) keyed.push_back({entry.symbol, entry});
  SortByStart(std::span(keyed));
  std::ranges::transform(keyed, log.begin(), &Keyed::entry);
  for (auto first = log.begin(), end = first; first != log.end(); first = end) {
    while (end != log.end() && end->symbol == first->symbol) ++end;
    std::ranges::sort(first, end, {},
                      [](const LogEntry& entry) { return std::tuple(entry.event, entry.other); });
  }
}

}  // namespace sanesym
