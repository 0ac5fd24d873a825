#include "core/module/image.h"

#include <algorithm>
#include <utility>

#include "core/adjust/architecture.h"
#include "core/adjust/overlays.h"
#include "core/adjust/stubs.h"
#include "core/adjust/table_store.h"
#include "core/base/lazy.h"
#include "core/elf/decompress.h"
#include "core/elf/identity.h"
#include "core/elf/relocate.h"
#include "core/elf/symbol_table.h"
#include "core/go/symbols.h"
#include "core/sanitize/sanitize.h"
#include "core/unwind/call_frames.h"

namespace sanesym {
namespace {

// The tables that tell where functions lie. Debug sections are relocated when they are read.
void RelocateFunctionTables(ElfFile& file, Damage& damage) {
  for (const std::string_view name : {".eh_frame", ".opd"}) {
    const ElfSection* section = file.FindSection(name);
    if (section == nullptr || !section->allocated()) continue;
    BigVector<uint8_t> bytes(section->contents.begin(), section->contents.end());
    if (const Result<void> done = Relocate(file, *section, bytes); !done) {
      if (CanRelocate(file)) damage.push_back(fmt::format("{}: {}", name, done.error().message));
      std::ranges::fill(bytes, 0);
    }
    file.ReplaceContents(*section, std::move(bytes));
  }
}

// Empty if the file has none that can be read. If it is compressed, `storage` takes the result.
Bytes DebugFrameOf(const ElfFile& file, BigVector<uint8_t>& storage) {
  const ElfSection* plain = file.FindSection(".debug_frame");
  const ElfSection* section = plain != nullptr ? plain : file.FindSection(".zdebug_frame");
  if (section == nullptr || file.type() == ET_REL) return {};
  if (plain != nullptr && (plain->flags & SHF_COMPRESSED) == 0) return plain->contents;
  const Result<CompressedSection> compressed =
      plain != nullptr
          ? CompressedSection::FromElfHeader(plain->contents, file.is_64_bit(), file.order())
          : CompressedSection::FromGnuHeader(section->contents);
  if (!compressed) return {};
  if (Result<BigVector<uint8_t>> bytes = compressed->Decompress()) storage = std::move(*bytes);
  return storage;
}

}  // namespace

struct Image::State {
  explicit State(OpenedElf opened)
      : file(std::move(opened)),
        layout(file.elf.segments(), !file.elf.is_debug_only()),
        unwind(file.elf, ArchitectureOf(file.elf).isa_bit,
               {[this] { return ReadDebugFrame(); },
                [this](ElfAddress address) { return FunctionAt(address); },
                [this](ElfAddress address) { return GoStackUseAt(address); }}) {}

  [[nodiscard]] const Result<std::optional<go::Table>>& FindGoTable() const {
    return go_table.Get([&]() -> Result<std::optional<go::Table>> {
      Result<std::optional<go::ModuleData>> data = go::FindModuleData(file.elf);
      SANESYM_TRY(data);
      return *data ? std::optional(go::Table(std::move(**data))) : std::nullopt;
    });
  }

  [[nodiscard]] const go::Table* GoTable() const {
    const Result<std::optional<go::Table>>& table = FindGoTable();
    return table && *table ? &**table : nullptr;
  }

  [[nodiscard]] std::optional<uint32_t> GoStackUseAt(ElfAddress address) const {
    return GoTable() != nullptr ? GoTable()->StackUseAt(address) : std::nullopt;
  }

  // A symbol table may be there and still lack them: to a C linker, Go's functions are local.
  void FindGoSymbols() {
    const auto has_them = [](const SymbolTable& table) {
      return FindSymbolValue(table, "runtime.text").has_value();
    };
    if (!go::MayHaveModuleData(file.elf) || std::ranges::any_of(tables, has_them)) return;
    if (!FindGoTable()) table_damage.push_back("Go's table: " + FindGoTable().error().message);
    go_symbols = GoTable();
  }

