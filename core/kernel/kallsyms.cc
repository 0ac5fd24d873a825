#include "core/kernel/kallsyms.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/sanitize/sanitize.h"

namespace sanesym {
namespace {

// A symbol that is further than this from the next one is the last of its part of memory.
constexpr uint64_t kMaxCodeBytes = 1 << 20;
constexpr uint64_t kMaxDataBytes = 64 << 20;

constexpr uint32_t kNoModule = 0;
constexpr uint32_t kUnlistedModule = UINT32_MAX;

struct Line {
  // Unset for an undefined symbol, as nm lists it.
  std::optional<uint64_t> address;
  // Only `nm -S` gives one.
  std::optional<uint64_t> size;
  size_t digits = 0;
  char type = 0;
  std::string_view name;
  std::string_view module;
};

bool IsModuleLabel(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') && std::ranges::none_of(word, IsBlank);
}

// Only the demangled names of `nm -C` have blanks: `f(int, int)`, `vtable for Shape`.
bool LooksDemangled(std::string_view name) {
  return name.find_first_of("(<:") != std::string_view::npos || name.contains(" for ");
}

std::optional<Line> ParseLine(std::string_view text) {
  Line line;
  std::string_view type = TakeWord(text);
  if (type != "U" && type != "w" && type != "v") {
    line.address = WordAsNumber(type, 16);
    line.digits = type.size() - (HasHexPrefix(type) ? 2 : 0);
    if (!line.address || line.digits < 8) return std::nullopt;
    const bool has_prefix = HasHexPrefix(type);
    type = TakeWord(text);
    // nm pads the size as it does the address, which tells its lines from a perf map's.
    if (type.size() == line.digits && !has_prefix) {
      line.size = WordAsNumber(type, 16);
      if (line.size) type = TakeWord(text);
    }
  }
  if (type.size() != 1 || !std::string_view("AaBbCcDdGgiNnRrSsTtUuVvWw?").contains(type[0])) {
    return std::nullopt;
  }
  line.type = type[0];
  std::string_view rest = TrimBlanks(text);
  line.name = TakeWord(text);
  text = TrimBlanks(text);
  if (IsModuleLabel(text)) {
    line.module = text;
  } else if (!text.empty()) {
    // After a tab, `nm -l` adds a file and a line.
    line.name = TakeUntil(rest, '\t');
    const bool has_blanks = line.name.contains(' ');
    // Debian's stand-in for System.map is a sentence at the last address.
    if ((has_blanks && !LooksDemangled(line.name)) || line.address == UINT64_MAX)
      return std::nullopt;
  }
  if (line.name.empty() || line.name.contains('\0')) return std::nullopt;
  return line;
}

// As against a comment or a shell's prompt.
bool MayHaveBeenSymbol(std::string_view row) {
  const std::string_view first = TakeWord(row);
  const bool has_type = TakeWord(row).size() == 1 && !TakeWord(row).empty();
  return !first.starts_with('#') && (has_type || WordAsNumber(first.substr(0, 4), 16));
}

bool IsCode(char type) { return std::string_view("TtWwi").contains(type); }

// The list has no types, and many a function is named like a marker: `ext4_write_end`,
// `__stop_tty`.
bool IsLinkerMarker(std::string_view name, bool is_code) {
  constexpr std::array<std::string_view, 6> kCodeNames{"_text",      "_stext",     "_etext",
                                                       "_sinittext", "_einittext", "__init_begin"};
  constexpr std::array<std::string_view, 4> kCodeEnds{"text_start", "text_end", "thunk_start",
                                                      "thunk_end"};
  if (!name.starts_with('_')) return false;
  const auto ends = [&](std::string_view suffix) { return name.ends_with(suffix); };
  if (is_code) {
    return std::ranges::find(kCodeNames, name) != kCodeNames.end() ||
           std::ranges::any_of(kCodeEnds, ends);
  }
  return ends("_end") || ends("_start") || ends("_begin") || name.starts_with("__start_") ||
         name.starts_with("__stop_") || name.starts_with("__end_") || name == "_sdata" ||
         name == "_edata";
}

// In a program, code without symbols follows these: the PLT, or the padding before the data.
bool IsSectionOfItsOwn(std::string_view name) { return name == "_init" || name == "_fini"; }

uint32_t RegionByType(const Line& line) {
  if (!line.address || line.type == 'U') return kUndefinedRegion;
  if (line.type == 'A' || line.type == 'a') return kAbsoluteRegion;
  if (line.type == 'C') return kCommonRegion;
  return line.type == 'N' || line.type == 'n' ? kUnallocatedRegion : kEmptyRegion;
}

Binding BindingByType(char type) {
  if (std::string_view("WwVv").contains(type)) return Binding::kWeak;
  return type >= 'a' ? Binding::kLocal : Binding::kGlobal;
}

SanitizeOptions Rules() {
  return {.classify_dollar_name = [](const char* /*name*/) -> std::optional<Event> {
    return Event::kMappingSymbol;
  }};
}

}  // namespace

class KallsymsParser {
 public:
  explicit KallsymsParser(std::span<const KernelModule> modules) {
    for (const KernelModule& module : modules) {
      if (const auto last = LastByte(module.start.value, module.size)) {
        bounds_["[" + module.name + "]"] = {ElfAddress(module.start.value), ElfAddress(*last)};
      }
      boundaries_.push_back({module.start.value, kNoSymbol, kUnlistedModule, /*is_code=*/true});
    }
    list_.modules_.emplace_back();
  }

