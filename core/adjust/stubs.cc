#include "core/adjust/stubs.h"

#include <algorithm>
#include <optional>

#include "core/adjust/architecture.h"
#include "core/adjust/stub_names.h"
#include "core/elf/dynamic.h"

namespace sanesym {
namespace {

struct PlacedStub : Stub {
  ElfAddress address;
  // Stubs in .plt.got use ordinary slots of the offset table; the others have their own.
  bool shares_slot = false;
};

void DecodeSection(const ElfFile& file, const ElfSection& section, const StubRules& rules,
                   std::vector<PlacedStub>& stubs) {
  const size_t first = stubs.size();
  for (size_t at = 0; at < section.contents.size(); at += rules.alignment) {
    const StubSite site{file, section.address + at, section.contents.subspan(at)};
    std::optional<Stub> stub = rules.decode(site);
    if (!stub) continue;
    stub->slot &= file.max_address();
    if (stubs.size() > first && site.address - stubs.back().address < stubs.back().size) {
      // Without its first instruction, a stub may still read as a stub for the same slot.
      if (stub->slot == stubs.back().slot) continue;
      stubs.back().size = site.address - stubs.back().address;
    }
    stub->size = std::min<size_t>(stub->size, site.code.size());
    stubs.push_back({*stub, site.address, section.name == ".plt.got"});
  }
}

class Slots {
 public:
  // Only those within `wanted`.
  Slots(const ElfFile& file, const StubRules& rules, Extent wanted) : file_(file), rules_(rules) {
    const auto keep = [&](const Relocation& relocation) {
      if (!wanted.Contains(relocation.place)) return;
      const uint32_t type = relocation.type;
      if (type == rules.jump_slot || type == rules.global_data || type == rules.indirect) {
        relocations_.push_back(relocation);
      }
    };
    ForEachRelocation(file, keep, LeadingRelative::kMaySkip);
    std::ranges::sort(relocations_, {}, &Relocation::place);
  }

  [[nodiscard]] std::vector<LinkedStub> Link(std::span<const PlacedStub> stubs,
                                             uint64_t table_base) const {
    std::vector<LinkedStub> linked;
    for (const PlacedStub& stub : stubs) {
      const ElfAddress slot((stub.slot + (stub.relative_to_table ? table_base : 0)) &
                            file_.max_address());
      const auto found = std::ranges::equal_range(relocations_, slot, {}, &Relocation::place);
      if (found.size() != 1) continue;
      const Relocation& relocation = found.front();
      const Extent extent{stub.address, stub.address + (stub.size - 1)};
      if (relocation.type == rules_.indirect) {
        const uint64_t stored = file_.ReaderAt(slot).Unsigned(file_.address_size());
        linked.push_back(
            {extent, 0, relocation.addend.value_or(stored) & ~ArchitectureOf(file_).isa_bit});
      } else if (relocation.symbol != 0 &&
                 (relocation.type == rules_.global_data) == stub.shares_slot) {
        linked.push_back({extent, relocation.symbol});
      }
    }
    return linked;
  }

 private:
  const ElfFile& file_;
  const StubRules& rules_;
  std::vector<Relocation> relocations_;
};

// Most linkers count slots from .got.plt, but mold from .got. The right base explains more stubs.
std::vector<LinkedStub> LinkFromUnknownBase(const ElfFile& file, const Slots& slots,
                                            std::span<const PlacedStub> stubs) {
  const ElfSection* got = file.FindSection(".got");
  const ElfSection* got_plt = file.FindSection(".got.plt");
  const std::optional<uint64_t> usual =
      got_plt != nullptr ? got_plt->address.value : DynamicTable(file).Value(DT_PLTGOT);
  std::vector<LinkedStub> by_usual;
  if (usual) by_usual = slots.Link(stubs, *usual);
  if (got == nullptr || got->address.value == usual) return by_usual;
  std::vector<LinkedStub> by_got = slots.Link(stubs, got->address.value);
  if (by_got.size() == by_usual.size()) return {};
  return by_got.size() > by_usual.size() ? by_got : by_usual;
}

// The names of indirect functions, by their resolver's address.
class IndirectFunctions {
 public:
  IndirectFunctions(const SymbolsByIndex& symbols, const SymbolSet& set) {
    for (size_t index = 0; index < symbols.size; ++index) {
      const RawSymbol symbol = symbols.at(index);
      if (symbol.type == SymbolType::kIndirectFunction && symbol.name != kDamagedName &&
          set.RegionOf(symbol) != nullptr) {
        symbols_.push_back(symbol);
      }
    }
    std::ranges::sort(symbols_, {}, &RawSymbol::value);
  }

