#include "core/module/name_index.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/base/radix_sort.h"
#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/kernel/kernel_module.h"

namespace sanesym {
namespace {

bool NamesAnAddress(Event event) {
  using enum Event;
  return event == kKept || event == kSizeInferred || event == kFirstByteOnly || event == kMarker ||
         event == kAlias || event == kDuplicate || event == kLabel;
}

// Linux packs a module's code sections, those for initialization apart, and rounds up to a page.
// So the last symbol of a section runs to the next section that has one, or to the end of that
// page.
bool EndsLikeModuleCode(const ElfFile& file, ElfAddress section_last, uint64_t padding) {
  constexpr uint64_t kLargestPage = 64 << 10;
  const std::span<const ElfSection> sections = file.sections();
  const auto own = std::ranges::find_if(sections, [&](const ElfSection& section) {
    return section.executable() && section.extent && section.extent->last == section_last;
  });
  if (file.type() != ET_REL || own == sections.end()) return false;
  uint64_t end = 0, next_symbol = 0;
  for (const ElfSection& section : sections) {
    if (!section.executable() || !section.extent ||
        section.name.starts_with(".init") != own->name.starts_with(".init"))
      continue;
    const uint64_t start = section.FirstAlignedFrom(end).value_or(0);
    if (&section > &*own && next_symbol - end < std::max<uint64_t>(section.alignment, 1))
      return true;
    end = start + section.size;
    if (&section == &*own) next_symbol = end + padding;
  }
  return next_symbol >= end && next_symbol - end < kLargestPage && next_symbol % kSmallestPage == 0;
}

}  // namespace

NameIndex::NameIndex(const Image& image) : file_(image.file().elf) {
  const Result<Audit> audit = image.RunAudit();
  if (!audit) return;
  names_ = audit->set.names;
  entries_.reserve(audit->set.symbols.size());
  for (const LogEntry& logged : audit->log) {
    if (!NamesAnAddress(logged.event)) continue;
    const RawSymbol& symbol = audit->set.symbols[logged.symbol];
    const Overlay* const overlay = image.OverlayOfSymbol(logged.symbol);
    const ElfAddress start(symbol.value);
    const ElfAddress last = audit->set.regions[symbol.region].extent.last;
    const uint64_t size = symbol.size - 1 <= last - start ? symbol.size : 0;
    const std::optional<Symbol> holder =
        size != 0 ? std::nullopt
                  : (overlay == nullptr ? image.symbols() : *overlay->symbols).Find(start);
    entries_.push_back({SplitVersion(names_.Get(symbol.name)).name, start, size, 0, last,
                        overlay == nullptr ? nullptr : overlay->section,
                        holder ? holder->size - (start - holder->start) : size});
  }
  SetDistances();
  HashNames();
}

NameIndex::NameIndex(const ElfFile& file, std::vector<Entry> entries)
    : file_(file), entries_(std::move(entries)) {
  HashNames();
}

void NameIndex::SetDistances() {
  struct Placed {
    uint64_t start;
    Entry* entry;
  };
  std::vector<Placed> order;
  order.reserve(entries_.size());
  for (Entry& entry : entries_) order.push_back({entry.start.value, &entry});
  SortByStart(std::span(order));
  std::map<const ElfSection*, const Entry*> next_in_overlay;
  for (size_t i = order.size(); i-- > 0;) {
    Entry& entry = *order[i].entry;
    const Entry* const after = std::exchange(next_in_overlay[entry.overlay], &entry);
    // The sections of a relocatable file have no distance from each other yet.
    if (after == nullptr || (file_.type() == ET_REL && after->start > entry.section_last)) continue;
    entry.distance = after->start == entry.start ? after->distance : after->start - entry.start;
  }
}

void NameIndex::HashNames() {
  hashes_ = NameHashes(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i) hashes_.Add(entries_[i].name, i);
}

std::vector<const NameIndex::Entry*> NameIndex::Named(std::string_view name) const {
  std::vector<uint32_t> numbers;
  hashes_.Find(name, numbers);
  std::vector<const Entry*> named;
  for (const uint32_t number : numbers) {
    if (entries_[number].name == name) named.push_back(&entries_[number]);
  }
  return named;
}

bool NameIndex::IsKernel() const { return !Named(kKernelMark).empty(); }

bool NameIndex::IsOfModule(const NameRequest& request) const {
  if (request.module.empty()) return true;
  if (!request.build_id.empty() && !BuildId(file_).empty() &&
      !request.build_id.starts_with(ToHex(BuildId(file_))))
    return false;
  const std::string_view name = ModuleInfo(file_, "name");
  if (!name.empty()) return ModuleName(name) == ModuleName(request.module);
  return !IsKernel();
}

bool NameIndex::HasPrintedSize(const Entry& entry, uint64_t size) const {
  if (size == 0) return false;
  if (size == entry.size || size == entry.distance) return true;
  const uint64_t rest = entry.section_last - entry.start + 1;
  if (size < rest || (entry.distance != 0 && entry.distance < rest)) return false;
  return size == rest || EndsLikeModuleCode(file_, entry.section_last, size - rest);
}

std::optional<NamedPlace> NameIndex::Fit(const Entry& entry, const NameRequest& request) const {
  const ElfSection* const overlay = entry.overlay;
  if (const ElfSection* const section = request.section) {
    if (!section->extent || !section->extent->Contains(entry.start) ||
        (overlay != nullptr && overlay != section))
      return std::nullopt;
  }
  if (request.size && (request.offset > *request.size || !HasPrintedSize(entry, *request.size)))
    return std::nullopt;

  if (entry.reach == 0 || request.offset > entry.reach) return std::nullopt;
  const bool is_return = request.offset == entry.reach || request.offset == request.size;
  const ElfAddress address = entry.start + request.offset;
  return NamedPlace{address, is_return ? address - 1 : address, overlay};
}

std::vector<NamedPlace> NameIndex::FindAll(const NameRequest& request) const {
  if (!IsOfModule(request)) return {};
  std::vector<NamedPlace> found;
  const std::vector<const Entry*> named = Named(request.name);
  // Linux prints the distance, so a twin that only has that size of its own is not meant.
  const auto has_distance = [&](const Entry* entry) { return entry->distance == request.size; };
  const bool by_distance = std::ranges::any_of(named, has_distance) && IsKernel();
  for (const Entry* entry : named) {
    if (by_distance && !has_distance(entry)) continue;
    if (const std::optional<NamedPlace> place = Fit(*entry, request)) found.push_back(*place);
  }
  const auto key = [](const NamedPlace& place) { return std::tuple(place.byte, place.overlay); };
  std::ranges::sort(found, {},
                    [&](const NamedPlace& each) { return std::pair(key(each), each.address); });
  found.erase(std::ranges::unique(found, {}, key).begin(), found.end());
  return found;
}

}  // namespace sanesym
