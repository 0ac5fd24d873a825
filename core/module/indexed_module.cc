#include "core/module/indexed_module.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/elf/identity.h"
#include "core/elf/tags.h"
#include "core/module/saved_answers.h"
#include "core/saved/cache.h"
#include "core/saved/sources.h"

namespace sanesym {
namespace {

using saved::Cursor;

Result<std::set<saved::Source>> SourcesSeen(const saved::Container& container) {
  const auto rows = Cursor<saved::SourceRow>(container).All(2 * kMaxSections);
  if (!rows) return saved::Damaged();
  std::set<saved::Source> seen;
  for (const saved::SourceRow& row : *rows) {
    const std::optional<std::string_view> name = container.TextAt(row.name);
    if (!name || name->size() > UINT8_MAX) return saved::Damaged();
    seen.insert({*name, row.digest});
  }
  return seen;
}

// Whether this very file was read for the index, and nothing has touched it since.
bool IsOrigin(const saved::Container& container, uint64_t number, const OpenedElf& file) {
  const std::optional<saved::OriginRow> then = Cursor<saved::OriginRow>(container).At(number);
  const FileStatus& now = file.mapping.status();
  return then && now.inode.number != 0 && now.member == 0 && then->device == now.inode.device &&
         then->inode == now.inode.number && then->size == now.size &&
         std::cmp_equal(then->modified, now.modified.time_since_epoch().count()) &&
         std::cmp_equal(then->changed, now.changed.time_since_epoch().count());
}

// Fails with the reason if the image might answer otherwise, or better.
Result<void> CheckFits(const SavedAnswers& saved, const Image& image) {
  const saved::Container& container = saved.container();
  if (saved.writer() != saved::ThisWriter())
    return Fail("it was written by {}", saved.writer().substr(0, 100));
  if (container.TextAt(saved.about().build_id) != AsText(BuildId(image.file().elf)))
    return Fail("its build ID differs");
  if (saved.about().lacks_files != 0 && image.dwarf_file() != nullptr)
    return Fail("a .dwo, .dwp or dwz file was missing when it was made");
  // The damage may have been in such a file too, and mended since.
  if (saved.about().has_damaged_debug_data != 0 && image.dwarf_file() != nullptr)
    return Fail("the debug data was damaged when it was made");
  uint64_t number = 0;
  for (const OpenedElf* file : {&image.file(), image.debug_file()}) {
    if (file == nullptr || IsOrigin(container, number++, *file)) continue;
    const Result<std::set<saved::Source>> seen = SourcesSeen(container);
    SANESYM_TRY(seen);
    const bool is_debug_file = file != &image.file();
    for (const saved::Source& source : saved::SourcesOf(file->elf, is_debug_file)) {
      if (seen->contains(source)) continue;
      return Fail("it was not made from the {} that the {}file has now", source.name,
                  is_debug_file ? "debug " : "");
    }
  }
  return {};
}

std::shared_ptr<const ElfModule> Share(auto&&... parts) {
  // make_shared would keep all its bytes for as long as a handle remembers it.
  return std::make_unique<const IndexedModule>(std::forward<decltype(parts)>(parts)...);
}

}  // namespace

bool IndexedModule::IsIndex(const OpenedElf& file) { return saved::IsIndex(file.mapping.bytes()); }

Result<std::shared_ptr<const ElfModule>> IndexedModule::Open(OpenedElf file) {
  Result<std::unique_ptr<const SavedAnswers>> saved = SavedAnswers::Open(file.mapping);
  SANESYM_TRY(saved);
  Result<Image> image = Image::Alone(std::move(file));
  SANESYM_TRY(image);
  return Share(std::move(*image), std::move(saved), "");
}

std::shared_ptr<const ElfModule> IndexedModule::FromCache(Image& image) {
  std::string path = saved::PathInCache(BuildId(image.file().elf));
  if (path.empty() || access(path.c_str(), F_OK) != 0) return nullptr;
  const Result<MappedFile> file = MappedFile::Open(path);
  auto saved = file ? SavedAnswers::Open(*file) : std::unexpected(file.error());
  if (saved) {
    if (const Result<void> fits = CheckFits(**saved, image); !fits)
      saved = std::unexpected(fits.error());
  }
  return Share(std::move(image), std::move(saved), std::move(path));
}

IndexedModule::IndexedModule(Image image, Result<std::unique_ptr<const SavedAnswers>> saved,
                             std::string cached_path)
    : ElfModule(std::move(image)), saved_(std::move(saved)), cached_path_(std::move(cached_path)) {
  if (!saved_) return;
  const saved::AboutRow& about = (*saved_)->about();
  const OpenedElf* const debug_file = this->image().debug_file();
  const bool has_symtab = HasSymtab(elf()) || (debug_file != nullptr && HasSymtab(debug_file->elf));
  has_more_symbols_ = is_named() || (about.has_symbol_table != 0 && !has_symtab);
  has_more_debug_data_ = is_named() || (about.has_debug_data != 0 && !ElfModule::has_debug_data());
}

IndexedModule::~IndexedModule() = default;

const SavedAnswers* IndexedModule::usable() const {
  return saved_ && !is_damaged_.load(std::memory_order_relaxed) ? saved_->get() : nullptr;
}

const SavedAnswers* IndexedModule::for_symbols() const {
  return has_more_symbols_ ? usable() : nullptr;
}

const SavedAnswers* IndexedModule::For(const Query& query) const {
  if (has_more_symbols_ || has_more_debug_data_) return usable();
  // Only the image knows which symbols lost. It is also faster at symbols alone, once it has
  // sanitized them all, and that pays after about this many questions.
  constexpr uint64_t kWorthTheImage = 30'000;
  const bool wants_lines = (query.lines || query.owners) && ElfModule::has_debug_data();
  const bool is_busy = asked_without_lines_.load(std::memory_order_relaxed) > kWorthTheImage;
  return query.explain || (!wants_lines && is_busy) ? nullptr : usable();
}

void IndexedModule::Prepare(std::span<const ElfAddress> addresses, const Query& query) const {
  if (!(query.lines || query.owners) || !has_debug_data())
    asked_without_lines_.fetch_add(addresses.size(), std::memory_order_relaxed);
  if (For(query) == nullptr) ElfModule::Prepare(addresses, query);
}

bool IndexedModule::GainsFromOrder(const Query& query) const {
  return For(query) == nullptr && ElfModule::GainsFromOrder(query);
}

size_t IndexedModule::Lookup(std::span<const ElfAddress> addresses, const Query& query,
                             ListArena& lists, std::span<Answer> answers) const {
  const SavedAnswers* const saved = For(query);
  if (saved == nullptr) return ElfModule::Lookup(addresses, query, lists, answers);
  SavedAnswers::Reading reading(*saved, addresses.size(), query, text(), lists);
  size_t count = 0;
  do {
    Answer& answer = answers[count];
    answer.address = Untagged(elf(), addresses[count]);
    if (!reading.Fill(answer)) {
      if (!is_named()) {
        is_damaged_.store(true, std::memory_order_relaxed);
        return count != 0 ? count : ElfModule::Lookup(addresses, query, lists, answers);
      }
      answer.miss = Miss::kDamagedSymbols;
      answer.reason = saved::kDamaged;
    }
    if (answer.miss) AddAdvice(answer);
    if (query.file_offsets) AddOffset(answer);
  } while (++count < addresses.size() && !lists.is_large());
  return count;
}

std::vector<std::string> IndexedModule::Explain(const Answer& answer, const Query& query,
                                                bool by_offset) const {
  if (For(query) != nullptr) {
    return {fmt::format("the answer comes from {}, which does not keep how it came about",
                        is_named() ? "a saved index" : "the saved index " + cached_path_)};
  }
  std::vector<std::string> lines = ElfModule::Explain(answer, query, by_offset);
  if (usable() != nullptr &&
      is_all_intact_.Get([&] { return (*saved_)->container().IsAllIntact(); })) {
    lines.push_back("without an explanation, answers come from the saved index " + cached_path_);
  } else {
    lines.push_back(fmt::format("passed over {}: {}", cached_path_,
                                saved_ ? saved::kDamaged : saved_.error().message));
  }
  return lines;
}

Result<Listing> IndexedModule::List(uint64_t time) const {
  if (const SavedAnswers* saved = for_symbols()) {
    if (Result<Listing> listing = saved->List(); listing || is_named()) return listing;
  }
  return ElfModule::List(time);
}

bool IndexedModule::HasChanged(ChangeCheck check) const {
  return ElfModule::HasChanged(check) ||
         (!is_named() && saved_ && (*saved_)->file().HasChanged(check));
}

uint64_t IndexedModule::weight() const {
  return ElfModule::weight() + (saved_ ? (*saved_)->file().bytes().size() : 0);
}

Result<Audit> IndexedModule::RunAudit() const {
  return is_named() ? Audit() : ElfModule::RunAudit();
}

bool IndexedModule::has_debug_data() const {
  return ElfModule::has_debug_data() ||
         (usable() != nullptr && (*saved_)->about().has_debug_data != 0);
}

bool IndexedModule::HasDamagedDebugData() const {
  return ElfModule::HasDamagedDebugData() ||
         (usable() != nullptr && (*saved_)->about().has_damaged_debug_data != 0);
}

std::vector<NamedPlace> IndexedModule::FindAll(const NameRequest& request) const {
  // It spares the sorting of all names, so it is worth checking all that it may read.
  const SavedAnswers* const saved = usable();
  const auto is_intact = [&] { return saved->container().IsAllIntact(); };
  if (saved == nullptr || (!is_named() && !is_all_intact_.Get(is_intact)))
    return ElfModule::FindAll(request);
  return saved->FindAll(request, elf());
}

std::optional<uint64_t> IndexedModule::LinkedValue(std::string_view name) const {
  const SavedAnswers* const saved = for_symbols();
  return saved != nullptr ? saved->LinkedValue(name) : ElfModule::LinkedValue(name);
}

std::string_view IndexedModule::FileOfSymbolAt(ElfAddress start) const {
  // `strip --strip-debug` takes these names out of the symbol table.
  const SavedAnswers* const saved = has_more_debug_data_ ? usable() : for_symbols();
  if (saved == nullptr) return ElfModule::FileOfSymbolAt(start);
  const std::string_view path = text().Keep(saved->FileOfSymbolAt(start), /*demangle=*/false);
  return HasChanged(ChangeCheck::kAfterReading) ? "" : path;
}

bool IndexedModule::HasSymbolAt(ElfAddress address) const {
  const SavedAnswers* const saved = for_symbols();
  return saved != nullptr ? saved->HasSymbolAt(address) : ElfModule::HasSymbolAt(address);
}

}  // namespace sanesym
