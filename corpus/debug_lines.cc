#include "corpus/debug_lines.h"

#include <dwarf.h>

#include <utility>

#include "core/jit/dwarf_encoding.h"

namespace sanesym::corpus {
namespace {

class LineWriter {
 public:
  LineWriter(const SourceUnit& unit, uint8_t code_unit, Dialect& dialect, DebugSections& out)
      : unit_(unit), code_unit_(code_unit), dialect_(dialect), out_(out) {}

  void Run(std::span<const LineSequence> sequences) && {
    table_.U16(notation_.version);
    if (notation_.version >= 5)
      PutBytes({static_cast<uint8_t>(out_.format.address_size()), 0}, table_);
    table_.Append(WithLength(out_.format, Header(), notation_.offset_size()));
    for (const LineSequence& sequence : sequences) PutSequence(sequence);
    AppendPart(notation_, out_.format, std::move(table_), out_.line);
  }

 private:
  ByteWriter Header() {
    ByteWriter header(out_.format);
    header.U8(code_unit_);
    if (notation_.version >= 4) header.U8(1);  // One operation to an instruction.
    PutBytes({1, static_cast<uint8_t>(line_base_), line_range_, opcode_base_}, header);
    // The number of operands of each opcode. The last is not in the standard.
    constexpr uint8_t kOperands[] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2};
    header.Append(Bytes(kOperands, opcode_base_ - 1));
    notation_.version >= 5 ? PutFiles(header) : PutOldFiles(header);
    return header;
  }

  void PutOldFiles(ByteWriter& out) {
    out.CString(unit_.header.directory);
    out.U8(0);
    for (const auto& [name, directory] : {std::pair(unit_.name, 0), {unit_.header.name, 1}}) {
      out.CString(name);
      out.U8(directory);
      PutUleb(dialect_.Below(1 << 30), out);  // Its time.
      PutUleb(dialect_.Below(1 << 10), out);  // Its size.
    }
    out.U8(0);
  }

  // DWARF 5 also lists the compilation directory and the unit's file, as number 0.
  void PutFiles(ByteWriter& out) {
    const uint8_t text = dialect_.Among({DW_FORM_string, DW_FORM_line_strp, DW_FORM_strp});
    const auto put_text = [&](std::string_view name) {
      if (text == DW_FORM_string) return out.CString(name);
      PutTextOffset(notation_, name, text == DW_FORM_strp ? out_.str : out_.line_str, out);
    };
    PutBytes({1, DW_LNCT_path, text, 2}, out);
    put_text(kSourceDirectory);
    put_text(unit_.header.directory);

    const uint8_t index = dialect_.Among({DW_FORM_udata, DW_FORM_data1, DW_FORM_data2});
    const bool has_digests = dialect_.OneIn(2);
    out.U8(has_digests ? 3 : 2);
    PutBytes({DW_LNCT_path, text, DW_LNCT_directory_index, index}, out);
    if (has_digests) PutBytes({DW_LNCT_MD5, DW_FORM_data16}, out);
    out.U8(3);
    for (const auto& [name, directory] :
         {std::pair(unit_.name, 0), {unit_.name, 0}, {unit_.header.name, 1}}) {
      put_text(name);
      out.Unsigned(directory, index == DW_FORM_data2 ? 2 : 1);
      if (has_digests) out.Append(Buffer(16, 0xd5));
    }
  }

  // An opcode that changes no answer.
  void PutIdleOpcode() {
    const uint8_t opcode = dialect_.Among<uint8_t>(
        {0, DW_LNS_negate_stmt, DW_LNS_set_basic_block, DW_LNS_set_prologue_end,
         DW_LNS_set_epilogue_begin, DW_LNS_set_isa, kFirstSpecialOpcode});
    if (opcode >= opcode_base_) return;
    table_.U8(opcode);
    if (opcode == 0) PutBytes({3, DW_LNE_hi_user, DW_LNS_copy, DW_LNS_copy}, table_);
    if (opcode == DW_LNS_set_isa) table_.U8(1);
    if (opcode == kFirstSpecialOpcode) PutBytes({0x81, 1, 1}, table_);
  }

