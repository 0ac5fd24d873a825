// Applies the relocations that the tables of a relocatable file need: DWARF, .eh_frame and .opd.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/result.h"
#include "core/elf/elf_file.h"

namespace sanesym {

bool HasRelocations(const ElfFile& file, const ElfSection& section);

// `contents` is a decompressed copy of the section's. After an error it must not be used.
Result<void> Relocate(const ElfFile& file, const ElfSection& section, std::span<uint8_t> contents);

}  // namespace sanesym
