#include "corpus/debug_sections.h"

#include <dwarf.h>

#include <array>
#include <map>
#include <span>
#include <utility>

#include "core/jit/dwarf_encoding.h"
#include "corpus/debug_entries.h"
#include "corpus/debug_lines.h"

namespace sanesym::corpus {
namespace {

// Some bytes of a function, counted from its start.
struct Piece {
  size_t function = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
};
using Pieces = std::vector<Piece>;

// Where the entry of each inlined function lies in .debug_info.
using Origins = std::map<std::string_view, uint64_t>;

// DW_AT_GNU_discriminator, which elfutils' header lacks.
constexpr uint16_t kGnuDiscriminator = 0x2136;
// Of a unit's range lists, after their length.
constexpr size_t kListsHeaderSize = 8;

bool MayHaveCodeAtTombstone(const Linked& linked) {
  return linked.model.program.at_top || linked.AddressOf(0, 0) <= 1;
}

class UnitWriter {
 public:
  UnitWriter(const DebugModel& model, const SourceUnit& unit, const Linked& linked,
             Origins& origins, DebugSections& out)
      : unit_(unit),
        tombstone_(model.tombstone),
        code_unit_(model.model.program.target.code_unit),
        starts_(StatedStarts(model, unit, linked)),
        may_lose_parts_(!MayHaveCodeAtTombstone(linked)),
        origins_(origins),
        out_(out) {}

  void Run() && {
    Pieces code;
    for (size_t index = 0; index < starts_.size(); ++index) {
      code.push_back({index, 0, SizeOf(unit_.functions[index])});
    }
    if (notation_.in_aranges) WriteAranges(code);
    WriteRoot(code);
    if (!notation_.is_lone_skeleton) WriteChildren(code);
    std::move(entries_).Finish();
    if (notation_.version >= 5) FinishLists();
    WriteLineTable(unit_, Sequences(), code_unit_, dialect_, out_);
  }

 private:
  [[nodiscard]] bool IsTombstone(size_t function) const {
    return !unit_.functions[function].entity && tombstone_ != Tombstone::kOffset;
  }

  // The result of a relocation.
  [[nodiscard]] uint64_t AddressOf(size_t function, uint64_t offset) const {
    return starts_[function] + (IsTombstone(function) ? 0 : offset);
  }

  [[nodiscard]] uint64_t OldListAddressOf(size_t function, uint64_t offset) const {
    if (!IsTombstone(function)) return AddressOf(function, offset);
    return starts_[function] <= 1 ? 1 : format_.max_address() - 1;
  }

  void WriteAranges(const Pieces& code) {
    ByteWriter set(format_);
    set.U16(2);
    set.Unsigned(out_.info.size(), notation_.offset_size());
    set.U8(format_.address_size());
    set.U8(0);
    while ((notation_.length_size() + set.size()) % (2 * format_.address_size()) != 0) set.U8(0);
    for (const Piece& piece : code) {
      set.Word(starts_[piece.function]);
      set.Word(piece.end);
    }
    set.Word(0);
    set.Word(0);
    AppendPart(notation_, format_, std::move(set), out_.aranges);
  }

  [[nodiscard]] bool NeedsList(const Pieces& pieces) const {
    return pieces.size() > 1 || notation_.always_lists;
  }

  void AddCode(const Pieces& pieces, bool is_call = false) {
    if (NeedsList(pieces)) {
      const bool has_lost_part = is_call && may_lose_parts_ && dialect_.OneIn(3);
      return notation_.version >= 5 ? AddList(pieces, has_lost_part)
                                    : AddOldList(pieces, has_lost_part);
    }
    const auto [function, begin, end] = pieces.front();
    entries_.AddAddress(DW_AT_low_pc, AddressOf(function, begin));
    if (notation_.version >= 4 && !dialect_.OneIn(4))
      return entries_.AddNumber(DW_AT_high_pc, end - begin, /*usually_four_bytes=*/true);
    entries_.AddAddress(DW_AT_high_pc, AddressOf(function, end));
  }

  // Part of an inlined call may lie in a section that was discarded. These are its offsets from the
  // tombstone that the section's address became, and they lead exactly to the live function.
  [[nodiscard]] std::pair<uint64_t, uint64_t> LostPart(size_t function, uint64_t base) const {
    const uint64_t begin = (starts_[function] - base) & format_.max_address();
    return {begin, begin + SizeOf(unit_.functions[function])};
  }

