#include "core/space/process_mappings.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "core/space/mapped_area.h"
#include "core/space/moved_code.h"
#include "core/space/permanent_files.h"
#include "core/space/tagged_address.h"

namespace sanesym {
namespace {

using namespace areas;

// How many mappings on each side may belong to the same load.
constexpr int kMaxNeighbours = 64;

// From the first byte of the first segment to the last of the last.
uint64_t SpanOf(const Layout& layout) {
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;
  for (const Segment& segment : layout.segments()) {
    first = std::min(first, segment.address.value);
    last = std::max(last, segment.extent().last.value);
  }
  return last - first;
}

// Those of the piece's file that follow each other within `span`, nearest first.
std::vector<Mapping> Neighbours(const Tree& tree, const Piece& piece, uint64_t span, bool below) {
  std::vector<Mapping> mappings;
  const Piece* latest = &piece;
  const Piece* other = &piece;
  for (int steps = 0; steps < kMaxNeighbours; ++steps) {
    other = below ? tree.Before(*other) : tree.After(*other);
    if (other == nullptr ||
        (below ? latest->first - other->last : other->first - latest->last) > span)
      break;
    if (IsOfSameFile(*piece.value, *other->value))
      mappings.push_back(MappingOf(*(latest = other), BaseOf(*piece.value)));
  }
  return mappings;
}

// A file may be loaded twice side by side, or be mapped as data next to its load.
std::optional<LoadBias> FindBiasOf(const Tree& tree, const Piece& piece, const Layout& layout) {
  const uint64_t span = SpanOf(layout);
  std::vector<Mapping> mappings = Neighbours(tree, piece, span, /*below=*/true);
  std::ranges::reverse(mappings);
  const size_t own = mappings.size();
  mappings.push_back(MappingOf(piece, BaseOf(*piece.value)));
  for (const Mapping& above : Neighbours(tree, piece, span, /*below=*/false))
    mappings.push_back(above);
  if (const auto bias = layout.FindBias(mappings, &mappings[own])) return bias;

  // Loads whose mappings all look alike are told apart by counting from the lowest.
  for (auto first = mappings.begin();;) {
    const auto end = std::find_if(first, mappings.end(), [&](const Mapping& mapping) {
      return mapping.start - first->start > span;
    });
    if (end > mappings.begin() + static_cast<ptrdiff_t>(own))
      return layout.FindBias({first, end}, &mappings[own]);
    first = end;
  }
}

std::optional<LoadBias> BiasOf(const Tree& tree, const Piece& piece, const Layout& layout) {
  std::atomic<uint64_t>& known = piece.value->bias;
  if (const uint64_t bias = known.load(std::memory_order_relaxed); bias != Area::kUnknownBias) {
    return LoadBias{bias};
  }
  const std::optional<LoadBias> bias = FindBiasOf(tree, piece, layout);
  if (bias) known.store(bias->value, std::memory_order_relaxed);
  return bias;
}

// A loader maps all pages of a segment of code and no others, except that it first reserves room
// for the whole image. Any one mapping may be a part: mprotect splits them, and V8 maps some of its
// own code a second time.
bool IsMappedAsByLoader(const Mapping& mapping, MappedCode code, const Segment& segment,
                        const Layout& layout) {
  // The page size is at most the lowest bit that is set.
  const uint64_t all_bits = mapping.start.value | mapping.size | mapping.offset.value;
  const uint64_t page_mask = ~all_bits & (all_bits - 1);
  // `perf inject` makes up mappings that are not of whole pages.
  if (!segment.executable || !mapping.executable || segment.is_section || segment.file_size == 0 ||
      page_mask < kSmallestPage - 1) {
    return true;
  }
  const bool is_reservation =
      &segment == layout.segments().data() && mapping.offset.value + mapping.size > SpanOf(layout);
  const uint64_t last_page_end = (segment.offset.value + (segment.memory_size - 1)) | page_mask;
  return code.first <= segment.offset && code.last >= segment.offset + (segment.file_size - 1) &&
         (mapping.offset.value + (mapping.size - 1) <= last_page_end || is_reservation);
}

// One moment of a process.
struct Version {
  uint64_t from = 0;
  Tree tree;
};

}  // namespace

bool IsAnonymous(std::string_view path) {
  constexpr std::array<std::string_view, 5> kPrefixes{"//anon", "/dev/zero", "/anon_hugepage",
                                                      "/SYSV", "anon_inode:"};
  if (path.empty() || path.starts_with('[')) return !path.starts_with("[vdso");
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return path.starts_with(prefix); });
}

