#include "core/module/elf_module.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/elf/symbol_table.h"
#include "core/elf/tags.h"
#include "core/index/lazy_index.h"
#include "core/module/explainer.h"
#include "core/module/folded_functions.h"
#include "core/module/image.h"
#include "core/module/indexed_module.h"
#include "core/module/name_index.h"
#include "core/module/source_lines.h"
#include "core/module/symbol_files.h"

namespace sanesym {
namespace {

// Where a number that counts from the start of some section may lie.
struct CandidateSections {
  explicit CandidateSections(const ElfFile& file) {
    constexpr size_t kMaxDataSections = 256;
    for (const Segment& section : file.segments()) {
      if (!section.executable) {
        if (data.size() < kMaxDataSections) data.push_back(section.extent());
      } else if (code.empty() || section.memory_size > code.back().size()) {
        code.push_back(section.extent());
      }
    }
  }

  // Each is longer than all before it.
  std::vector<Extent> code;
  std::vector<Extent> data;
};

uint64_t WeightOf(const OpenedElf* file) {
  constexpr uint64_t kUsualCompression = 4;
  if (file == nullptr) return 0;
  const bool is_compressed = std::ranges::any_of(
      file->elf.sections(),
      [](const ElfSection& section) { return (section.flags & SHF_COMPRESSED) != 0; });
  return file->elf.bytes().size() * (is_compressed ? kUsualCompression : 1);
}

bool HaveSameBytes(const OpenedElf* a, const OpenedElf* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->mapping.status().IsSameVersion(b->mapping.status()) ||
         AsText(a->elf.bytes()) == AsText(b->elf.bytes());
}

}  // namespace

struct ElfModule::State {
  State(Image opened, const KeptText& text) : image(std::move(opened)), lines(image) {
    const FoldingTool tool = FoldingToolOf(image);
    for (const Overlay& overlay : image.overlays())
      folded.emplace_back(*overlay.symbols, text, tool, nullptr);
    folded.emplace_back(image.symbols(), text, tool,
                        image.dwarf_file() == nullptr ? nullptr : &lines);
  }

