#include "cli/dropin/module.h"

namespace sanesym::cli {

ElfAddress Module::Place(uint64_t stated) const {
  const ElfFile& file = image_.file().elf;
  if (!file.has_made_up_addresses()) return ElfAddress(stated);
  for (const bool code : {true, false}) {
    for (const Segment& section : file.segments()) {
      if (section.executable != code || stated >= section.memory_size) continue;
      if (code || SymbolAt(section.address + stated)) return section.address + stated;
    }
  }
  return kAllAddresses.last;
}

uint64_t Module::AsStated(ElfAddress address) const {
  const ElfFile& file = image_.file().elf;
  const Segment* section = file.has_made_up_addresses() ? file.SegmentAt(address) : nullptr;
  return section == nullptr ? address.value : address - section->address;
}

std::optional<Symbol> Module::SymbolAt(ElfAddress address) const {
  const RangeId id = Resolves(address) ? image_.symbols().Find(address) : kNoRange;
  return id == kNoRange ? std::nullopt : std::optional(image_.symbols()[id]);
}

std::optional<Symbol> Module::FramesAt(ElfAddress address, std::vector<Frame>& frames) const {
  frames.clear();
  if (Resolves(address)) lines_.Lookup(address, frames);
  const std::optional<Symbol> symbol = SymbolAt(address);
  if (symbol && frames.empty())
    frames.push_back({.function = symbol->name(), .start = symbol->start});
  return symbol;
}

std::optional<ElfAddress> Module::AddressOf(std::string_view name) const {
  std::call_once(names_once_, [&] {
    const SymbolIndex& index = image_.symbols();
    for (RangeId id = 0; id < index.size(); ++id) {
      const Symbol symbol = index[id];
      if (symbol.start != symbol.range.first) continue;
      std::vector<std::string_view> names = index.Aliases(id);
      names.push_back(symbol.name());
      for (const std::string_view known : names) {
        const auto [entry, is_new] = address_by_name_.try_emplace(known, symbol.start);
        if (!is_new) entry->second.reset();
      }
    }
  });
  const auto found = address_by_name_.find(name);
  return found == address_by_name_.end() ? std::nullopt : found->second;
}

}  // namespace sanesym::cli