  CallFrames::DebugFrame ReadDebugFrame() {
    const Bytes own = DebugFrameOf(file.elf, debug_frame_bytes);
    if (!own.empty() || !debug_file) return {own};
    return {DebugFrameOf(debug_file->elf, debug_frame_bytes),
            PrelinkShift(file.elf, debug_file->elf)};
  }

  [[nodiscard]] std::optional<CallFrames::Function> FunctionAt(ElfAddress address) const {
    const std::optional<Symbol> symbol = index->Find(address);
    if (!symbol) return std::nullopt;
    return CallFrames::Function{symbol->name(), symbol->start};
  }

  void FindTables() {
    const auto add = [&](std::optional<SymbolTable> table, SymbolSource source) {
      if (!table) return;
      table->source = source;
      table->shift = table->file == &file.elf ? 0 : PrelinkShift(file.elf, *table->file);
      tables.push_back(*table);
    };
    // First, so that a relocation's index into it is an index into the whole set.
    add(FindDynsym(file.elf, table_damage), SymbolSource::kDynsym);
    dynsym_size = tables.empty() ? 0 : tables.front().size();
    add(FindSymtab(file.elf, table_damage), SymbolSource::kSymtab);
    if (debug_file) add(FindSymtab(debug_file->elf, table_damage), SymbolSource::kDebugFile);
    // It is a part of the full table, so decompressing it beside one would only cost time.
    if (HasFullTable()) return;
    if (const Result<void> opened = OpenMiniDebugInfo(); !opened) {
      table_damage.push_back(".gnu_debugdata: " + opened.error().message);
    }
    if (mini_file) add(FindSymtab(*mini_file, table_damage), SymbolSource::kMiniDebugInfo);
  }

  Result<void> OpenMiniDebugInfo() {
    const ElfSection* section = file.elf.FindSection(".gnu_debugdata");
    if (section == nullptr || section->contents.empty()) return {};
    Result<BigVector<uint8_t>> bytes = DecompressXz(section->contents);
    SANESYM_TRY(bytes);
    mini_bytes = std::move(*bytes);
    Result<ElfFile> mini = ElfFile::Parse(mini_bytes);
    SANESYM_TRY(mini);
    const Bytes id = BuildId(*mini);
    if (mini->machine() != file.elf.machine() ||
        (!id.empty() && !BuildId(file.elf).empty() && !std::ranges::equal(id, BuildId(file.elf)))) {
      return Fail("it was made from another file");
    }
    mini_file = std::move(*mini);
    return {};
  }

  [[nodiscard]] bool HasFullTable() const {
    return std::ranges::any_of(tables, [](const SymbolTable& table) {
      return table.source == SymbolSource::kSymtab || table.source == SymbolSource::kDebugFile;
    });
  }

  Result<SymbolSet> Collect(RepairLog* log) const {
    const Result<SymbolReader> reader = SymbolReader::Open(tables);
    SANESYM_TRY(reader);
    const std::vector<LinkedStub> stubs = FindStubs(file.elf);
    SymbolSet set = reader->ReadAll(stubs.size());
    SANESYM_TRY(AdjustSymbols(file.elf, unwind, set, log));
    SANESYM_TRY(AddStubSymbols(stubs, dynsym_size, set));
    if (go_symbols != nullptr) SANESYM_TRY(go::AddSymbols(*go_symbols, set));
    return set;
  }

  [[nodiscard]] SanitizeOptions Rules() const {
    return {[this](ElfAddress address) { return unwind.NextBoundary(address); },
            ArchitectureOf(file.elf).classify_dollar_name};
  }

  // Unwind data does not say which overlay it is about.
  [[nodiscard]] SanitizeOptions OverlayRules() const {
    return {.classify_dollar_name = Rules().classify_dollar_name};
  }

  [[nodiscard]] Result<std::vector<SymbolPart>> Split(const SymbolSet& set) const {
    const Result<SymbolReader> reader = SymbolReader::Open(tables);
    SANESYM_TRY(reader);
    return SplitByOverlay(set, *reader, file.elf, overlay_sections);
  }