  Image image;
  SourceLines lines;
  bool could_download = image.finder() != nullptr && image.finder()->CouldDownload() &&
                        !BuildId(image.file().elf).empty();
  bool has_dwarf = image.dwarf_file() != nullptr;
  Lazy<Result<Explainer>> explainer;
  // For each overlay, and last for all other symbols.
  std::deque<FoldedFunctions> folded;
  Lazy<NameIndex> names;
  SymbolFiles symbol_files{image};
  Lazy<CandidateSections> sections;
};

Result<std::shared_ptr<const ElfModule>> ElfModule::Open(OpenedElf file, const FileSearch& search) {
  if (IndexedModule::IsIndex(file)) return IndexedModule::Open(std::move(file));
  Result<Image> image = Image::Open(std::move(file), search);
  SANESYM_TRY(image);
  if (auto indexed = IndexedModule::FromCache(*image)) return indexed;
  // make_shared would keep all its bytes for as long as a handle remembers it.
  return std::shared_ptr<const ElfModule>(std::make_unique<const ElfModule>(std::move(*image)));
}

ElfModule::ElfModule(Image image)
    : SymbolModule(ModuleKind::kElf, image.file().mapping),
      state_(std::make_unique<const State>(std::move(image), text())),
      weight_(WeightOf(&state_->image.file()) + WeightOf(state_->image.debug_file())) {}

ElfModule::~ElfModule() = default;

const Image& ElfModule::image() const { return state_->image; }
const ElfFile& ElfModule::elf() const { return image().file().elf; }
const CallFrames& ElfModule::call_frames() const { return image().call_frames(); }
const SourceLines& ElfModule::source_lines() const { return state_->lines; }
const Layout* ElfModule::layout() const { return &image().layout(); }
Bytes ElfModule::build_id() const { return BuildId(elf()); }
const LazyIndex& ElfModule::symbols() const { return image().symbols(); }
Result<Audit> ElfModule::RunAudit() const { return image().RunAudit(); }
std::string_view ElfModule::rules() const { return image().architecture(); }
bool ElfModule::is_only_index() const { return IndexedModule::IsIndex(image().file()); }
bool ElfModule::has_debug_data() const {
  return state_->has_dwarf || image().go_table() != nullptr;
}

bool ElfModule::HasChanged(ChangeCheck check) const {
  return file().HasChanged(check) || image().debug_files().AnyHasChanged(check);
}

std::string ElfModule::Fingerprint() const {
  const Bytes id = BuildId(elf());
  if (id.empty()) return Module::Fingerprint();
  // Prelinking moves a file and keeps its build ID.
  const std::span<const Segment> segments = elf().segments();
  return fmt::format("{} {}", ToHex(id), segments.empty() ? 0 : segments.front().address.value);
}

void ElfModule::Prepare(std::span<const ElfAddress> addresses, const Query& query) const {
  SymbolModule::Prepare(addresses, query);
  if (query.lines) state_->lines.Prepare(addresses);
}

bool ElfModule::GainsFromOrder(const Query& query) const {
  // Less than this stays in the cache anyway.
  constexpr uint64_t kLargeDebugData = 32 << 20;
  return query.lines && WeightOf(image().dwarf_file()) >= kLargeDebugData;
}

uint64_t ElfModule::UnitNumberAt(ElfAddress address) const {
  return state_->lines.UnitNumberAt(address);
}

void ElfModule::Pass(const std::function<void()>& lookups) const { state_->lines.Pass(lookups); }

void ElfModule::ReleasePages() const {
  const OpenedElf* debug = image().dwarf_file();
  if (debug == nullptr) return;
  // Each part of these is read once. Strings are not, since units share them.
  for (const char* name : {".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists"}) {
    if (const ElfSection* section = debug->elf.FindSection(name))
      debug->mapping.ReleasePages(section->contents);
  }
}

size_t ElfModule::Lookup(std::span<const ElfAddress> addresses, const Query& query,
                         ListArena& lists, std::span<Answer> answers) const {
  std::array<ElfAddress, kMaxBlock> untagged;
  if (elf().machine() == EM_AARCH64) {
    std::ranges::transform(addresses, untagged.begin(),
                           [&](ElfAddress address) { return Untagged(elf(), address); });
    addresses = std::span(untagged).first(addresses.size());
  }
  answers = answers.first(LookupSymbols(addresses, query, lists, answers, &state_->folded.back()));
  for (Answer& answer : answers) {
    if (answer.name.empty()) {
      SetMiss(image().WhyNoSymbol(*answer.address), answer);
      AddAdvice(answer);
      if (query.function_bounds) answer.function = image().FunctionBounds(*answer.address);
      if (!image().overlays().empty()) LookupInOverlays(query, lists, answer);
    }
    if (query.file_offsets) AddOffset(answer);
  }
  return (query.lines || query.owners) && has_debug_data() ? LookupLines(query, lists, answers)
                                                           : answers.size();
}

void ElfModule::AddAdvice(Answer& answer) const {
  if (answer.miss == Miss::kStripped && state_->could_download)
    answer.reason = "no symbol covers this address in this stripped file; try --debuginfod";
}

void ElfModule::AddOffset(Answer& answer) const {
  if (answer.offset) return;
  if (const auto location = image().layout().Locate(*answer.address)) {
    answer.offset = location->offset;
    answer.in_file = location->in_file;
  }
}

std::vector<const Overlay*> ElfModule::OverlaysFor(const Answer& answer, const Query& query) const {
  std::vector<const Overlay*> found;
  for (const Overlay& overlay : image().overlays()) {
    const ElfSection& section = *overlay.section;
    if (!section.extent->Contains(*answer.address)) continue;
    const bool is_at_offset = !section.contents.empty() &&
                              answer.offset == section.offset + (*answer.address - section.address);
    if (query.overlay != nullptr ? &section == query.overlay : is_at_offset) return {&overlay};
    found.push_back(&overlay);
  }
  return found;
}

void ElfModule::LookupInOverlays(const Query& query, ListArena& lists, Answer& answer) const {
  const std::vector<const Overlay*> overlays = OverlaysFor(answer, query);
  if (overlays.empty()) return;
  answer.function.reset();
  std::vector<std::string_view> candidates;
  for (const Overlay* overlay : overlays) {
    const std::optional<Symbol> symbol = overlay->symbols->Find(*answer.address);
    if (!symbol) continue;
    candidates.push_back(symbol->name());
    if (overlays.size() > 1) continue;
    answer.miss.reset();
    answer.reason = {};
    answer.name = text().Keep(symbol->name(), query.demangle);
    return DescribeSymbol(*overlay->symbols, *symbol,
                          &state_->folded[overlay - image().overlays().data()], query, lists,
                          answer);
  }
  if (overlays.size() == 1) return;
  SetMiss(Miss::kOverlays, answer);
  answer.candidate_count = candidates.size();
  candidates.resize(std::min<size_t>(candidates.size(), query.max_candidates));
  answer.candidates = KeepNames(candidates, query, lists);
}

size_t ElfModule::LookupLines(const Query& query, ListArena& lists,
                              std::span<Answer> answers) const {
  std::vector<Frame> found;
  std::vector<std::string_view*> functions;
  std::vector<std::string_view*> others;
  size_t count = 0;
  do {
    Answer& answer = answers[count];
    if (!query.lines && !answer.miss) continue;
    const Overlay* overlay = nullptr;
    if (!image().overlays().empty() && answer.miss != Miss::kOverlays) {
      for (const Overlay* only : OverlaysFor(answer, query)) overlay = only;
    }
    state_->lines.Lookup(*answer.address, found, overlay);
    if (answer.miss && !found.empty()) functions.push_back(&(answer.owner = found.back().function));
    if (!query.lines) continue;
    const std::span<Frame> frames = lists.Copy(found);
    for (Frame& frame : frames) {
      functions.push_back(&frame.function);
      others.push_back(&frame.file);
      if (query.declarations) {
        others.insert(others.end(), {&frame.name, &frame.declaration_file});
      } else {
        frame.name = frame.declaration_file = {};
      }
    }
    answer.frames = frames;
  } while (++count < answers.size() && !lists.is_large());
  text().Keep(functions, query.demangle);
  text().Keep(others, /*demangle=*/false);
  return count;
}

std::vector<std::string> ElfModule::Explain(const Answer& answer, const Query& query,
                                            bool by_offset) const {
  const Result<Explainer>& explainer = state_->explainer.Get([&]() -> Result<Explainer> {
    Result<Audit> audit = RunAudit();
    SANESYM_TRY(audit);
    return Explainer(image(), std::move(*audit));
  });
  if (!explainer) return {explainer.error().message};
  return explainer->Explain(
      answer, by_offset,
      answer.address ? OverlaysFor(answer, query) : std::vector<const Overlay*>(),
      query.lines && has_debug_data() ? &state_->lines : nullptr);
}

Result<Listing> ElfModule::List(uint64_t time) const {
  Result<Listing> listing = SymbolModule::List(time);
  if (!listing || image().overlays().empty()) return listing;
  std::vector<NamedRange> ranges;
  ranges.reserve(listing->count);
  for (size_t id = 0; id < listing->count; ++id) ranges.push_back(listing->at(id));
  for (const Overlay& overlay : image().overlays()) {
    const SymbolIndex& index = overlay.symbols->Whole();
    if (const Error* error = overlay.symbols->error()) return std::unexpected(*error);
    for (size_t id = 0; id < index.size(); ++id)
      ranges.emplace_back(RangeAt(index, id)).overlay = overlay.section->name;
  }
  std::ranges::sort(ranges, {},
                    [](const NamedRange& range) { return std::pair(range.first, range.overlay); });
  listing->count = ranges.size();
  listing->at = [ranges = std::move(ranges)](size_t id) { return ranges[id]; };
  return listing;
}

bool ElfModule::HasDamagedDebugData() const { return !state_->lines.damage().empty(); }

std::vector<Attempt> ElfModule::RefusedDebugFiles() const {
  std::vector<Attempt> refused;
  if (image().debug_file() == nullptr)
    std::ranges::copy_if(image().debug_attempts(), std::back_inserter(refused), &Attempt::exists);
  return refused;
}

bool ElfModule::IsCopyOf(const ElfModule& other) const {
  if (is_only_index()) return false;
  if (weight_ != other.weight_ || other.HasChanged(ChangeCheck::kBeforeReading)) return false;
  // Files that the debug data names are sought beside each copy.
  const OpenedElf* const dwarf = image().dwarf_file();
  const bool may_name_files =
      dwarf == &image().file() && (dwarf->elf.FindSection(".debug_addr") != nullptr ||
                                   dwarf->elf.FindSection(".gnu_debugaltlink") != nullptr ||
                                   dwarf->elf.FindSection(".debug_sup") != nullptr);
  const std::string package = image().finder()->Spell(image().file().where) + ".dwp";
  return !may_name_files && access(package.c_str(), F_OK) != 0 &&
         HaveSameBytes(&image().file(), &other.image().file()) &&
         HaveSameBytes(image().debug_file(), other.image().debug_file());
}

const NameIndex& ElfModule::names() const {
  return state_->names.Get([&] { return NameIndex(image()); });
}

std::optional<NamedPlace> ElfModule::Find(const NameRequest& request) const {
  const std::vector<NamedPlace> places = FindAll(request);
  return places.size() == 1 ? std::optional(places.front()) : std::nullopt;
}

std::vector<NamedPlace> ElfModule::FindAll(const NameRequest& request) const {
  return names().FindAll(request);
}

std::vector<Variable> ElfModule::LocalsAt(ElfAddress address) const {
  std::vector<Variable> locals = state_->lines.LocalsAt(address);
  for (Variable& local : locals)
    text().Keep(std::array{&local.function, &local.name, &local.file}, /*demangle=*/false);
  if (HasChanged(ChangeCheck::kAfterReading)) locals.clear();
  return locals;
}

std::optional<Variable> ElfModule::VariableAt(ElfAddress start) const {
  std::optional<Variable> variable = state_->lines.VariableAt(start);
  if (variable) text().Keep(std::array{&variable->name, &variable->file}, /*demangle=*/false);
  return HasChanged(ChangeCheck::kAfterReading) ? std::nullopt : variable;
}

SourceFile ElfModule::SourceFileAt(ElfAddress address, std::string_view path) const {
  SourceFile source = state_->lines.SourceFileAt(address, path);
  text().Keep(std::array{&source.compilation_directory, &source.text}, /*demangle=*/false);
  return HasChanged(ChangeCheck::kAfterReading) ? SourceFile() : source;
}

std::string_view ElfModule::FileOfSymbolAt(ElfAddress start) const {
  return state_->symbol_files.At(start, *this);
}

bool ElfModule::HasSymbolAt(ElfAddress address) const {
  return symbols().Find(address).has_value();
}

std::optional<uint64_t> ElfModule::LinkedValue(std::string_view name) const {
  const std::optional<SymbolTable> table = FullTableOf(image());
  return table ? FindSymbolValue(*table, name) : std::nullopt;
}

std::optional<ElfAddress> ElfModule::FromSectionRelative(uint64_t number) const {
  if (!elf().has_made_up_addresses()) return ElfAddress(number);
  const CandidateSections& sections =
      state_->sections.Get([&] { return CandidateSections(elf()); });
  const auto code = std::ranges::upper_bound(sections.code, number, {}, &Extent::size);
  if (code != sections.code.end()) return code->first + number;
  for (const Extent section : sections.data) {
    if (number < section.size() && HasSymbolAt(section.first + number))
      return section.first + number;
  }
  return std::nullopt;
}

uint64_t ElfModule::ToSectionRelative(ElfAddress address) const {
  const Segment* section = elf().has_made_up_addresses() ? elf().SegmentAt(address) : nullptr;
  return section == nullptr ? address.value : address - section->address;
}

}  // namespace sanesym