  void PutListEntry(uint8_t kind, uint8_t kind_with_indexes,
                    std::initializer_list<uint64_t> addresses) {
    const bool has_indexes = entries_.has_tables() && dialect_.OneIn(2);
    lists_.U8(has_indexes ? kind_with_indexes : kind);
    for (const uint64_t address : addresses)
      has_indexes ? PutUleb(entries_.IndexOfAddress(address), lists_) : lists_.Word(address);
  }

  void PutOffsets(std::pair<uint64_t, uint64_t> offsets) {
    lists_.U8(DW_RLE_offset_pair);
    PutUleb(offsets.first, lists_);
    PutUleb(offsets.second, lists_);
  }

  void AddList(const Pieces& pieces, bool has_lost_part) {
    if (has_list_table_) {
      PutUleb(list_offsets_.size(), entries_.Add(DW_AT_ranges, DW_FORM_rnglistx));
      list_offsets_.push_back(lists_.size());
    } else {
      entries_.AddOffset(DW_AT_ranges, ListsStart() + lists_.size());
    }
    bool has_units_base = !has_lost_part;
    if (has_lost_part) {
      const uint64_t base = dialect_.Among<uint64_t>({0, 1, format_.max_address()});
      PutListEntry(DW_RLE_base_address, DW_RLE_base_addressx, {base});
      PutOffsets(LostPart(pieces.front().function, base));
    }
    for (const auto [function, begin, end] : pieces) {
      const uint64_t first = AddressOf(function, begin), limit = AddressOf(function, end);
      if (has_units_base && unit_.functions[function].entity && dialect_.OneIn(3)) {
        PutOffsets({first - base_, limit - base_});
      } else if (dialect_.OneIn(4)) {
        PutListEntry(DW_RLE_start_end, DW_RLE_startx_endx, {first, limit});
      } else if (notation_.always_lists) {
        PutListEntry(DW_RLE_base_address, DW_RLE_base_addressx, {starts_[function]});
        PutOffsets({begin, end});
        has_units_base = false;
      } else {
        PutListEntry(DW_RLE_start_length, DW_RLE_startx_length, {first});
        PutUleb(end - begin, lists_);
      }
    }
    lists_.U8(DW_RLE_end_of_list);
  }

  [[nodiscard]] uint64_t ListsStart() const {
    return out_.rnglists.size() + notation_.length_size() + kListsHeaderSize;
  }

  void FinishLists() {
    ByteWriter part(format_);
    part.U16(notation_.version);
    part.U8(format_.address_size());
    part.U8(0);  // No segments.
    part.U32(list_offsets_.size());
    for (const uint64_t offset : list_offsets_) {
      part.Unsigned(list_offsets_.size() * notation_.offset_size() + offset,
                    notation_.offset_size());
    }
    part.Append(std::move(lists_).Finish());
    AppendPart(notation_, format_, std::move(part), out_.rnglists);
  }

  void AddOldList(const Pieces& pieces, bool has_lost_part) {
    entries_.AddOffset(DW_AT_ranges, out_.ranges.size());
    const auto put_pair = [&](uint64_t first, uint64_t second) {
      out_.ranges.Word(first);
      out_.ranges.Word(second);
    };
    for (const auto [function, begin, end] : pieces) {
      if (notation_.always_lists) {
        put_pair(UINT64_MAX, OldListAddressOf(function, 0));
        put_pair(begin, end);
      } else {
        put_pair(OldListAddressOf(function, begin) - base_,
                 OldListAddressOf(function, end) - base_);
      }
    }
    if (has_lost_part) {
      const auto [begin, end] = LostPart(pieces.front().function, 1);
      put_pair(UINT64_MAX, 1);
      put_pair(begin, end);
    }
    put_pair(0, 0);
  }

  void WriteRoot(const Pieces& code) {
    entries_.AddText(DW_AT_name, unit_.name);
    entries_.AddText(DW_AT_comp_dir, kSourceDirectory);
    entries_.AddNumber(DW_AT_language, DW_LANG_C89);
    entries_.AddOffset(DW_AT_stmt_list, out_.line.size());
    if (NeedsList(code)) {
      entries_.AddAddress(DW_AT_low_pc, 0);
    } else if (unit_.functions.front().entity) {
      base_ = starts_.front();
    }
    AddCode(code);
    entries_.AddTableBases();
    if (has_list_table_) entries_.AddOffset(DW_AT_rnglists_base, ListsStart());
    if (notation_.is_lone_skeleton) return entries_.Leaf(DW_TAG_skeleton_unit);
    entries_.Open(DW_TAG_compile_unit);
  }

