#include "cli/check/report.h"

#include <unistd.h>

#include "cli/io/escape.h"

namespace sanesym::cli::check {

void Report::PrintSummary(const Summary& summary, const std::function<void()>& print_more) {
  const bool truncated = summary.ending && !summary.ending->empty();
  if (!style_.json) {
    std::string sizes = fmt::format("{} ranges", summary.ranges);
    if (summary.has_repairs)
      sizes = fmt::format("{} symbols, {}, {} overlaps", summary.symbols, sizes, summary.overlaps);
    PrintLine(fmt::format("{}: {}, {}, {}", path_, summary.kind, sizes,
                          summary.damaged ? "DAMAGED" : "no damage"));
    for (const std::string& fault : summary.damage) PrintLine("  damage: " + fault);
    if (truncated) PrintLine("  note: " + *summary.ending);
    PrintCounts(summary.counts);
    print_more();
    return;
  }
  json_.BeginObject();
  json_.Key("file").Text(path_);
  json_.Key(summary.kind_key).Text(summary.kind);
  json_.Key("symbols").Number(summary.symbols);
  json_.Key("ranges").Number(summary.ranges);
  json_.Key("overlaps").Number(summary.overlaps);
  if (summary.ending) json_.Key("truncated").Bool(truncated);
  json_.Key("damaged").Bool(summary.damaged);
  json_.Key("damage").TextList(summary.damage);
  json_.Key("counts").BeginObject();
  PrintCounts(summary.counts);
  json_.EndObject();
  print_more();
  json_.EndObject();
  json_.EndLine();
}

Result<void> Report::PrintDetail(const Detail& detail) {
  if (!style_.json) {
    PrintLine(detail.describe ? "  " + detail.describe()
                              : fmt::format("  {}: `{}` ({:#x}, size {:#x})", detail.kind,
                                            detail.symbol, detail.address, detail.size));
    return out_.FlushIfLarge();
  }
  const bool is_repair = !detail.outcome.empty();
  json_.BeginObject();
  json_.Key("file").Text(path_);
  json_.Key("kind").Text(detail.kind);
  if (is_repair) json_.Key("outcome").Text(detail.outcome);
  json_.Key("symbol").Text(detail.symbol);
  json_.Key("address").Hex(detail.address);
  json_.Key("size").Number(detail.size);
  if (is_repair) {
    json_.Key("other");
    detail.other ? json_.Text(*detail.other) : json_.Null();
  }
  json_.EndObject();
  json_.EndLine();
  return out_.FlushIfLarge();
}

Result<void> Report::Finish() { return out_.FlushTo(STDOUT_FILENO); }

void Report::PrintCounts(std::span<const Count> counts) {
  for (const auto& [name, count, meaning, outcome] : counts) {
    if (count == 0) continue;
    if (style_.json) {
      json_.Key(name).Number(count);
    } else if (outcome.empty()) {
      PrintLine(fmt::format("{:>9} {:<21} {}", count, name, meaning));
    } else {
      PrintLine(fmt::format("{:>9} {:<8} {:<21} {}", count, outcome, name, meaning));
    }
  }
}

void Report::PrintLine(std::string_view text) { AppendLine(text, out_); }

}  // namespace sanesym::cli::check
