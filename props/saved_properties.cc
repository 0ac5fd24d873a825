#include "props/saved_properties.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/module/image.h"
#include "core/saved/save.h"
#include "props/symbolized_image.h"

namespace sanesym::props {
namespace {

std::string Spell(std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) text += fmt::format("`{}` ", name);
  return text;
}

template <typename Kind>
std::string Spell(std::optional<Address<Kind>> address) {
  return address ? fmt::format("{:#x}", address->value) : "-";
}

std::string Spell(const Answer& answer) {
  std::string text = fmt::format(
      "address {} offset {} {}: `{}`+{:#x}/{:#x} {} owner `{}` miss {} `{}` aliases {}folded {}"
      "{} candidates {}",
      Spell(answer.address), Spell(answer.offset), answer.in_file ? int{*answer.in_file} : -1,
      answer.name, answer.symbol_offset, answer.symbol_size, answer.size_inferred, answer.owner,
      answer.miss ? static_cast<int>(*answer.miss) : -1, answer.reason, Spell(answer.aliases),
      Spell(answer.folded), answer.candidate_count, Spell(answer.candidates));
  if (answer.function)
    text +=
        fmt::format("in {:#x}-{:#x}", answer.function->first.value, answer.function->last.value);
  for (const Frame& frame : answer.frames) {
    text += fmt::format("\n  `{}` `{}` {}:{}:{}:{} declared {}:{} from {}", frame.function,
                        frame.name, frame.file, frame.line, frame.column, frame.discriminator,
                        frame.declaration_file, frame.declaration_line, Spell(frame.start));
  }
  return text;
}

template <typename Question>
std::vector<std::string> AskAll(const std::shared_ptr<const ElfModule>& module,
                                std::span<const Question> questions, const Query& query) {
  std::vector<std::string> texts;
  PlainSymbolizer().Symbolize(ModuleHandle("module", module), questions, query,
                              [&](std::span<const Answer> answers) {
                                for (const Answer& answer : answers) texts.push_back(Spell(answer));
                              });
  return texts;
}

Failure Compare(const std::vector<std::string>& original, const std::vector<std::string>& saved) {
  if (original.size() != saved.size()) return "the numbers of answers differ";
  const auto [wanted, given] = std::ranges::mismatch(original, saved);
  if (wanted == original.end()) return std::nullopt;
  return fmt::format("the file says\n{}\nbut its index\n{}", *wanted, *given);
}

// The listing, and where each of its names leads.
std::vector<std::string> ListAll(const ElfModule& module) {
  const Result<Listing> listing = module.List(kLatest);
  if (!listing) return {listing.error().message};
  std::vector<std::string> texts{listing->is_64_bit ? "64" : "32"};
  for (size_t number = 0; number < listing->count; ++number) {
    const NamedRange range = listing->at(number);
    texts.push_back(fmt::format("{:#x}-{:#x} from {:#x} `{}` {} {} {} {} {}", range.first,
                                range.last, range.start, range.name, range.source,
                                static_cast<int>(range.type), range.size_inferred,
                                Spell(range.aliases), range.overlay));
    texts.emplace_back(module.FileOfSymbolAt(ElfAddress(range.start)));
    const uint64_t size = range.last - range.start + 1;
    for (const NameRequest& request : {NameRequest{range.name}, NameRequest{range.name, size, size},
                                       NameRequest{range.name, size + 1}}) {
      const std::optional<NamedPlace> place = module.Find(request);
      texts.push_back(!place ? fmt::format("`{}` is nowhere", range.name)
                             : fmt::format("`{}` is at {:#x} {:#x} {}", range.name,
                                           place->address.value, place->byte.value,
                                           place->overlay == nullptr ? "" : place->overlay->name));
    }
    const uint64_t relative = module.ToSectionRelative(ElfAddress(range.first));
    texts.push_back(
        fmt::format("{:#x} means {}", relative, Spell(module.FromSectionRelative(relative))));
  }
  return texts;
}

// What places a file in a process or in the kernel, and picks its architecture.
std::vector<std::string> OutlineOf(const ElfFile& file) {
  std::vector<std::string> texts{
      fmt::format("type {} machine {} flags {:#x} big {} build ID {}", file.type(), file.machine(),
                  file.flags(), file.order() == std::endian::big, ToHex(BuildId(file)))};
  for (const Segment& segment : file.segments()) {
    texts.push_back(fmt::format("{:#x}+{:#x} from {:#x}+{:#x} {} {}", segment.address.value,
                                segment.memory_size, segment.offset.value, segment.file_size,
                                segment.executable, segment.writable));
  }
  // Section 0 means none.
  for (const ElfSection& section : file.sections() | std::views::drop(1)) {
    if (section.extent)
      texts.push_back(fmt::format("{:#x}+{:#x}", section.address.value, section.size));
  }
  return texts;
}

const ElfSection* SameSection(const ElfFile& file, const ElfSection& wanted) {
  const auto found = std::ranges::find_if(file.sections(), [&](const ElfSection& section) {
    return std::tie(section.name, section.address, section.offset) ==
           std::tie(wanted.name, wanted.address, wanted.offset);
  });
  return found == file.sections().end() ? nullptr : &*found;
}

}  // namespace