  // Gives each overlay its symbols, and returns the rest.
  Result<std::unique_ptr<const SymbolStore>> OpenOverlays() {
    const Result<SymbolSet> set = Collect(nullptr);
    SANESYM_TRY(set);
    Result<std::vector<SymbolPart>> parts = Split(*set);
    SANESYM_TRY(parts);
    const auto store_of = [](SymbolPart& part) {
      return std::make_unique<SetStore>(std::make_shared<SymbolSet>(std::move(part.set)));
    };
    overlay_of_symbol.resize(set->symbols.size());
    overlays.reserve(overlay_sections.size());
    for (const ElfSection* section : overlay_sections) {
      SymbolPart& part = (*parts)[overlays.size()];
      overlays.push_back({section, std::make_unique<LazyIndex>(store_of(part), OverlayRules())});
      for (const uint32_t symbol : part.origins) overlay_of_symbol[symbol] = &overlays.back();
    }
    return store_of(parts->back());
  }

  Result<Audit> AuditOverlays(Audit audit) const {
    const Result<std::vector<SymbolPart>> parts = Split(audit.set);
    SANESYM_TRY(parts);
    for (const SymbolPart& part : *parts) {
      RepairLog log;
      SANESYM_TRY(Sanitize(part.set, &part == &parts->back() ? Rules() : OverlayRules(), &log));
      for (const auto& [symbol, event, other] : log) {
        audit.log.push_back(
            {part.origins[symbol], event, other == kNoSymbol ? other : part.origins[other]});
      }
    }
    audit.SortLog();
    return audit;
  }

  Result<std::unique_ptr<const SymbolStore>> OpenSymbols() {
    Result<std::vector<const ElfSection*>> found = FindOverlays(file.elf);
    SANESYM_TRY(found);
    overlay_sections = std::move(*found);
    if (!overlay_sections.empty()) return OpenOverlays();
    // Adjusting one symbol can take all the others, so those tables are read at once.
    if (ArchitectureOf(file.elf).adjusts_symbols() || go_symbols != nullptr) {
      Result<SymbolSet> set = Collect(nullptr);
      SANESYM_TRY(set);
      return std::make_unique<SetStore>(std::make_shared<SymbolSet>(std::move(*set)));
    }
    Result<SymbolReader> reader = SymbolReader::Open(tables);
    SANESYM_TRY(reader);
    return std::make_unique<TableStore>(file.elf, std::move(*reader), dynsym_size);
  }

  [[nodiscard]] Miss ReasonForGaps() const {
    if (!table_damage.empty()) return Miss::kDamagedSymbols;
    if (file.elf.is_debug_only() && file.elf.FindSection(".opd") != nullptr)
      return Miss::kNoDescriptors;
    return HasFullTable() ? Miss::kGap : Miss::kStripped;
  }

