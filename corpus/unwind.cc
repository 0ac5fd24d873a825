// .eh_frame and .eh_frame_hdr, as in the Linux Standard Base, "Exception Frames".
#include <algorithm>
#include <utility>

#include "corpus/link_steps.h"

namespace sanesym::corpus {
namespace {

// Encodings of pointers.
constexpr uint8_t kUnsigned32 = 0x03;
constexpr uint8_t kSigned32FromItself = 0x1b;
constexpr uint8_t kSigned32FromHeader = 0x3b;

struct HeaderEntry {
  uint64_t function, record;
};

void AppendRecord(ByteWriter& frames, ByteWriter record) {
  record.Align(4);  // With DW_CFA_nop.
  frames.U32(record.size());
  frames.Append(std::move(record).Finish());
}

ByteWriter CommonEntry(ElfFormat format, bool absolute) {
  ByteWriter cie(format);
  cie.U32(0);
  cie.U8(1);  // Version.
  cie.CString(absolute ? "" : "zR");
  cie.U8(1);     // Code alignment.
  cie.U8(0x7c);  // Data alignment, -4.
  cie.U8(14);    // Return address register.
  if (absolute) return cie;
  cie.U8(1);  // Length of the augmentation's data.
  cie.U8(kSigned32FromItself);
  return cie;
}

void FillHeader(Linked& linked, uint64_t frames_address, std::vector<HeaderEntry> entries) {
  OutputSection& section = linked.elf.sections[linked.IndexOf(".eh_frame_hdr")];
  std::ranges::sort(entries, {}, &HeaderEntry::function);
  ByteWriter header(linked.elf.format);
  for (const uint8_t byte : {uint8_t{1}, kSigned32FromItself, kUnsigned32, kSigned32FromHeader}) {
    header.U8(byte);
  }
  header.U32(frames_address - (section.address + header.size()));
  header.U32(entries.size());
  for (const HeaderEntry& entry : entries) {
    header.U32(entry.function - section.address);
    header.U32(entry.record - section.address);
  }
  section.contents = std::move(header).Finish();
}

}  // namespace

void FillUnwindTables(Linked& linked) {
  const uint32_t index = linked.IndexOf(".eh_frame");
  if (index == 0) return;
  OutputSection& section = linked.elf.sections[index];
  const ElfFormat format = linked.elf.format;
  const Unwind style = linked.model.notation.unwind;
  ByteWriter frames(format);
  AppendRecord(frames, CommonEntry(format, style == Unwind::kAbsolute));

  std::vector<HeaderEntry> entries;
  linked.unwind_entries.clear();
  for (const Entity& entity : linked.model.program.entities) {
    if (!entity.listing.has_unwind_entry) continue;
    const ElfAddress start(linked.AddressOf(entity.section, entity.start));
    linked.unwind_entries.push_back({start, start + (entity.size - 1)});
    const bool has_isa_bit =
        linked.elf.machine == EM_MIPS && entity.instructions != InstructionSet::kUsual;
    const HeaderEntry entry =
        entries.emplace_back(start.value | has_isa_bit, section.address + frames.size());
    ByteWriter fde(format);
    fde.U32(frames.size() + 4);  // Back to the common entry.
    if (style == Unwind::kAbsolute) {
      fde.Word(entry.function);
      fde.Word(entity.size);
    } else {
      fde.U32(entry.function - (entry.record + 8));
      fde.U32(entity.size);
      fde.U8(0);  // Length of the augmentation's data.
    }
    AppendRecord(frames, std::move(fde));
  }
  frames.U32(0);
  section.contents = std::move(frames).Finish();
  std::ranges::sort(linked.unwind_entries, {}, &Extent::first);
  if (style == Unwind::kWithHeader) FillHeader(linked, section.address, std::move(entries));
}

}  // namespace sanesym::corpus