struct ProcessMappings::State {
  [[nodiscard]] const Version& At(uint64_t step) const {
    return std::ranges::upper_bound(versions, step, {}, &Version::from)[-1];
  }

  [[nodiscard]] const ModuleHandle& ModuleOf(const Area& area) const {
    const ModuleHandle* module = area.module.load(std::memory_order_acquire);
    if (module != nullptr) return *module;
    module = &find(area.region.id);
    if (const auto* member =
            area.has_file() ? module->MemberAt(area.region.mapping.offset) : nullptr) {
      area.member.store(member, std::memory_order_relaxed);
      module = member->module;
    }
    area.module.store(module, std::memory_order_release);
    return *module;
  }

  [[nodiscard]] ModuleAddress InFile(const Tree& tree, const Piece& piece,
                                     RuntimeAddress address) const {
    const ModuleHandle& module = ModuleOf(*piece.value);
    if (!module.layout()) return ModuleAddress::Untranslated(address, module);
    const Layout& layout = *module.layout();
    if (const std::optional<LoadBias> bias = BiasOf(tree, piece, layout)) {
      const MappedRegion& region = piece.value->region;
      const uint64_t base = BaseOf(*piece.value);
      Mapping mapping = region.mapping;
      mapping.offset.value -= base;
      const auto fits = [&](const Segment& segment) {
        // Other members of an archive were mapped too.
        const MappedCode code{FileOffset(std::max(region.code->first.value, base) - base),
                              FileOffset(std::max(region.code->last.value, base) - base)};
        return IsMappedAsByLoader(mapping, code, segment, layout) ||
               (IsMappedAsByLoader(mapping, {FileOffset(0), FileOffset(UINT64_MAX)}, segment,
                                   layout) &&
                HasBothEnds(tree, *piece.value, segment, *bias));
      };
      const auto location = layout.Locate(bias->ToElf(address));
      // An overlay is loaded by mapping it, or else by writing over another.
      if (!location && location.error() == Miss::kOverlappingSegments && !mapping.writable) {
        const auto mapped = layout.Locate(mapping.offset + (address - mapping.start));
        if (mapped && mapped->address == bias->ToElf(address))
          return {address, &module, mapped->address, kLatest, std::nullopt, mapped->offset};
      }
      if (!location || (location->offset == mapping.offset + (address - mapping.start) &&
                        (!region.code || fits(*location->segment)))) {
        return {address, &module, bias->ToElf(address)};
      }
    }
    return ModuleAddress::Missed(address, Miss::kMappingDoesNotFit, &module);
  }

  // A loader maps the zero-filled end of a segment as anonymous memory, right after the file's
  // part.
  [[nodiscard]] std::optional<ModuleAddress> InTailOfBss(const Tree& tree, const Piece& anonymous,
                                                         RuntimeAddress address) const {
    // Recordings show no munmap, so JIT code may seem to lie in the .bss of a library that is gone.
    if (anonymous.value->region.mapping.executable) return std::nullopt;
    const Piece* piece = &anonymous;
    for (int steps = 0; !piece->value->has_file(); ++steps) {
      piece = tree.Before(*piece);
      if (piece == nullptr || steps == kMaxNeighbours) return std::nullopt;
    }
    const ModuleHandle& module = ModuleOf(*piece->value);
    if (!module.layout()) return std::nullopt;
    const std::optional<LoadBias> bias = BiasOf(tree, *piece, *module.layout());
    if (!bias) return std::nullopt;
    const auto location = module.layout()->Locate(bias->ToElf(address));
    if (!location || location->in_file) return std::nullopt;
    return ModuleAddress{address, &module, location->address};
  }

  // Unset unless the piece's file has a layout, and is known to be loaded still at this step.
  [[nodiscard]] std::optional<Load> LoadOf(const Tree& tree, const Piece& piece,
                                           uint64_t step) const {
    const ModuleHandle& module = ModuleOf(*piece.value);
    if (!module.layout() || (piece.value->region.seen_until < step &&
                             (program == nullptr || !StaysLoaded(module, ModuleOf(*program))))) {
      return std::nullopt;
    }
    return BiasOf(tree, piece, *module.layout()).transform([&](LoadBias bias) {
      return Load{&module, bias};
    });
  }

