// What `check` prints about one file of any format, as text or as JSON.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/io/json.h"
#include "cli/io/output.h"
#include "core/base/result.h"

namespace sanesym::cli::check {

struct Style {
  bool json = false;
  bool strict = false;
  bool verbose = false;
};

struct Count {
  std::string_view name;
  uint64_t count = 0;
  std::string meaning;
  // For a repair of a symbol table: what became of the symbols.
  std::string_view outcome;
};

struct Summary {
  // The file's architecture or format, and the JSON key that says which of the two.
  std::string_view kind_key;
  std::string_view kind;
  uint64_t symbols = 0;
  uint64_t ranges = 0;
  uint64_t overlaps = 0;
  // A saved index has only ranges, so its other two counts say nothing.
  bool has_repairs = true;
  // Only for files that grow as a program runs: how the file was cut, or empty if it is whole.
  std::optional<std::string> ending;
  bool damaged = false;
  std::vector<std::string> damage;
  std::vector<Count> counts;
};

// A symbol that --verbose lists.
struct Detail {
  std::string_view kind;
  std::string_view symbol;
  uint64_t address = 0;
  uint64_t size = 0;
  // Only for a repair of a symbol table: what became of the symbol, and which other took part.
  std::string_view outcome;
  std::optional<std::string_view> other;
  // Gives the line of text, in place of the one made from the fields above.
  std::function<std::string()> describe;
};

class Report {
 public:
  Report(std::string_view path, Style style) : path_(path), style_(style) {}

  // `print_more` adds what only one format has: lines of text, or keys of the JSON object.
  void PrintSummary(const Summary& summary, const std::function<void()>& print_more = [] {});
  Result<void> PrintDetail(const Detail& detail);
  Result<void> Finish();

  // For `print_more`. Counts of 0 are left out.
  void PrintCounts(std::span<const Count> counts);
  void PrintLine(std::string_view text);
  JsonWriter& json() { return json_; }

 private:
  std::string_view path_;
  Style style_;
  Output out_;
  JsonWriter json_{out_};
};

}  // namespace sanesym::cli::check
