// The pieces that every writer of DWARF needs.
#pragma once

#include <dwarf.h>

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "core/elf/writer.h"

namespace sanesym {

inline void PutBytes(std::initializer_list<uint8_t> bytes, ByteWriter& out) { out.Append(bytes); }

inline void PutUleb(uint64_t value, ByteWriter& out) {
  for (; value >= 0x80; value >>= 7) out.U8(value | 0x80);
  out.U8(value);
}

inline void PutSleb(int64_t value, ByteWriter& out) {
  for (; value < -0x40 || value >= 0x40; value >>= 7) out.U8(value | 0x80);
  out.U8(value & 0x7f);
}

inline Buffer WithLength(ElfFormat format, ByteWriter body, size_t length_size = 4) {
  ByteWriter out(format);
  out.Unsigned(body.size(), length_size);
  out.Append(std::move(body).Finish());
  return std::move(out).Finish();
}

inline constexpr uint8_t kFirstSpecialOpcode = 13;

// For the header of a line program: that opcode, and the number of operands of each before it.
inline void PutStandardOpcodes(ByteWriter& out) {
  PutBytes({kFirstSpecialOpcode, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1}, out);
}

inline void PutSetAddress(ElfFormat format, uint64_t address, ByteWriter& out) {
  PutBytes({0, static_cast<uint8_t>(1 + format.address_size()), DW_LNE_set_address}, out);
  out.Word(address);
}

}  // namespace sanesym