  Result<Kallsyms> Parse(std::string_view text) && {
    SANESYM_TRY(ReadLines(text));
    if (entries_.empty()) return Fail("it lists no symbols");
    if (entries_.size() > 1 &&
        std::ranges::all_of(entries_, [](const Entry& entry) { return entry.address == 0; })) {
      return Fail(
          "all its addresses are zero, since kernel.kptr_restrict hides them; read it as root, "
          "with that setting below 2");
    }
    DoubtListsWithHoles();
    MergeDotSymbols();
    SANESYM_TRY(list_.set_->names.Own(std::move(names_)));
    SANESYM_TRY(MakeRegions());
    list_.index_ = std::make_unique<LazyIndex>(std::make_unique<SetStore>(list_.set_), Rules());
    return std::move(list_);
  }

 private:
  // A symbol that names memory, or with kNoSymbol a place where something without a name starts.
  struct Entry {
    uint64_t address;
    uint32_t symbol;
    uint32_t module;
    bool is_code;
    bool is_constant = false;
    // The symbol that follows it in memory may be missing from the list.
    bool end_is_unknown = false;
  };

  Result<void> ReadLines(std::string_view text) {
    uint64_t damaged = 0;
    uint64_t first_damaged = 0;
    bool may_be_title = true;
    names_.reserve(text.size());
    // Growing these step by step would touch twice the memory. Real lines are longer on average.
    constexpr size_t kLineBytes = 32;
    entries_.reserve(text.size() / kLineBytes);
    list_.set_->symbols.reserve(text.size() / kLineBytes);
    for (uint64_t number = 1; !text.empty(); ++number) {
      std::string_view row = TakeUntil(text, '\n');
      const bool has_end = row.end() != text.end() || row.ends_with('\r');
      SkipBlanks(row);
      if (row.empty()) continue;
      const std::optional<Line> line = ParseLine(row);
      if (line && !has_end && line->module.empty()) {
        AddCutLine(*line);
      } else if (line && line->name.size() <= kMaxNameBytes) {
        if (list_.set_->symbols.size() == kMaxSymbols) {
          return Fail("its symbols are over the limit of {}", kMaxSymbols);
        }
        Add(*line);
      } else if (!may_be_title) {
        if (damaged++ == 0) first_damaged = number;
        if (MayHaveBeenSymbol(row)) {
          if (!entries_.empty()) entries_.back().end_is_unknown = true;
          holes_.push_back(entries_.size());
        }
      }
      may_be_title = false;
    }
    if (damaged != 0) {
      list_.damage_.push_back(
          fmt::format("lines that are no symbol: {}, from line {}", damaged, first_damaged));
    }
    return {};
  }

