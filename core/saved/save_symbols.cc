#include "core/saved/save_symbols.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "core/module/image.h"
#include "core/module/name_index.h"
#include "core/saved/codes.h"
#include "core/unwind/call_frames.h"

namespace sanesym::saved {
namespace {

void AddList(std::span<const std::string_view> names, Writer& writer) {
  for (const std::string_view name : names) writer.Add(ListRow{writer.AddText(name)});
}

class PlaceWriter {
 public:
  PlaceWriter(const ElfModule& module, Writer& writer) : module_(module), writer_(writer) {}

  // `boundaries` are in order.
  void Write(std::span<const uint64_t> boundaries, const ElfSection* overlay, uint32_t part) {
    TableWriter& table = writer_.table<PlaceRow>(part);
    const ElfAddress end = (overlay == nullptr ? kAllAddresses : *overlay->extent).last;
    for (size_t i = 0; i < boundaries.size() && !writer_.is_over_limit(); ++i) {
      const ElfAddress last = i + 1 < boundaries.size() ? ElfAddress(boundaries[i + 1] - 1) : end;
      // A miss tells the bounds of the function, so unwind data has boundaries there too.
      for (std::optional next = ElfAddress(boundaries[i]); next && *next <= last;) {
        const PlaceRow row = RowAt(*next, overlay);
        table.Add(row);
        next = row.reason == 0 ? std::nullopt : module_.call_frames().NextBoundary(*next);
      }
    }
  }

 private:
  Answer Ask(ElfAddress address, const ElfSection* overlay, bool demangle) {
    Answer answer;
    module_.Lookup(
        {&address, 1},
        {.demangle = demangle, .aliases = true, .max_candidates = UINT32_MAX, .overlay = overlay},
        lists_, {&answer, 1});
    // It took the address for another with a tag, as a reader will before it comes here.
    return answer.address == address ? answer : Answer{.miss = Miss::kOutsideImage};
  }

  uint64_t NumberOfReason(Miss miss) {
    TableWriter& table = writer_.table<ReasonRow>();
    const auto [known, is_new] = reasons_.try_emplace(miss, table.size() + 1);
    if (is_new) table.Add(ReasonRow{CodeOf(miss), writer_.AddText(Describe(miss))});
    return known->second;
  }

  PlaceRow RowAt(ElfAddress address, const ElfSection* overlay) {
    lists_.Clear();
    const Answer answer = Ask(address, overlay, /*demangle=*/false);
    // A miss repeats the last name, which keeps the column narrow.
    if (!answer.miss) name_ = writer_.AddText(answer.name);
    PlaceRow row{.address = address.value,
                 .reason = answer.miss ? NumberOfReason(*answer.miss) : 0,
                 .name = name_,
                 .lead = answer.symbol_offset,
                 .size = answer.symbol_size,
                 .size_inferred = answer.size_inferred,
                 .list = writer_.table<ListRow>().size(),
                 .aliases = answer.aliases.size(),
                 .candidates = answer.candidates.size(),
                 .folded = answer.folded.size()};
    if (answer.miss && answer.function) {
      row.lead = address - answer.function->first;
      row.size = answer.function->size();
    }
    for (const auto list : {answer.aliases, answer.candidates, answer.folded})
      AddList(list, writer_);
    if (!answer.folded.empty())
      AddList(std::array{answer.owner, Ask(address, overlay, /*demangle=*/true).owner}, writer_);
    return row;
  }

  const ElfModule& module_;
  Writer& writer_;
  ListArena lists_;
  std::map<Miss, uint64_t> reasons_;
  Text name_ = 0;
};

void WritePlaces(const ElfModule& module, const Listing& listing, Writer& writer) {
  std::vector<uint64_t> boundaries = SymbolBoundaries(module, listing);
  for (const Segment& segment : module.layout()->segments())
    boundaries.insert(boundaries.end(), {segment.address.value, segment.extent().last.value + 1});
  std::ranges::sort(boundaries);
  boundaries.erase(std::ranges::unique(boundaries).begin(), boundaries.end());

  PlaceWriter places(module, writer);
  places.Write(boundaries, nullptr, 0);
  uint32_t part = 0;
  for (const Overlay& overlay : module.image().overlays())
    places.Write(Within(*overlay.section->extent, boundaries), overlay.section, ++part);
}

void WriteRanges(const Listing& listing, Writer& writer) {
  for (size_t number = 0; number < listing.count && !writer.is_over_limit(); ++number) {
    const NamedRange range = listing.at(number);
    writer.Add(RangeRow{range.first, range.last - range.first, range.first - range.start,
                        writer.AddText(range.name), CodeOf(range.type), range.size_inferred,
                        writer.AddText(range.source), writer.AddText(range.overlay),
                        writer.table<ListRow>().size(), range.aliases.size()});
    AddList(range.aliases, writer);
  }
}

void WriteSymbolFiles(const ElfModule& module, const Listing& listing, Writer& writer) {
  std::vector<uint64_t> starts(listing.count);
  for (size_t number = 0; number < listing.count; ++number)
    starts[number] = listing.at(number).start;
  std::ranges::sort(starts);
  std::string_view last;
  for (const uint64_t start : starts) {
    const std::string_view path = module.FileOfSymbolAt(ElfAddress(start));
    if (path != std::exchange(last, path)) writer.Add(SymbolFileRow{start, writer.AddText(path)});
  }
}

void WriteNames(const ElfModule& module, Writer& writer) {
  std::map<const ElfSection*, uint64_t> parts{{nullptr, 0}};
  for (const Overlay& overlay : module.image().overlays())
    parts.try_emplace(overlay.section, parts.size());
  const std::span<const NameIndex::Entry> unordered = module.names().entries();
  std::vector entries(unordered.begin(), unordered.end());
  std::ranges::sort(entries, {}, &NameIndex::Entry::name);
  for (const NameIndex::Entry& entry : entries) {
    writer.Add(NameRow{writer.AddText(entry.name), entry.start.value, entry.size, entry.distance,
                       entry.size == 0 ? entry.reach : 0, entry.section_last.value,
                       parts.at(entry.overlay)});
  }
  for (const std::string_view name : {"_text", "_stext", "_etext", "_edata"}) {
    if (const std::optional<uint64_t> value = module.LinkedValue(name))
      writer.Add(ValueRow{writer.AddText(name), *value});
  }
}

}  // namespace

std::vector<uint64_t> SymbolBoundaries(const ElfModule& module, const Listing& listing) {
  std::vector<uint64_t> boundaries{0};
  for (size_t number = 0; number < listing.count; ++number) {
    const NamedRange range = listing.at(number);
    boundaries.insert(boundaries.end(), {range.first, range.last + 1});
  }
  for (const Overlay& overlay : module.image().overlays()) {
    const Extent extent = *overlay.section->extent;
    boundaries.insert(boundaries.end(), {extent.first.value, extent.last.value + 1});
  }
  return boundaries;
}

std::span<const uint64_t> Within(Extent extent, std::span<const uint64_t> boundaries) {
  return {std::ranges::lower_bound(boundaries, extent.first.value),
          std::ranges::upper_bound(boundaries, extent.last.value)};
}

void WriteSymbols(const ElfModule& module, const Listing& listing, Writer& writer) {
  WritePlaces(module, listing, writer);
  WriteRanges(listing, writer);
  WriteSymbolFiles(module, listing, writer);
  WriteNames(module, writer);
}

}  // namespace sanesym::saved
