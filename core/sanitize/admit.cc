#include "core/sanitize/admit.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace sanesym {
namespace {

Event RegionFault(uint32_t region) {
  switch (region) {
    case kUndefinedRegion:
      return Event::kUndefined;
    case kAbsoluteRegion:
      return Event::kAbsolute;
    case kCommonRegion:
      return Event::kCommon;
    case kThreadLocalRegion:
      return Event::kThreadLocal;
    case kUnallocatedRegion:
      return Event::kUnallocated;
    case kDamagedRegion:
      return Event::kDamagedSection;
    case kDamagedDescriptorRegion:
      return Event::kDamagedDescriptor;
    case kAbsentDescriptorRegion:
      return Event::kAbsentDescriptor;
    default:
      return Event::kOutsideSection;
  }
}

bool StartsWith(const char* name, std::string_view prefix) {
  return std::strncmp(name, prefix.data(), prefix.size()) ==
         0;  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

std::optional<Event> NameFault(const char* name, const RawSymbol& symbol,
                               const SanitizeOptions& options) {
  switch (name[0]) {
    case '\0':
      return Event::kUnnamed;
    case '.':
      if (name[1] == 'L' || StartsWith(name, ".annobin")) return Event::kAssemblerLabel;
      return std::nullopt;
    case 'L':
      // GNU as marks the labels that it makes up with a control character.
      if (StartsWith(name, "L0\001")) return Event::kAssemblerLabel;
      return std::nullopt;
    case '$':
      // C allows `$` in names, but such a function or variable has a type and a size.
      if (symbol.size != 0 && symbol.type != SymbolType::kUntyped) return std::nullopt;
      if (std::string_view("atdx").contains(name[1]) && (name[2] == '\0' || name[2] == '.')) {
        return Event::kMappingSymbol;
      }
      return options.classify_dollar_name == nullptr ? std::nullopt
                                                     : options.classify_dollar_name(name);
    default:
      return std::nullopt;
  }
}

std::optional<Event> Fault(const SymbolSet& set, const RawSymbol& symbol,
                           const SanitizeOptions& options) {
  if (symbol.type == SymbolType::kOther) return Event::kNotCodeOrData;
  if (symbol.type == SymbolType::kThreadLocal) return Event::kThreadLocal;
  if (symbol.name == kDamagedName) return Event::kDamagedName;
  if (set.RegionOf(symbol) == nullptr) return RegionFault(symbol.region);
  return NameFault(set.names.Get(symbol.name), symbol, options);
}

}  // namespace

BigVector<Candidate> Admit(const SymbolSet& set, const SanitizeOptions& options, RepairLog* log) {
  constexpr size_t kPrefetchDistance = 24;
  const std::span<const RawSymbol> symbols = set.symbols;
  BigVector<Candidate> candidates(symbols.size());
  Candidate* next = candidates.data();
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    const NameId upcoming = symbols[std::min(index + kPrefetchDistance, symbols.size() - 1)].name;
    if (upcoming != kDamagedName) __builtin_prefetch(set.names.Get(upcoming));

    const RawSymbol& symbol = symbols[index];
    if (const std::optional<Event> fault = Fault(set, symbol, options)) {
      Record(log, index, *fault);
      continue;
    }
    const uint64_t room = set.regions[symbol.region].extent.last.value - symbol.value;
    const bool sized = symbol.size != 0 && symbol.size - 1 <= room;
    if (log != nullptr && !sized && symbol.size != 0) Record(log, index, Event::kSizePastSection);
    *next++ = {symbol.value, index, sized};
  }
  candidates.resize(next - candidates.data());
  return candidates;
}

void KeepOnlyNear(Extent focus, const SymbolSet& set, BigVector<Candidate>& candidates) {
  uint64_t before = 0;
  uint64_t after = UINT64_MAX;
  for (const Candidate& candidate : candidates) {
    before = std::max(before, candidate.start <= focus.first.value ? candidate.start : 0);
    after = std::min(after, candidate.start > focus.last.value ? candidate.start : UINT64_MAX);
  }
  // Whatever covers the symbol before the focus may resume inside it, or make that one a label.
  uint64_t outermost = before;
  for (const Candidate& candidate : candidates) {
    const bool covers = before - candidate.start < set.symbols[candidate.symbol].size;
    if (covers && candidate.sized) outermost = std::min(outermost, candidate.start);
  }
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.start - outermost > after - outermost;
  });
}

}  // namespace sanesym
