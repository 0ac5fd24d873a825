#include "props/oracle.h"

#include <elf.h>

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

namespace sanesym::props {
namespace {

constexpr uint64_t kLongestUntypedCode = 64 << 10;
constexpr size_t kLongestMarkerName = 256;

size_t Underscores(std::string_view name) {
  return std::min(name.find_first_not_of('_'), name.size());
}

bool IsEndMarker(const PlainSymbol& symbol) {
  if (symbol.type != SymbolType::kUntyped || symbol.size != 0) return false;
  std::string core = symbol.name.substr(Underscores(symbol.name));
  core.erase(core.find_last_not_of('_') + 1);
  const bool reserved = symbol.name.starts_with('_');
  return core.ends_with("_end") || core.ends_with("_END") || core.ends_with(".end") ||
         core == "end" || core == "etext" || core == "edata" ||
         (reserved &&
          (core.starts_with("stop_") || core.starts_with("end_") || core.starts_with("pend_"))) ||
         (reserved && core.starts_with('e') && (core.ends_with("text") || core.ends_with("data")));
}

// Rule 3: the lowest wins. What follows the name only settles which copy of it counts.
auto Rank(const PlainSymbol& symbol) {
  return std::tuple(UINT64_MAX - symbol.size, symbol.type == SymbolType::kUntyped,
                    IsEndMarker(symbol), symbol.binding == Binding::kLocal, symbol.hidden_version,
                    Underscores(symbol.name), symbol.binding == Binding::kWeak, symbol.name.size(),
                    std::string_view(symbol.name), symbol.source, symbol.type,
                    symbol.region->extent.last, symbol.region->executable);
}

}  // namespace

bool IsAdmitted(const PlainSymbol& symbol, const std::string& spelled, uint16_t machine) {
  if (symbol.type == SymbolType::kOther || symbol.type == SymbolType::kThreadLocal) return false;
  if (!symbol.region || !symbol.region->extent.Contains(ElfAddress(symbol.start))) return false;
  if (spelled.empty() || spelled.starts_with(".L") || spelled.starts_with(".annobin") ||
      spelled.starts_with("L0\001")) {
    return false;
  }
  if (symbol.type != SymbolType::kUntyped && symbol.size != 0) return true;
  const std::string stem = spelled.substr(0, spelled.find('.'));
  return stem != "$a" && stem != "$t" && stem != "$d" && stem != "$x" &&
         !(machine == EM_RISCV && spelled.starts_with("$xrv")) &&
         !(machine == EM_MIPS && spelled.starts_with("$L"));
}

Oracle::Oracle(std::vector<PlainSymbol> symbols, std::vector<Extent> functions)
    : symbols_(std::move(symbols)), functions_(std::move(functions)) {
  for (PlainSymbol& symbol : symbols_) {
    if (symbol.size - 1 > symbol.region->extent.last.value - symbol.start) symbol.size = 0;
  }
  std::ranges::sort(symbols_, [](const PlainSymbol& a, const PlainSymbol& b) {
    return a.start != b.start ? a.start < b.start : Rank(a) < Rank(b);
  });
}

// Rule 4: of the sized symbols that cover the byte, the one that starts last.
const PlainSymbol* Oracle::SizedOwner(uint64_t address) const {
  const PlainSymbol* owner = nullptr;
  for (const PlainSymbol& symbol : symbols_) {
    const bool covers = symbol.start <= address && address - symbol.start < symbol.size;
    if (covers && (owner == nullptr || symbol.start > owner->start)) owner = &symbol;
  }
  return owner;
}

Naming Oracle::NameAt(uint64_t start) const {
  std::vector<std::string> names;
  for (const PlainSymbol& symbol : symbols_) {
    if (symbol.start == start && std::ranges::count(names, symbol.name) == 0) {
      names.push_back(symbol.name);
    }
  }
  return {.name = names[0], .start = start, .aliases = {names.begin() + 1, names.end()}};
}

// Rule 5.
uint64_t Oracle::InferredLast(const PlainSymbol& symbol) const {
  uint64_t last = symbol.region->extent.last.value;
  const auto stop_before = [&](uint64_t edge) {
    if (edge > symbol.start) last = std::min(last, edge - 1);
  };
  bool only_dynamic = true;
  for (const PlainSymbol& other : symbols_) {
    stop_before(other.start);
    if (other.start == symbol.start && other.source != SymbolSource::kDynsym) only_dynamic = false;
  }
  for (const Extent& function : functions_) {
    if (!symbol.region->executable) break;
    stop_before(function.first.value);
    stop_before(function.last.value + 1);
  }
  const bool too_long = symbol.type == SymbolType::kUntyped && symbol.region->executable &&
                        last - symbol.start >= kLongestUntypedCode;
  const bool marker = IsEndMarker(symbol) && symbol.name.size() <= kLongestMarkerName;
  return only_dynamic || too_long || marker ? symbol.start : last;
}

std::optional<Naming> Oracle::Ask(uint64_t address) const {
  if (const PlainSymbol* owner = SizedOwner(address)) {
    Naming naming = NameAt(owner->start);
    naming.size = owner->size;
    return naming;
  }
  const PlainSymbol* nearest = nullptr;
  for (const PlainSymbol& symbol : symbols_) {
    if (symbol.start <= address && (nearest == nullptr || symbol.start > nearest->start)) {
      nearest = &symbol;
    }
  }
  // Rule 6: past a sized symbol, or a label inside one, lies a gap.
  if (nearest == nullptr || SizedOwner(nearest->start) != nullptr) return std::nullopt;
  const uint64_t last = InferredLast(*nearest);
  if (address > last) return std::nullopt;
  Naming naming = NameAt(nearest->start);
  naming.size = last - nearest->start + 1;
  naming.size_inferred = true;
  return naming;
}

std::vector<uint64_t> Oracle::Edges() const {
  std::vector<uint64_t> edges;
  for (const PlainSymbol& symbol : symbols_) {
    edges.insert(edges.end(),
                 {symbol.start, symbol.start + symbol.size - 1, symbol.region->extent.first.value,
                  symbol.region->extent.last.value});
  }
  for (const Extent& function : functions_) {
    edges.insert(edges.end(), {function.first.value, function.last.value});
  }
  return edges;
}

Oracle OracleFor(const SymbolSet& set, std::vector<Extent> functions) {
  std::vector<PlainSymbol> admitted;
  for (const RawSymbol& raw : set.symbols) {
    if (raw.name == kDamagedName || raw.region >= set.regions.size()) continue;
    const std::string spelled = set.names.Get(raw.name);
    const VersionedName name = SplitVersion(spelled);
    PlainSymbol symbol{std::string(name.name),
                       raw.value,
                       raw.size,
                       raw.type,
                       raw.binding,
                       raw.source,
                       raw.hidden_version || name.hidden_version,
                       set.regions[raw.region]};
    if (IsAdmitted(symbol, spelled, EM_NONE)) admitted.push_back(std::move(symbol));
  }
  return {std::move(admitted), std::move(functions)};
}

}  // namespace sanesym::props
