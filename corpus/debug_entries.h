// Writes the entries of one unit, with the abbreviations and the tables that their forms need.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "core/elf/writer.h"
#include "corpus/debug_model.h"
#include "corpus/dialect.h"

namespace sanesym::corpus {

struct DebugSections {
  ElfFormat format;
  ByteWriter info{format}, abbrev{format}, line{format}, str{format}, ranges{format},
      rnglists{format}, aranges{format}, line_str{format}, str_offsets{format}, addr{format};
};

// Appends a unit's part of a section, with its length.
void AppendPart(const UnitNotation& notation, ElfFormat format, ByteWriter body,
                ByteWriter& section);

// Adds the text to a string section, and writes its offset.
void PutTextOffset(const UnitNotation& notation, std::string_view text, ByteWriter& strings,
                   ByteWriter& out);

class EntryWriter {
 public:
  // Writes the unit's header.
  EntryWriter(UnitNotation notation, Dialect& dialect, DebugSections& out);

  // Each adds an attribute to the entry in hand. The first returns where the value goes.
  ByteWriter& Add(uint16_t attribute, uint16_t form);
  void AddNumber(uint16_t attribute, uint64_t value, bool usually_four_bytes = false);
  void AddOffset(uint16_t attribute, uint64_t offset);
  void AddText(uint16_t attribute, std::string_view text);
  void AddAddress(uint16_t attribute, uint64_t address);
  // `target` is an earlier position() of any unit.
  void AddReference(uint16_t attribute, uint64_t target);
  // For the root: where the unit's tables of strings and addresses start, if it has them.
  void AddTableBases();

  // Each finishes the entry in hand. Those that follow Open() are its children, until Close().
  void Leaf(uint16_t tag);
  void Open(uint16_t tag);
  void Close();

  // Of the entry in hand, in .debug_info.
  [[nodiscard]] uint64_t position() const {
    return start_ + notation_.length_size() + body_.size();
  }
  [[nodiscard]] bool has_tables() const { return has_tables_; }
  uint64_t IndexOfAddress(uint64_t address);

  void Finish() &&;

 private:
  void AddIndex(uint16_t attribute, uint16_t uleb_form, uint16_t one_byte_form, uint64_t index);
  void AddUnreadAttribute();
  void FinishEntry(uint16_t tag, bool has_children);

  UnitNotation notation_;
  Dialect& dialect_;
  DebugSections& out_;
  uint64_t start_ = out_.info.size();
  bool has_tables_ = notation_.version >= 5 && dialect_.OneIn(2);
  ByteWriter body_{out_.format}, strings_{out_.format}, addresses_{out_.format};
  // The entry in hand: its values, and its attributes with their forms.
  ByteWriter entry_{out_.format}, shape_{out_.format};
  std::map<Buffer, uint64_t> abbreviations_;
  // For each open entry, where in the body its DW_AT_sibling lies, or 0.
  std::vector<size_t> open_;
  // Those places, with their values.
  std::vector<std::pair<size_t, uint32_t>> siblings_;
};

}  // namespace sanesym::corpus
