// The symbols and descriptors that a toolchain writes for a model.
#include <algorithm>
#include <utility>

#include "corpus/choices.h"
#include "corpus/link_steps.h"

namespace sanesym::corpus {
namespace {

// Values of st_other.
constexpr uint8_t kMicroMipsFlag = 0x80;
constexpr uint8_t kMips16Flag = 0xf0;
constexpr uint8_t kLocalEntryAt8 = 3 << STO_PPC64_LOCAL_BIT;

constexpr uint32_t kMissingSection = 0xfe00;

bool IsFunction(const Linked& linked, const Entity& entity) {
  return linked.model.program.sections[entity.section].contents == Contents::kCode;
}

uint8_t TypeOf(const Linked& linked, const Entity& entity) {
  if (entity.listing.type == StatedType::kNone) return STT_NOTYPE;
  if (entity.listing.type == StatedType::kIndirect) return STT_GNU_IFUNC;
  return IsFunction(linked, entity) && entity.listing.type == StatedType::kTrue ? STT_FUNC
                                                                                : STT_OBJECT;
}

uint8_t OtherOf(const Entity& entity) {
  if (entity.instructions == InstructionSet::kMicroMips) return kMicroMipsFlag;
  if (entity.instructions == InstructionSet::kMips16) return kMips16Flag;
  return entity.listing.has_local_entry ? kLocalEntryAt8 : 0;
}

uint64_t SizeOf(const Linked& linked, const Entity& entity, const Name& name) {
  if (entity.listing.size == StatedSize::kTrue) return name.size.value_or(entity.size);
  if (entity.listing.size == StatedSize::kZero) return 0;
  // One byte too many.
  const uint64_t address = linked.AddressOf(entity.section, entity.start);
  uint64_t size = linked.SectionOf(entity.section).size() - entity.start + 1;
  const Segment* segment = linked.SegmentAt(address);
  if (segment != nullptr && !linked.elf.has_section_headers) {
    size = segment->memory_size - (address - segment->address.value) + 1;
  }
  return size == kDescriptorSize ? size + 1 : size;
}

void Add(Linked& linked, WrittenSymbol symbol, uint64_t bit_in_dynsym_only = 0) {
  const Notation& notation = linked.model.notation;
  if (notation.has_symtab()) linked.symbols.push_back(symbol);
  if (!notation.has_dynsym() || symbol.entry.binding == STB_LOCAL) return;
  symbol.dynamic = true;
  symbol.entry.value |= bit_in_dynsym_only;
  linked.symbols.push_back(std::move(symbol));
}

void AddName(Linked& linked, const Entity& entity, const Name& name,
             std::optional<uint64_t> descriptor) {
  const Notation& notation = linked.model.notation;
  OutputSymbol entry{.value = linked.AddressOf(entity.section, entity.start),
                     .size = SizeOf(linked, entity, name),
                     .type = TypeOf(linked, entity),
                     .binding = name.binding,
                     .other = OtherOf(entity),
                     .section = linked.section_indexes[entity.section]};
  if (descriptor) {
    if (notation.dot_symbols && notation.has_symtab()) {
      linked.symbols.emplace_back("." + name.text, name.version, entry).entry.type = STT_FUNC;
    }
    if (notation.dot_symbols && entity.listing.size == StatedSize::kTrue && entry.size != 0) {
      entry.size = kDescriptorSize;
    }
    entry.value = *descriptor;
    entry.section = linked.IndexOf(".opd");
  }
  const bool has_isa_bit =
      entity.instructions != InstructionSet::kUsual && entry.type != STT_NOTYPE;
  if (entity.instructions == InstructionSet::kThumb || notation.mips_bit_in_symtab) {
    entry.value |= has_isa_bit;
  }
  Add(linked, {name.text, name.version, entry}, has_isa_bit);
}

void AddMark(Linked& linked, const Mark& mark) {
  WrittenSymbol symbol{.name = mark.name,
                       .entry = {.value = linked.AddressOf(mark.section, mark.place),
                                 .type = STT_NOTYPE,
                                 .binding = STB_LOCAL,
                                 .section = linked.section_indexes[mark.section]}};
  OutputSymbol& entry = symbol.entry;
  // With a type, a size and a global name, it would win if it were taken for an address.
  const auto disguise = [&](uint8_t type, uint32_t section, uint16_t reserved_index = 0) {
    entry = {{}, entry.value, 1, type, STB_GLOBAL, 0, section, reserved_index};
  };
  switch (mark.kind) {
    case Mark::kLabel:
    case Mark::kEndMarker:
    case Mark::kMappingSymbol:
    case Mark::kAssemblerLabel:
      break;
    case Mark::kThreadLocal:
      disguise(STT_TLS, linked.IndexOf(".tbss"));
      break;
    case Mark::kAbsolute:
      disguise(STT_OBJECT, 0, SHN_ABS);
      break;
    case Mark::kCommon:
      disguise(STT_OBJECT, 0, SHN_COMMON);
      break;
    case Mark::kUndefined:
      disguise(STT_FUNC, SHN_UNDEF);
      break;
    case Mark::kSourceFile:
      entry.type = STT_FILE;
      entry.reserved_index = SHN_ABS;
      break;
    case Mark::kSectionSymbol:
      entry.type = STT_SECTION;
      break;
    case Mark::kUnallocated:
      entry.section = linked.IndexOf(".comment");
      break;
    case Mark::kUnnamed:
      symbol.name.clear();
      break;
    case Mark::kBadSection:
      entry.section = kMissingSection + linked.elf.sections.size() / SHN_LORESERVE * SHN_LORESERVE;
      break;
  }
  Add(linked, std::move(symbol));
}

}  // namespace

void FillDescriptors(Linked& linked) {
  if (!linked.model.program.target.has_descriptors || linked.IndexOf(".opd") == 0) return;
  OutputSection& opd = linked.elf.sections[linked.IndexOf(".opd")];
  const bool relocated = linked.model.notation.relocated_descriptors;
  ByteWriter descriptors(linked.elf.format);
  ByteWriter relocations(linked.elf.format);
  linked.descriptors.clear();
  for (const Entity& entity : linked.model.program.entities) {
    if (!IsFunction(linked, entity)) continue;
    const uint64_t address = opd.address + descriptors.size();
    const uint64_t code = linked.AddressOf(entity.section, entity.start);
    linked.descriptors[address] = code;
    // The entry, the table of contents and the environment.
    for (const uint64_t word : {relocated ? 0 : code, opd.address, uint64_t{0}}) {
      descriptors.Word(word);
    }
    for (const uint64_t word : {address, uint64_t{R_PPC64_RELATIVE}, code}) relocations.Word(word);
  }
  opd.contents = std::move(descriptors).Finish();
  if (!relocated) return;
  OutputSection& rela = linked.elf.sections[linked.IndexOf(".rela.dyn")];
  rela.contents = std::move(relocations).Finish();
  rela.entry_size = sizeof(Elf64_Rela);
  rela.link = linked.IndexOf(".dynsym");
}

void ListSymbols(Linked& linked) {
  std::vector<WrittenSymbol>& symbols = linked.symbols;
  symbols.clear();
  auto next_descriptor = linked.descriptors.begin();
  for (const Entity& entity : linked.model.program.entities) {
    std::optional<uint64_t> descriptor;
    if (!linked.descriptors.empty() && IsFunction(linked, entity)) {
      descriptor = next_descriptor++->first;
    }
    if (!entity.listing.has_symbols) continue;
    for (const Name& name : entity.names) AddName(linked, entity, name, descriptor);
  }
  for (const Mark& mark : linked.model.notation.marks) AddMark(linked, mark);

  if (uint64_t state = linked.model.notation.table_order; state != 0) {
    for (size_t count = symbols.size(); count > 1; --count) {
      std::swap(symbols[count - 1], symbols[NextRandom(state) % count]);
    }
  }
  std::ranges::partition(
      symbols, [](const WrittenSymbol& symbol) { return symbol.entry.binding == STB_LOCAL; });
}

}  // namespace sanesym::corpus
