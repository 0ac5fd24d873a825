// Turns a model into an ELF file, and keeps a record of what went where.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/result.h"
#include "core/base/segment.h"
#include "core/elf/writer.h"
#include "corpus/model.h"

namespace sanesym::corpus {

// An entry of .symtab or .dynsym.
struct WrittenSymbol {
  // Without its version. The name in `entry` is not set.
  std::string name;
  Version version = Version::kNone;
  OutputSymbol entry;
  bool dynamic = false;
};

struct Linked {
  // The ELF section of one of the program's.
  [[nodiscard]] const OutputSection& SectionOf(size_t section) const {
    return elf.sections[section_indexes[section]];
  }
  [[nodiscard]] uint64_t AddressOf(size_t section, uint64_t place) const {
    return (SectionOf(section).address + place) & elf.format.max_address();
  }
  // 0 if there is no such section.
  [[nodiscard]] uint32_t IndexOf(std::string_view section_name) const;
  // Null if the address is not loaded.
  [[nodiscard]] const Segment* SegmentAt(uint64_t address) const;

  Model model;
  OutputElf elf;
  std::vector<uint32_t> section_indexes;
  // In order of address. Without program headers, one for each section.
  std::vector<Segment> segments;
  std::vector<WrittenSymbol> symbols;
  // The entries of .eh_frame, in order of address.
  std::vector<Extent> unwind_entries;
  // From a descriptor's address to its code's.
  std::map<uint64_t, uint64_t> descriptors;
  Buffer bytes;
};

Result<Linked> Link(Model model);

}  // namespace sanesym::corpus
