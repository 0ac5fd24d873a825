#include "core/elf/symbol_table.h"

#include <array>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/elf/dynamic.h"
#include "core/elf/records.h"

namespace sanesym {
namespace {

constexpr uint16_t kHiddenVersionBit = 0x8000;

Bytes ContentsLinkedTo(const ElfFile& file, const ElfSection& table, uint32_t type) {
  const size_t index = &table - file.sections().data();
  for (const ElfSection& section : file.sections()) {
    if (section.type == type && section.link == index) return section.contents;
  }
  return {};
}

std::optional<SymbolTable> FromSection(const ElfFile& file, uint32_t type, Damage& damage) {
  const ElfSection* section = file.FindSectionOfType(type);
  if (section == nullptr || section->size == 0) return std::nullopt;
  const auto report = [&](std::string_view fault) {
    damage.push_back(fmt::format("{} {}", type == SHT_SYMTAB ? ".symtab" : ".dynsym", fault));
    return std::nullopt;
  };
  const size_t entry_size = RecordSize<Elf64_Sym>(file);
  if (section->contents.empty()) return report("cannot be read");
  if (section->entry_size != entry_size && section->entry_size != 0) {
    return report(fmt::format("claims {} bytes for each symbol", section->entry_size));
  }
  const std::span<const ElfSection> sections = file.sections();
  if (section->link >= sections.size() || sections[section->link].type != SHT_STRTAB ||
      sections[section->link].contents.empty()) {
    return report("has no string table");
  }
  if (section->size % entry_size != 0) report("ends inside a symbol");
  return SymbolTable{.file = &file,
                     .source = type == SHT_SYMTAB ? SymbolSource::kSymtab : SymbolSource::kDynsym,
                     .entries = section->contents,
                     .strings = sections[section->link].contents,
                     .versions = ContentsLinkedTo(file, *section, SHT_GNU_versym),
                     .extended_indexes = ContentsLinkedTo(file, *section, SHT_SYMTAB_SHNDX)};
}

std::optional<SymbolTable> FromDynamicTable(const ElfFile& file, Damage& damage) {
  const DynamicTable dynamic(file);
  if (!dynamic.Value(DT_SYMTAB)) return std::nullopt;
  const std::optional<uint64_t> size = dynamic.SymbolCount().and_then(
      [&](uint64_t count) { return CheckedMultiply(count, RecordSize<Elf64_Sym>(file)); });
  const auto entries = size ? Slice(dynamic.BytesAt(DT_SYMTAB), 0, *size) : std::nullopt;
  const auto strings = Slice(dynamic.BytesAt(DT_STRTAB), 0, dynamic.Value(DT_STRSZ).value_or(0));
  if (!entries || !strings) {
    damage.emplace_back("PT_DYNAMIC does not lead to whole symbol, string and hash tables");
    return std::nullopt;
  }
  return SymbolTable{.file = &file,
                     .source = SymbolSource::kDynsym,
                     .entries = *entries,
                     .strings = *strings,
                     .versions = dynamic.BytesAt(DT_VERSYM),
                     .has_sections = false};
}

constexpr auto kTypes = [] {
  std::array<SymbolType, 16> types{};
  types.fill(SymbolType::kOther);
  types[STT_NOTYPE] = SymbolType::kUntyped;
  types[STT_OBJECT] = SymbolType::kObject;
  types[STT_COMMON] = SymbolType::kObject;
  types[STT_FUNC] = SymbolType::kFunction;
  types[STT_GNU_IFUNC] = SymbolType::kIndirectFunction;
  types[STT_TLS] = SymbolType::kThreadLocal;
  return types;
}();

constexpr auto kBindings = [] {
  std::array<Binding, 16> bindings{};
  bindings.fill(Binding::kGlobal);
  bindings[STB_LOCAL] = Binding::kLocal;
  bindings[STB_WEAK] = Binding::kWeak;
  return bindings;
}();

uint32_t ExtendedIndex(const SymbolTable& table, size_t index) {
  ByteReader extended(table.extended_indexes, table.file->order());
  extended.Seek(index * 4);
  return extended.U32();
}

// Adds a table's sections, or its segments, to the set's regions and finds each symbol's.
class RegionFinder {
 public:
  RegionFinder(const SymbolTable& table, std::vector<Region>& regions) : table_(table) {
    const auto add = [&](Extent extent, bool executable) -> uint32_t {
      const Extent moved{extent.first + table.shift, extent.last + table.shift};
      if (moved.last < moved.first || regions.size() >= kUndefinedRegion) return kDamagedRegion;
      regions.push_back({moved, executable});
      return regions.size() - 1;
    };
    if (!table.has_sections) {
      for (const Segment& segment : table.file->segments()) {
        regions_.push_back(add(segment.extent(), segment.executable));
      }
      return;
    }
    for (const ElfSection& section : table.file->sections()) {
      if (!section.allocated()) {
        regions_.push_back(kUnallocatedRegion);
      } else if ((section.flags & SHF_TLS) != 0) {
        regions_.push_back(kThreadLocalRegion);
      } else if (!section.extent) {
        regions_.push_back(section.size == 0 ? kEmptyRegion : kDamagedRegion);
      } else {
        regions_.push_back(add(*section.extent, section.executable()));
      }
    }
  }

