#include "core/dwarf/line_header.h"

namespace sanesym::dwarf {

std::optional<LineHeader> LineHeader::Read(ByteReader reader, Encoding unit_encoding) {
  LineHeader header{.encoding = unit_encoding};
  Encoding& encoding = header.encoding;
  ByteReader table(reader.Take(ReadInitialLength(reader, encoding)), reader.order());
  encoding.version = table.U16();
  if (encoding.version >= 5) table.Skip(2);  // The sizes of addresses and of segment selectors.
  ByteReader fields(table.Take(table.Unsigned(encoding.offset_size)), reader.order());
  header.program = table.Take(table.remaining());

  header.instruction_length = fields.U8();
  if (encoding.version >= 4) fields.Skip(1);  // Operations in an instruction: 1 except on Itanium.
  fields.Skip(1);                             // Whether rows start as statements.
  header.line_base = fields.Read<int8_t>();
  header.line_range = fields.U8();
  header.opcode_base = fields.U8();
  header.operand_counts = fields.Take(header.opcode_base - uint64_t{1});
  header.directories_and_files = fields.Take(fields.remaining());
  if (!fields.ok() || encoding.version < 2 || encoding.version > 5 || header.line_range == 0) {
    return std::nullopt;
  }
  return header;
}

}  // namespace sanesym::dwarf
