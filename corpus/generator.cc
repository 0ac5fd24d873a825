// Every choice is drawn whether or not it applies, so that a byte always has the same meaning.
#include "corpus/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "corpus/choices.h"

namespace sanesym::corpus {
namespace {

// Around this many bytes an untyped symbol stops being taken for a function.
constexpr uint64_t kLongStretch = 64 << 10;

class Generator {
 public:
  explicit Generator(Bytes stream) : choices_(stream) {}

  Model Run() && {
    choices_.NextRecord();
    ChooseProgram();
    ChooseNotation();
    ChooseSections();
    while (choices_.NextRecord()) AddEntity();
    FinishSections();
    return {std::move(program_), std::move(notation_)};
  }

 private:
  void ChooseProgram() {
    using enum Linker;
    program_.target =
        choices_.Among({kAmd64, kIa32, kArm64, kArm32, kArm32, kMips32, kMips64, kPowerV1, kPowerV1,
                        kPowerV1, kPowerV2, kRv32, kRv64, kS390x, kArcV2, kAmd64});
    program_.linker = choices_.Among({kGnuLd, kGold, kLld, kMold, kFlat});
    program_.page_size = choices_.Among({0x1000, 0x2000, 0x4000, 0x10000});
    const uint64_t upper_half = program_.target.format.is_64_bit ? 0xffffffff81000000 : 0xc0000000;
    program_.base = choices_.Among<uint64_t>({0, 0x400000, 0x10000, 0x7fff0000, 0, upper_half});
    program_.at_top = choices_.OneIn(8);
    program_.position_independent = choices_.OneIn(2);
  }

  void ChooseNotation() {
    using enum Headers;
    Target& target = program_.target;
    notation_.tables =
        choices_.Among({Tables::kSymtab, Tables::kBoth, Tables::kBoth, Tables::kDynsym});
    notation_.headers = choices_.Among(
        {kBoth, kBoth, kBoth, kBoth, kBoth, kBoth, kNoProgramHeaders, kNoSectionHeaders});
    // With one segment and no sections, nothing tells a descriptor from code.
    if (target.has_descriptors && program_.linker == Linker::kFlat &&
        !notation_.has_section_headers()) {
      notation_.headers = kBoth;
    }
    if (!notation_.has_section_headers()) notation_.tables = Tables::kDynsym;
    if (!notation_.has_program_headers()) notation_.tables = Tables::kSymtab;
    // Rare, because such a file takes a hundred times as long as others.
    notation_.extended_section_numbers = choices_.Below(256) == 0xa5 && !notation_.has_dynsym();
    notation_.hash = choices_.Among({HashTable::kGnu, HashTable::kSysv});
    notation_.unwind =
        choices_.Among({Unwind::kWithHeader, Unwind::kWithoutHeader, Unwind::kAbsolute});
    notation_.dot_symbols = choices_.OneIn(2) && target.has_descriptors;
    notation_.relocated_descriptors =
        choices_.OneIn(2) && target.has_descriptors && notation_.has_dynsym();
    notation_.mips_bit_in_symtab = choices_.OneIn(2) && target.machine == EM_MIPS;
    notation_.table_order = choices_.Below(256);
    // Objects assembled by hand do not state their ABI.
    if (choices_.OneIn(4) && target.has_descriptors) target.flags = 0;
  }

  void ChooseSections() {
    const auto apart = [&] { return choices_.Among<uint64_t>({0, 1, 0x800}); };
    program_.sections = {
        {".text", Contents::kCode},
        {".init", Contents::kCode, 0, 4},
        {".rodata", Contents::kConstants},
        {".data", Contents::kData, 0, 8},
        {".bss", Contents::kZeros, 0, choices_.Among<uint64_t>({8, 64, 0x1000})},
        {".text.far", Contents::kCode, 0, 16, apart()},
        {".ldata", Contents::kData, 0, 16, apart()},
        {".lbss", Contents::kZeros, 0, 16, apart()},
    };
    tail_padding_ = choices_.Among({0, 0, 4, 32});
  }

  // Section sizes grow as entities are added, and serve as the place for the next one.
  void AddEntity() {
    const size_t index = choices_.Among({0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 4, 4, 5, 6, 7});
    Section& section = program_.sections[index];
    const bool code = section.contents == Contents::kCode;
    const uint64_t unit = code ? program_.target.code_unit : 1;
    Entity entity{.section = index,
                  .start = section.size + unit * choices_.Among({0, 0, 0, 1, 3, 16}),
                  .size = ChooseSize(section.contents, unit)};
    const std::string stem = fmt::format("{}{}", code ? "fn" : "var", ++entity_count_);
    entity.instructions = ChooseInstructions(code);
    entity.listing = ChooseListing(code, entity.size);
    entity.names = {{stem, ChooseBinding()}};
    AddAliases(entity, unit);
    section.size = entity.start + entity.size;
    AddIntruders(entity, unit);
    AddMarks(entity, unit);
    program_.entities.push_back(std::move(entity));
  }

