#include "core/space/moved_code.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/module/elf_module.h"

namespace sanesym::areas {
namespace {

// How many pieces may lie between moved code and what is left of its file.
constexpr int kMaxPiecesOfMovedCode = 4;

Piece WholeOf(const std::shared_ptr<const Area>& area) {
  const Mapping& mapping = area->region.mapping;
  return {mapping.start, mapping.start + (mapping.size - 1), area};
}

// Whether the piece overlaps segments of code of the load, and `is_whole` holds for them all.
bool LiesInCode(const Piece& piece, const Load& load, auto is_whole) {
  bool overlaps = false;
  for (const Segment& segment : load.module->layout()->segments()) {
    if (!segment.executable || segment.file_size == 0 || load.FirstOf(segment) > piece.last ||
        load.LastOf(segment) < piece.first) {
      continue;
    }
    if (!is_whole(segment)) return false;
    overlaps = true;
  }
  return overlaps;
}

}  // namespace

std::shared_ptr<const Area> OriginalUnder(const Tree& tree, const Area& area, RuntimeAddress last) {
  const Mapping& mapping = area.region.mapping;
  const Piece* piece = tree.Floor(last);
  for (int steps = 0; steps < kMaxPiecesOfMovedCode; ++steps, piece = tree.Before(*piece)) {
    if (piece == nullptr || piece->last < mapping.start) break;
    const auto& below = piece->value->original ? piece->value->original : piece->value;
    const Mapping& old = below->region.mapping;
    if (!below->has_file() || !old.executable) continue;
    const bool is_mapped_again = below->region.path == area.region.path &&
                                 mapping.offset - old.offset == mapping.start - old.start;
    if (area.may_be_moved || is_mapped_again) return below;
  }
  return nullptr;
}

bool HasBothEnds(const Tree& tree, const Area& area, const Segment& segment, LoadBias bias) {
  constexpr std::array<uint64_t, 4> kPages{4 << 10, 16 << 10, 64 << 10, 2 << 20};
  const auto has_end = [&](uint64_t distance, bool is_upper) {
    const RuntimeAddress end = bias.ToRuntime(segment.address + distance);
    const Piece* piece = tree.Floor(end);
    if (piece == nullptr || piece->last < end || !piece->value->region.mapping.executable)
      return false;
    if (IsOfSameFile(area, *piece->value))
      return MappingOf(*piece, BaseOf(area)).offset + (end - piece->first) ==
             segment.offset + distance;
    return piece->value->may_be_moved && std::ranges::any_of(kPages, [&](uint64_t page) {
             return is_upper ? piece->last.value == (end.value | (page - 1))
                             : piece->first.value == (end.value & ~(page - 1));
           });
  };
  return segment.file_size != 0 && has_end(0, false) && has_end(segment.file_size - 1, true);
}

// A recording shows what the memory replaced. A list of mappings shows only what is left.
Load FindMovedFile(const Tree& tree, const Piece& piece, const FindLoad& load_of) {
  const Area& area = *piece.value;
  if (area.original != nullptr) {
    const Piece original = WholeOf(area.original);
    const std::optional<Load> load = load_of(original);
    const auto was_mapped_whole = [&](const Segment& segment) {
      return load->FirstOf(segment) >= original.first && load->LastOf(segment) <= original.last;
    };
    if (load && LiesInCode(original, *load, was_mapped_whole)) return *load;
  }
  for (const bool below : {true, false}) {
    const Piece* other = &piece;
    for (int steps = 0; other != nullptr && steps < kMaxPiecesOfMovedCode; ++steps) {
      other = below ? tree.Before(*other) : tree.After(*other);
      if (other == nullptr || !other->value->has_file() ||
          other->value->region.path == area.region.path) {
        continue;
      }
      // A neighbour says nothing of memory that was mapped after it was last seen.
      const std::optional<Load> load =
          other->value->region.seen_until < area.step ? std::nullopt : load_of(*other);
      const auto has_both_ends = [&](const Segment& segment) {
        return HasBothEnds(tree, *other->value, segment, load->bias);
      };
      if (load && LiesInCode(piece, *load, has_both_ends)) return *load;
      break;
    }
  }
  return {};
}

// Only those around the address are compared, since a debugger or a probe may change a few.
bool HasBytesOfFile(const Load& load, const Location& location,
                    const ProcessMappings::ReadMemory& read) {
  constexpr uint64_t kBlock = 64;
  const auto module = load.module->As<ElfModule>();
  if (module == nullptr) return true;
  const ElfAddress first =
      std::max(ElfAddress(location.address.value / kBlock * kBlock), location.segment->address);
  const std::string_view stored =
      AsText(module->elf().BytesAt(first)).substr(0, kBlock - first.value % kBlock);
  const MappedFile memory = read({load.bias.ToRuntime(first), stored.size()});
  return memory.bytes().empty() || AsText(memory.bytes()) == stored;
}

}  // namespace sanesym::areas
