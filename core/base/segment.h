#pragma once

#include <cstdint>

#include "core/base/address.h"

namespace sanesym {

// A PT_LOAD segment, or an allocated section that stands in for one. It is not empty, does not
// wrap, and `file_size` is at most `memory_size`; the rest is filled with zeros.
struct Segment {
  [[nodiscard]] Extent extent() const { return {address, address + (memory_size - 1)}; }

  ElfAddress address;
  uint64_t memory_size = 0;
  FileOffset offset;
  uint64_t file_size = 0;
  bool executable = false;
  bool writable = false;
  bool is_section = false;
};

}  // namespace sanesym