  void WriteChildren(std::span<const Piece> code) {
    // Otherwise it refers to the entries of earlier units, as after link-time optimisation.
    if (!dialect_.OneIn(3)) origins_.clear();
    for (const FunctionSource& function : unit_.functions) {
      for (const InlinedCall& call : function.calls) {
        if (!origins_.contains(call.callee)) origins_[call.callee] = WriteOrigin(call.callee);
      }
    }
    while (!code.empty()) {
      const bool in_namespace = dialect_.OneIn(4);
      if (in_namespace) entries_.Open(DW_TAG_namespace);
      WriteFunction(code);
      if (in_namespace) entries_.Close();
    }
    entries_.Close();
  }

  // Returns the entry's position.
  uint64_t WriteOrigin(std::string_view name) {
    const bool is_member = dialect_.OneIn(3);
    if (is_member) entries_.Open(DW_TAG_structure_type);
    uint64_t position = entries_.position();
    const uint16_t attribute =
        dialect_.Among({DW_AT_name, DW_AT_linkage_name, DW_AT_name, DW_AT_MIPS_linkage_name});
    if (attribute != DW_AT_name) entries_.AddText(DW_AT_name, "source_name");
    entries_.AddText(attribute, name);
    if (is_member) {
      entries_.Add(DW_AT_declaration, DW_FORM_flag).U8(1);
      entries_.Leaf(DW_TAG_subprogram);
      entries_.Close();
      entries_.AddReference(DW_AT_specification, std::exchange(position, entries_.position()));
    }
    entries_.AddNumber(DW_AT_inline, DW_INL_inlined);
    entries_.Leaf(DW_TAG_subprogram);
    return position;
  }

  // Takes the first function, and may take the next as one that is declared inside it.
  void WriteFunction(std::span<const Piece>& code) {
    const Piece whole = code.front();
    code = code.subspan(1);
    const FunctionSource& function = unit_.functions[whole.function];
    const uint64_t origin = entries_.position();
    const Position declared = function.rows.front().position;
    entries_.AddText(DW_AT_name, function.name);
    entries_.AddNumber(DW_AT_decl_file, std::to_underlying(declared.file));
    entries_.AddNumber(DW_AT_decl_line, declared.line);
    if (dialect_.OneIn(4)) {
      entries_.Leaf(DW_TAG_subprogram);
      entries_.AddReference(DW_AT_abstract_origin, origin);
    }
    AddCode({whole});
    const bool is_open = WriteCalls(DW_TAG_subprogram, whole.function, kNoCall);
    if (!is_open) return;
    if (!code.empty() && dialect_.OneIn(2)) {
      // A nested function, or a member of a local class.
      const bool is_member = dialect_.OneIn(2);
      if (is_member) entries_.Open(DW_TAG_class_type);
      WriteFunction(code);
      if (is_member) entries_.Close();
    }
    entries_.Close();
  }

  // The code of a call, with that of the calls inside it.
  [[nodiscard]] Pieces PiecesOf(size_t index, uint8_t call) const {
    const FunctionSource& function = unit_.functions[index];
    Pieces pieces;
    uint64_t offset = 0;
    for (const SourceRow& row : function.rows) {
      uint8_t outer = row.call;
      while (outer > call) outer = function.calls[outer - 1].caller;
      if (outer == call) {
        if (pieces.empty() || pieces.back().end != offset) pieces.push_back({index, offset});
        pieces.back().end = offset + row.size;
      }
      offset += row.size;
    }
    return pieces;
  }