  [[nodiscard]] std::optional<ModuleAddress> InMovedCode(const Tree& tree, const Piece& piece,
                                                         RuntimeAddress address) const {
    const Load& load = piece.value->moved.Get([&] {
      return FindMovedFile(
          tree, piece, [&](const Piece& file) { return LoadOf(tree, file, piece.value->step); });
    });
    if (load.module == nullptr) return std::nullopt;
    const auto location = load.module->layout()->Locate(load.bias.ToElf(address));
    if (!location || !location->in_file || !location->segment->executable ||
        (read && !HasBytesOfFile(load, *location, read))) {
      return std::nullopt;
    }
    return ModuleAddress{
        .runtime = address, .module = load.module, .address = location->address, .is_moved = true};
  }

  const FindModule& find;
  ReadMemory read;
  std::shared_ptr<const Area> program;
  // In order of their steps, and the first is from 0.
  std::vector<Version> versions{Version{}};
};

ProcessMappings::ProcessMappings(const FindModule& find, ReadMemory read)
    : state_(std::make_unique<State>(find, std::move(read))) {}
ProcessMappings::ProcessMappings(ProcessMappings&&) noexcept = default;
ProcessMappings& ProcessMappings::operator=(ProcessMappings&&) noexcept = default;
ProcessMappings::~ProcessMappings() = default;

void ProcessMappings::Map(uint64_t step, const MappedRegion& region) {
  const std::optional<uint64_t> last = LastByte(region.mapping.start.value, region.mapping.size);
  if (!last) return;
  std::vector<Version>& versions = state_->versions;
  if (step > versions.back().from) versions.push_back({step, versions.back().tree});
  Tree& tree = versions.back().tree;
  const auto area = std::make_shared<Area>(region, step);
  area->original = OriginalUnder(tree, *area, RuntimeAddress(*last));
  if (region.is_program) state_->program = area;
  tree = tree.With({region.mapping.start, RuntimeAddress(*last), area});
}

ProcessMappings ProcessMappings::Fork() const {
  ProcessMappings child(state_->find);
  child.state_->versions = {{0, state_->versions.back().tree}};
  child.state_->program = state_->program;
  return child;
}

uint64_t ProcessMappings::LastChange(uint64_t step) const { return state_->At(step).from; }

std::optional<ProcessMappings::Region> ProcessMappings::RegionAt(RuntimeAddress address,
                                                                 uint64_t step) const {
  const Piece* piece = state_->At(step).tree.Floor(address);
  if (piece == nullptr || piece->last < address) return std::nullopt;
  const Area& area = *piece->value;
  return Region{piece->last, area.region.mapping.executable,
                !area.is_anonymous && !area.region.path.starts_with("/memfd:")};
}

bool ProcessMappings::IsEmpty(uint64_t step) const {
  return state_->At(step).tree.Floor(RuntimeAddress(UINT64_MAX)) == nullptr;
}

ModuleAddress ProcessMappings::Locate(RuntimeAddress address, uint64_t step) const {
  const Tree& tree = state_->At(step).tree;
  const Piece* piece = tree.Floor(address);
  if (piece == nullptr || piece->last < address) {
    const auto locate = [&](RuntimeAddress untagged) { return Locate(untagged, step); };
    return LocateUntagged(address, locate)
        .value_or(ModuleAddress::Missed(address, Miss::kUnmapped));
  }
  const Area& area = *piece->value;
  const ModuleHandle& module = state_->ModuleOf(area);
  if (area.region.in_doubt_from < step)
    return ModuleAddress::Missed(address, Miss::kLostRecords, &module);
  if (area.may_be_moved && area.region.mapping.executable && !module.layout()) {
    if (const auto moved = state_->InMovedCode(tree, *piece, address)) return *moved;
  }
  if (area.is_anonymous) {
    if (const auto in_bss = state_->InTailOfBss(tree, *piece, address)) return *in_bss;
  } else if (!area.region.accessible) {
    return ModuleAddress::Missed(address, Miss::kInaccessible, &module);
  } else if (!area.region.path.starts_with("/memfd:") || module.layout()) {
    // Runtimes that never make a page both writable and executable keep their code in a memfd.
    return state_->InFile(tree, *piece, address);
  }
  return ModuleAddress::Missed(
      address, area.region.mapping.executable ? Miss::kNoJitFiles : Miss::kAnonymous, &module);
}

}  // namespace sanesym
