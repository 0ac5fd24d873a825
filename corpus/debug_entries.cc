#include "corpus/debug_entries.h"

#include <dwarf.h>

#include <algorithm>
#include <bit>

#include "core/jit/dwarf_encoding.h"

namespace sanesym::corpus {
namespace {

// Of a table of strings or addresses, after its length.
constexpr size_t kTableHeaderSize = 4;
constexpr uint16_t kUnassignedAttribute = 0x3000;

bool Fits(uint64_t value, size_t size) { return size >= 8 || value >> (8 * size) == 0; }

}  // namespace

void AppendPart(const UnitNotation& notation, ElfFormat format, ByteWriter body,
                ByteWriter& section) {
  if (notation.is_64_bit) section.U32(UINT32_MAX);
  section.Append(WithLength(format, std::move(body), notation.offset_size()));
}

void PutTextOffset(const UnitNotation& notation, std::string_view text, ByteWriter& strings,
                   ByteWriter& out) {
  out.Unsigned(strings.size(), notation.offset_size());
  strings.CString(text);
}

EntryWriter::EntryWriter(UnitNotation notation, Dialect& dialect, DebugSections& out)
    : notation_(notation), dialect_(dialect), out_(out) {
  const uint8_t address_size = out.format.address_size();
  body_.U16(notation.version);
  const uint8_t type = notation.is_lone_skeleton ? DW_UT_skeleton : DW_UT_compile;
  if (notation.version >= 5) PutBytes({type, address_size}, body_);
  body_.Unsigned(out.abbrev.size(), notation.offset_size());
  if (notation.is_lone_skeleton) body_.Unsigned(start_, 8);  // Its ID.
  if (notation.version < 5) body_.U8(address_size);
  strings_.U16(notation.version);
  strings_.U16(0);
  addresses_.U16(notation.version);
  PutBytes({address_size, 0}, addresses_);
}

ByteWriter& EntryWriter::Add(uint16_t attribute, uint16_t form) {
  if (dialect_.OneIn(6)) AddUnreadAttribute();
  const bool is_indirect = dialect_.OneIn(16);
  PutUleb(attribute, shape_);
  PutUleb(is_indirect ? uint16_t{DW_FORM_indirect} : form, shape_);
  if (is_indirect) PutUleb(form, entry_);
  return entry_;
}

// A reader has to step over it.
void EntryWriter::AddUnreadAttribute() {
  struct Unread {
    uint8_t first_version, form, length_size, size;
  };
  const Unread unread = dialect_.Among<Unread>({{2, DW_FORM_flag, 0, 1},
                                                {2, DW_FORM_block, 1, 3},
                                                {2, DW_FORM_block1, 1, 200},
                                                {2, DW_FORM_block2, 2, 5},
                                                {2, DW_FORM_block4, 4, 0},
                                                {4, DW_FORM_exprloc, 1, 2},
                                                {4, DW_FORM_flag_present, 0, 0},
                                                {4, DW_FORM_ref_sig8, 0, 8},
                                                {5, DW_FORM_data16, 0, 16}});
  if (notation_.version < unread.first_version) return;
  PutUleb(kUnassignedAttribute + shape_.size(), shape_);
  shape_.U8(unread.form);
  entry_.Unsigned(unread.size, unread.length_size);
  entry_.Append(Buffer(unread.size, DW_OP_nop));
}

void EntryWriter::AddNumber(uint16_t attribute, uint64_t value, bool usually_four_bytes) {
  if (notation_.version >= 5 && dialect_.OneIn(6)) {
    PutUleb(attribute, shape_);
    shape_.U8(DW_FORM_implicit_const);
    return PutSleb(static_cast<int64_t>(value), shape_);
  }
  if (!usually_four_bytes && dialect_.OneIn(8))
    return PutSleb(static_cast<int64_t>(value), Add(attribute, DW_FORM_sdata));
  constexpr uint8_t kFormOfSize[] = {DW_FORM_data1, DW_FORM_data2, DW_FORM_data4, DW_FORM_data8};
  const size_t size = dialect_.Among<size_t>({usually_four_bytes ? 4U : 0U, 0, 1, 2, 4, 8});
  if (size == 0 || !Fits(value, size)) return PutUleb(value, Add(attribute, DW_FORM_udata));
  Add(attribute, kFormOfSize[std::countr_zero(size)]).Unsigned(value, size);
}

void EntryWriter::AddOffset(uint16_t attribute, uint64_t offset) {
  const uint8_t old_form = notation_.is_64_bit ? DW_FORM_data8 : DW_FORM_data4;
  Add(attribute, notation_.version >= 4 ? uint8_t{DW_FORM_sec_offset} : old_form)
      .Unsigned(offset, notation_.offset_size());
}

void EntryWriter::AddIndex(uint16_t attribute, uint16_t uleb_form, uint16_t one_byte_form,
                           uint64_t index) {
  const size_t size = dialect_.Below(5);
  if (size == 0 || !Fits(index, size)) return PutUleb(index, Add(attribute, uleb_form));
  Add(attribute, one_byte_form + size - 1).Unsigned(index, size);
}

void EntryWriter::AddText(uint16_t attribute, std::string_view text) {
  if (has_tables_ && dialect_.OneIn(2)) {
    const uint64_t index = (strings_.size() - kTableHeaderSize) / notation_.offset_size();
    PutTextOffset(notation_, text, out_.str, strings_);
    return AddIndex(attribute, DW_FORM_strx, DW_FORM_strx1, index);
  }
  if ((notation_.version == 2) != dialect_.OneIn(3))
    return Add(attribute, DW_FORM_string).CString(text);
  if (notation_.version >= 5 && dialect_.OneIn(3))
    return PutTextOffset(notation_, text, out_.line_str, Add(attribute, DW_FORM_line_strp));
  PutTextOffset(notation_, text, out_.str, Add(attribute, DW_FORM_strp));
}

uint64_t EntryWriter::IndexOfAddress(uint64_t address) {
  addresses_.Word(address);
  return (addresses_.size() - kTableHeaderSize) / out_.format.address_size() - 1;
}

void EntryWriter::AddAddress(uint16_t attribute, uint64_t address) {
  if (!has_tables_ || dialect_.OneIn(3)) return Add(attribute, DW_FORM_addr).Word(address);
  AddIndex(attribute, DW_FORM_addrx, DW_FORM_addrx1, IndexOfAddress(address));
}

void EntryWriter::AddReference(uint16_t attribute, uint64_t target) {
  if (target < start_ || dialect_.OneIn(6)) {
    const size_t size =
        notation_.version == 2 ? out_.format.address_size() : notation_.offset_size();
    return Add(attribute, DW_FORM_ref_addr).Unsigned(target, size);
  }
  const uint64_t offset = target - start_;
  const size_t size = dialect_.Among<size_t>({4, 0, 1, 2, 8});
  if (size == 0 || !Fits(offset, size)) return PutUleb(offset, Add(attribute, DW_FORM_ref_udata));
  Add(attribute, DW_FORM_ref1 + std::countr_zero(size)).Unsigned(offset, size);
}

void EntryWriter::AddTableBases() {
  if (!has_tables_) return;
  const size_t header = notation_.length_size() + kTableHeaderSize;
  AddOffset(DW_AT_str_offsets_base, out_.str_offsets.size() + header);
  AddOffset(DW_AT_addr_base, out_.addr.size() + header);
}

void EntryWriter::FinishEntry(uint16_t tag, bool has_children) {
  ByteWriter abbreviation(out_.format);
  PutUleb(tag, abbreviation);
  abbreviation.U8(has_children ? DW_CHILDREN_yes : DW_CHILDREN_no);
  abbreviation.Append(std::exchange(shape_, ByteWriter(out_.format)).Finish());
  // Codes need not follow each other.
  const uint64_t code = abbreviations_.size() + 1 + (dialect_.OneIn(8) ? 1 << 20 : 0);
  const auto [known, is_new] = abbreviations_.try_emplace(std::move(abbreviation).Finish(), code);
  if (is_new) {
    PutUleb(code, out_.abbrev);
    out_.abbrev.Append(known->first);
    out_.abbrev.U16(0);
  }
  PutUleb(known->second, body_);
  body_.Append(std::exchange(entry_, ByteWriter(out_.format)).Finish());
}

void EntryWriter::Leaf(uint16_t tag) { FinishEntry(tag, false); }

void EntryWriter::Open(uint16_t tag) {
  const bool has_sibling = !open_.empty() && dialect_.OneIn(2);
  if (has_sibling) Add(DW_AT_sibling, DW_FORM_ref4).U32(0);
  FinishEntry(tag, true);
  open_.push_back(has_sibling ? body_.size() - 4 : 0);
}

void EntryWriter::Close() {
  body_.U8(0);
  if (open_.back() != 0) siblings_.emplace_back(open_.back(), position() - start_);
  open_.pop_back();
}

void EntryWriter::Finish() && {
  out_.abbrev.U8(0);
  Buffer bytes = std::move(body_).Finish();
  for (const auto& [place, sibling] : siblings_) {
    ByteWriter value(out_.format);
    value.U32(sibling);
    std::ranges::copy(std::move(value).Finish(), &bytes[place]);
  }
  ByteWriter body(out_.format);
  body.Append(bytes);
  AppendPart(notation_, out_.format, std::move(body), out_.info);
  if (!has_tables_) return;
  AppendPart(notation_, out_.format, std::move(strings_), out_.str_offsets);
  AppendPart(notation_, out_.format, std::move(addresses_), out_.addr);
}

}  // namespace sanesym::corpus
