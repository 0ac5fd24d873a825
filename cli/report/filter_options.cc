#include "cli/report/filter_options.h"

#include <optional>

#include "cli/io/typed_address.h"
#include "core/base/text.h"

namespace sanesym::cli {
namespace {

using Filter = perf::SampleFilter;

// A name may have commas of its own, so the whole is one too.
std::vector<std::string> NamesIn(const std::vector<std::string>& lists) {
  std::vector<std::string> names = lists;
  for (std::string_view rest : lists) {
    if (!rest.contains(',')) continue;
    while (!rest.empty()) names.emplace_back(TakeUntil(rest, ','));
  }
  return names;
}

Result<void> AddNumbers(std::string_view option, const std::vector<std::string>& lists,
                        std::vector<Filter::Range>& ranges) {
  for (const std::string& list : lists) {
    std::string_view rest = list;
    do {
      const std::string_view item = TrimBlanks(TakeUntil(rest, ','));
      const size_t dash = item.find('-');
      const auto first = WordAsNumber<uint32_t>(item.substr(0, dash), 10);
      const auto last = WordAsNumber<uint32_t>(item.substr(dash + 1), 10);
      if (!first || !last || *first > *last)
        return Fail("{}: `{}` is not a list of numbers, such as 1,4-7", option, list);
      ranges.push_back({*first, *last});
    } while (!rest.empty());
  }
  return {};
}

std::optional<Filter::Range> ParseTimes(std::string_view text) {
  if (!text.contains(',')) return std::nullopt;
  const std::string_view from = TakeUntil(text, ',');
  const std::optional<uint64_t> first = ParseSeconds(from);
  const std::optional<uint64_t> last = text.empty() ? UINT64_MAX : ParseSeconds(text);
  if (!first || !last || *first > *last) return std::nullopt;
  return Filter::Range{*first, *last};
}

std::optional<double> ParsePercent(std::string_view text) {
  if (!text.ends_with('%')) return std::nullopt;
  text.remove_suffix(1);
  const std::optional<uint64_t> billionths = text.empty() ? std::nullopt : ParseSeconds(text);
  return billionths ? std::optional(static_cast<double>(*billionths) / 1e9) : std::nullopt;
}

// `0%-10%`, or `10%/2` for the second tenth.
std::optional<Filter::Slice> ParseSlice(std::string_view text) {
  std::optional<double> from;
  std::optional<double> to;
  if (text.contains('-')) {
    from = ParsePercent(TakeUntil(text, '-'));
    to = ParsePercent(text);
  } else {
    const std::optional<double> length = ParsePercent(TakeUntil(text, '/'));
    const std::optional<uint32_t> number = text.empty() ? 1 : WordAsNumber<uint32_t>(text, 10);
    if (!length || number.value_or(0) == 0) return std::nullopt;
    from = *length * (*number - 1);
    to = *length * *number;
  }
  if (!from || !to || *from >= *to || *to > 100) return std::nullopt;
  return Filter::Slice{*from / 100, *to / 100};
}

bool AddTimes(std::string_view text, Filter& filter) {
  const bool is_relative = text.contains('%');
  do {
    if (is_relative) {
      const std::optional<Filter::Slice> slice = ParseSlice(TrimBlanks(TakeUntil(text, ',')));
      if (!slice) return false;
      filter.slices.push_back(*slice);
    } else {
      const std::optional<Filter::Range> range = ParseTimes(TakeWord(text));
      if (!range) return false;
      filter.times.push_back(*range);
    }
    SkipBlanks(text);
  } while (!text.empty());
  return true;
}

}  // namespace

void FilterOptions::AddTo(Arguments& arguments) {
  arguments.List("-c,--comm,--comms NAMES", comms_, "Only the samples of threads of these names");
  arguments.List("--pid PIDS", pids_, "Only those of these processes");
  arguments.List("--tid TIDS", tids_, "Only those of these threads");
  arguments.List("-C,--cpu CPUS", cpus_, "Only those on these CPUs, such as 0,4-7");
  arguments.List("--dso,--dsos FILES", dsos_, "Only those that fell in these files");
  arguments.List("--time FROM,TO", times_,
                 "Only those of this time: seconds as --script shows them, or 20%-50%");
}

Result<perf::SampleFilter> FilterOptions::ToFilter() const {
  Filter filter{.thread_names = NamesIn(comms_), .objects = NamesIn(dsos_)};
  SANESYM_TRY(AddNumbers("--pid", pids_, filter.pids));
  SANESYM_TRY(AddNumbers("--tid", tids_, filter.tids));
  SANESYM_TRY(AddNumbers("--cpu", cpus_, filter.cpus));
  for (const std::string& text : times_) {
    if (!AddTimes(text, filter))
      return Fail("--time: `{}` is neither FROM,TO in seconds nor a part such as 20%-50%", text);
  }
  return filter;
}

}  // namespace sanesym::cli