  // Its name may be half a name, but its address still ends the symbol before it.
  void AddCutLine(const Line& line) {
    list_.damage_.emplace_back("its last line has no end, so it may be cut and is not used");
    holes_.push_back(entries_.size());
    if (line.address && RegionByType(line) == kEmptyRegion) {
      boundaries_.push_back({*line.address, kNoSymbol, kNoModule, IsCode(line.type)});
    }
  }

  // Whether the list was filtered to its global functions, as by `nm -g` or `grep ' T '`, or to its
  // local ones. Only a tiny program can lack either kind, and none that has the C runtime's
  // `_fini`.
  [[nodiscard]] bool IsFiltered() const {
    constexpr size_t kMostInTinyProgram = 32;
    size_t outside_modules = 0;
    bool has_local = false;
    bool has_global = false;
    bool has_c_runtime = false;
    for (const Entry& entry : entries_) {
      if (!entry.is_code) continue;
      const RawSymbol& symbol = list_.set_->symbols[entry.symbol];
      (symbol.binding == Binding::kLocal ? has_local : has_global) = true;
      if (has_local && has_global) return false;
      if (entry.module == kNoModule) ++outside_modules;
      has_c_runtime |= std::string_view(&names_[symbol.name]) == "_fini";
    }
    return has_c_runtime || outside_modules > kMostInTinyProgram;
  }

  // A lost line costs the end of the symbol above it. Where the lines are in no order of address,
  // as in a module or in the output of plain `nm`, that could be any symbol.
  void DoubtListsWithHoles() {
    const bool is_filtered = IsFiltered();
    if (is_filtered) {
      list_.damage_.emplace_back(
          "it lacks its local or its global functions, so each symbol without a size names only "
          "its first byte");
    }
    if (!is_filtered && holes_.empty()) return;
    std::set<uint32_t> in_doubt;
    for (const size_t hole : holes_) {
      if (hole != 0) in_doubt.insert(entries_[hole - 1].module);
      if (hole != entries_.size()) in_doubt.insert(entries_[hole].module);
    }
    std::erase_if(in_doubt, [&](uint32_t module) { return IsPseudoModule(module); });
    const auto is_in_image = [](const Entry& entry) { return entry.module == kNoModule; };
    if (std::ranges::is_sorted(entries_ | std::views::filter(is_in_image), {}, &Entry::address)) {
      in_doubt.erase(kNoModule);
    }
    for (Entry& entry : entries_) {
      entry.end_is_unknown |= is_filtered || in_doubt.contains(entry.module);
    }
  }

  void Add(const Line& line) {
    const bool is_code = IsCode(line.type);
    const SymbolType type = is_code ? SymbolType::kFunction : SymbolType::kObject;
    const uint64_t size = line.size.value_or(0);
    const bool is_marker = size == 0 && IsLinkerMarker(line.name, is_code);
    const RawSymbol symbol{.value = line.address.value_or(0),
                           .size = size,
                           .name = static_cast<NameId>(names_.size()),
                           .region = RegionByType(line),
                           .type = is_marker ? SymbolType::kUntyped : type,
                           .binding = BindingByType(line.type),
                           .source = SymbolSource::kKernelList,
                           .hidden_version = false};
    const uint32_t module = NumberOf(line.module);
    if (symbol.region == kEmptyRegion) {
      entries_.push_back({.address = symbol.value,
                          .symbol = static_cast<uint32_t>(list_.set_->symbols.size()),
                          .module = module,
                          .is_code = is_code,
                          .is_constant = line.type == 'R' || line.type == 'r',
                          .end_is_unknown = IsSectionOfItsOwn(line.name)});
    }
    names_.append(line.name) += '\0';
    list_.set_->symbols.push_back(symbol);
    list_.symbol_modules_.push_back(module);
    list_.is_64_bit_ |= line.digits > 8;
  }

