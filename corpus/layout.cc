// Where each linker puts sections and segments.
#include <algorithm>
#include <array>
#include <utility>

#include "corpus/link_steps.h"

namespace sanesym::corpus {
namespace {

// What a linker sorts sections by.
enum Role : uint8_t { kLoaderInfo, kCode, kConstants, kRelro, kData, kZeros, kRoleCount };

struct Style {
  // By role: the position in the file, and the number of the segment.
  std::array<uint8_t, kRoleCount> rank, segment;
  // Whether code has pages of the file to itself.
  bool separate_code = false;
};

const Style& StyleOf(Linker linker) {
  static constexpr auto kStyles = std::to_array<Style>({
      {{0, 1, 2, 3, 4, 5}, {0, 1, 2, 3, 3, 3}, true},  // GNU ld
      {{0, 1, 2, 3, 4, 5}, {0, 0, 0, 1, 1, 1}},        // gold
      {{0, 2, 1, 3, 4, 5}, {0, 1, 0, 2, 3, 3}},        // lld
      {{0, 2, 1, 3, 4, 5}, {0, 1, 0, 2, 3, 3}},        // mold, which adds .relro_padding
      {{1, 0, 2, 3, 4, 5}, {0, 0, 0, 0, 0, 0}},        // flat
  });
  return kStyles[static_cast<size_t>(linker)];
}

constexpr std::string_view kRelroPadding = ".relro_padding";
// The first real section then has the number that means SHN_ABS in a symbol.
constexpr size_t kFillerSections = SHN_ABS - 1;
// PT_NOTE, PT_DYNAMIC, PT_GNU_EH_FRAME and PT_TLS.
constexpr size_t kOtherProgramHeaders = 4;

uint64_t AlignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

bool TakesRoom(const OutputSection& section) {
  return (section.flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC;
}

Role RoleOf(const OutputSection& section) {
  if ((section.flags & SHF_EXECINSTR) != 0) return kCode;
  if ((section.flags & SHF_WRITE) == 0) {
    return section.type == SHT_PROGBITS ? kConstants : kLoaderInfo;
  }
  if (section.type == SHT_DYNAMIC || section.name == kRelroPadding) return kRelro;
  return section.type == SHT_NOBITS ? kZeros : kData;
}

std::optional<uint64_t> PagesApart(const Program& program, const OutputSection& section) {
  const auto found = std::ranges::find(program.sections, section.name, &Section::name);
  return found == program.sections.end() ? std::nullopt : found->pages_apart;
}

OutputSection Declare(const Section& section) {
  constexpr std::array<uint64_t, 4> kFlags = {SHF_EXECINSTR, 0, SHF_WRITE, SHF_WRITE};
  return {.name = section.name,
          .type = section.contents == Contents::kZeros ? uint32_t{SHT_NOBITS} : SHT_PROGBITS,
          .flags = SHF_ALLOC | kFlags[static_cast<size_t>(section.contents)],
          .zeros = section.size,
          .alignment = section.alignment};
}

std::vector<OutputSection> LinkerMadeSections(const Model& model) {
  const auto& [program, notation] = model;
  const uint64_t word = program.target.format.address_size();
  std::vector<OutputSection> sections;
  const auto add = [&](std::string_view name, uint32_t type, uint64_t alignment,
                       uint64_t flags = 0) -> OutputSection& {
    return sections.emplace_back(OutputSection{.name = std::string(name),
                                               .type = type,
                                               .flags = SHF_ALLOC | flags,
                                               .alignment = alignment});
  };
  add(".note.gnu.build-id", SHT_NOTE, 4);
  if (notation.has_dynsym()) {
    if (notation.hash == HashTable::kGnu) add(".gnu.hash", SHT_GNU_HASH, word);
    if (notation.hash == HashTable::kSysv) add(".hash", SHT_HASH, word);
    add(".dynsym", SHT_DYNSYM, word);
    add(".dynstr", SHT_STRTAB, 1);
    add(".gnu.version", SHT_GNU_versym, 2);
    add(".gnu.version_d", SHT_GNU_verdef, word);
    add(".dynamic", SHT_DYNAMIC, word, SHF_WRITE);
    if (program.linker == Linker::kMold) add(kRelroPadding, SHT_NOBITS, 1, SHF_WRITE);
  }
  const auto any_entity = [&](auto test) { return std::ranges::any_of(program.entities, test); };
  if (any_entity([](const Entity& entity) { return entity.listing.has_unwind_entry; })) {
    if (notation.unwind == Unwind::kWithHeader) add(".eh_frame_hdr", SHT_PROGBITS, 4);
    add(".eh_frame", SHT_PROGBITS, word);
  }
  if (program.target.has_descriptors && any_entity([&](const Entity& entity) {
        return model.program.sections[entity.section].contents == Contents::kCode;
      })) {
    if (notation.relocated_descriptors) add(".rela.dyn", SHT_RELA, word);
    add(".opd", SHT_PROGBITS, word, SHF_WRITE);
  }
  return sections;
}

class Placer {
 public:
  explicit Placer(Linked& linked)
      : linked_(linked), program_(linked.model.program), style_(StyleOf(program_.linker)) {
    for (OutputSection& section : linked.elf.sections) {
      if (TakesRoom(section)) sections_.push_back(&section);
    }
  }

  void Run() {
    size_t headers = kOtherProgramHeaders;
    for (size_t index = 0; index < sections_.size(); ++index) headers += StartsSegment(index);
    if (!linked_.model.notation.has_program_headers()) headers = 0;
    offset_ = linked_.elf.format.HeadersSize(headers);
    address_ = program_.at_top ? 0 : program_.base;
    for (size_t index = 0; index < sections_.size(); ++index) {
      if (index == 0) {
        StartFirstSegment();
      } else if (StartsSegment(index)) {
        StartSegment(*sections_[index]);
      }
      Place(*sections_[index]);
    }
    if (!program_.at_top) return;
    const uint64_t shift = -address_ & linked_.elf.format.max_address();
    for (OutputSection* section : sections_) section->address += shift;
    for (Segment& segment : linked_.segments) segment.address.value += shift;
  }

 private:
  [[nodiscard]] bool StartsSegment(size_t index) const {
    return index == 0 || PagesApart(program_, *sections_[index]) ||
           style_.segment[RoleOf(*sections_[index])] !=
               style_.segment[RoleOf(*sections_[index - 1])];
  }

  void StartFirstSegment() {
    if (program_.linker != Linker::kFlat) {
      linked_.segments.push_back({.address = ElfAddress(address_), .file_size = offset_});
      address_ += offset_;
      return;
    }
    offset_ = linked_.model.notation.has_program_headers()
                  ? program_.page_size + address_ % program_.page_size
                  : AlignUp(offset_, sections_[0]->alignment);
    linked_.segments.push_back({.address = ElfAddress(address_), .offset = FileOffset(offset_)});
  }

  void StartSegment(const OutputSection& first) {
    const uint64_t page = program_.page_size;
    const bool borders_code = RoleOf(first) == kCode || linked_.segments.back().executable;
    offset_ = AlignUp(offset_, style_.separate_code && borders_code ? page : first.alignment);
    address_ =
        AlignUp(address_, page) + PagesApart(program_, first).value_or(0) * page + offset_ % page;
    linked_.segments.push_back({.address = ElfAddress(address_), .offset = FileOffset(offset_)});
  }

  void Place(OutputSection& section) {
    const uint64_t page = program_.page_size;
    Segment& segment = linked_.segments.back();
    address_ = AlignUp(address_, section.alignment);
    if (section.name == kRelroPadding) section.zeros = page - address_ % page;
    if (program_.at_top && &section == sections_.back()) {
      address_ = AlignUp(address_ + section.size(), page) - section.size();
      section.alignment = 1;
    }
    section.address = address_;
    address_ += section.size();
    segment.memory_size = address_ - segment.address.value;
    segment.executable |= (section.flags & SHF_EXECINSTR) != 0;
    segment.writable |= (section.flags & SHF_WRITE) != 0;
    // For a zero-filled section, linkers write wherever the file has got to.
    section.offset = offset_;
    if (section.type == SHT_NOBITS) return;
    segment.file_size = segment.memory_size;
    offset_ = segment.offset.value + segment.file_size;
    section.offset = offset_ - section.size();
  }

  Linked& linked_;
  const Program& program_;
  const Style& style_;
  std::vector<OutputSection*> sections_;
  uint64_t address_ = 0;
  uint64_t offset_ = 0;
};

Segment AsSegment(const OutputSection& section) {
  return {.address = ElfAddress(section.address),
          .memory_size = section.size(),
          .offset = FileOffset(*section.offset),
          .file_size = section.type == SHT_NOBITS ? 0 : section.size(),
          .executable = (section.flags & SHF_EXECINSTR) != 0,
          .writable = (section.flags & SHF_WRITE) != 0,
          .is_section = true};
}

void AddProgramHeaders(Linked& linked) {
  const auto add = [&](uint32_t type, const Segment& segment, uint64_t alignment) {
    const uint32_t flags = PF_R | (segment.executable ? PF_X : 0) | (segment.writable ? PF_W : 0);
    linked.elf.program_headers.push_back({type, flags, segment.offset.value, segment.address.value,
                                          segment.address.value, segment.file_size,
                                          segment.memory_size, alignment});
  };
  for (const Segment& segment : linked.segments) {
    add(PT_LOAD, segment, linked.model.program.page_size);
  }
  for (const auto& [name, type] : {std::pair(".note.gnu.build-id", PT_NOTE),
                                   {".dynamic", PT_DYNAMIC},
                                   {".eh_frame_hdr", PT_GNU_EH_FRAME},
                                   {".tbss", PT_TLS}}) {
    if (const uint32_t index = linked.IndexOf(name)) {
      add(type, AsSegment(linked.elf.sections[index]), linked.elf.sections[index].alignment);
    }
  }
}

}  // namespace

void DeclareSections(Linked& linked) {
  const Program& program = linked.model.program;
  const Notation& notation = linked.model.notation;
  std::vector<OutputSection> sections = LinkerMadeSections(linked.model);
  for (const Section& section : program.sections) sections.push_back(Declare(section));

  if (notation.extended_section_numbers) {
    linked.elf.sections.resize(1 + kFillerSections, {.name = ".filler"});
  }
  for (size_t rank = 0; rank <= kRoleCount; ++rank) {
    for (const OutputSection& section : sections) {
      const size_t own_rank = StyleOf(program.linker).rank[RoleOf(section)];
      if ((PagesApart(program, section) ? kRoleCount : own_rank) == rank) linked.elf.Add(section);
    }
  }
  for (const Section& section : program.sections) {
    linked.section_indexes.push_back(linked.IndexOf(section.name));
  }
  if (std::ranges::count(notation.marks, Mark::kThreadLocal, &Mark::kind) != 0) {
    linked.elf.Add({.name = ".tbss", .type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE | SHF_TLS});
  }
  linked.elf.Add({.name = ".comment", .zeros = 1});
}

void PlaceSections(Linked& linked) {
  Placer(linked).Run();
  if (const uint32_t index = linked.IndexOf(".tbss")) {
    // It takes no room, so it shares its addresses with other sections.
    OutputSection& tbss = linked.elf.sections[index];
    tbss.address = linked.SectionOf(0).address;
    tbss.offset = linked.SectionOf(0).offset;
    tbss.zeros = linked.SectionOf(0).size();
  }
  if (linked.model.notation.has_program_headers()) return AddProgramHeaders(linked);
  linked.segments.clear();
  for (const OutputSection& section : linked.elf.sections) {
    if (TakesRoom(section)) linked.segments.push_back(AsSegment(section));
  }
}

}  // namespace sanesym::corpus