  // Moves to the address without adding a row.
  void Advance(uint64_t instructions, bool is_live) {
    const uint64_t of_constant = (UINT8_MAX - opcode_base_) / line_range_;
    if (instructions >= of_constant && dialect_.OneIn(2)) {
      table_.U8(DW_LNS_const_add_pc);
      instructions -= of_constant;
    }
    if (is_live && dialect_.OneIn(8)) return PutSetAddress(out_.format, address_, table_);
    if (instructions * code_unit_ <= UINT16_MAX && dialect_.OneIn(3)) {
      table_.U8(DW_LNS_fixed_advance_pc);
      return table_.U16(instructions * code_unit_);
    }
    table_.U8(DW_LNS_advance_pc);
    PutUleb(instructions, table_);
  }

  void PutRow(Position to, uint64_t instructions, bool is_live) {
    const Position from = std::exchange(position_, to);
    address_ += instructions * code_unit_;
    if (dialect_.OneIn(3)) PutIdleOpcode();
    if (to.file != from.file) PutBytes({DW_LNS_set_file, std::to_underlying(to.file)}, table_);
    if (to.column != from.column) {
      table_.U8(DW_LNS_set_column);
      PutUleb(to.column, table_);
    }
    if (to.discriminator != 0) {
      ByteWriter operation(out_.format);
      operation.U8(DW_LNE_set_discriminator);
      PutUleb(to.discriminator, operation);
      table_.U8(0);
      table_.Append(WithLength(out_.format, std::move(operation), 1));
    }
    const bool by_copy = dialect_.OneIn(4);
    int64_t lines = int64_t{to.line} - from.line;
    if (by_copy || lines < line_base_ || lines >= line_base_ + line_range_) {
      table_.U8(DW_LNS_advance_line);
      PutSleb(std::exchange(lines, 0), table_);
    }
    const uint64_t opcode = opcode_base_ + lines - line_base_;
    if (by_copy || opcode + instructions * line_range_ > UINT8_MAX)
      Advance(std::exchange(instructions, 0), is_live);
    table_.U8(by_copy ? uint64_t{DW_LNS_copy} : opcode + instructions * line_range_);
  }

  void PutSequence(const LineSequence& sequence) {
    PutSetAddress(out_.format, address_ = sequence.start, table_);
    position_ = {.line = 1};
    uint64_t instructions = 0;
    for (const SourceRow& row : sequence.rows) {
      // A statement without code has a row that the next one replaces.
      if (instructions != 0 && dialect_.OneIn(4))
        PutRow({.line = 7, .discriminator = 9}, std::exchange(instructions, 0), sequence.is_live);
      PutRow(row.position, instructions, sequence.is_live);
      instructions = row.size / code_unit_;
    }
    address_ += instructions * code_unit_;
    Advance(instructions, sequence.is_live);
    PutBytes({0, 1, DW_LNE_end_sequence}, table_);
  }

  const SourceUnit& unit_;
  const UnitNotation& notation_ = unit_.notation;
  uint8_t code_unit_;
  Dialect& dialect_;
  DebugSections& out_;
  int line_base_ = dialect_.Among({-5, -3, 0});
  uint8_t line_range_ = dialect_.Among({14, 6, 100});
  // DWARF 2 had only nine standard opcodes.
  uint8_t opcode_base_ = dialect_.Among<int>({kFirstSpecialOpcode, 10, kFirstSpecialOpcode + 1});
  ByteWriter table_{out_.format};
  uint64_t address_ = 0;
  Position position_;
};

}  // namespace

void WriteLineTable(const SourceUnit& unit, std::span<const LineSequence> sequences,
                    uint8_t code_unit, Dialect& dialect, DebugSections& out) {
  LineWriter(unit, code_unit, dialect, out).Run(sequences);
}

}  // namespace sanesym::corpus
