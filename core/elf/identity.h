// What a file says of its build, and what ties it to its debug file.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/bytes.h"
#include "core/elf/elf_file.h"

namespace sanesym {

// Of any length. Empty if the file has none.
Bytes BuildId(const ElfFile& file);

// The same from bare notes, as /sys/kernel/notes has them.
Bytes BuildIdInNotes(ByteReader notes);

struct DebugLink {
  std::string_view name;
  uint32_t crc = 0;
};

std::optional<DebugLink> ReadDebugLink(const ElfFile& file);

// The checksum that a debug link gives for its file.
uint32_t DebugLinkCrc(Bytes file);

// What to add to the debug file's addresses to get those of the file that ran.
uint64_t PrelinkShift(const ElfFile& ran, const ElfFile& debug);

// Whether the file has DWARF of its own, compressed or not.
bool HasDwarf(const ElfFile& file);
// False for a stripped file.
bool HasSymtab(const ElfFile& file);
bool IsLinkedByGold(const ElfFile& file);

}  // namespace sanesym