  uint32_t NumberOf(std::string_view module) {
    if (module.empty()) return kNoModule;
    const auto [entry, is_new] = numbers_.try_emplace(module, list_.modules_.size());
    if (is_new) list_.modules_.emplace_back(module);
    return entry->second;
  }

  // ppc64 ELFv1 lists a function's code as `.foo`, and its descriptor as `foo`.
  void MergeDotSymbols() {
    const auto name_of = [&](const Entry& entry) {
      return &names_[list_.set_->symbols[entry.symbol].name];
    };
    std::multimap<std::string_view, uint32_t> dotted;
    for (const Entry& entry : entries_) {
      if (entry.is_code && *name_of(entry) == '.') dotted.emplace(name_of(entry) + 1, entry.symbol);
    }
    for (const Entry& entry : entries_) {
      if (entry.is_code || dotted.empty()) continue;
      const auto [first, end] = dotted.equal_range(name_of(entry));
      for (auto code = first; code != end; ++code) ++list_.set_->symbols[code->second].name;
      dotted.erase(first, end);
    }
  }

  // These are in no list of modules, and each symbol is an allocation of its own.
  [[nodiscard]] bool IsPseudoModule(uint32_t module) const {
    const std::string& name = list_.modules_[module];
    return name == "[bpf]" || name.starts_with("[__builtin__");
  }

  [[nodiscard]] bool RunsInto(const Entry& entry, const Entry& next) const {
    if (entry.module != next.module || entry.end_is_unknown) return false;
    const uint64_t distance = next.address - entry.address;
    if (entry.module == kNoModule)
      return distance <= (entry.is_code ? kMaxCodeBytes : kMaxDataBytes);
    if (IsPseudoModule(entry.module)) return distance <= kSmallestPage;
    // A module's code and its kinds of data may be allocated far apart.
    return entry.is_code == next.is_code && entry.is_constant == next.is_constant &&
           distance <= kMaxCodeBytes;
  }

  // For a symbol that does not run into the next.
  [[nodiscard]] uint64_t LastByteOf(const Entry& entry) const {
    if (entry.module == kNoModule || entry.end_is_unknown) return entry.address;
    const uint64_t room = UINT64_MAX - entry.address;
    if (IsPseudoModule(entry.module)) return entry.address + std::min(room, kSmallestPage - 1);
    // A module never shares a page. Its size counts its data too, which may lie anywhere, so that
    // can only shorten this.
    const uint64_t page_end = entry.address | (kSmallestPage - 1);
    const auto bounds = bounds_.find(list_.modules_[entry.module]);
    if (bounds != bounds_.end() && bounds->second.Contains(ElfAddress(entry.address))) {
      return std::min(page_end, bounds->second.last.value);
    }
    return page_end;
  }

