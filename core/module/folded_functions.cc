#include "core/module/folded_functions.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "core/demangle/demangle.h"
#include "core/dwarf/symbol_names.h"
#include "core/elf/identity.h"

namespace sanesym {
namespace {

constexpr size_t kMaxListed = 1000;
constexpr size_t kMaxJoined = 3;

bool IsReserved(std::string_view name) { return name.starts_with('_') && !LooksMangled(name); }

// Without what compilers append to the parts, copies and local names of a function. Some languages
// have dots in their names, so any other word stays.
std::string_view WithoutSuffix(std::string_view name) {
  constexpr std::array<std::string_view, 9> kWords{
      "localalias", "part", "isra", "constprop", "cold", "lto_priv", "llvm", "__uniq", "cfi"};
  if (!name.contains('.')) return name;
  if (LooksMangled(name)) return dwarf::WithoutCloneSuffix(name);
  for (size_t dot = name.rfind('.'); dot != std::string_view::npos && dot != 0;
       dot = name.rfind('.')) {
    const std::string_view word = name.substr(dot + 1);
    const bool is_number = word.find_first_not_of("0123456789") == std::string_view::npos;
    if (!is_number && std::ranges::count(kWords, word) == 0) break;
    name = name.substr(0, dot);
  }
  return name;
}

// What the names of one function have in common. glibc and Linux give a function further names by
// prefixes that C reserves for them.
std::string_view StemOf(std::string_view name) {
  constexpr std::array<std::string_view, 5> kPrefixes{"_", "GI_", "EI_", "IO_", "libc_"};
  name = WithoutSuffix(name);
  if (!IsReserved(name)) return name;
  // A system call has an entry for each ABI: `__x64_sys_read`, `__ia32_sys_read`, `__do_sys_read`.
  if (const size_t end = name.find('_', 2);
      name.starts_with("__") && end != std::string_view::npos) {
    const std::string_view call = name.substr(end + 1);
    if (call.starts_with("sys_") || call.starts_with("compat_sys_")) return call;
  }
  for (;;) {
    const auto* const prefix = std::ranges::find_if(
        kPrefixes, [&](std::string_view each) { return name.starts_with(each); });
    if (prefix == kPrefixes.end()) return name;
    name.remove_prefix(prefix->size());
  }
}

// Whether `name` is `other` with `part` in the place of `instead`.
bool DiffersBy(std::string_view name, std::string_view other, std::string_view part,
               std::string_view instead) {
  const size_t at = name.find(part);
  return at != std::string_view::npos &&
         other.size() + part.size() == name.size() + instead.size() &&
         other.starts_with(name.substr(0, at)) && other.substr(at).starts_with(instead) &&
         other.ends_with(name.substr(at + part.size()));
}

// Such as `fopen64`, `__new_fopen` or `__new_fopen64` for `fopen`.
bool IsVariantOf(std::string_view name, std::string_view other) {
  const std::string_view stem = StemOf(name);
  const std::string_view base = StemOf(other);
  const std::string_view narrow = stem.substr(0, stem.size() - (stem.ends_with("64") ? 2 : 0));
  return DiffersBy(stem, base, "64", "") ||
         (IsReserved(name) &&
          (stem.starts_with(base) || stem.ends_with(base) || narrow.ends_with(base)));
}

// C libraries let memmove serve as memcpy.
bool IsMemcpyOf(std::string_view name, std::string_view other) {
  return !LooksMangled(name) && DiffersBy(StemOf(name), StemOf(other), "memcpy", "memmove");
}

bool AreOneFunction(std::string_view a, std::string_view b, FoldingTool tool) {
  return dwarf::AreVariants(StemOf(a), StemOf(b)) || IsMemcpyOf(a, b) || IsMemcpyOf(b, a) ||
         (tool == FoldingTool::kGcc && !LooksMangled(a) && !LooksMangled(b) &&
          (IsVariantOf(a, b) || IsVariantOf(b, a)));
}

// One name for each function, the first of `names` first.
std::vector<std::string_view> DistinctFunctions(std::span<const FunctionName> names,
                                                FoldingTool tool) {
  const auto is_alias = [&](const FunctionName& each) {
    return each.kind == NameKind::kRedirected || each.name.starts_with("__GI_") ||
           (each.kind == NameKind::kWeak && tool == FoldingTool::kGcc && !LooksMangled(each.name));
  };
  const std::string_view shown = names.front().name;
  std::vector<std::string_view> functions{shown};
  std::unordered_set<std::string_view> stems;
  bool shown_is_defined = !is_alias(names.front());
  for (const FunctionName& each : names.subspan(1)) {
    if (is_alias(each)) continue;
    if (AreOneFunction(each.name, shown, tool)) {
      shown_is_defined = true;
    } else if (!AreOneFunction(each.name, functions.back(), tool) &&
               stems.insert(StemOf(each.name)).second) {
      functions.push_back(each.name);
    }
  }
  // An alias stands for one of the others.
  if (!shown_is_defined && functions.size() == 2) functions.pop_back();
  return functions;
}

FoldingTool FoldingToolOf(const ElfFile& file) {
  if (IsLinkedByGold(file)) return FoldingTool::kGold;
  const ElfSection* comment = file.FindSection(".comment");
  const std::string_view tools = comment == nullptr ? "" : AsText(comment->contents);
  return tools.contains("LLD") || tools.contains("mold ") || tools.contains("rustc ")
             ? FoldingTool::kAnyFunction
             : FoldingTool::kGcc;
}

}  // namespace

FoldingTool FoldingToolOf(const Image& image) {
  const FoldingTool own = FoldingToolOf(image.file().elf);
  return image.debug_file() == nullptr ? own
                                       : std::max(own, FoldingToolOf(image.debug_file()->elf));
}

std::vector<FunctionName> FoldedFunctions::NamesOf(const Symbol& symbol) const {
  std::vector<FunctionName> names = index_.FunctionNames(symbol);
  if (lines_ == nullptr || symbol.type != SymbolType::kFunction) return names;
  if (names.empty()) names.push_back({symbol.name(), NameKind::kFunction});
  const size_t from_symbols = std::min(names.size(), kMaxListed);
  for (const Frame& function :
       lines_->FunctionsSharing({symbol.start, symbol.start + (symbol.size - 1)})) {
    const auto names_it = [&](const FunctionName& each) {
      return dwarf::SymbolNamesFunction(each.name, function) ||
             dwarf::MaySpellFunction(each.name, function);
    };
    if (!function.function.empty() &&
        std::ranges::none_of(std::span(names).first(from_symbols), names_it))
      names.push_back({function.function, NameKind::kFunction});
  }
  return names;
}

FoldedFunctions::Sharers FoldedFunctions::Find(const Symbol& symbol, bool demangle) const {
  const std::vector<FunctionName> names = NamesOf(symbol);
  if (names.size() < 2) return {};
  const std::vector<std::string_view> functions = DistinctFunctions(names, tool_);
  if (functions.size() == 1) return {};

  // Variants of a constructor or destructor are the names that demangle alike.
  Sharers sharers;
  std::unordered_set<std::string_view> listed;
  const size_t examined = std::min(functions.size(), kMaxListed);
  for (const std::string_view name : std::span(functions).first(examined)) {
    if (listed.insert(text_.Keep(WithoutSuffix(name), /*demangle=*/true)).second)
      sharers.names.push_back(text_.Keep(name, demangle));
  }
  const size_t count = sharers.names.size() + (functions.size() - examined);
  if (count == 1) return {};

  const size_t shown = std::min(sharers.names.size(), kMaxJoined);
  std::string joined(sharers.names.front());
  for (size_t i = 1; i < shown; ++i) joined.append(" | ").append(sharers.names[i]);
  if (count > shown) joined += fmt::format(" | {} more", count - shown);
  sharers.joined = joined;
  text_.Copy({&sharers.joined, 1}, /*demangle=*/false);
  return sharers;
}

void FoldedFunctions::Fill(const Symbol& symbol, bool demangle, ListArena& lists,
                           Answer& answer) const {
  // The index answers only a few questions before it numbers its ranges.
  if (symbol.id == kNoRange) {
    const Sharers sharers = Find(symbol, demangle);
    if (sharers.names.empty()) return;
    answer.folded = lists.Copy(sharers.names);
    answer.owner = sharers.joined;
    return;
  }
  // Nearly all aliases are only that, and a byte for each range stays in the processor's cache.
  std::atomic<Sharing>& sharing = sharing_.Get(
      [&] { return std::make_unique<std::atomic<Sharing>[]>(index_.Whole().size()); })[symbol.id];
  if (sharing.load(std::memory_order_relaxed) == Sharing::kUnknown) {
    const bool shared = !Find(symbol, demangle).names.empty();
    sharing.store(shared ? Sharing::kShared : Sharing::kAlone, std::memory_order_relaxed);
  }
  if (sharing.load(std::memory_order_relaxed) == Sharing::kAlone) return;
  const auto& known = known_[demangle ? 1 : 0].Get(
      [&] { return std::vector<LazyBox<Sharers>>(index_.Whole().size()); });
  const Sharers& sharers = known[symbol.id].Get([&] { return Find(symbol, demangle); });
  answer.folded = sharers.names;
  answer.owner = sharers.joined;
}

}  // namespace sanesym