  [[nodiscard]] std::span<const RawSymbol> At(uint64_t resolver) const {
    return std::ranges::equal_range(symbols_, resolver, {}, &RawSymbol::value);
  }

 private:
  std::vector<RawSymbol> symbols_;
};

}  // namespace

std::vector<const ElfSection*> StubSections(const ElfFile& file) {
  std::vector<const ElfSection*> sections;
  if (ArchitectureOf(file).stubs.decode == nullptr) return sections;
  for (const std::string_view name : kStubSections) {
    const ElfSection* section = file.FindSection(name);
    if (section != nullptr && section->extent && section->executable()) sections.push_back(section);
  }
  return sections;
}

std::vector<LinkedStub> FindStubs(const ElfFile& file) {
  const StubRules& rules = ArchitectureOf(file).stubs;
  std::vector<PlacedStub> stubs;
  for (const ElfSection* section : StubSections(file)) DecodeSection(file, *section, rules, stubs);
  if (stubs.empty()) return {};
  if (std::ranges::any_of(stubs, &Stub::relative_to_table))
    return LinkFromUnknownBase(file, Slots(file, rules, kAllAddresses), stubs);
  const auto [lowest, highest] = std::ranges::minmax(stubs, {}, &Stub::slot);
  return Slots(file, rules, {ElfAddress(lowest.slot), ElfAddress(highest.slot)}).Link(stubs, 0);
}

Result<void> AddStubSymbols(std::span<const LinkedStub> stubs, size_t dynsym_size, SymbolSet& set) {
  const auto at = [&](size_t index) { return set.symbols[index]; };
  return AddStubSymbols(stubs, {set.symbols.size(), dynsym_size, at}, set);
}

Result<void> AddStubSymbols(std::span<const LinkedStub> stubs, const SymbolsByIndex& symbols,
                            SymbolSet& set) {
  // Far above the aliases of any real function, and it keeps the work linear.
  constexpr size_t kMaxCalleeNames = 32;
  std::optional<IndirectFunctions> indirect;
  if (std::ranges::find(stubs, 0U, &LinkedStub::symbol) != stubs.end())
    indirect.emplace(symbols, set);
  StubNames names(set);
  for (const LinkedStub& stub : stubs) {
    if (set.regions.size() >= kUndefinedRegion ||
        stub.symbol >= std::max<size_t>(symbols.dynsym_size, 1))
      continue;
    const RawSymbol imported = stub.symbol == 0 ? RawSymbol{} : symbols.at(stub.symbol);
    // Each of an indirect function's names gets a symbol, and the sanitizer picks among them.
    const std::span<const RawSymbol> callees =
        stub.symbol == 0 ? indirect->At(stub.resolver) : std::span(&imported, 1);
    if (callees.size() > kMaxCalleeNames) continue;
    set.regions.push_back({stub.extent, /*executable=*/true});
    for (const RawSymbol& callee : callees) {
      if (callee.name == kDamagedName) continue;
      const VersionedName name = SplitVersion(set.names.Get(callee.name));
      if (name.name.empty()) continue;
      SANESYM_TRY(names.Add(set.symbols.size(), name.name));
      set.symbols.push_back(
          RawSymbol{.value = stub.extent.first.value,
                    .size = stub.extent.size(),
                    .region = static_cast<uint32_t>(set.regions.size() - 1),
                    .type = SymbolType::kFunction,
                    .binding = callee.binding,
                    .source = SymbolSource::kStub,
                    .hidden_version = callee.hidden_version || name.hidden_version});
    }
  }
  return std::move(names).Apply();
}

}  // namespace sanesym
