#include "corpus/truth.h"

#include <algorithm>
#include <utility>

namespace sanesym::corpus {
namespace {

// In a larger section, an untyped symbol without a size may be a marker before padding.
constexpr uint64_t kSmallSection = 64 << 10;

// What the file reveals of an entity. With kDescriptor, that is its start and a size of 24.
enum class Evidence : uint8_t { kNothing, kStart, kDescriptor, kExtent };

template <typename Enum>
Quirk Nth(Quirk first, Enum value) {
  return static_cast<Quirk>(std::to_underlying(first) + std::to_underlying(value));
}

Quirks FileQuirks(const Linked& linked) {
  using enum Quirk;
  const auto& [program, notation] = linked.model;
  const ElfFormat format = program.target.format;
  Quirks quirks;
  quirks.Add(Nth(kGnuLd, program.linker));
  quirks.Add(Nth(kSymtabOnly, notation.tables));
  quirks.Add(Nth(kGnuHashOnly, notation.hash), !notation.has_section_headers());
  quirks.Add(k32Bit, !format.is_64_bit);
  quirks.Add(kBigEndian, format.order == std::endian::big);
  quirks.Add(kTextAtZero, linked.segments[0].executable && linked.SectionOf(0).address == 0);
  quirks.Add(kPrelinked, program.position_independent && !program.at_top && program.base != 0);
  quirks.Add(format.is_64_bit ? kTopOf64Bits : kTopOf32Bits, program.at_top);
  quirks.Add(kNoProgramHeaders, !notation.has_program_headers());
  quirks.Add(kNoSectionHeaders, !notation.has_section_headers());
  quirks.Add(kExtendedSectionNumbers, notation.extended_section_numbers);
  if (!notation.has_program_headers()) return quirks;
  quirks.Add(kSeveralCodeSegments,
             std::ranges::count(linked.segments, true, &Segment::executable) > 1);
  for (size_t index = 1; index < linked.segments.size(); ++index) {
    const Segment& segment = linked.segments[index];
    quirks.Add(kSharedPage,
               segment.file_size != 0 && segment.offset.value % program.page_size != 0);
  }
  return quirks;
}

Quirk QuirkOf(Mark::Kind kind) {
  switch (kind) {
    case Mark::kLabel:
      return Quirk::kLabel;
    case Mark::kEndMarker:
      return Quirk::kEndMarker;
    case Mark::kMappingSymbol:
      return Quirk::kMappingSymbol;
    case Mark::kAssemblerLabel:
      return Quirk::kAssemblerLabel;
    case Mark::kBadSection:
      return Quirk::kBadSymbol;
    default:
      return Quirk::kNotAnAddress;
  }
}

class SectionTruth {
 public:
  SectionTruth(const Linked& linked, size_t index)
      : linked_(linked),
        notation_(linked.model.notation),
        section_(linked.model.program.sections[index]),
        index_(index),
        has_descriptors_(linked.model.program.target.has_descriptors &&
                         section_.contents == Contents::kCode) {
    for (const Entity& entity : linked.model.program.entities) {
      if (entity.section == index) entities_.push_back(&entity);
    }
    std::ranges::sort(entities_, {}, &Entity::start);
    for (const Mark& mark : notation_.marks) {
      if (mark.section == index && notation_.has_symtab()) marks_.push_back(&mark);
    }
  }

  [[nodiscard]] std::vector<uint64_t> Places() const {
    std::vector<uint64_t> places = {0, section_.size - 1};
    const auto add_around = [&](uint64_t edge) {
      places.insert(places.end(), {edge - 1, edge, edge + 1});
    };
    for (const Entity* entity : entities_) {
      add_around(entity->start);
      add_around(entity->start + entity->size);
      if (has_descriptors_) add_around(entity->start + kDescriptorSize);
    }
    for (const Mark* mark : marks_) add_around(mark->place);
    std::erase_if(places, [&](uint64_t place) { return place >= section_.size; });
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
    return places;
  }