  [[nodiscard]] uint32_t Find(const Elf64_Sym& symbol, size_t index) const {
    uint32_t section = symbol.st_shndx;
    if (section == SHN_UNDEF) return kUndefinedRegion;
    if (section == SHN_COMMON) return kCommonRegion;
    if (section >= SHN_LORESERVE && section != SHN_XINDEX) return kAbsoluteRegion;
    if (!table_.has_sections) {
      const Segment* segment = table_.file->SegmentAt(ElfAddress(symbol.st_value));
      return segment == nullptr ? kEmptyRegion : regions_[segment - table_.file->segments().data()];
    }
    if (section == SHN_XINDEX) {
      section = ExtendedIndex(table_, index);
      if (section == SHN_UNDEF) return kDamagedRegion;
    }
    return section < regions_.size() ? regions_[section] : kDamagedRegion;
  }

 private:
  const SymbolTable& table_;
  std::vector<uint32_t> regions_;
};

Result<void> AppendTable(const SymbolTable& table, SymbolSet& set) {
  const Result<NameTable> names = set.names.Borrow(AsText(table.strings));
  SANESYM_TRY(names);
  const RegionFinder regions(table, set.regions);

  const size_t first = set.symbols.size();
  set.symbols.resize(first + table.size());

  constexpr size_t kPart = 1 << 15;
  const size_t entry_size = RecordSize<Elf64_Sym>(*table.file);
  ParallelFor((table.size() + kPart - 1) / kPart, [&](size_t part) {
    size_t index = part * kPart;
    RawSymbol* next = &set.symbols[first + index];
    ByteReader versions(table.versions, table.file->order());
    versions.Seek(index * 2);
    const Bytes entries = table.entries.subspan(index * entry_size,
                                                std::min(kPart, table.size() - index) * entry_size);
    ForEachRecord<Elf64_Sym>(*table.file, entries, [&](const Elf64_Sym& symbol) {
      *next++ = {.value = symbol.st_value + table.shift,
                 .size = symbol.st_size,
                 .name = names->At(symbol.st_name),
                 .region = regions.Find(symbol, index++),
                 .type = kTypes[ELF64_ST_TYPE(symbol.st_info)],
                 .binding = kBindings[ELF64_ST_BIND(symbol.st_info)],
                 .source = table.source,
                 .hidden_version = (versions.U16() & kHiddenVersionBit) != 0};
    });
  });
  if (table.file->type() == ET_REL) {
    size_t index = first;
    for (const uint64_t address : SymbolAddresses(table)) set.symbols[index++].value = address;
  }
  return {};
}

}  // namespace

size_t SymbolTable::size() const { return entries.size() / RecordSize<Elf64_Sym>(*file); }

std::optional<SymbolTable> FindSymtab(const ElfFile& file, Damage& damage) {
  return FromSection(file, SHT_SYMTAB, damage);
}

std::optional<SymbolTable> FindDynsym(const ElfFile& file, Damage& damage) {
  return FromSection(file, SHT_DYNSYM, damage).or_else([&] {
    return FromDynamicTable(file, damage);
  });
}

std::vector<uint64_t> SymbolAddresses(const SymbolTable& table) {
  const std::span<const ElfSection> sections = table.file->sections();
  std::vector<uint64_t> addresses;
  addresses.reserve(table.size());
  ForEachRecord<Elf64_Sym>(*table.file, table.entries, [&](const Elf64_Sym& symbol) {
    uint32_t section = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : SHN_UNDEF;
    if (symbol.st_shndx == SHN_XINDEX) section = ExtendedIndex(table, addresses.size());
    const bool is_placed = section < sections.size() && sections[section].allocated();
    addresses.push_back(symbol.st_value + (is_placed ? sections[section].address.value : 0));
  });
  return addresses;
}

std::optional<uint64_t> FindSymbolValue(const SymbolTable& table, std::string_view name) {
  const std::string spelled = std::string(name) + '\0';
  const std::string_view strings = AsText(table.strings);
  std::optional<uint64_t> value;
  ForEachRecord<Elf64_Sym>(*table.file, table.entries, [&](const Elf64_Sym& symbol) {
    if (!value && symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings.size() &&
        strings.substr(symbol.st_name).starts_with(spelled)) {
      value = symbol.st_value;
    }
  });
  return value;
}

Result<SymbolSet> ReadSymbols(std::span<const SymbolTable> tables, size_t room_for_more) {
  uint64_t count = 0;
  for (const SymbolTable& table : tables) count += table.size();
  if (count > kMaxSymbols) return Fail("{} symbols are over the limit of {}", count, kMaxSymbols);

  SymbolSet set;
  set.symbols.reserve(count + room_for_more);
  for (const SymbolTable& table : tables) {
    SANESYM_TRY(AppendTable(table, set));
  }
  return set;
}

}  // namespace sanesym