  // Finishes the entry in hand, with the calls that it makes as its children. Returns whether it is
  // open.
  bool WriteCalls(uint8_t tag, size_t function, uint8_t caller) {
    const std::vector<InlinedCall>& calls = unit_.functions[function].calls;
    bool is_open = dialect_.OneIn(2);
    if (is_open) {
      entries_.Open(tag);
      entries_.AddText(DW_AT_name, "local");
      entries_.Leaf(DW_TAG_variable);
    }
    for (size_t number = 1; number <= calls.size(); ++number) {
      const InlinedCall& call = calls[number - 1];
      const Pieces pieces = call.caller == caller ? PiecesOf(function, number) : Pieces();
      if (pieces.empty()) continue;
      if (!std::exchange(is_open, true)) entries_.Open(tag);
      const uint8_t block = dialect_.Among<uint8_t>(
          {0, 0, DW_TAG_lexical_block, DW_TAG_try_block, DW_TAG_catch_block});
      if (block != 0) entries_.Open(block);
      entries_.AddReference(DW_AT_abstract_origin, origins_.at(call.callee));
      AddCode(pieces, /*is_call=*/true);
      entries_.AddNumber(DW_AT_call_file, std::to_underlying(call.site.file));
      entries_.AddNumber(DW_AT_call_line, call.site.line);
      entries_.AddNumber(DW_AT_call_column, call.site.column);
      if (call.site.discriminator != 0)
        entries_.AddNumber(kGnuDiscriminator, call.site.discriminator);
      if (WriteCalls(DW_TAG_inlined_subroutine, function, number)) entries_.Close();
      if (block != 0) entries_.Close();
    }
    if (!is_open) entries_.Leaf(tag);
    return is_open;
  }

  [[nodiscard]] std::vector<LineSequence> Sequences() const {
    std::vector<LineSequence> sequences;
    // Functions that keep their offsets shared a section, and so a sequence.
    LineSequence shared;
    for (size_t index = 0; index < starts_.size(); ++index) {
      const FunctionSource& function = unit_.functions[index];
      if (function.entity || IsTombstone(index)) {
        sequences.push_back({starts_[index], function.rows, function.entity.has_value()});
      } else {
        shared.rows.insert(shared.rows.end(), function.rows.begin(), function.rows.end());
      }
    }
    if (!shared.rows.empty()) sequences.push_back(std::move(shared));
    return sequences;
  }

  const SourceUnit& unit_;
  const UnitNotation& notation_ = unit_.notation;
  Tombstone tombstone_;
  uint8_t code_unit_;
  std::vector<uint64_t> starts_;
  bool may_lose_parts_;
  Origins& origins_;
  DebugSections& out_;
  ElfFormat format_ = out_.format;
  Dialect dialect_{notation_.dialect};
  EntryWriter entries_{notation_, dialect_, out_};
  bool has_list_table_ = notation_.version >= 5 && dialect_.OneIn(2);
  ByteWriter lists_{format_};
  std::vector<uint64_t> list_offsets_;
  // What the offsets in a range list count from, until it names another address.
  uint64_t base_ = 0;
};

}  // namespace

uint64_t SizeOf(const FunctionSource& function) {
  uint64_t size = 0;
  for (const SourceRow& row : function.rows) size += row.size;
  return size;
}

std::vector<uint64_t> StatedStarts(const DebugModel& model, const SourceUnit& unit,
                                   const Linked& linked) {
  const uint64_t top = linked.elf.format.max_address();
  std::vector<uint64_t> starts;
  uint64_t offset = 0;
  for (const FunctionSource& function : unit.functions) {
    if (function.entity) {
      const Entity& entity = model.model.program.entities[*function.entity];
      starts.push_back(linked.AddressOf(entity.section, entity.start));
    } else {
      const std::array<uint64_t, 5> tombstones = {0, 1, top, top - 1, offset};
      starts.push_back(tombstones[std::to_underlying(model.tombstone)]);
      offset += SizeOf(function);
    }
  }
  return starts;
}

std::vector<OutputSection> DebugSectionsOf(const DebugModel& model, const Linked& linked) {
  DebugSections out{linked.elf.format};
  Origins origins;
  for (const SourceUnit& unit : model.units) UnitWriter(model, unit, linked, origins, out).Run();
  std::vector<OutputSection> sections;
  for (const auto& [name, writer] : {std::pair(".debug_aranges", &out.aranges),
                                     {".debug_info", &out.info},
                                     {".debug_abbrev", &out.abbrev},
                                     {".debug_line", &out.line},
                                     {".debug_str", &out.str},
                                     {".debug_ranges", &out.ranges},
                                     {".debug_rnglists", &out.rnglists},
                                     {".debug_line_str", &out.line_str},
                                     {".debug_str_offsets", &out.str_offsets},
                                     {".debug_addr", &out.addr}}) {
    if (writer->size() == 0) continue;
    sections.push_back({.name = name, .contents = std::move(*writer).Finish()});
  }
  return sections;
}

}  // namespace sanesym::corpus