Result<std::shared_ptr<const ElfModule>> OpenIndex(Bytes index) {
  Result<OpenedElf> file = ParseElf(MappedFile::Own({index.begin(), index.end()}), {});
  SANESYM_TRY(file);
  return ElfModule::Open(std::move(*file), {.debuginfod_cache = "", .build_id_cache = ""});
}

std::vector<ElfAddress> AddressesToAsk(const ElfModule& module) {
  constexpr uint64_t kWhole = 0x600;
  constexpr size_t kMost = 20'000;
  std::vector<ElfAddress> addresses;
  const auto add = [&](ElfAddress first, uint64_t count) {
    for (uint64_t i = 0; i < count && addresses.size() < kMost; ++i) addresses.push_back(first + i);
  };
  add(ElfAddress(0) - 2, 4);
  for (const Segment& segment : module.layout()->segments()) {
    add(segment.address - 2, 4);
    add(segment.extent().last - 1, 4);
  }
  for (const ElfSection& section : module.elf().sections()) {
    if (section.extent) add(section.address - 2, std::min(section.size, kWhole) + 4);
  }
  const Listing listing = module.List(kLatest).value_or(Listing());
  for (size_t number = 0; number < listing.count && addresses.size() < kMost; ++number) {
    const NamedRange range = listing.at(number);
    add(ElfAddress(range.first - 1), 3);
    add(ElfAddress(range.last - 1), 3);
  }
  return addresses;
}

Failure CheckSameAnswers(const std::shared_ptr<const ElfModule>& original,
                         const std::shared_ptr<const ElfModule>& index) {
  if (Failure failure = Compare(OutlineOf(original->elf()), OutlineOf(index->elf())))
    return failure;
  if (Failure failure = Compare(ListAll(*original), ListAll(*index))) return failure;
  const std::vector<ElfAddress> addresses = AddressesToAsk(*original);
  const auto compare = [&]<typename Question>(const std::vector<Question>& questions, Query query) {
    const std::vector<std::string> wanted = AskAll<Question>(original, questions, query);
    if (query.overlay != nullptr) query.overlay = SameSection(index->elf(), *query.overlay);
    return Compare(wanted, AskAll<Question>(index, questions, query));
  };

  Query all{.demangle = false,
            .lines = true,
            .declarations = true,
            .aliases = true,
            .file_offsets = true};
  if (Failure failure = compare(addresses, all)) return failure;
  if (Failure failure = compare(addresses, {.owners = true, .max_candidates = 1})) return failure;
  std::vector<FileOffset> offsets;
  for (const Segment& segment : original->layout()->segments()) {
    for (size_t i = 0; i < addresses.size(); i += 7) {
      if (segment.extent().Contains(addresses[i]))
        offsets.push_back(segment.offset + (addresses[i] - segment.address));
    }
  }
  if (Failure failure = compare(offsets, {.lines = true})) return failure;
  for (const Overlay& overlay : original->image().overlays()) {
    all.overlay = overlay.section;
    if (Failure failure = compare(addresses, all)) return failure;
  }
  return std::nullopt;
}

Failure CheckSavedImage(Bytes elf) {
  Result<Image> image = Image::FromBytes(elf);
  if (!image) return "opens: " + image.error().message;
  const auto original = std::make_shared<const ElfModule>(std::move(*image));
  const auto bytes = saved::Save(*original, saved::Purpose::kAnywhere);
  const auto index = bytes ? OpenIndex(*bytes) : std::unexpected(bytes.error());
  if (!index) return "saves: " + index.error().message;
  return Named("saved-index", CheckSameAnswers(original, *index));
}

}  // namespace sanesym::props