  uint64_t ChooseSize(Contents contents, uint64_t unit) {
    const uint64_t usual =
        choices_.Among<uint64_t>({16, unit, 2 * unit, kDescriptorSize - unit, kDescriptorSize,
                                  kDescriptorSize, kDescriptorSize + unit, 100});
    const uint64_t large = contents == Contents::kZeros
                               ? choices_.Among<uint64_t>({0x3001, 0x1000000})
                               : choices_.Among({kLongStretch, kLongStretch + unit});
    return choices_.OneIn(contents == Contents::kZeros ? 3 : 32) ? large : usual;
  }

  uint8_t ChooseBinding() { return choices_.Among({STB_GLOBAL, STB_GLOBAL, STB_LOCAL, STB_WEAK}); }

  InstructionSet ChooseInstructions(bool code) {
    using enum InstructionSet;
    const InstructionSet mips = choices_.Among({kUsual, kMicroMips, kMips16});
    if (!code || mips == kUsual) return kUsual;
    if (program_.target.machine == EM_ARM) return kThumb;
    return program_.target.machine == EM_MIPS ? mips : kUsual;
  }

  Listing ChooseListing(bool code, uint64_t size) {
    const Target& target = program_.target;
    Listing listing{.has_symbols = !choices_.OneIn(12)};
    if (choices_.OneIn(4)) listing.size = StatedSize::kZero;
    if (choices_.OneIn(64)) listing.size = StatedSize::kPastSection;
    using enum StatedType;
    listing.type = choices_.Among({kTrue, kTrue, kTrue, kTrue, kNone, kNone, kIndirect, kAsData});
    const bool descriptor = code && target.has_descriptors;
    if ((listing.type == kIndirect && !code) || (listing.type == kAsData && !descriptor) ||
        (descriptor && !notation_.has_section_headers())) {
      listing.type = kTrue;
    }
    listing.has_unwind_entry = choices_.OneIn(2) && code;
    listing.has_local_entry = choices_.OneIn(2) && code && size > 8 && target.machine == EM_PPC64 &&
                              !target.has_descriptors;
    return listing;
  }

  void AddAliases(Entity& entity, uint64_t unit) {
    const std::string stem = entity.names[0].text;
    const uint64_t count = choices_.Among({0, 0, 0, 1, 1, 2});
    const uint64_t first_spelling = choices_.Below(5);
    const std::array spellings = {"__" + stem, stem + "_alias", "_" + stem, "a" + stem.substr(1),
                                  "z" + stem.substr(1)};
    for (uint64_t index = 0; index < 2; ++index) {
      Name alias{spellings[(first_spelling + index) % spellings.size()], ChooseBinding()};
      const auto version = choices_.Among({Version::kNone, Version::kDefault, Version::kHidden});
      if (alias.binding != STB_LOCAL) alias.version = version;
      if (index < count) entity.names.push_back(std::move(alias));
    }
    const uint64_t head = choices_.Among({unit, uint64_t{0}});
    if (choices_.OneIn(8) && entity.listing.size == StatedSize::kTrue && head < entity.size) {
      entity.names.push_back(
          {stem.substr(0, 1) + std::to_string(entity_count_), STB_LOCAL, Version::kNone, head});
    }
  }

  // Adds an entity inside the host, and one that starts inside it and ends after it.
  void AddIntruders(const Entity& host, uint64_t unit) {
    const uint64_t units = host.size / unit;
    const uint64_t inner_start = 1 + choices_.Below(std::clamp<uint64_t>(units, 2, 257) - 1);
    const uint64_t inner_units = choices_.Among<uint64_t>({1, 2, units - inner_start});
    const uint64_t late_start = choices_.Among<uint64_t>({units - 1, inner_start + 1});
    const bool nests = choices_.OneIn(5);
    const bool overlaps = choices_.OneIn(8);
    const bool inner_unsized = choices_.OneIn(6);
    const uint8_t binding = ChooseBinding();
    // Where a size may be the descriptor's, the file cannot express an overlap.
    const bool descriptors = program_.target.has_descriptors && IsCode(host);
    if (units < 2 || !host.listing.has_symbols || host.listing.size != StatedSize::kTrue ||
        (descriptors && host.size == kDescriptorSize) ||
        (descriptors && notation_.dot_symbols && !notation_.has_symtab())) {
      return;
    }
    const auto add = [&](const char* suffix, uint64_t start, uint64_t size, bool unsized) {
      if (descriptors && size * unit == kDescriptorSize) return;
      program_.entities.push_back({{{host.names[0].text + suffix, binding}},
                                   host.section,
                                   host.start + start * unit,
                                   size * unit,
                                   host.instructions,
                                   {.size = unsized ? StatedSize::kZero : StatedSize::kTrue}});
      uint64_t& end = program_.sections[host.section].size;
      end = std::max(end, host.start + (start + size) * unit);
    };
    if (nests)
      add("_inner", inner_start, std::min(inner_units, units - inner_start), inner_unsized);
    if (overlaps && late_start != inner_start && late_start < units) {
      add("_late", late_start, units - late_start + 2, false);
    }
  }

