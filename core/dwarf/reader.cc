#include "core/dwarf/reader.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <ranges>
#include <utility>

#include "core/base/parallel.h"
#include "core/dwarf/code_units.h"
#include "core/dwarf/debug_file.h"
#include "core/dwarf/locals.h"
#include "core/dwarf/query.h"
#include "core/dwarf/static_variables.h"
#include "core/dwarf/unit_index.h"

namespace sanesym::dwarf {

class Reader::State {
 public:
  State(const SectionSource& sections, const Program& program, CodeMap code)
      : code_(std::move(code)), file_(sections, program, code_, DebugFile::Kind::kMain) {}

  const Program& program() const { return file_.program(); }
  const CodeUnits& units() const { return units_; }

  void Lookup(const Code& code, ElfAddress address, std::vector<Frame>& frames) const {
    if (units_.is_in_pass()) units_.DropPassed();
    Query query(code, address.value);
    Answer(query, address, frames);
  }

  // Asks the program about the address. Unset if it has no frames.
  std::optional<Query> Settle(ElfAddress address) const {
    Query query(program(), address.value);
    std::vector<Frame> frames;
    Answer(query, address, frames);
    return frames.empty() ? std::nullopt : std::optional(query);
  }

  const StaticVariables& static_variables() const {
    return static_variables_.Get([&] {
      return StaticVariables(file_.UnitOffsets(), [&](uint64_t offset) {
        const Unit* unit = file_.UnitAt(offset);
        if (unit == nullptr || !unit->is_skeleton()) return unit;
        const CodeUnit* whole = units_.Kept(offset);
        return whole != nullptr ? &whole->unit() : nullptr;
      });
    });
  }

  void Answer(Query& query, ElfAddress address, std::vector<Frame>& frames) const {
    frames.clear();
    if (!IsCode(address)) return;
    Prefetch({&address, 1});
    Search(listed(), address.value, query);
    if (!query.IsAnswered()) Search(complete(), address.value, query);
    query.AddFrames(frames);
  }

  std::vector<Frame> FunctionsSharing(Extent code) const {
    std::vector<Frame> found;
    const uint64_t begin = code.first.value;
    if (!IsCode(code.first) || IsLowTombstone(begin)) return found;
    std::vector<Interval> claims;
    complete().index.ranges.ForEachAt(begin, [&](const Interval& range) {
      claims.push_back(range);
      return true;
    });
    if (claims.size() < 2) return found;
    std::ranges::sort(claims, {}, &Interval::owner);
    claims.erase(std::ranges::unique(claims, {}, &Interval::owner).begin(), claims.end());
    for (const Interval& claim : claims) {
      const CodeUnit* unit = UnitOf(complete(), claim);
      if (unit == nullptr || found.size() >= kMaxDwarfOverlaps) continue;
      const FunctionTable& functions = unit->all_functions();
      functions.ranges().ForEachAt(begin, [&](const Interval& range) {
        if (range.begin == begin && range.end - 1 == code.last.value)
          found.push_back(functions.OwnerOf(range).Describe(unit->unit()));
        return true;
      });
    }
    return found;
  }

  bool FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const {
    file_.source().Prefetch(UINT64_MAX);
    std::vector<uint64_t> claims;
    code_.AddBoundaries(claims);
    std::map<uint64_t, std::pair<const Directory*, const Interval*>> by_offset;
    for (const Directory* directory : {&complete(), &listed()}) {
      directory->index.ranges.AddBoundaries(claims);
      for (const Interval& range : directory->index.ranges.all())
        by_offset.try_emplace(directory->index.offsets[range.owner], directory, &range);
    }
    take(claims);
    const auto values = std::views::values(by_offset);
    const std::vector units(values.begin(), values.end());
    std::atomic<bool> is_whole = true;
    ParallelFor(units.size(), [&](size_t i) {
      const CodeUnit* unit = UnitOf(*units[i].first, *units[i].second);
      if (unit == nullptr) return;
      if (unit->unit().is_skeleton()) is_whole = false;
      std::vector<uint64_t> found;
      unit->lines().AddBoundaries(found);
      const FunctionTable& outermost = unit->outermost_functions();
      outermost.AddBoundaries(unit->unit(), nullptr, found);
      if (outermost.is_sound())
        unit->all_functions().AddBoundaries(unit->unit(), &outermost, found);
      take(found);
    });
    return is_whole;
  }

  bool IsCode(ElfAddress address) const { return code_.Holds(address.value); }

  // Whether a lookup may have to decode a unit.
  bool IsNew(ElfAddress address) const {
    std::optional<bool> is_new;
    const auto look_in = [&](const Directory& directory) {
      directory.index.ranges.ForEachAt(address.value, [&](const Interval& range) {
        is_new = !directory.is_decoded[range.owner].load(std::memory_order_relaxed);
        return false;
      });
    };
    look_in(listed());
    if (is_new || !has_complete_.load(std::memory_order_relaxed)) return is_new.value_or(true);
    look_in(complete());
    return is_new.value_or(false);
  }

  // The offset of the unit that a lookup asks first, or 0.
  uint64_t FirstUnitAt(ElfAddress address) const {
    const UnitIndex& index = listed().index.offsets.empty() ? complete().index : listed().index;
    return index.FirstUnitAt(address.value).value_or(0);
  }

  // Tells the source, once, how much of .debug_info the first addresses need.
  void Prefetch(std::span<const ElfAddress> addresses) const {
    prefetched_.Get([&] {
      file_.source().Prefetch(InfoLengthFor(addresses));
      return true;
    });
  }

 private:
  struct Directory {
    Directory(UnitIndex from, bool units_may_overlap)
        : index(std::move(from)),
          units(index.offsets.size()),
          is_decoded(units.size()),
          may_overlap(units_may_overlap) {}