  [[nodiscard]] Probe At(uint64_t place) const {
    Probe probe{.address = ElfAddress(linked_.AddressOf(index_, place)),
                .in_file = section_.contents != Contents::kZeros};
    const Segment& segment = *linked_.SegmentAt(probe.address.value);
    probe.offset = segment.offset + (probe.address - segment.address);
    for (const Entity* entity : entities_) {
      if (!entity->Covers(place)) continue;
      for (const Name& name : entity->names) probe.true_names.push_back(name.text);
    }
    if (const Entity* owner = StatedOwner(place)) {
      Require(*owner, probe);
      probe.size = owner->size;
    } else {
      Infer(place, probe);
    }
    AddQuirks(place, probe);
    return probe;
  }

 private:
  [[nodiscard]] bool IsListed(const Entity& entity, const Name& name) const {
    return entity.listing.has_symbols && (notation_.has_symtab() || name.binding != STB_LOCAL);
  }

  [[nodiscard]] bool ShowsUnwindEntry(const Entity& entity) const {
    return entity.listing.has_unwind_entry && notation_.shows_unwind_entries();
  }

  [[nodiscard]] Evidence EvidenceOf(const Entity& entity) const {
    if (std::ranges::none_of(entity.names,
                             [&](const Name& name) { return IsListed(entity, name); })) {
      return Evidence::kNothing;
    }
    if (entity.listing.size != StatedSize::kTrue) return Evidence::kStart;
    const bool size_is_lost = has_descriptors_ && notation_.dot_symbols &&
                              !notation_.has_symtab() && !ShowsUnwindEntry(entity);
    return size_is_lost ? Evidence::kDescriptor : Evidence::kExtent;
  }

  // The innermost entity at this place whose extent the file states.
  [[nodiscard]] const Entity* StatedOwner(uint64_t place) const {
    const Entity* owner = nullptr;
    for (const Entity* entity : entities_) {
      if (entity->Covers(place) && EvidenceOf(*entity) == Evidence::kExtent) owner = entity;
    }
    return owner;
  }

  void Require(const Entity& owner, Probe& probe) const {
    const bool has_favourite = std::ranges::any_of(owner.names, &Name::preferred);
    for (const Name& name : owner.names) {
      if (IsListed(owner, name) && name.preferred == has_favourite) {
        probe.required_names.push_back(name.text);
      }
    }
    probe.start = ElfAddress(linked_.AddressOf(index_, owner.start));
  }

  // The last place up to this one where the file shows that something starts or ends.
  [[nodiscard]] uint64_t LastEdge(uint64_t place) const {
    uint64_t last = 0;
    const auto see = [&](uint64_t edge) { last = edge <= place ? std::max(last, edge) : last; };
    for (const Entity* entity : entities_) {
      const Evidence evidence = EvidenceOf(*entity);
      if (evidence != Evidence::kNothing || ShowsUnwindEntry(*entity)) see(entity->start);
      if (evidence == Evidence::kExtent || ShowsUnwindEntry(*entity)) {
        see(entity->start + entity->size);
      }
    }
    for (const Mark* mark : marks_) {
      if (mark->kind == Mark::kLabel || mark->kind == Mark::kEndMarker) see(mark->place);
    }
    return last;
  }

  // For a place that no stated extent covers: what can be told from the edge before it.
  void Infer(uint64_t place, Probe& probe) const {
    const uint64_t edge = LastEdge(place);
    for (const Mark* mark : marks_) {
      if ((mark->kind == Mark::kLabel && mark->place == edge) ||
          (mark->kind == Mark::kEndMarker && mark->place == place)) {
        probe.fair_guesses.push_back(mark->name);
      }
    }
    for (const Entity* entity : entities_) {
      const Evidence evidence = EvidenceOf(*entity);
      bool reaches = false;
      bool certain = true;
      if (evidence == Evidence::kDescriptor) {
        reaches = place - entity->start < kDescriptorSize;
      } else if (evidence == Evidence::kStart && entity->start == edge) {
        // .dynsym has holes, so there the next symbol proves nothing.
        reaches = place == edge || notation_.has_symtab();
        certain = place == edge || entity->listing.type != StatedType::kNone ||
                  section_.size <= kSmallSection;
      }
      if (!reaches) continue;
      if (entity->Covers(place)) {
        if (certain) Require(*entity, probe);
      } else {
        for (const Name& name : entity->names) probe.fair_guesses.push_back(name.text);
      }
    }
  }

