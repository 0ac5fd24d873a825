#include "core/index/lazy_index.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "core/index/address_buckets.h"

namespace sanesym {
namespace {

// In units of what the whole sweep spends on one symbol, as measured on large programs.
constexpr uint64_t kUsualCostOfAQuestion = 80;

}  // namespace

// What only neighbourhoods need. It is freed once the whole index is there.
struct LazyIndex::Source {
  std::unique_ptr<const SymbolStore> store;
  Lazy<AddressBuckets> buckets;
};

LazyIndex::LazyIndex(std::unique_ptr<const SymbolStore> store, SanitizeOptions rules,
                     std::optional<int64_t> budget)
    : rules_(std::move(rules)),
      names_(store->names()),
      budget_(budget.value_or(store->size())),
      source_bytes_(store->memory_bytes()),
      source_(new Source{std::move(store)}) {}

std::shared_ptr<const LazyIndex::Source> LazyIndex::source() const {
  const std::lock_guard lock(source_mutex_);
  return source_;
}

std::optional<SymbolIndex> LazyIndex::Neighbourhood(ElfAddress address) const {
  if (!budget_.Allows(kUsualCostOfAQuestion)) return std::nullopt;
  const std::shared_ptr<const Source> held = source();
  if (held == nullptr) return std::nullopt;
  const AddressBuckets& buckets = held->buckets.Get([&] {
    AddressBuckets made(*held->store);
    source_bytes_ += made.memory_bytes();
    return made;
  });
  return SanitizeNeighbourhood({*held->store, buckets, stubs_, rules_}, address, budget_);
}

LazyIndex::Built LazyIndex::Build() const {
  const Result<std::shared_ptr<const SymbolSet>> set = source()->store->ReadAll();
  if (!set) return {.error = set.error()};
  const Result<Sanitized> sanitized = Sanitize(**set, rules_);
  if (!sanitized) return {.error = sanitized.error()};
  return {SymbolIndex(**set, *sanitized)};
}

const SymbolIndex& LazyIndex::Whole() const {
  if (const Built* known = built()) [[likely]]
    return known->index;
  const Built& whole = whole_.Get([&] { return Build(); });
  built_.store(&whole, std::memory_order_release);
  const std::lock_guard lock(source_mutex_);
  source_.reset();
  return whole.index;
}

const Error* LazyIndex::error() const {
  const Built* known = built();
  return known != nullptr && known->error ? &*known->error : nullptr;
}

void LazyIndex::Prepare(std::span<const ElfAddress> addresses) const {
  if (!addresses.empty() && !budget_.Allows(addresses.size() * kUsualCostOfAQuestion))
    static_cast<void>(Whole());
}

std::optional<Symbol> LazyIndex::Find(ElfAddress address) const {
  if (built() == nullptr) [[unlikely]] {
    if (const std::optional<SymbolIndex> near = Neighbourhood(address)) {
      const RangeId id = near->Find(address);
      if (id == kNoRange) return std::nullopt;
      Symbol symbol = (*near)[id];
      symbol.id = kNoRange;
      return symbol;
    }
  }
  const SymbolIndex& whole = Whole();
  const RangeId id = whole.Find(address);
  return id == kNoRange ? std::nullopt : std::optional(whole[id]);
}

template <typename List>
List LazyIndex::ListNames(const Symbol& symbol, List (SymbolIndex::*list)(RangeId) const) const {
  if (!symbol.has_aliases) return {};
  if (symbol.id != kNoRange) return (Whole().*list)(symbol.id);
  const std::optional<SymbolIndex> near = Neighbourhood(symbol.start);
  const SymbolIndex& index = near ? *near : Whole();
  const RangeId id = index.Find(symbol.start);
  return id == kNoRange ? List() : (index.*list)(id);
}

std::vector<std::string_view> LazyIndex::Aliases(const Symbol& symbol) const {
  return ListNames(symbol, &SymbolIndex::Aliases);
}

std::vector<FunctionName> LazyIndex::FunctionNames(const Symbol& symbol) const {
  return ListNames(symbol, &SymbolIndex::FunctionNames);
}

size_t LazyIndex::memory_bytes() const {
  const Built* known = built();
  return sizeof *this + (known != nullptr ? known->index.memory_bytes() : source_bytes_.load());
}

}  // namespace sanesym
