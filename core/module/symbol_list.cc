#include "core/module/symbol_list.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <unordered_set>

#include "core/base/limits.h"
#include "core/module/name_hashes.h"

namespace sanesym {

// A module's ranges under their names.
struct RangesByName {
  Listing listing;
  NameHashes ranges;
};

namespace {

// A range may be only a piece of its symbol, and only an answer tells of the whole.
Answer AskAbout(const Module& module, const NamedRange& range, ListArena& lists) {
  const ElfAddress address(range.first);
  Answer answer;
  lists.Clear();
  module.Lookup({&address, 1}, {.demangle = false, .max_candidates = 0}, lists, {&answer, 1});
  return answer;
}

// Names may share their bytes, so they can add up to far more than the file.
class NameWalk {
 public:
  // `visit` gets each name of the range, and whether it is an alias.
  Result<void> Over(const NamedRange& range, const auto& visit) {
    for (size_t n = 0; !range.name.empty() && n <= range.aliases.size(); ++n) {
      const std::string_view name = n == 0 ? range.name : range.aliases[n - 1];
      room_ += kMaxListedBytesPerName;
      if (name.size() > room_) return Fail("its names are over the limit for a list");
      room_ -= name.size();
      visit(name, n != 0);
    }
    return {};
  }

 private:
  uint64_t room_ = kMaxListedBytes;
};

Result<std::vector<ListedSymbol>> Collect(const Module& module, const Listing& listing,
                                          const auto& ids, bool demangle, const auto& is_wanted) {
  std::vector<ListedSymbol> symbols;
  ListArena lists;
  NameWalk walk;
  for (const size_t id : ids) {
    const NamedRange range = listing.at(id);
    const size_t first = symbols.size();
    SANESYM_TRY(walk.Over(range, [&](std::string_view name, bool is_alias) {
      if (!is_wanted(name) && !(demangle && is_wanted(module.text().Keep(name, demangle)))) return;
      symbols.push_back({module.text().Keep(name, demangle), ElfAddress(range.start),
                         range.last - range.start + 1, range.type, range.size_inferred, is_alias});
    }));
    if (symbols.size() == first || !range.overlay.empty()) continue;
    const Answer answer = AskAbout(module, range, lists);
    for (ListedSymbol& symbol : std::span(symbols).subspan(first))
      symbol.size = answer.miss ? symbol.size : answer.symbol_size;
  }
  const auto key = [](const ListedSymbol& symbol) {
    return std::tie(symbol.start, symbol.is_alias, symbol.name, symbol.size);
  };
  std::ranges::sort(symbols, {}, key);
  symbols.erase(std::ranges::unique(symbols, {}, key).begin(), symbols.end());
  if (module.HasChanged(ChangeCheck::kAfterReading))
    return Fail("{}", Describe(Miss::kFileChanged));
  return symbols;
}

Result<std::shared_ptr<const RangesByName>> IndexByName(const Module& module, bool demangle) {
  Result<Listing> listing = module.List(kLatest);
  SANESYM_TRY(listing);
  NameHashes ranges(listing->count);
  NameWalk walk;
  for (size_t id = 0; id < listing->count; ++id) {
    SANESYM_TRY(walk.Over(listing->at(id), [&](std::string_view name, bool /*is_alias*/) {
      ranges.Add(name, id);
      if (demangle) ranges.Add(module.text().Keep(name, demangle), id);
    }));
  }
  return std::make_shared<const RangesByName>(RangesByName{std::move(*listing), std::move(ranges)});
}

}  // namespace

Result<std::vector<ListedSymbol>> ListSymbols(const Module& module, bool demangle) {
  const Result<Listing> listing = module.List(kLatest);
  SANESYM_TRY(listing);
  return Collect(module, *listing, std::views::iota(uint32_t{0}, uint32_t(listing->count)),
                 demangle, [](std::string_view /*name*/) { return true; });
}

Result<std::vector<ListedSymbol>> FindSymbols(const Module& module, bool demangle,
                                              const std::unordered_set<std::string_view>& names) {
  const auto& by_name = module.by_name(demangle).Get([&] { return IndexByName(module, demangle); });
  SANESYM_TRY(by_name);
  std::vector<uint32_t> ids;
  for (const std::string_view name : names) (*by_name)->ranges.Find(name, ids);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return Collect(module, (*by_name)->listing, ids, demangle,
                 [&](std::string_view name) { return names.contains(name); });
}

}  // namespace sanesym
