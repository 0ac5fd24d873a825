#include "core/module/saved_answers.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/adjust/overlays.h"
#include "core/base/limits.h"
#include "core/base/plain_text.h"
#include "core/saved/codes.h"

namespace sanesym {

using saved::Cursor;
using saved::Kind;

SavedAnswers::SavedAnswers(MappedFile file, saved::Container container)
    : file_(std::move(file)),
      container_(std::move(container)),
      places_(container_, Kind::kPlaces),
      lines_(container_, Kind::kLines),
      reasons_(container_, Kind::kReasons),
      lists_(container_, Kind::kLists),
      ranges_(container_, Kind::kRanges),
      scopes_(container_, Kind::kScopes),
      functions_(container_, Kind::kFunctions),
      files_(container_, Kind::kFiles) {}

Result<std::unique_ptr<const SavedAnswers>> SavedAnswers::Open(MappedFile file) {
  file.PreferLargePages();
  Result<saved::Container> opened = saved::Container::Open(file.bytes());
  SANESYM_TRY(opened);
  auto answers = std::make_unique<SavedAnswers>(std::move(file), std::move(*opened));
  const saved::Container& container = answers->container_;
  const auto about = Cursor<saved::AboutRow>(container).At(0);
  const auto overlays = Cursor<saved::OverlayRow>(container).All(kMaxOverlays);
  const auto writer = about ? container.TextAt(about->writer) : std::nullopt;
  if (!about || !writer || !overlays) return saved::Damaged();
  answers->about_ = *about;
  answers->writer_ = *writer;
  for (const saved::OverlayRow& row : *overlays) {
    const std::optional<std::string_view> name = container.TextAt(row.name);
    if (!name) return saved::Damaged();
    answers->overlays_.push_back({row, *name});
  }
  return answers;
}

NamedRange SavedAnswers::RangeAt(size_t number) const {
  const auto text = [&](saved::Text offset) { return container_.TextAt(offset).value_or(""); };
  const auto row = Cursor<saved::RangeRow>(ranges_).At(number).value_or(saved::RangeRow());
  // Printers take the source for a word of their own.
  const std::string_view source = text(row.source);
  NamedRange range{.first = row.first,
                   .last = row.first + row.span,
                   .start = row.first - row.lead,
                   .name = text(row.name),
                   .source = source.size() < 64 && IsPlain(source) ? source : "",
                   .type = saved::TypeOf(row.type),
                   .size_inferred = row.size_inferred != 0,
                   .overlay = text(row.overlay).substr(0, 255)};
  Cursor<saved::ListRow> names(lists_);
  for (uint64_t i = 0; i < row.aliases; ++i) {
    const std::optional<saved::ListRow> alias = names.At(row.list + i);
    if (!alias) break;
    range.aliases.push_back(text(alias->name));
  }
  return range;
}

Result<Listing> SavedAnswers::List() const {
  Cursor<saved::RangeRow> ranges(ranges_);
  const std::optional<uint64_t> count = ranges.size();
  std::optional<uint64_t> unlisted = Cursor<saved::ListRow>(lists_).size();
  if (!container_.IsAllIntact() || !count || !unlisted) return saved::Damaged();
  // No two ranges share a list, so a small file cannot ask for endless output.
  for (uint64_t number = 0; number < *count; ++number) {
    const std::optional<saved::RangeRow> row = ranges.At(number);
    if (!row || row->aliases > *unlisted) return saved::Damaged();
    *unlisted -= row->aliases;
  }
  return Listing{*count, [this](size_t number) { return RangeAt(number); }, about_.is_64_bit != 0};
}

bool SavedAnswers::HasSymbolAt(ElfAddress address) const {
  Cursor<saved::PlaceRow> places(places_);
  const auto place = places.At(places.Find(address.value).value_or(UINT64_MAX));
  return place && place->reason == 0;
}

std::optional<uint64_t> SavedAnswers::LinkedValue(std::string_view name) const {
  constexpr uint64_t kMostValues = 1000;
  const auto rows = Cursor<saved::ValueRow>(container_).All(kMostValues);
  for (const saved::ValueRow& row : rows.value_or(std::vector<saved::ValueRow>())) {
    if (container_.TextAt(row.name) == name) return row.value;
  }
  return std::nullopt;
}

std::string_view SavedAnswers::FileOfSymbolAt(ElfAddress start) const {
  Cursor<saved::SymbolFileRow> rows(container_);
  const auto row = rows.At(rows.Find(start.value).value_or(UINT64_MAX));
  return row ? container_.TextAt(row->path).value_or("") : "";
}

bool SavedAnswers::AddEntries(std::string_view name, const ElfFile& file,
                              std::vector<NameIndex::Entry>& entries) const {
  Cursor<saved::NameRow> rows(container_);
  bool is_sound = rows.size().has_value();
  const auto name_of = [&](uint64_t number) {
    const std::optional<saved::NameRow> row = rows.At(number);
    const std::optional<std::string_view> text = row ? container_.TextAt(row->name) : std::nullopt;
    is_sound &= text.has_value();
    return text.value_or("");
  };
  const auto numbers = std::views::iota(uint32_t{0}, uint32_t(rows.size().value_or(0)));
  std::vector<const ElfSection*> sections{nullptr};
  for (const SavedOverlay& overlay : overlays_) {
    const auto found = std::ranges::find_if(
        file.sections(), [&](const ElfSection& section) { return overlay.Is(section); });
    if (found == file.sections().end()) return false;
    sections.push_back(&*found);
  }
  for (const uint64_t number : std::ranges::equal_range(numbers, name, {}, name_of)) {
    const std::optional<saved::NameRow> row = rows.At(number);
    if (!row || row->overlay >= sections.size()) return false;
    entries.push_back({name, ElfAddress(row->start), row->size, row->distance,
                       ElfAddress(row->section_last), sections[row->overlay],
                       row->size != 0 ? row->size : row->reach});
  }
  return is_sound;
}

std::vector<NamedPlace> SavedAnswers::FindAll(const NameRequest& request,
                                              const ElfFile& file) const {
  std::vector<NameIndex::Entry> entries;
  const auto [first, second] = std::minmax(request.name, NameIndex::kKernelMark);
  if (!AddEntries(first, file, entries) || (first != second && !AddEntries(second, file, entries)))
    return {};
  return NameIndex(file, std::move(entries)).FindAll(request);
}

const SavedAnswers::Copies* SavedAnswers::CopiesFor(size_t questions, bool demangle) const {
  // Clearing their room costs as much as they save over about this many questions.
  const uint64_t worth = 256 + file_.bytes().size() / (16 << 10);
  if (asked_.load(std::memory_order_relaxed) < worth) {
    asked_.fetch_add(questions, std::memory_order_relaxed);
    return nullptr;
  }
  return &copies_[demangle ? 1 : 0].Get([&] {
    const auto room_for = [&](const saved::Table& table) {
      const uint64_t rows = table.ReadShape().value_or(saved::Table::Shape()).rows;
      return RowCopies(std::min<uint64_t>(rows, file_.bytes().size()));
    };
    return Copies{room_for(places_), room_for(functions_), room_for(files_)};
  });
}

SavedAnswers::Reading::Reading(const SavedAnswers& saved, size_t questions, const Query& query,
                               const KeptText& text, ListArena& lists)
    : saved_(saved),
      query_(query),
      text_(text),
      lists_(lists),
      copies_(saved.CopiesFor(questions, query.demangle)),
      places_(saved.places_),
      lines_(saved.lines_),
      reasons_(saved.reasons_),
      names_(saved.lists_),
      scopes_(saved.scopes_),
      functions_(saved.functions_),
      files_(saved.files_) {}

std::string_view SavedAnswers::Reading::Keep(saved::Text text, bool demangle,
                                             const RowCopies* copies, uint64_t number) {
  if (copies == nullptr || number >= copies->count)
    return text_.Keep(Checked(saved_.container_.TextAt(text)), demangle);
  std::string_view kept = copies->kept.Get(number);
  if (!kept.empty()) return kept;
  kept = Checked(saved_.container_.TextAt(text));
  if (kept.empty() || !is_sound_) return {};
  text_.Copy({&kept, 1}, demangle);
  copies->kept.Set(number, kept);
  return kept;
}

std::string_view SavedAnswers::Reading::KeepFile(uint64_t number) {
  const RowCopies* const copies = copies_ == nullptr ? nullptr : &copies_->files;
  if (copies != nullptr && number < copies->count) {
    if (const std::string_view kept = copies->kept.Get(number); !kept.empty()) return kept;
  }
  return Keep(Checked(files_.At(number)).path, /*demangle=*/false, copies, number);
}

std::span<const std::string_view> SavedAnswers::Reading::KeepList(uint64_t first, uint64_t count) {
  std::vector<std::string_view> names;
  // Texts may be made to overlap, and must not multiply the memory that their copies take.
  uint64_t allowed = saved_.container_.text_bytes() + kMaxListedBytes;
  while (names.size() < count && is_sound_) {
    names.push_back(Keep(Checked(names_.At(first + names.size())).name, query_.demangle));
    is_sound_ &= names.back().size() <= allowed;
    allowed -= names.back().size();
  }
  return lists_.Copy(names);
}

uint32_t SavedAnswers::Reading::PartFor(const Answer& answer) const {
  uint32_t part = 0;
  for (const SavedOverlay& overlay : saved_.overlays_) {
    ++part;
    const uint64_t distance = answer.address->value - overlay.row.address;
    if (distance >= overlay.row.size) continue;
    if (query_.overlay != nullptr ? overlay.Is(*query_.overlay)
                                  : overlay.row.is_in_file != 0 &&
                                        answer.offset == FileOffset(overlay.row.offset + distance))
      return part;
  }
  return 0;
}

void SavedAnswers::Reading::FillLists(const saved::PlaceRow& place, Answer& answer) {
  if (query_.aliases) answer.aliases = KeepList(place.list, place.aliases);
  uint64_t next = place.list + place.aliases;
  answer.candidate_count = place.candidates;
  answer.candidates = KeepList(next, std::min<uint64_t>(place.candidates, query_.max_candidates));
  if (place.folded == 0) return;
  next += place.candidates;
  answer.folded = KeepList(next, place.folded);
  next += place.folded + (query_.demangle ? 1 : 0);
  answer.owner = Keep(Checked(names_.At(next)).name, /*demangle=*/false);
}

void SavedAnswers::Reading::FillSymbol(Cursor<saved::PlaceRow>& places, const RowCopies* copies,
                                       Answer& answer) {
  const uint64_t number = Checked(places.Find(answer.address->value));
  const saved::PlaceRow place = Checked(places.At(number));
  const ElfAddress start(place.address - place.lead);
  symbol_ = 0;
  if (place.reason == 0) {
    symbol_ = place.name;
    answer.owner = answer.name = Keep(place.name, query_.demangle, copies, number);
    is_sound_ &= !answer.name.empty();
    answer.symbol_offset = *answer.address - start;
    answer.symbol_size = place.size;
    answer.size_inferred = place.size_inferred != 0;
  } else {
    const saved::ReasonRow reason = Checked(reasons_.At(place.reason - 1));
    const std::optional<Miss> known = saved::MissOf(reason.code);
    answer.miss = known.value_or(Miss::kGap);
    answer.reason = known ? Describe(*known) : Keep(reason.words, /*demangle=*/false);
    if (place.size != 0 && query_.function_bounds)
      answer.function = Extent{start, start + (place.size - 1)};
  }
  if ((place.aliases | place.candidates | place.folded) != 0) FillLists(place, answer);
}

void SavedAnswers::Reading::FindFrames(Cursor<saved::LineRow>& lines, const Answer& answer) {
  constexpr size_t kMostFrames = 2 * kMaxDwarfNesting;
  frames_.clear();
  const saved::LineRow row = Checked(lines.At(Checked(lines.Find(answer.address->value))));
  if (row.has_frames == 0) return;
  saved::Position position = row.position;
  for (uint64_t number = row.scope; is_sound_;) {
    const saved::ScopeRow scope = Checked(scopes_.At(number));
    const saved::FunctionRow function = Checked(functions_.At(scope.function));
    Frame& frame = frames_.emplace_back();
    frame.function = function.name == symbol_ && symbol_ != 0
                         ? answer.name
                         : Keep(function.name, query_.demangle,
                                copies_ == nullptr ? nullptr : &copies_->functions, scope.function);
    frame.file = KeepFile(position.file == 0 ? function.file : position.file - 1);
    frame.line = function.line + position.line;
    frame.column = position.column;
    frame.discriminator = position.discriminator;
    frame.declaration_line = function.line;
    if (scope.has_start != 0) frame.start = ElfAddress(scope.start);
    if (query_.declarations) {
      frame.name = Keep(function.short_name, /*demangle=*/false);
      frame.declaration_file = KeepFile(function.file);
    }
    if (scope.caller == 0) return;
    is_sound_ &= frames_.size() < kMostFrames;
    number -= scope.caller;
    position = scope.call;
  }
}

bool SavedAnswers::Reading::Fill(Answer& answer) {
  const Answer before = answer;
  is_sound_ = true;
  const auto fill = [&](auto& places, auto& lines, const RowCopies* copies) {
    FillSymbol(places, copies, answer);
    if (saved_.about_.has_debug_data == 0 || !(query_.lines || (query_.owners && answer.miss)))
      return;
    FindFrames(lines, answer);
    if (answer.miss && !frames_.empty()) answer.owner = frames_.back().function;
    if (query_.lines) answer.frames = lists_.Copy(frames_);
  };
  if (const uint32_t part = PartFor(answer); part != 0) {
    Cursor<saved::PlaceRow> places({saved_.container_, Kind::kPlaces, part});
    Cursor<saved::LineRow> lines({saved_.container_, Kind::kLines, part});
    fill(places, lines, nullptr);
  } else {
    fill(places_, lines_, copies_ == nullptr ? nullptr : &copies_->places);
  }
  if (!is_sound_) answer = before;
  return is_sound_;
}

}  // namespace sanesym
