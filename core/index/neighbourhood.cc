#include "core/index/neighbourhood.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/index/address_buckets.h"

namespace sanesym {
namespace {

// Costs to the budget. Its unit is what the whole sweep spends on one symbol, so reading or
// sanitizing a symbol costs one.
constexpr uint64_t kCostOfASweep = 32;
// Looking at a bucket, or at the address of a stub.
constexpr uint64_t kGlancesPerUnit = 16;
constexpr uint64_t kComparedBytesPerUnit = 256;

// The symbols that start in a run of buckets, in order of address.
class Window {
 public:
  Window(const NeighbourhoodInputs& inputs, size_t bucket, WorkBudget& budget)
      : inputs_(inputs), budget_(budget), first_(bucket), last_(bucket) {
    constexpr size_t kUsualSize = 32;
    members_.reserve(kUsualSize);
    places_.reserve(kUsualSize);
  }

  [[nodiscard]] bool at_bottom() const { return first_ == 0; }
  [[nodiscard]] bool at_top() const { return last_ + 1 == inputs_.buckets.size(); }

  // These three give false if the whole sweep has to answer. Doubling keeps the work linear.
  bool Load() { return Add(first_, last_); }
  bool GrowDown() {
    const size_t last = first_ - 1;
    first_ -= std::min(first_, last_ - first_ + 1);
    return Add(first_, last);
  }
  bool GrowUp() {
    const size_t first = last_ + 1;
    last_ = std::min(last_ + (last_ - first_ + 1), inputs_.buckets.size() - 1);
    return Add(first, last_);
  }

  // How many of the symbols start at or below the address.
  [[nodiscard]] size_t Rank(ElfAddress address) const {
    return std::ranges::upper_bound(members_, address.value, {}, kValue) - members_.begin();
  }
  [[nodiscard]] size_t size() const { return members_.size(); }

  // The places between symbols, from 0 to size(), that no cluster reaches across.
  [[nodiscard]] std::vector<size_t> ClusterBorders() const {
    std::vector<size_t> borders;
    borders.reserve(members_.size() + 1);
    ElfAddress reach = inputs_.buckets.ReachBefore(first_);
    for (size_t at = 0; at < members_.size(); ++at) {
      const RawSymbol& symbol = members_[at].symbol;
      if (symbol.value > reach.value || (at == 0 && at_bottom())) borders.push_back(at);
      reach = std::max(reach, ReachOf(symbol.value, symbol.size, members_[at].region->extent));
    }
    if (reach <= inputs_.buckets.ExtentOf(last_).last) borders.push_back(members_.size());
    return borders;
  }

  [[nodiscard]] SymbolSet Select(size_t begin, size_t end) const {
    SymbolSet set{.names = stubs_ != nullptr ? stubs_->names : inputs_.store.names()};
    set.symbols.reserve(end - begin);
    for (const Member& member : std::span(members_).subspan(begin, end - begin)) {
      if (set.symbols.empty() || member.region != (&member - 1)->region)
        set.regions.push_back(*member.region);
      set.symbols.push_back(member.symbol);
      set.symbols.back().region = set.regions.size() - 1;
    }
    return set;
  }

 private:
  struct Member {
    RawSymbol symbol;
    const Region* region;
  };

  static constexpr auto kValue = [](const Member& member) { return member.symbol.value; };

  bool Add(size_t first, size_t last) {
    places_.clear();
    for (size_t bucket = first; bucket <= last; ++bucket)
      inputs_.buckets.AppendSymbols(bucket, places_);
    // Past this size Select() could run out of numbers for regions.
    if (members_.size() + places_.size() >= kUndefinedRegion / 2) return false;
    if (!budget_.Spend(1 + places_.size() + (last - first) / kGlancesPerUnit)) return false;

    const size_t known = members_.size();
    members_.reserve(known + places_.size());
    const std::span<const Region> regions = inputs_.store.regions();
    inputs_.store.Prefetch(places_);
    for (const uint32_t place : places_) {
      const RawSymbol symbol = inputs_.store.At(place);
      // A mapped file may have been overwritten since the buckets were made.
      if (symbol.region < regions.size()) members_.push_back({symbol, &regions[symbol.region]});
    }
    if (!AddStubs({inputs_.buckets.ExtentOf(first).first, inputs_.buckets.ExtentOf(last).last}))
      return false;
    std::ranges::sort(std::span(members_).subspan(known), {}, kValue);
    if (first == first_) std::ranges::rotate(members_, members_.begin() + known);
    return true;
  }

  bool AddStubs(Extent extent) {
    const auto overlaps = [&](Extent section) {
      return section.first <= extent.last && extent.first <= section.last;
    };
    if (std::ranges::none_of(inputs_.store.stub_sections(), overlaps)) return true;
    const Result<SymbolSet>& stubs = inputs_.stubs.Get([&] { return inputs_.store.ReadStubs(); });
    if (!stubs || !budget_.Spend(stubs->symbols.size() / kGlancesPerUnit)) return false;
    stubs_ = &*stubs;
    for (const RawSymbol& stub : stubs->symbols) {
      if (extent.Contains(ElfAddress(stub.value)))
        members_.push_back({stub, &stubs->regions[stub.region]});
    }
    return members_.size() < kUndefinedRegion;
  }

  const NeighbourhoodInputs& inputs_;
  WorkBudget& budget_;
  size_t first_;
  size_t last_;
  const SymbolSet* stubs_ = nullptr;
  std::vector<Member> members_;
  std::vector<uint32_t> places_;
};

}  // namespace

std::optional<SymbolIndex> SanitizeNeighbourhood(const NeighbourhoodInputs& inputs,
                                                 ElfAddress address, WorkBudget& budget) {
  const std::optional<size_t> bucket = inputs.buckets.Find(address);
  if (!bucket) return budget.Spend(1) ? std::optional(SymbolIndex()) : std::nullopt;
  Window window(inputs, *bucket, budget);
  if (!window.Load()) return std::nullopt;

  // How many clusters to take that start at or below the address, and above it.
  for (size_t below = 1, above = 0;;) {
    const std::vector<size_t> borders = window.ClusterBorders();
    const size_t next = std::ranges::lower_bound(borders, window.Rank(address)) - borders.begin();
    const bool takes_bottom = next < below;
    const bool takes_top = next + above >= borders.size();
    if (takes_bottom && !window.at_bottom()) {
      if (!window.GrowDown()) return std::nullopt;
      continue;
    }
    if (takes_top && !window.at_top()) {
      if (!window.GrowUp()) return std::nullopt;
      continue;
    }

    const SymbolSet set = window.Select(takes_bottom ? 0 : borders[next - below],
                                        takes_top ? window.size() : borders[next + above]);
    if (!budget.Spend(kCostOfASweep + set.symbols.size())) return std::nullopt;
    const Result<Sanitized> sanitized = Sanitize(set, inputs.rules);
    if (!sanitized) return std::nullopt;
    budget.Spend(sanitized->compared_name_bytes / kComparedBytesPerUnit);

    const std::span<const Range> ranges = sanitized->ranges;
    if (ranges.empty() || ranges.front().extent.first > address) {
      if (takes_bottom) return SymbolIndex();
      below *= 2;
    } else if (ranges.back().extent.first <= address && ranges.back().size_inferred && !takes_top) {
      above = 2 * above + 1;
    } else {
      return SymbolIndex(set, *sanitized);
    }
  }
}

}  // namespace sanesym