  // A region is a run of symbols of one kind and module, each of which runs into the next.
  Result<void> MakeRegions() {
    entries_.insert(entries_.end(), boundaries_.begin(), boundaries_.end());
    std::ranges::sort(entries_, {}, [](const Entry& entry) {
      return std::tuple(entry.address, entry.symbol == kNoSymbol, entry.module, entry.is_code);
    });
    std::vector<Region>& regions = list_.set_->regions;
    bool continues = false;
    // The last byte that a symbol of this region covers by its own size.
    uint64_t covered = 0;
    for (std::span<const Entry> rest = entries_; !rest.empty();) {
      Entry here = rest[0];
      size_t count = 0;
      for (; count < rest.size() && rest[count].address == here.address; ++count) {
        if (rest[count].symbol == kNoSymbol) continue;
        here.is_code |= rest[count].is_code;
        here.end_is_unknown |= rest[count].end_is_unknown;
      }
      if (here.symbol == kNoSymbol) {
        rest = rest.subspan(count);
        continues = false;
        continue;
      }
      if (!continues || regions.back().executable != here.is_code) {
        if (regions.size() == kUndefinedRegion) return Fail("its symbols are too scattered");
        regions.push_back({{ElfAddress(here.address)}, here.is_code});
        list_.region_modules_.push_back(here.module);
        covered = 0;
      }
      for (const Entry& entry : rest.first(count)) {
        if (entry.symbol == kNoSymbol) continue;
        RawSymbol& symbol = list_.set_->symbols[entry.symbol];
        symbol.region = regions.size() - 1;
        covered = std::max(covered, LastByte(symbol.value, symbol.size).value_or(0));
      }
      rest = rest.subspan(count);
      continues = !rest.empty() && (RunsInto(here, rest[0]) ||
                                    (covered >= rest[0].address && here.module == rest[0].module));
      const uint64_t last_free = rest.empty() ? UINT64_MAX : rest[0].address - 1;
      regions.back().extent.last = ElfAddress(
          continues ? last_free : std::min(last_free, std::max(covered, LastByteOf(here))));
    }
    return {};
  }

  Kallsyms list_;
  std::string names_;
  // In the order of their lines, until the regions are made.
  std::vector<Entry> entries_;
  std::vector<Entry> boundaries_;
  // For each lost line, the number of entries above it.
  std::vector<size_t> holes_;
  std::map<std::string_view, uint32_t> numbers_;
  std::map<std::string, Extent> bounds_;
};

bool Kallsyms::Recognizes(Bytes bytes) {
  constexpr size_t kSample = 16 << 10;
  std::string_view text = WithoutByteOrderMark(AsText(bytes)).substr(0, kSample);
  if (text.contains('\0')) return false;
  int symbols = 0;
  int others = 0;
  bool is_no_perf_map = false;
  while (!text.empty()) {
    const std::string_view row = TrimBlanks(TakeUntil(text, '\n'));
    if (row.empty()) continue;
    const std::optional<Line> line = ParseLine(row);
    ++(line ? symbols : others);
    // `7f0012340000 b name` is 11 bytes in CPython's perf map, which pads no address.
    is_no_perf_map |= line && (!std::string_view("AaBbCcDd").contains(line->type) || line->size ||
                               line->digits == 16 || row.starts_with("00"));
  }
  return is_no_perf_map && symbols >= others;
}

Result<Kallsyms> Kallsyms::Parse(Bytes bytes, std::span<const KernelModule> modules) {
  if (IsUtf16(AsText(bytes))) return Fail("it {}", kUtf16Advice);
  return KallsymsParser(modules).Parse(WithoutByteOrderMark(AsText(bytes)));
}

std::string_view Kallsyms::ModuleAt(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(
      set_->regions, address, {}, [](const Region& region) { return region.extent.first; });
  if (after == set_->regions.begin() || after[-1].extent.last < address) return {};
  return modules_[region_modules_[after - set_->regions.begin() - 1]];
}

std::optional<uint64_t> Kallsyms::ValueOf(std::string_view name) const {
  for (size_t index = 0; index < set_->symbols.size(); ++index) {
    const RawSymbol& symbol = set_->symbols[index];
    if (symbol_modules_[index] == kNoModule && symbol.region != kUndefinedRegion &&
        set_->names.Get(symbol.name) == name) {
      return symbol.value;
    }
  }
  return std::nullopt;
}

Result<Audit> Kallsyms::RunAudit() const {
  return Audit{.set = *set_, .damage = damage_}.Sanitize(Rules());
}

}  // namespace sanesym
