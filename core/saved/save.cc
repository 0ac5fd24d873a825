#include "core/saved/save.h"

#include <utility>

#include "core/base/parallel.h"
#include "core/module/image.h"
#include "core/saved/cache.h"
#include "core/saved/outline.h"
#include "core/saved/save_lines.h"
#include "core/saved/save_symbols.h"
#include "core/saved/sources.h"

namespace sanesym::saved {
namespace {

std::vector<const OpenedElf*> FilesOf(const Image& image) {
  if (image.debug_file() == nullptr) return {&image.file()};
  return {&image.file(), image.debug_file()};
}

void WriteOrigins(const Image& image, Writer& writer) {
  for (const OpenedElf* file : FilesOf(image)) {
    const FileStatus& status = file->mapping.status();
    const FileFinder* const finder = image.finder();
    writer.Add(OriginRow{writer.AddText(finder == nullptr ? "" : finder->Spell(file->where)),
                         status.inode.device, status.member == 0 ? status.inode.number : 0,
                         status.size,
                         static_cast<uint64_t>(status.modified.time_since_epoch().count()),
                         static_cast<uint64_t>(status.changed.time_since_epoch().count())});
  }
}

// Gives whether there is a symbol table among them.
bool WriteSources(const Image& image, Writer& writer) {
  bool has_symbol_table = false;
  for (const OpenedElf* file : FilesOf(image)) {
    for (const Source& source : SourcesOf(file->elf, file != &image.file())) {
      writer.Add(SourceRow{writer.AddText(source.name), source.digest});
      has_symbol_table |= source.name == kSymbolsSource;
    }
  }
  return has_symbol_table;
}

void WriteOverlays(const Image& image, Writer& writer) {
  for (const Overlay& overlay : image.overlays()) {
    const ElfSection& section = *overlay.section;
    writer.Add(OverlayRow{writer.AddText(section.name), section.address.value, section.size,
                          section.offset.value, !section.contents.empty()});
  }
}

}  // namespace

Result<Summary> Summarize(Bytes index) {
  const Result<Container> container = Container::Open(index);
  SANESYM_TRY(container);
  const std::optional<AboutRow> about = Cursor<AboutRow>(*container).At(0);
  if (!about) return Damaged();
  const auto id = container->TextAt(about->build_id);
  const auto writer = container->TextAt(about->writer);
  const auto path =
      container->TextAt(Cursor<OriginRow>(*container).At(0).value_or(OriginRow()).path);
  if (!id || !writer || !path) return Damaged();
  return Summary{
      {id->begin(), id->end()},           std::string(*writer),         std::string(*path),
      about->is_debug_only != 0,          about->has_symbol_table != 0, about->has_debug_data != 0,
      about->has_damaged_debug_data != 0, about->lacks_files != 0};
}

Result<void> Verify(Bytes index) {
  const Result<Container> container = Container::Open(index);
  SANESYM_TRY(container);
  if (!container->IsAllIntact()) return Damaged();
  return {};
}

Result<BigVector<uint8_t>> Save(const ElfModule& module, Purpose purpose) {
  const Image& image = module.image();
  const Result<Listing> listing = module.List(kLatest);
  SANESYM_TRY(listing);

  // Each overlay is asked at all boundaries in it, and each question looks at all overlays.
  constexpr uint64_t kMaxOverlayWork = uint64_t{1} << 32;
  const uint64_t overlays = image.overlays().size();
  if (overlays * overlays * listing->count > kMaxOverlayWork)
    return Fail("its {} overlays are over the limit of a saved index", overlays);

  Writer writer;
  AboutRow about = WriteOutline(module.elf(), writer);
  about.writer = writer.AddText(ThisWriter());
  about.has_debug_data = module.has_debug_data();
  if (purpose == Purpose::kCache) WriteOrigins(image, writer);
  WriteOverlays(image, writer);

  std::vector<uint64_t> boundaries;
  ParallelFor(2, [&](size_t task) {
    if (task == 0) {
      if (module.has_debug_data())
        about.lacks_files = !FindLineBoundaries(module, *listing, boundaries);
      return;
    }
    about.has_symbol_table = WriteSources(image, writer);
    WriteSymbols(module, *listing, writer);
  });
  if (module.has_debug_data()) WriteLines(module, boundaries, writer);
  about.has_damaged_debug_data = module.HasDamagedDebugData();
  writer.Add(about);

  if (module.HasChanged(ChangeCheck::kBeforeReading))
    return Fail("{}", Describe(Miss::kFileChanged));
  return std::move(writer).Finish();
}

Result<std::unique_ptr<const ElfModule>> OpenOriginal(OpenedElf file, const FileSearch& search) {
  Result<Image> image = Image::Open(std::move(file), search);
  SANESYM_TRY(image);
  return std::make_unique<const ElfModule>(std::move(*image));
}

bool IsInputOf(const ElfModule& module, const std::string& path) {
  const std::optional<FileStatus> status = FileStatus::Of(path);
  return status && std::ranges::any_of(FilesOf(module.image()), [&](const OpenedElf* file) {
           const Inode& own = file->mapping.status().inode;
           return own.device == status->inode.device && own.number == status->inode.number;
         });
}

}  // namespace sanesym::saved
