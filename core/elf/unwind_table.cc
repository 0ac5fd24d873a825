// The format is in the Linux Standard Base, "Exception Frames".
#include "core/elf/unwind_table.h"

#include <algorithm>

namespace sanesym {
namespace {

// A pointer's encoding is its format, plus what it is relative to.
constexpr uint8_t kFormatMask = 0x0f;
constexpr uint8_t kNativePointer = 0x00;
constexpr uint8_t kUleb = 0x01;
constexpr uint8_t kSigned = 0x08;
constexpr uint8_t kSigned32 = 0x0b;
constexpr uint8_t kRelativeToItself = 0x10;
constexpr uint8_t kRelativeToHeader = 0x30;

constexpr size_t kHeaderEntrySize = 8;
constexpr size_t kMaxAugmentationBytes = 16;

// A reader that knows the address of what it reads.
class PointerReader : public ByteReader {
 public:
  PointerReader(const ElfFile& file, ElfAddress address)
      : ByteReader(file.ReaderAt(address)), file_(file), base_(address) {}

  [[nodiscard]] ElfAddress address() const { return base_ + position(); }

  uint64_t Length() {
    const uint32_t length = U32();
    return length == UINT32_MAX ? U64() : length;
  }

  uint64_t Number(uint8_t encoding) {
    const bool is_signed = (encoding & kSigned) != 0;
    const unsigned format = encoding & kFormatMask & ~kSigned;
    if (format == kUleb) return is_signed ? Sleb() : Uleb();
    const size_t size = format == kNativePointer ? file_.address_size() : size_t{1} << (format - 1);
    const uint64_t value = Unsigned(size);
    return is_signed && ok() ? SignExtend(value, size * 8) : value;
  }

  // Unset for the zero that linkers leave in the entry of a discarded function.
  std::optional<uint64_t> Pointer(uint8_t encoding) {
    const ElfAddress place = address();
    const uint64_t value = Number(encoding);
    const uint8_t relative_to = encoding & ~kFormatMask;
    if (relative_to == 0) return value & file_.max_address();
    if (relative_to != kRelativeToItself || value == 0) return std::nullopt;
    return (place.value + value) & file_.max_address();
  }

 private:
  const ElfFile& file_;
  ElfAddress base_;
};

// How the entries that share this common entry (CIE) encode their addresses.
std::optional<uint8_t> ReadAddressEncoding(PointerReader cie) {
  cie.Length();
  if (cie.U32() != 0) return std::nullopt;
  const uint8_t version = cie.U8();
  std::string augmentation;
  while (const char letter = cie.U8()) {
    if (augmentation.size() == kMaxAugmentationBytes) return std::nullopt;
    augmentation += letter;
  }
  if (!augmentation.starts_with('z'))
    return cie.ok() ? std::optional(kNativePointer) : std::nullopt;
  if (version >= 4) cie.Skip(2);         // Address and segment selector sizes.
  cie.Uleb();                            // Code alignment.
  cie.Sleb();                            // Data alignment.
  version == 1 ? cie.U8() : cie.Uleb();  // Return address register.
  cie.Uleb();                            // Length of the augmentation's data.
  uint8_t encoding = kNativePointer;
  for (const char letter : augmentation) {
    if (letter == 'P') cie.Number(cie.U8());
    if (letter == 'L') cie.U8();
    if (letter == 'R') encoding = cie.U8();
  }
  return cie.ok() ? std::optional(encoding) : std::nullopt;
}

}  // namespace

UnwindTable::UnwindTable(const ElfFile& file, uint64_t isa_bit) : file_(file), isa_bit_(isa_bit) {}

void UnwindTable::ReadHeader() const {
  const Elf64_Phdr* segment = file_.FindProgramHeader(PT_GNU_EH_FRAME);
  if (segment == nullptr) return;
  header_address_ = ElfAddress(segment->p_vaddr);
  PointerReader header(file_, header_address_);
  const uint8_t version = header.U8();
  const uint8_t frame_encoding = header.U8();
  const uint8_t count_encoding = header.U8();
  if (version != 1 || header.U8() != (kRelativeToHeader | kSigned32)) return;
  header.Number(frame_encoding);
  header_table_ =
      header.Take(CheckedMultiply(header.Number(count_encoding), kHeaderEntrySize).value_or(0));
}

void UnwindTable::Scan() const {
  const ElfSection* section = file_.FindSection(".eh_frame");
  if (section == nullptr || !section->extent) return;
  for (PointerReader frames(file_, section->address);
       frames.ok() && frames.position() < section->size;) {
    const ElfAddress record = frames.address();
    frames.Skip(frames.Length());
    if (const std::optional<Extent> function = ReadRecord(record)) {
      scanned_.push_back({function->first, record});
    }
  }
  std::ranges::sort(scanned_, {}, &Entry::start);
}

size_t UnwindTable::Count() const {
  std::call_once(read_once_, [&] {
    ReadHeader();
    if (header_table_.empty()) Scan();
  });
  return header_table_.size() / kHeaderEntrySize + scanned_.size();
}

UnwindTable::Entry UnwindTable::At(size_t index) const {
  if (header_table_.empty()) return scanned_[index];
  ByteReader reader(header_table_.subspan(index * kHeaderEntrySize), file_.order());
  const auto next = [&] {
    return (header_address_.value + SignExtend(reader.U32(), 32)) & file_.max_address();
  };
  const ElfAddress start(next() & ~isa_bit_);
  return {start, ElfAddress(next())};
}

size_t UnwindTable::Rank(ElfAddress address) const {
  size_t low = 0;
  for (size_t high = Count(); low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (At(middle).start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::optional<Extent> UnwindTable::ReadRecord(ElfAddress record) const {
  PointerReader fde(file_, record);
  if (fde.Length() == 0) return std::nullopt;
  const ElfAddress link = fde.address();
  const uint32_t distance_to_cie = fde.U32();
  if (distance_to_cie == 0) return std::nullopt;
  const std::optional<uint8_t> encoding = ReadAddressEncoding({file_, link - distance_to_cie});
  if (!encoding) return std::nullopt;
  const std::optional<uint64_t> start = fde.Pointer(*encoding);
  const uint64_t size = fde.Number(*encoding);
  const std::optional<uint64_t> last = start ? LastByte(*start & ~isa_bit_, size) : std::nullopt;
  if (!fde.ok() || !last) return std::nullopt;
  return Extent{ElfAddress(*start & ~isa_bit_), ElfAddress(*last)};
}

std::optional<Extent> UnwindTable::FunctionAt(ElfAddress address) const {
  // An empty function may share its start with the real one, and be sorted after it.
  constexpr size_t kMaxEmptyFunctions = 8;
  const size_t rank = Rank(address);
  for (size_t back = 1; back <= std::min(rank, kMaxEmptyFunctions); ++back) {
    if (const std::optional<Extent> function = ReadRecord(At(rank - back).record)) {
      return function->Contains(address) ? function : std::nullopt;
    }
  }
  return std::nullopt;
}

std::optional<ElfAddress> UnwindTable::NextBoundary(ElfAddress address) const {
  std::optional<ElfAddress> boundary;
  if (const size_t rank = Rank(address); rank < Count()) boundary = At(rank).start;
  const std::optional<Extent> function = FunctionAt(address);
  if (function && function->last.value != UINT64_MAX && (!boundary || function->last < *boundary)) {
    boundary = function->last + 1;
  }
  return boundary;
}

}  // namespace sanesym
