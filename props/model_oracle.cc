#include "props/model_oracle.h"

#include <algorithm>
#include <utility>

namespace sanesym::props {
namespace {

using corpus::kDescriptorSize;
using corpus::Linked;
using corpus::WrittenSymbol;

bool IsFunction(const PlainSymbol& symbol) {
  return symbol.type == SymbolType::kFunction || symbol.type == SymbolType::kIndirectFunction;
}

SymbolType TypeOf(uint8_t type) {
  if (type == STT_NOTYPE) return SymbolType::kUntyped;
  if (type == STT_FUNC) return SymbolType::kFunction;
  if (type == STT_GNU_IFUNC) return SymbolType::kIndirectFunction;
  return type == STT_OBJECT ? SymbolType::kObject : SymbolType::kOther;
}

Binding BindingOf(uint8_t binding) {
  if (binding == STB_LOCAL) return Binding::kLocal;
  return binding == STB_WEAK ? Binding::kWeak : Binding::kGlobal;
}

// The section, or with no section headers the segment, of a symbol that claims this section.
std::optional<Region> RegionOf(const Linked& linked, uint32_t index, uint64_t address) {
  if (index >= linked.elf.sections.size()) return std::nullopt;
  const OutputSection& section = linked.elf.sections[index];
  if ((section.flags & SHF_ALLOC) == 0) return std::nullopt;
  if (!linked.elf.has_section_headers) {
    const Segment* segment = linked.SegmentAt(address);
    if (segment == nullptr) return std::nullopt;
    return Region{segment->extent(), segment->executable};
  }
  const ElfAddress first(section.address);
  return Region{{first, first + (section.size() - 1)}, (section.flags & SHF_EXECINSTR) != 0};
}

uint32_t SectionHolding(const Linked& linked, uint64_t address) {
  return *std::ranges::find_if(linked.section_indexes, [&](uint32_t index) {
    return address - linked.elf.sections[index].address < linked.elf.sections[index].size();
  });
}

// Rule 2, but for the size of a function whose descriptor says 24.
PlainSymbol Adjust(const Linked& linked, const WrittenSymbol& written, bool has_descriptor) {
  const OutputSymbol& entry = written.entry;
  PlainSymbol symbol{written.name,
                     entry.value,
                     entry.size,
                     TypeOf(entry.type),
                     BindingOf(entry.binding),
                     written.dynamic ? SymbolSource::kDynsym : SymbolSource::kSymtab,
                     written.version == corpus::Version::kHidden};
  if (IsFunction(symbol) && (linked.elf.machine == EM_ARM || linked.elf.machine == EM_MIPS)) {
    symbol.start &= ~uint64_t{1};
  }
  uint32_t section = entry.section;
  if (has_descriptor) {
    symbol.start = linked.descriptors.at(entry.value);
    section = SectionHolding(linked, symbol.start);
    if (symbol.type == SymbolType::kObject) symbol.type = SymbolType::kFunction;
  } else if (!linked.descriptors.empty() && IsFunction(symbol) && symbol.name.starts_with('.')) {
    symbol.name.erase(0, 1);
  }
  if (entry.reserved_index == 0) symbol.region = RegionOf(linked, section, symbol.start);
  return symbol;
}

uint64_t SizeBehindDescriptor(const Linked& linked, const PlainSymbol& function,
                              const std::vector<Extent>& unwind_entries) {
  uint64_t dot_size = 0;
  uint64_t guess =
      std::min(kDescriptorSize - 1, function.region->extent.last.value - function.start) + 1;
  for (const WrittenSymbol& other : linked.symbols) {
    if (other.entry.section == linked.IndexOf(".opd")) {
      const uint64_t start = linked.descriptors.at(other.entry.value);
      if (start > function.start) guess = std::min(guess, start - function.start);
    } else if (other.entry.type == STT_FUNC && other.name.starts_with('.') &&
               other.entry.value == function.start) {
      dot_size = std::max(dot_size, other.entry.size);
    }
  }
  if (dot_size != 0) return dot_size;
  const auto entry = std::ranges::find(unwind_entries, ElfAddress(function.start), &Extent::first);
  return entry == unwind_entries.end() ? guess : entry->size();
}

}  // namespace

Oracle OracleFor(const Linked& linked) {
  std::vector<Extent> unwind_entries;
  if (linked.model.notation.shows_unwind_entries()) unwind_entries = linked.unwind_entries;
  const uint32_t opd = linked.descriptors.empty() ? UINT32_MAX : linked.IndexOf(".opd");
  std::vector<PlainSymbol> admitted;
  for (const WrittenSymbol& written : linked.symbols) {
    const bool has_descriptor = written.entry.section == opd;
    PlainSymbol symbol = Adjust(linked, written, has_descriptor);
    if (has_descriptor && symbol.size == kDescriptorSize) {
      symbol.size = SizeBehindDescriptor(linked, symbol, unwind_entries);
    }
    if (IsAdmitted(symbol, symbol.name, linked.elf.machine)) admitted.push_back(std::move(symbol));
  }
  return {std::move(admitted), std::move(unwind_entries)};
}

}  // namespace sanesym::props
