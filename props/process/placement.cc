#include "props/process/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/space/process_mappings.h"
#include "corpus/loader.h"
#include "corpus/truth.h"
#include "props/symbolized_image.h"

namespace sanesym::props {
namespace {

using corpus::Linked;
using corpus::Loader;

enum RegionId : uint8_t { kFile, kAnonymous };

LoadBias HighBias(const Linked& linked) {
  return {0x7f0000000000 -
          (linked.segments.front().address.value & -linked.model.program.page_size)};
}

const Segment* StoredSegmentAt(const Linked& linked, ElfAddress address) {
  const auto found = std::ranges::find_if(linked.segments, [&](const Segment& segment) {
    return address - segment.address < segment.file_size;
  });
  return found == linked.segments.end() ? nullptr : &*found;
}

// What is known of the time between the load and the move.
enum class Witness : uint8_t { kStillLoaded, kMaybeClosed, kOnlyAList, kOtherBytes };

Failure CheckMove(const Linked& linked, const ModuleHandle& file, Witness witness, bool is_whole) {
  const uint64_t page = linked.model.program.page_size;
  const LoadBias bias = HighBias(linked);
  const ModuleHandle anonymous("//anon", Refusal(Miss::kAnonymous));
  const ProcessMappings::FindModule find = [&](uint32_t id) -> const ModuleHandle& {
    return id == kFile ? file : anonymous;
  };
  ProcessMappings space(find, [&](const Mapping& part) {
    const Bytes stored = file.As<ElfModule>()->elf().BytesAt(bias.ToElf(part.start));
    BigVector<uint8_t> bytes(stored.begin(), stored.begin() + static_cast<ptrdiff_t>(part.size));
    if (witness == Witness::kOtherBytes) bytes.back() ^= 1;
    return MappedFile::Own(std::move(bytes));
  });
  const auto map_file = [&](const Mapping& mapping) {
    const uint64_t seen_until = witness == Witness::kMaybeClosed ? 1 : UINT64_MAX;
    space.Map(1, {.mapping = mapping, .path = "/image", .id = kFile, .seen_until = seen_until});
  };
  std::vector<Mapping> moved;
  for (Mapping mapping : Load(linked, Loader::kKernel, page, bias)) {
    const uint64_t kept = is_whole || mapping.size == page ? 0 : page;
    if (mapping.executable) {
      moved.push_back({mapping.start + kept, mapping.size - kept, FileOffset(), true});
      if (witness == Witness::kOnlyAList) mapping.size = kept;
    }
    map_file(mapping);
  }
  for (const Mapping& mapping : moved) space.Map(2, {.mapping = mapping, .id = kAnonymous});

  for (const corpus::Probe& probe : Probes(linked)) {
    const Segment* segment = StoredSegmentAt(linked, probe.address);
    const ModuleAddress place = space.Locate(bias.ToRuntime(probe.address));
    const bool was_moved = std::ranges::any_of(moved, [&](const Mapping& mapping) {
      return place.runtime - mapping.start < mapping.size;
    });
    if (segment == nullptr || !segment->executable || !was_moved) continue;
    const bool must_miss = witness == Witness::kMaybeClosed || witness == Witness::kOtherBytes;
    // Too little may be left to tell where the file was loaded: of a list, or where two segments of
    // code share a page of the file.
    const bool must_hit = witness == Witness::kStillLoaded &&
                          std::ranges::count(linked.segments, true, &Segment::executable) == 1;
    const bool is_right =
        place.miss ? !must_hit : !must_miss && place.is_moved && place.address == probe.address;
    if (is_right) continue;
    return fmt::format("with witness {} and {} of the code moved, {:#x} comes back as {}",
                       std::to_underlying(witness), is_whole ? "all" : "part", probe.address.value,
                       place.miss ? std::string(Describe(*place.miss))
                                  : fmt::format("{:#x}", place.address.value));
  }
  return std::nullopt;
}

}  // namespace

Failure CheckLoadFromArchive(const Linked& linked) {
  if (!linked.model.notation.has_program_headers()) return std::nullopt;
  const SymbolizedImage first(Image::FromBytes(linked.bytes).value());
  const SymbolizedImage second(Image::FromBytes(linked.bytes).value());
  const uint64_t page = linked.model.program.page_size;
  const uint64_t size = linked.bytes.size();
  std::vector<ModuleHandle::Member> members{{&first.handle(), page, size},
                                            {&second.handle(), (size / page + 3) * page, size}};
  const ModuleHandle archive(
      "/archive", PlainSymbolizer().modules(),
      [](std::vector<Attempt>&) { return FoundModule(std::unexpect, Miss::kNoFile); },
      [&] { return members; });
  const ProcessMappings::FindModule find = [&](uint32_t /*id*/) -> const ModuleHandle& {
    return archive;
  };
  const uint64_t span = (linked.segments.back().extent().last.value | (page - 1)) + 1 -
                        (linked.segments.front().address.value & -page);
  const auto bias_of = [&](const ModuleHandle::Member& member) {
    return LoadBias{HighBias(linked).value + (&member - members.data()) * span};
  };
  ProcessMappings space(find);
  for (const ModuleHandle::Member& member : members) {
    for (Mapping mapping : Load(linked, Loader::kLdSo, page, bias_of(member))) {
      mapping.offset.value += member.offset;
      space.Map(0, {.mapping = mapping, .path = "/archive"});
    }
  }
  for (const ModuleHandle::Member& member : members) {
    for (const corpus::Probe& probe : Probes(linked)) {
      if (StoredSegmentAt(linked, probe.address) == nullptr) continue;
      const ModuleAddress place = space.Locate(bias_of(member).ToRuntime(probe.address));
      if (!place.miss && place.module == member.module && place.address == probe.address) continue;
      return fmt::format("in the member at {:#x}, {:#x} comes back as {:#x} ({})", member.offset,
                         probe.address.value, place.address.value,
                         place.miss ? Describe(*place.miss) : "no miss");
    }
  }
  return std::nullopt;
}

Failure CheckCodeOverZeros(const Linked& linked) {
  if (!linked.model.notation.has_program_headers()) return std::nullopt;
  const SymbolizedImage image(Image::FromBytes(linked.bytes).value());
  const ModuleHandle anonymous("//anon", Refusal(Miss::kAnonymous));
  const ProcessMappings::FindModule find = [&](uint32_t id) -> const ModuleHandle& {
    return id == kFile ? image.handle() : anonymous;
  };
  const uint64_t page = linked.model.program.page_size;
  ProcessMappings space(find);
  for (const Mapping& mapping : Load(linked, Loader::kLdSo, page, HighBias(linked)))
    space.Map(1, {.mapping = mapping, .path = "/image", .id = kFile});
  for (Mapping mapping : LoadZeros(linked, Loader::kLdSo, page, HighBias(linked))) {
    mapping.executable = true;
    space.Map(2, {.mapping = mapping, .id = kAnonymous});
    if (space.Locate(mapping.start).miss != Miss::kNoJitFiles)
      return fmt::format("generated code at {:#x} is taken for the file's", mapping.start.value);
  }
  return std::nullopt;
}

Failure CheckMovedCode(const Linked& linked) {
  if (!linked.model.notation.has_program_headers()) return std::nullopt;
  const SymbolizedImage image(Image::FromBytes(linked.bytes).value());
  for (const Witness witness :
       {Witness::kStillLoaded, Witness::kMaybeClosed, Witness::kOnlyAList, Witness::kOtherBytes}) {
    for (const bool is_whole : {false, true}) {
      if (Failure failure = CheckMove(linked, image.handle(), witness, is_whole)) return failure;
    }
  }
  return std::nullopt;
}

}  // namespace sanesym::props