  void AddQuirks(const Entity& entity, Quirks& quirks) const {
    using enum Quirk;
    const Listing& listing = entity.listing;
    if (EvidenceOf(entity) == Evidence::kNothing) return quirks.Add(kStripped);
    quirks.Add(kAlias, entity.names.size() > 1);
    for (const Name& name : entity.names) {
      quirks.Add(kSmallerAlias, name.size && IsListed(entity, name));
      quirks.Add(kVersioned, name.version != Version::kNone);
    }
    quirks.Add(kUntyped, listing.type == StatedType::kNone);
    quirks.Add(kZeroSize, listing.size == StatedSize::kZero);
    quirks.Add(kSizePastSection, listing.size == StatedSize::kPastSection);
    quirks.Add(notation_.unwind == Unwind::kWithHeader ? kEhFrameHeader : kEhFrame,
               listing.size != StatedSize::kTrue && ShowsUnwindEntry(entity));
    quirks.Add(kThumb, entity.instructions == InstructionSet::kThumb);
    quirks.Add(kMicroMips, entity.instructions == InstructionSet::kMicroMips);
    quirks.Add(kMips16, entity.instructions == InstructionSet::kMips16);
    quirks.Add(kOddData, (linked_.elf.machine == EM_ARM || linked_.elf.machine == EM_MIPS) &&
                             linked_.AddressOf(index_, entity.start) % 2 != 0);
    quirks.Add(kLocalEntry, listing.has_local_entry);
    if (!has_descriptors_) return;
    quirks.Add(notation_.dot_symbols ? kDotSymbol : kDescriptor);
    quirks.Add(kRelocatedDescriptor, notation_.relocated_descriptors);
    quirks.Add(kUnder24Bytes, entity.size < kDescriptorSize);
    quirks.Add(kExactly24Bytes, entity.size == kDescriptorSize);
    quirks.Add(kOver24Bytes, entity.size > kDescriptorSize);
  }

  void AddQuirks(uint64_t place, Probe& probe) const {
    using enum Quirk;
    Quirks& quirks = probe.quirks;
    quirks.Add(kZeroFilled, !probe.in_file);
    quirks.Add(kGap, probe.true_names.empty());
    for (const Segment& segment : linked_.segments) {
      quirks.Add(kAfterLargeBss, probe.in_file && !segment.extent().Contains(probe.address) &&
                                     probe.offset - segment.offset < segment.memory_size);
    }
    const Entity* previous = nullptr;
    for (const Entity* entity : entities_) {
      if (entity->start > place) break;
      previous = entity;
      if (!entity->Covers(place)) continue;
      AddQuirks(*entity, quirks);
      for (const Entity* other : entities_) {
        if (other == entity || !entity->Covers(other->start) || other->start > place) continue;
        if (!entity->Covers(other->start + other->size - 1)) {
          quirks.Add(kPartialOverlap);
        } else {
          quirks.Add(other->Covers(place) ? kNested : kAfterNested);
        }
      }
    }
    // A mark matters where a tool that takes the nearest symbol would report it.
    for (const Mark* mark : marks_) {
      quirks.Add(QuirkOf(mark->kind),
                 mark->place <= place && (previous == nullptr || previous->start <= mark->place));
    }
  }

  const Linked& linked_;
  const Notation& notation_;
  const Section& section_;
  size_t index_;
  bool has_descriptors_;
  // In order of start.
  std::vector<const Entity*> entities_;
  std::vector<const Mark*> marks_;
};

}  // namespace

Verdict Probe::Judge(std::optional<std::string_view> name) const {
  if (!name) return required_names.empty() ? Verdict::kRight : Verdict::kUnknown;
  const bool accepted =
      std::ranges::count(true_names, *name) + std::ranges::count(fair_guesses, *name) != 0;
  return accepted ? Verdict::kRight : Verdict::kWrong;
}

std::vector<Probe> Probes(const Linked& linked) {
  const Quirks file_quirks = FileQuirks(linked);
  std::vector<Probe> probes;
  for (size_t section = 0; section < linked.model.program.sections.size(); ++section) {
    const SectionTruth truth(linked, section);
    for (const uint64_t place : truth.Places()) {
      probes.emplace_back(truth.At(place)).quirks.Add(file_quirks);
    }
  }
  return probes;
}

}  // namespace sanesym::corpus
