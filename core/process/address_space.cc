#include "core/process/address_space.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "core/process/mapping_tree.h"

namespace sanesym {
namespace {

// How many mappings on each side may belong to the same load.
constexpr int kMaxNeighbours = 64;

// One call of mmap. Later ones may have left only pieces of it.
struct Area {
  enum class Kind : uint8_t { kFile, kAnonymous, kInaccessible };
  // No bias is odd.
  static constexpr uint64_t kUnknownBias = 1;

  Area(const Mapping& mapped, const CachedFile& named, Kind what)
      : mapping(mapped), file(named), kind(what) {}

  Mapping mapping;
  // Only its path counts unless the kind is kFile.
  const CachedFile& file;
  Kind kind;
  mutable std::atomic<uint64_t> bias = kUnknownBias;
};

using Tree = MappingTree<std::shared_ptr<const Area>>;
using Piece = Tree::Piece;

Mapping MappingOf(const Piece& piece) {
  const Mapping& whole = piece.value->mapping;
  return {piece.first, piece.last - piece.first + 1, whole.offset + (piece.first - whole.start),
          whole.executable};
}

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
    const Area& area = *other->value;
    if (area.kind == Area::Kind::kFile && area.file.path() == piece.value->file.path())
      mappings.push_back(MappingOf(*(latest = other)));
  }
  return mappings;
}

// A file may be loaded twice side by side, or be mapped as data next to its load.
std::optional<LoadBias> FindBiasOf(const Tree& tree, const Piece& piece, const Layout& layout) {
  const uint64_t span = SpanOf(layout);
  std::vector<Mapping> mappings = Neighbours(tree, piece, span, /*below=*/true);
  std::ranges::reverse(mappings);
  const size_t own = mappings.size();
  mappings.push_back(MappingOf(piece));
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

Resolution InMappedFile(const Tree& tree, const Piece& piece, RuntimeAddress address) {
  const CachedFile& file = piece.value->file;
  const Image* image = file.image();
  if (image == nullptr) return Resolution::Without(file, file.refusal());
  const std::optional<LoadBias> bias = BiasOf(tree, piece, image->layout());
  if (bias) {
    const Mapping& mapping = piece.value->mapping;
    const auto location = image->layout().Locate(bias->ToElf(address));
    if (!location || location->offset == mapping.offset + (address - mapping.start)) {
      return Resolution::In(file, bias->ToElf(address));
    }
  }
  return Resolution::Without(file, "the mapping does not fit the file's segments");
}

// A loader maps the zero-filled end of a segment as anonymous memory, right after the file's part.
std::optional<Resolution> InTailOfBss(const Tree& tree, const Piece& anonymous,
                                      RuntimeAddress address) {
  // Recordings show no munmap, so JIT code may seem to lie in the .bss of a library that is gone.
  if (anonymous.value->mapping.executable) return std::nullopt;
  const Piece* piece = &anonymous;
  for (int steps = 0; piece->value->kind != Area::Kind::kFile; ++steps) {
    piece = tree.Before(*piece);
    if (piece == nullptr || steps == kMaxNeighbours) return std::nullopt;
  }
  const CachedFile& file = piece->value->file;
  if (file.image() == nullptr) return std::nullopt;
  const Layout& layout = file.image()->layout();
  const std::optional<LoadBias> bias = BiasOf(tree, *piece, layout);
  if (!bias) return std::nullopt;
  const auto location = layout.Locate(bias->ToElf(address));
  if (!location || location->in_file) return std::nullopt;
  return Resolution::In(file, location->address);
}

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

struct AddressSpace::State {
  Version& Change(uint64_t time) {
    if (time > versions.back().from) versions.push_back(versions.back());
    versions.back().from = std::max(versions.back().from, time);
    return versions.back();
  }

  void Map(uint64_t time, const Mapping& mapping, const CachedFile& file, Area::Kind kind) {
    const std::optional<uint64_t> last = LastByte(mapping.start.value, mapping.size);
    if (!last) return;
    Tree& tree = Change(time).tree;
    tree = tree.With(
        {mapping.start, RuntimeAddress(*last), std::make_shared<const Area>(mapping, file, kind)});
  }

  FileCache& files;
  // In order of time, and the first is from 0.
  std::vector<Version> versions{Version{}};
};

AddressSpace::AddressSpace(FileCache& files) : state_(std::make_unique<State>(files)) {}
AddressSpace::AddressSpace(AddressSpace&&) noexcept = default;
AddressSpace& AddressSpace::operator=(AddressSpace&&) noexcept = default;
AddressSpace::~AddressSpace() = default;

void AddressSpace::Map(uint64_t time, const MappedRegion& region) {
  const std::string& path = region.file.path;
  if (!IsAnonymous(path)) {
    return state_->Map(time, region.mapping, state_->files.Get(region.file),
                       region.accessible ? Area::Kind::kFile : Area::Kind::kInaccessible);
  }
  state_->Map(time, region.mapping, state_->files.Get({path.empty() ? "//anon" : path}),
              Area::Kind::kAnonymous);
}

void AddressSpace::Map(uint64_t time, const Mapping& mapping, const CachedFile& file) {
  state_->Map(time, mapping, file, Area::Kind::kFile);
}

void AddressSpace::Exec(uint64_t time) {
  Version& version = state_->Change(time);
  version = {.from = version.from};
}

AddressSpace AddressSpace::Fork() const {
  AddressSpace child(state_->files);
  child.state_->versions = {{0, state_->versions.back().tree}};
  return child;
}

Resolution AddressSpace::Lookup(RuntimeAddress address, uint64_t time) const {
  const Version& version = std::ranges::upper_bound(state_->versions, time, {}, &Version::from)[-1];
  const Piece* piece = version.tree.Floor(address);
  if (piece == nullptr || piece->last < address) return {.reason = "no mapping holds this address"};
  const Area& area = *piece->value;
  if (area.kind == Area::Kind::kInaccessible) {
    return {.object = area.file.path(), .reason = "this part of the mapping is inaccessible"};
  }
  Resolution found{.kind = Resolution::Kind::kAnonymous,
                   .object = area.file.path(),
                   .reason = "the memory belongs to no file"};
  if (area.kind == Area::Kind::kFile) {
    // Runtimes that never make a page both writable and executable keep their code in a memfd.
    if (!found.object.starts_with("/memfd:") || area.file.image() != nullptr) {
      return InMappedFile(version.tree, *piece, address);
    }
  } else if (const auto in_bss = InTailOfBss(version.tree, *piece, address)) {
    return *in_bss;
  }
  found.executable = area.mapping.executable;
  return found;
}

}  // namespace sanesym