  void AddMarks(const Entity& entity, uint64_t unit) {
    const std::string& stem = entity.names[0].text;
    uint64_t& end = program_.sections[entity.section].size;
    const auto add = [&](Mark::Kind kind, std::string name, uint64_t place) {
      notation_.marks.push_back({kind, std::move(name), entity.section, place});
    };
    const uint64_t middle = entity.start + entity.size / unit / 2 * unit;
    if (choices_.OneIn(6) && middle != entity.start) add(Mark::kLabel, stem + "_loop", middle);

    const uint64_t marker = choices_.Below(40);
    if (marker == 36) add(Mark::kEndMarker, stem + "_end", end);
    if (marker == 37) add(Mark::kEndMarker, "__stop_" + stem, end);
    if (marker == 38) add(Mark::kEndMarker, "_e" + stem + "text", end);
    if (marker == 39 && IsCode(entity)) {
      add(Mark::kEndMarker, stem + "_limit", end);
      end += kLongStretch + unit;
    }

    const uint64_t place = choices_.Among({entity.start, middle, entity.start + entity.size});
    const char* mapping_symbol = MappingSymbol(entity, choices_.Below(4));
    if (mapping_symbol != nullptr) add(Mark::kMappingSymbol, mapping_symbol, place);
    const uint64_t stray = choices_.Below(64);
    constexpr uint64_t kFirstStray = 44;
    if (stray < kFirstStray) return;
    constexpr std::array kKinds = {Mark::kThreadLocal, Mark::kAbsolute,   Mark::kCommon,
                                   Mark::kUndefined,   Mark::kSourceFile, Mark::kSectionSymbol,
                                   Mark::kUnallocated, Mark::kUnnamed};
    const uint64_t pick = stray - kFirstStray;
    if (pick < 2 * kKinds.size()) return add(kKinds[pick / 2], "not_" + stem, place);
    if (pick == 2 * kKinds.size()) return add(Mark::kBadSection, "bad_" + stem, place);
    const std::array labels = {program_.target.machine == EM_MIPS ? "$L" : ".L", ".annobin_",
                               "L0\001"};
    add(Mark::kAssemblerLabel, labels[pick % labels.size()] + stem, place);
  }

  [[nodiscard]] const char* MappingSymbol(const Entity& entity, uint64_t choice) const {
    const uint16_t machine = program_.target.machine;
    if (choice == 0 || (machine != EM_ARM && machine != EM_AARCH64 && machine != EM_RISCV)) {
      return nullptr;
    }
    if (choice == 1 || !IsCode(entity)) return choice == 3 ? "$d.7" : "$d";
    if (machine == EM_ARM) return entity.instructions == InstructionSet::kThumb ? "$t" : "$a.0";
    if (choice == 2) return "$x";
    return machine == EM_RISCV ? "$xrv64i2p1_m2p0" : "$x.12";
  }

  [[nodiscard]] bool IsCode(const Entity& entity) const {
    return program_.sections[entity.section].contents == Contents::kCode;
  }

  // Pads the sections that are used, and removes the others.
  void FinishSections() {
    if (program_.sections[0].size == 0) program_.sections[0].size = 16;
    // Without sections, nothing would keep a guess of 24 bytes from running into the next one.
    if (notation_.dot_symbols && !notation_.has_section_headers()) tail_padding_ = kDescriptorSize;
    std::vector<Section> used;
    std::vector<size_t> new_index;
    for (Section& section : program_.sections) {
      new_index.push_back(used.size());
      if (section.size != 0) used.emplace_back(std::move(section)).size += tail_padding_;
    }
    program_.sections = std::move(used);
    for (Entity& entity : program_.entities) entity.section = new_index[entity.section];
    for (Mark& mark : notation_.marks) mark.section = new_index[mark.section];
  }

  Choices choices_;
  Program program_;
  Notation notation_;
  uint64_t tail_padding_ = 0;
  size_t entity_count_ = 0;
};

}  // namespace

Model Generate(Bytes stream) { return Generator(stream).Run(); }

}  // namespace sanesym::corpus
