#include "core/dwarf/debug_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/dwarf/unit.h"

namespace sanesym::dwarf {
namespace {

uint64_t TotalSize(const SectionSource& source) {
  uint64_t total = 0;
  for (size_t i = 0; i < kSectionCount; ++i) total += source.Size(static_cast<Section>(i));
  return total;
}

}  // namespace

DebugFile::DebugFile(const SectionSource& source, const Program& program, const CodeMap& code,
                     Kind kind)
    : source_(source),
      program_(program),
      code_(code),
      kind_(kind),
      order_(source.order()),
      budget_(TotalSize(source)) {}

DebugFile::~DebugFile() = default;

const DebugFile* DebugFile::supplement() const {
  const auto open = [&]() -> std::unique_ptr<const DebugFile> {
    const SectionSource* source = kind_ == Kind::kMain ? program_.OpenSupplement() : nullptr;
    if (source == nullptr) return nullptr;
    return std::make_unique<DebugFile>(*source, program_, code_, Kind::kAuxiliary);
  };
  return supplement_.Get(open).get();
}

Bytes DebugFile::Load(Section section) const {
  const Bytes bytes = source_.Read(section, UINT64_MAX);
  if (section != Section::kStr && section != Section::kLineStr) return bytes;
  return bytes.first(AsText(bytes).rfind('\0') + 1);
}

const char* DebugFile::Text(Section section, uint64_t offset) const {
  const std::string_view text = AsText(Contents(section));
  return offset < text.size() ? &text[offset] : nullptr;
}

const AbbreviationTable& DebugFile::Abbreviations(uint64_t offset, Encoding encoding,
                                                  Purpose purpose, const Budget& budget) const {
  offset = std::min<uint64_t>(offset, Contents(Section::kAbbrev).size());
  // The compiled steps depend on the sizes of forms.
  const uint64_t key = offset << 10 | uint64_t{purpose == Purpose::kVariables} << 9 |
                       uint64_t{encoding.version == 2} << 8 | uint64_t{encoding.address_size} << 4 |
                       encoding.offset_size;
  return abbreviations_.Get(key, [&] {
    return AbbreviationTable(ReaderAt(Section::kAbbrev, offset), encoding, purpose, budget);
  });
}

Bytes DebugFile::UnitBytes(uint64_t offset) const {
  constexpr uint64_t kLongestLengthField = 12;
  const uint64_t size = source_.Size(Section::kInfo);
  if (offset >= size) return {};
  ByteReader reader(source_.Read(Section::kInfo, offset + kLongestLengthField), order_);
  reader.Seek(offset);
  Encoding encoding;
  const uint64_t length = ReadInitialLength(reader, encoding);
  if (!reader.ok() || !Fits(reader.position(), length, size)) return {};
  const uint64_t end = reader.position() + length;
  return Slice(source_.Read(Section::kInfo, end), offset, end - offset).value_or(Bytes());
}

const std::vector<uint64_t>& DebugFile::UnitOffsets() const {
  return unit_offsets_.Get([&] {
    std::vector<uint64_t> offsets;
    const uint64_t size = Contents(Section::kInfo).size();
    for (uint64_t offset = 0; offset < size;) {
      const uint64_t length = UnitBytes(offset).size();
      if (length == 0) {
        program_.Note(fmt::format("the unit at {:#x} runs past the end of .debug_info", offset));
        break;
      }
      // Linkers may pad between units with zeros.
      if (length > sizeof(uint32_t)) offsets.push_back(offset);
      WalkedPast(offset, offset + length);
      offset += length;
    }
    return offsets;
  });
}

void DebugFile::WalkedPast(uint64_t from, uint64_t to) const {
  constexpr uint64_t kStride = 16 << 20;
  const uint64_t begin = from / kStride * kStride, end = to / kStride * kStride;
  if (begin != end) program_.ReleasePages(Contents(Section::kInfo).subspan(begin, end - begin));
}

const std::string& DebugFile::KeepPath(std::string path) const {
  const std::lock_guard lock(paths_mutex_);
  return *paths_.insert(std::move(path)).first;
}

const Unit* DebugFile::UnitAt(uint64_t offset) const {
  return units_.Get(offset, [&] { return Unit::Open(*this, {.info = offset}, nullptr); }).get();
}

const Unit* DebugFile::UnitAround(uint64_t offset) const {
  const std::vector<uint64_t>& offsets = UnitOffsets();
  const auto next = std::ranges::upper_bound(offsets, offset);
  return next == offsets.begin() ? nullptr : UnitAt(next[-1]);
}

}  // namespace sanesym::dwarf
