#include "core/elf/identity.h"

#include <libdeflate.h>

#include <algorithm>

namespace sanesym {
namespace {

// Linkers write a handful, and the cap keeps headers that all name the same bytes cheap.
constexpr int kMaxNotes = 1 << 16;

void SkipPadding(ByteReader& reader, uint64_t alignment) {
  reader.Skip(std::min<uint64_t>(-reader.position() % alignment, reader.remaining()));
}

Bytes FindBuildIdNote(ByteReader notes, uint64_t alignment, int& budget) {
  alignment = alignment == 8 ? 8 : 4;
  while (!notes.empty() && budget-- > 0) {
    const uint32_t name_size = notes.U32();
    const uint32_t value_size = notes.U32();
    const uint32_t type = notes.U32();
    const std::string_view name = AsText(notes.Take(name_size));
    SkipPadding(notes, alignment);
    const Bytes value = notes.Take(value_size);
    SkipPadding(notes, alignment);
    if (type == NT_GNU_BUILD_ID && name == std::string_view("GNU\0", 4)) return value;
  }
  return {};
}

}  // namespace

Bytes BuildId(const ElfFile& file) {
  int budget = kMaxNotes;
  for (const ElfSection& section : file.sections()) {
    if (section.type != SHT_NOTE || section.name.starts_with(".gnu.build.attributes")) continue;
    const Bytes id = FindBuildIdNote({section.contents, file.order()}, section.alignment, budget);
    if (!id.empty()) return id;
  }
  if (!file.sections().empty()) return {};
  for (const Elf64_Phdr& header : file.program_headers()) {
    if (header.p_type != PT_NOTE) continue;
    const Bytes notes = Slice(file.bytes(), header.p_offset, header.p_filesz).value_or(Bytes());
    const Bytes id = FindBuildIdNote({notes, file.order()}, header.p_align, budget);
    if (!id.empty()) return id;
  }
  return {};
}

Bytes BuildIdInNotes(ByteReader notes) {
  int budget = kMaxNotes;
  return FindBuildIdNote(notes, /*alignment=*/4, budget);
}

std::optional<DebugLink> ReadDebugLink(const ElfFile& file) {
  const ElfSection* section = file.FindSection(".gnu_debuglink");
  if (section == nullptr) return std::nullopt;
  ByteReader reader(section->contents, file.order());
  DebugLink link{reader.CString()};
  SkipPadding(reader, 4);
  link.crc = reader.U32();
  return reader.ok() && !link.name.empty() ? std::optional(link) : std::nullopt;
}

uint32_t DebugLinkCrc(Bytes file) { return libdeflate_crc32(0, file.data(), file.size()); }

uint64_t PrelinkShift(const ElfFile& ran, const ElfFile& debug) {
  // Prelinking may also grow a program's first segment downwards without moving its code.
  const ElfSection* ran_text = ran.FindSection(".text");
  const ElfSection* debug_text = debug.FindSection(".text");
  if (ran_text != nullptr && debug_text != nullptr) return ran_text->address - debug_text->address;
  const Elf64_Phdr* ran_first = ran.FindProgramHeader(PT_LOAD);
  const Elf64_Phdr* debug_first = debug.FindProgramHeader(PT_LOAD);
  return ran_first != nullptr && debug_first != nullptr ? ran_first->p_vaddr - debug_first->p_vaddr
                                                        : 0;
}

bool HasDwarf(const ElfFile& file) {
  return std::ranges::any_of(file.sections(), [](const ElfSection& section) {
    return (section.name == ".debug_info" || section.name == ".zdebug_info") &&
           !section.contents.empty();
  });
}

bool HasSymtab(const ElfFile& file) { return file.FindSectionOfType(SHT_SYMTAB) != nullptr; }

bool IsLinkedByGold(const ElfFile& file) {
  return file.FindSection(".note.gnu.gold-version") != nullptr;
}

}  // namespace sanesym