  OpenedElf file;
  Layout layout;
  CallFrames unwind;
  BigVector<uint8_t> debug_frame_bytes;
  FileWatch debug_files;
  std::optional<FileFinder> finder;
  std::optional<OpenedElf> debug_file;
  std::vector<Attempt> attempts;
  BigVector<uint8_t> mini_bytes;
  std::optional<ElfFile> mini_file;
  std::vector<SymbolTable> tables;
  size_t dynsym_size = 0;
  Lazy<Result<std::optional<go::Table>>> go_table;
  // Null unless the symbols of Go's functions have to come from its table.
  const go::Table* go_symbols = nullptr;
  Damage table_damage;
  Damage relocation_damage;
  std::unique_ptr<const LazyIndex> index;
  std::vector<const ElfSection*> overlay_sections;
  std::vector<Overlay> overlays;
  std::vector<const Overlay*> overlay_of_symbol;
};

Image::Image(std::unique_ptr<const State> state) : state_(std::move(state)) {}
Image::Image(Image&&) noexcept = default;
Image& Image::operator=(Image&&) noexcept = default;
Image::~Image() = default;

Result<Image> Image::Open(const std::string& path, const FileSearch& search) {
  Result<OpenedElf> opened = OpenElf(path);
  SANESYM_TRY(opened);
  opened->given_path = path;
  return Open(std::move(*opened), search);
}

Result<Image> Image::Open(OpenedElf file, const FileSearch& search) {
  auto state = std::make_unique<State>(std::move(file));
  const FileFinder& finder = state->finder.emplace(search, &state->debug_files);
  SearchPath& where = state->file.where;
  if (!where.in_sysroot) where = finder.Resolve(where.path);
  if (!HasDwarf(state->file.elf) || !HasSymtab(state->file.elf)) {
    state->debug_file = finder.FindDebugFile(state->file, state->attempts);
  }
  return Load(std::move(state), std::nullopt);
}

Result<Image> Image::Alone(OpenedElf file) {
  return Load(std::make_unique<State>(std::move(file)), std::nullopt);
}

Result<Image> Image::FromBytes(Bytes bytes, std::optional<int64_t> index_budget) {
  Result<ElfFile> elf = ElfFile::Parse(bytes);
  SANESYM_TRY(elf);
  return Load(std::make_unique<State>(OpenedElf{.elf = std::move(*elf)}), index_budget);
}

Result<Image> Image::Load(std::unique_ptr<State> state, std::optional<int64_t> index_budget) {
  ElfFile& elf = state->file.elf;
  if (elf.type() == ET_CORE) return Fail("a core dump has no symbols; use the program that ran");
  if (elf.type() == ET_REL) RelocateFunctionTables(elf, state->relocation_damage);
  state->FindTables();
  state->FindGoSymbols();
  Result<std::unique_ptr<const SymbolStore>> store = state->OpenSymbols();
  SANESYM_TRY(store);
  state->index = std::make_unique<LazyIndex>(std::move(*store), state->Rules(), index_budget);
  return Image(std::move(state));
}

Miss Image::WhyNoSymbol(ElfAddress address) const {
  if (symbols().error() != nullptr) return Miss::kSymbolsOverLimit;
  const auto location = state_->layout.Locate(address);
  return !location && location.error() == Miss::kOutsideImage ? Miss::kOutsideImage
                                                              : state_->ReasonForGaps();
}

std::optional<Extent> Image::FunctionBounds(ElfAddress address) const {
  return state_->unwind.FunctionAt(address);
}

const CallFrames& Image::call_frames() const { return state_->unwind; }

Result<Audit> Image::RunAudit() const {
  Audit audit{.damage = state_->file.elf.damage()};
  for (const Damage* more : {&state_->table_damage, &state_->relocation_damage}) {
    audit.damage.insert(audit.damage.end(), more->begin(), more->end());
  }
  Result<SymbolSet> set = state_->Collect(&audit.log);
  SANESYM_TRY(set);
  audit.set = std::move(*set);
  if (!overlays().empty()) return state_->AuditOverlays(std::move(audit));
  return std::move(audit).Sanitize(state_->Rules());
}

const Layout& Image::layout() const { return state_->layout; }
const LazyIndex& Image::symbols() const { return *state_->index; }
std::span<const Overlay> Image::overlays() const { return state_->overlays; }
const Overlay* Image::OverlayOfSymbol(uint32_t symbol) const {
  return symbol < state_->overlay_of_symbol.size() ? state_->overlay_of_symbol[symbol] : nullptr;
}
std::string_view Image::architecture() const { return ArchitectureOf(state_->file.elf).name; }
const OpenedElf& Image::file() const { return state_->file; }
const OpenedElf* Image::debug_file() const {
  return state_->debug_file ? &*state_->debug_file : nullptr;
}
const OpenedElf* Image::dwarf_file() const {
  if (HasDwarf(file().elf)) return &file();
  return debug_file() != nullptr && HasDwarf(debug_file()->elf) ? debug_file() : nullptr;
}
const go::Table* Image::go_table() const { return state_->GoTable(); }
std::span<const Attempt> Image::debug_attempts() const { return state_->attempts; }
const FileWatch& Image::debug_files() const { return state_->debug_files; }
const FileFinder* Image::finder() const { return state_->finder ? &*state_->finder : nullptr; }

}  // namespace sanesym
