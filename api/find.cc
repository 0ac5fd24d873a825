// From names to addresses.
#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include "api/output.h"
#include "api/source.h"
#include "core/module/symbol_list.h"

namespace sanesym::api {
namespace {

sanesym_symbol_type TypeOf(SymbolType type) {
  if (type == SymbolType::kFunction) return SANESYM_FUNCTION;
  if (type == SymbolType::kIndirectFunction) return SANESYM_INDIRECT_FUNCTION;
  return type == SymbolType::kObject ? SANESYM_VARIABLE : SANESYM_UNTYPED;
}

using Names = std::unordered_set<std::string_view>;

class Search {
 public:
  // Without names, all are wanted.
  Search(uint32_t flags, const Names* wanted)
      : demangle_((flags & SANESYM_DEMANGLE) != 0), wanted_(wanted) {}

  // With a process, only the symbols that it has mapped at this bias.
  Result<void> Add(const ModuleHandle& handle, LoadBias bias = {},
                   const ProcessSnapshot* process = nullptr) {
    const std::shared_ptr<const Module> module = handle.Get();
    if (module == nullptr) return Fail("{}", Describe(Miss::kFileChanged));
    const Result<std::vector<ListedSymbol>> symbols =
        wanted_ == nullptr ? ListSymbols(*module, demangle_)
                           : FindSymbols(*module, demangle_, *wanted_);
    SANESYM_TRY(symbols);
    output_->Hold(module->text().shared_from_this());
    for (const ListedSymbol& symbol : *symbols) {
      const RuntimeAddress address = bias.ToRuntime(symbol.start);
      if (process != nullptr) {
        const ModuleAddress place = process->Locate(address);
        if (place.miss || place.module != &handle || place.address != symbol.start) continue;
      }
      const Location location =
          handle.layout() ? handle.layout()->Locate(symbol.start).value_or(Location()) : Location();
      found_.push_back({.struct_size = sizeof(sanesym_symbol),
                        .name = ToText(symbol.name),
                        .module = ToText(handle.name()),
                        .address = address.value,
                        .size = symbol.size,
                        .file_offset = location.in_file ? location.offset.value : 0,
                        .type = TypeOf(symbol.type),
                        .in_file = location.in_file,
                        .size_inferred = symbol.size_inferred,
                        .is_alias = symbol.is_alias});
    }
    return {};
  }

  // A file that cannot be listed does not cost the symbols of the others.
  void Add(const std::shared_ptr<const ProcessSnapshot>& snapshot) {
    output_->Hold(snapshot);
    const ProcessSnapshot& process = *snapshot;
    std::set<std::pair<const ModuleHandle*, uint64_t>> loads;
    for (const ModuleAddress& place : process.OpenAll()) {
      const LoadBias bias{place.runtime.value - place.address.value};
      if (loads.emplace(place.module, bias.value).second)
        std::ignore = Add(*place.module, bias, &process);
    }
  }

  const sanesym_symbols* Publish(std::shared_ptr<const Opened> opened) && {
    output_->Hold(std::move(opened));
    std::ranges::sort(found_, {}, [](const sanesym_symbol& symbol) {
      return std::tuple(symbol.address, symbol.is_alias,
                        std::string_view(symbol.name.data, symbol.name.size));
    });
    const std::span<sanesym_symbol> symbols = output_->Allocate<sanesym_symbol>(found_.size());
    const auto pointers = output_->Allocate<const sanesym_symbol*>(found_.size());
    for (size_t i = 0; i < found_.size(); ++i) pointers[i] = &(symbols[i] = found_[i]);
    return Output::Publish(std::move(output_), sanesym_symbols{sizeof(sanesym_symbols),
                                                               pointers.size(), pointers.data()});
  }

 private:
  bool demangle_;
  const Names* wanted_;
  std::unique_ptr<Output> output_ = std::make_unique<Output>();
  std::vector<sanesym_symbol> found_;
};

Outcome<const sanesym_symbols*> Find(const sanesym_source* source, uint32_t flags,
                                     const Names* wanted) {
  SANESYM_TRY(CheckFlags(flags, SANESYM_DEMANGLE | SANESYM_NO_REFRESH));
  const auto opened = Source::Current(source, flags);
  SANESYM_TRY(opened);
  Search search(flags, wanted);
  if ((*opened)->is_process()) {
    search.Add((*opened)->WholeSnapshot(flags));
  } else if ((*opened)->file != nullptr) {
    SANESYM_TRY(search.Add(*(*opened)->file));
  } else {
    return Refuse(SANESYM_UNSUPPORTED, "for the kernel's symbols, open /proc/kallsyms as a file");
  }
  return std::move(search).Publish(*opened);
}

}  // namespace

extern "C" sanesym_status sanesym_find(const sanesym_source* source, const char* const* names,
                                       size_t count, uint32_t flags,
                                       const sanesym_symbols** symbols, sanesym_error* error) {
  const auto find = [&]() -> Outcome<const sanesym_symbols*> {
    Names wanted;
    for (size_t i = 0; i < count; ++i) {
      if (names == nullptr || names[i] == nullptr) return Invalid("a name is NULL");
      wanted.emplace(names[i]);
    }
    return Find(source, flags, &wanted);
  };
  return Produce(Source::ThreadsOf(source), symbols, error, find);
}

extern "C" sanesym_status sanesym_list(const sanesym_source* source, uint32_t flags,
                                       const sanesym_symbols** symbols, sanesym_error* error) {
  return Produce(Source::ThreadsOf(source), symbols, error,
                 [&] { return Find(source, flags, nullptr); });
}

}  // namespace sanesym::api
