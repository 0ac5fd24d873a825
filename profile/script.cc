#include "profile/script.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace sanesym::perf {
namespace {

constexpr size_t kPieceBytes = 128 << 10;
// The lines of all places may be far larger than their names, so only so many are kept.
constexpr size_t kCacheBytes = 8 << 20;

void AppendNumber(auto number, size_t width, char fill, int base, std::string& out) {
  char digits[20];
  const size_t size = std::to_chars(digits, std::end(digits), number, base).ptr - digits;
  if (size < width) out.append(width - size, fill);
  out.append(digits, size);
}

class ScriptWriter {
 public:
  ScriptWriter(const Profile& profile, Spelling spelling, const Escape& escape)
      : profile_(profile), names_(spelling, escape), cached_(profile.places().size() * 2) {
    cache_.reserve(2 * kCacheBytes);
    for (const Event& event : profile.recording().events)
      events_.push_back(names_[names_.OfText(event.name)]);
    for (uint32_t name = 0; name < profile.thread_name_count(); ++name) {
      // Readers find the start of a sample by its not being blank.
      const std::string_view text = TrimBlanks(profile.ThreadName(name));
      threads_.push_back(names_[names_.OfText(text.empty() ? "[unnamed]" : text)]);
    }
  }

  void Append(const TimedSample& sample, std::string& out) {
    const Entry& entry = profile_.entries()[sample.entry];
    out.append(threads_[entry.thread_name]) += ' ';
    AppendNumber(static_cast<int32_t>(entry.tid), 5, ' ', 10, out);
    if (sample.cpu != kNone) {
      AppendNumber(sample.cpu, 3, '0', 10, out += " [");
      out += ']';
    }
    AppendNumber(sample.time / 1'000'000'000, 5, ' ', 10, out += ' ');
    AppendNumber(sample.time / 1000 % 1'000'000, 6, '0', 10, out += '.');
    AppendNumber(sample.period, 10, ' ', 10, out += ": ");
    (out += ' ').append(events_[entry.event]) += ": \n";

    AppendPlace(entry.place, /*past_call=*/false, out);
    // As in perf, the kernel's call chains show return addresses, and unwound stacks the calls.
    const bool has_returns = !profile_.recording().events[entry.event].copies_stack();
    bool after_kernel = profile_.IsInKernel(entry.place);
    for (const PlaceId caller : profile_.Callers(entry.callers)) {
      const bool in_kernel = profile_.IsInKernel(caller);
      AppendPlace(caller, in_kernel || (has_returns && !after_kernel), out);
      after_kernel = in_kernel;
    }
    out += '\n';
  }

 private:
  // Where the lines of a place are in `cache_`.
  struct Cached {
    size_t start = 0;
    size_t size = 0;
  };

  void AppendLines(const Answer& place, bool past_call, std::string& out) {
    const uint64_t address = AddressOf(place);
    const uint64_t step = past_call && address != 0 ? 1 : 0;
    for (size_t depth = 0; depth < DepthOf(place); ++depth) {
      AppendNumber(address + step, 16, ' ', 16, out += '\t');
      (out += ' ') += names_[names_.OfFunction(place, depth)];
      if (!place.miss) AppendNumber(place.symbol_offset + step, 0, ' ', 16, out += "+0x");
      const std::string_view object = IsInlined(place, depth) ? "inlined"
                                      : place.object.empty()  ? "[unknown]"
                                                              : names_[names_.OfPath(place.object)];
      (out += " (").append(object) += ")\n";
    }
  }

  void AppendPlace(PlaceId place, bool past_call, std::string& out) {
    Cached& lines = cached_[place * size_t{2} + (past_call ? 1 : 0)];
    if (lines.size == 0) {
      if (cache_.size() > kCacheBytes + cached_.size() * sizeof(Cached)) {
        cache_.clear();
        std::ranges::fill(cached_, Cached());
      }
      lines.start = cache_.size();
      AppendLines(profile_.places()[place], past_call, cache_);
      lines.size = cache_.size() - lines.start;
    }
    out.append(cache_, lines.start, lines.size);
  }

  const Profile& profile_;
  Names names_;
  std::vector<std::string_view> events_;
  std::vector<std::string_view> threads_;
  // Two for each place.
  std::vector<Cached> cached_;
  std::string cache_;
};

}  // namespace

Result<void> WriteScript(const Profile& profile, Spelling spelling, const Escape& escape,
                         const std::function<Result<void>(std::string_view)>& write) {
  ScriptWriter writer(profile, spelling, escape);
  std::string text;
  SANESYM_TRY(profile.ForEachSample([&](const TimedSample& sample) -> Result<void> {
    writer.Append(sample, text);
    if (text.size() < kPieceBytes) return {};
    SANESYM_TRY(write(text));
    text.clear();
    return {};
  }));
  return write(text);
}

}  // namespace sanesym::perf