    UnitIndex index;
    std::vector<LazyBox<const CodeUnit*>> units;
    mutable std::vector<std::atomic<bool>> is_decoded;
    bool may_overlap;
  };

  const Directory& listed() const {
    return listed_.Get([&] { return Directory(UnitIndex::FromAranges(file_), true); });
  }
  const Directory& complete() const {
    return complete_.Get([&] {
      Directory all(UnitIndex::FromUnits(file_), false);
      has_complete_ = true;
      return all;
    });
  }

  uint64_t InfoLengthFor(std::span<const ElfAddress> addresses) const {
    const UnitIndex& index = listed().index;
    uint64_t last_unit = 0;
    for (const ElfAddress address : addresses) {
      last_unit = std::max(last_unit, index.FirstUnitAt(address.value).value_or(UINT64_MAX));
      if (last_unit == UINT64_MAX) break;
    }
    uint64_t next_unit = UINT64_MAX;
    for (const uint64_t offset : index.offsets) {
      if (offset > last_unit) next_unit = std::min(next_unit, offset);
    }
    return next_unit;
  }

  const CodeUnit* UnitOf(const Directory& directory, const Interval& range) const {
    const uint64_t offset = directory.index.offsets[range.owner];
    const auto is_paid = [&] {
      const auto pay = [&] { return file_.budget().Spend(file_.UnitBytes(offset).size()); };
      return !directory.may_overlap || paid_.Get(offset, pay);
    };
    if (units_.is_in_pass()) {
      // Held() comes first, since a query would take two copies of a unit for rivals.
      const CodeUnit* unit = units_.Held(offset);
      const bool is_kept = directory.is_decoded[range.owner].load(std::memory_order_relaxed);
      if (unit == nullptr && !is_kept && is_paid()) unit = units_.Hold(offset);
      if (unit != nullptr) return unit;
    }
    return directory.units[range.owner].Get([&]() -> const CodeUnit* {
      directory.is_decoded[range.owner] = true;
      return is_paid() ? units_.Kept(offset) : nullptr;
    });
  }

  void Search(const Directory& directory, uint64_t address, Query& query) const {
    // Each discarded function of a unit leaves a range at 0, but the unit is asked only once.
    constexpr size_t kMaxRepeats = 1 << 16;
    size_t repeats = 0;
    uint32_t previous = UINT32_MAX;
    directory.index.ranges.ForEachAt(address, [&](const Interval& range) {
      if (std::exchange(previous, range.owner) == range.owner && ++repeats < kMaxRepeats)
        return true;
      if (!query.WantsMore()) return false;
      const CodeUnit* unit = UnitOf(directory, range);
      if (unit != nullptr) query.Consider(*unit);
      return true;
    });
  }

  CodeMap code_;
  DebugFile file_;
  CodeUnits units_{file_};
  Lazy<bool> prefetched_;
  Lazy<Directory> listed_;
  Lazy<Directory> complete_;
  mutable std::atomic<bool> has_complete_ = false;
  // Threads that race into one unit pay for it once.
  LazyMap<bool> paid_;
  Lazy<StaticVariables> static_variables_;
};

Reader::Reader(const SectionSource& sections, const Program& program, std::span<const Extent> code,
               bool low_bit_is_mode)
    : state_(std::make_unique<State>(sections, program, CodeMap(code, low_bit_is_mode))) {}

Reader::~Reader() = default;

void Reader::Lookup(ElfAddress address, std::vector<Frame>& frames) const {
  state_->Lookup(state_->program(), address, frames);
}

void Reader::Lookup(const Code& overlay, ElfAddress address, std::vector<Frame>& frames) const {
  state_->Lookup(overlay, address, frames);
}

std::vector<Frame> Reader::FunctionsSharing(Extent code) const {
  return state_->FunctionsSharing(code);
}

bool Reader::FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const {
  return state_->FindBoundaries(take);
}

std::vector<Variable> Reader::LocalsAt(ElfAddress address) const {
  const std::optional<Query> query = state_->Settle(address);
  if (!query || query->function() == nullptr) return {};
  return LocalsOf(query->unit()->unit(), query->function()->position());
}

std::optional<Variable> Reader::VariableAt(ElfAddress start) const {
  return state_->static_variables().At(start, state_->program());
}

SourceFile Reader::SourceFileAt(ElfAddress address, std::string_view path) const {
  const std::optional<Query> query = state_->Settle(address);
  return query ? query->unit()->unit().files().Describe(path) : SourceFile();
}

uint64_t Reader::UnitNumberAt(ElfAddress address) const { return state_->FirstUnitAt(address); }

void Reader::Pass(const std::function<void()>& lookups) const { state_->units().Pass(lookups); }

void Reader::Prepare(std::vector<ElfAddress> addresses) const {
  std::erase_if(addresses, [&](ElfAddress address) {
    return !state_->IsCode(address) || !state_->IsNew(address);
  });
  if (addresses.empty()) return;
  // Neighbours share a unit, so in this order each is decoded by one thread while it is in cache.
  std::ranges::sort(addresses, {}, &ElfAddress::value);
  state_->Prefetch(addresses);
  constexpr size_t kRunsPerCore = 16;
  const size_t runs = std::min(addresses.size(), CoreCount() * kRunsPerCore);
  ParallelFor(runs, [&](size_t run) {
    std::vector<Frame> frames;
    const size_t end = addresses.size() * (run + 1) / runs;
    for (size_t i = addresses.size() * run / runs; i < end; ++i) Lookup(addresses[i], frames);
  });
}

}  // namespace sanesym::dwarf
