#include "core/sanitize/sanitize.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/base/limits.h"
#include "core/sanitize/admit.h"
#include "core/sanitize/same_start.h"
#include "core/sanitize/sort.h"

namespace sanesym {
namespace {

// Hand-written code has a label far more often. A longer stretch is padding or stripped code.
constexpr uint64_t kMaxUntypedCodeBytes = 64 << 10;
// Longer names are no markers, so that names which share their bytes are not all read to the end.
constexpr size_t kMaxMarkerNameBytes = 256;

// Walks the candidates in order of address, and gives each byte to its owner.
class Sweep {
 public:
  Sweep(const SymbolSet& set, const SanitizeOptions& options, RepairLog* log)
      : set_(set), options_(options), log_(log), chooser_(set, log) {}

  Result<Sanitized> Run(std::span<const Candidate> sorted) && {
    // Each symbol adds its own range, and at most one for the symbol that it interrupts.
    out_.ranges.reserve(sorted.size() * 2);
    while (!sorted.empty()) {
      size_t size = 1;
      while (size < sorted.size() && sorted[size].start == sorted[0].start) ++size;
      for (size_t taken = 0; taken < size; ++taken) Prefetch(sorted.subspan(taken));
      const uint64_t last_free = size < sorted.size() ? sorted[size].start - 1 : UINT64_MAX;
      Place(sorted.first(size), last_free);
      if (chooser_.over_limit()) {
        return Fail("the names of aliases are over the limit of {} compared bytes",
                    kMaxComparedNameBytes);
      }
      sorted = sorted.subspan(size);
    }
    CloseThrough(UINT64_MAX);
    return std::move(out_);
  }

 private:
  // A sized symbol that the sweep has entered.
  struct Open {
    uint64_t last;
    uint32_t symbol;
    uint32_t first_range;
  };

  // Sorting scattered the symbols. Each is fetched well ahead, and its name once it has arrived.
  void Prefetch(std::span<const Candidate> rest) const {
    constexpr size_t kNameAhead = 12;
    constexpr size_t kSymbolAhead = 32;
    if (rest.size() <= kSymbolAhead) return;
    __builtin_prefetch(&set_.symbols[rest[kSymbolAhead].symbol]);
    const Candidate& soon = rest[kNameAhead];
    if (!soon.sized || soon.start == rest[kNameAhead - 1].start ||
        soon.start == rest[kNameAhead + 1].start) {
      const char* name = set_.names.Get(set_.symbols[soon.symbol].name);
      __builtin_prefetch(name);
      __builtin_prefetch(name + 64);
    }
  }

  void Place(std::span<const Candidate> group, uint64_t last_free) {
    const uint64_t start = group[0].start;
    if (start != 0) CloseThrough(start - 1);
    if (!open_.empty()) {
      if (std::ranges::none_of(group, &Candidate::sized)) {
        for (const Candidate& label : group)
          Record(log_, label.symbol, Event::kLabel, open_.back().symbol);
        return;
      }
      if (next_free_ < start) Emit(open_.back(), start - 1);
    }
    next_free_ = start;
    const auto first_range = static_cast<uint32_t>(out_.ranges.size());
    const Candidate winner =
        group.size() == 1 ? group[0] : chooser_.Choose(group, first_range, out_.aliases);
    if (!winner.sized) return PlaceUnsized(winner, group, last_free);

    const Open entered{start + (set_.symbols[winner.symbol].size - 1), winner.symbol, first_range};
    Record(log_, winner.symbol, Event::kKept);
    if (!open_.empty()) {
      const Event overlap = entered.last < open_.back().last ? Event::kSplit : Event::kTrimmed;
      Record(log_, open_.back().symbol, overlap, winner.symbol);
    }
    open_.push_back(entered);
  }

  void PlaceUnsized(const Candidate& winner, std::span<const Candidate> group, uint64_t last_free) {
    const RawSymbol& symbol = set_.symbols[winner.symbol];
    const Region& region = set_.regions[symbol.region];
    const ElfAddress start(winner.start);
    ElfAddress last = std::min(ElfAddress(last_free), region.extent.last);
    if (region.executable && options_.next_function_boundary) {
      const std::optional<ElfAddress> boundary = options_.next_function_boundary(start);
      if (boundary && *boundary > start) last = std::min(last, *boundary - 1);
    }

    Event fate = Event::kSizeInferred;
    if (std::ranges::all_of(group, [&](const Candidate& member) {
          return set_.symbols[member.symbol].source == SymbolSource::kDynsym;
        })) {
      fate = Event::kFirstByteOnly;
    } else if (symbol.type == SymbolType::kUntyped &&
               ((region.executable && last - start >= kMaxUntypedCodeBytes) ||
                HasEndMarkerName(symbol))) {
      fate = Event::kMarker;
    }
    Record(log_, winner.symbol, fate);
    out_.ranges.push_back({{start, fate == Event::kSizeInferred ? last : start},
                           winner.symbol,
                           static_cast<uint32_t>(out_.ranges.size()),
                           /*size_inferred=*/true});
  }

  [[nodiscard]] bool HasEndMarkerName(const RawSymbol& symbol) const {
    const char* spelled = set_.names.Get(symbol.name);
    const size_t length = strnlen(spelled, kMaxMarkerNameBytes + 1);
    return length <= kMaxMarkerNameBytes && IsEndMarkerName(SplitVersion({spelled, length}).name);
  }

  // Finishes the open symbols that end at or before `limit`, innermost first.
  void CloseThrough(uint64_t limit) {
    for (; !open_.empty() && open_.back().last <= limit; open_.pop_back()) {
      if (open_.back().last < next_free_) continue;
      Emit(open_.back(), open_.back().last);
      if (open_.back().last == UINT64_MAX) return open_.clear();
    }
  }

  void Emit(const Open& owner, uint64_t last) {
    out_.ranges.push_back({{ElfAddress(next_free_), ElfAddress(last)},
                           owner.symbol,
                           owner.first_range,
                           /*size_inferred=*/false});
    next_free_ = last + 1;
  }

  const SymbolSet& set_;
  const SanitizeOptions& options_;
  RepairLog* log_;
  SameStartChooser chooser_;
  // In order of start, so the last one that has not ended owns the next byte.
  std::vector<Open> open_;
  uint64_t next_free_ = 0;
  Sanitized out_;
};

}  // namespace

Result<Sanitized> Sanitize(const SymbolSet& set, const SanitizeOptions& options, RepairLog* log) {
  BigVector<Candidate> candidates = Admit(set, options, log);
  if (options.focus != kAllAddresses) KeepOnlyNear(options.focus, set, candidates);
  SortByStart(candidates);
  return Sweep(set, options, log).Run(candidates);
}

}  // namespace sanesym
