#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/lazy.h"
#include "core/dwarf/abbreviations.h"
#include "core/dwarf/budget.h"
#include "core/dwarf/inputs.h"
#include "core/dwarf/intervals.h"

namespace sanesym::dwarf {

class Unit;

// The sections of one file, and what its units share.
class DebugFile {
 public:
  // Only the main file may have a supplement.
  enum class Kind : uint8_t { kMain, kAuxiliary };

  DebugFile(const SectionSource& source, const Program& program, const CodeMap& code, Kind kind);
  ~DebugFile();

  [[nodiscard]] const SectionSource& source() const { return source_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const CodeMap& code() const { return code_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] const DebugFile* supplement() const;

  [[nodiscard]] ByteReader ReaderAt(Section section, uint64_t offset) const {
    ByteReader reader(Contents(section), order_);
    reader.Seek(offset);
    return reader;
  }
  // Null unless a NUL ends the text within the section.
  [[nodiscard]] const char* Text(Section section, uint64_t offset) const;
  [[nodiscard]] const AbbreviationTable& Abbreviations(uint64_t offset, Encoding encoding,
                                                       Purpose purpose, const Budget& budget) const;

  // The unit at `offset` with its header; empty if it does not fit in .debug_info.
  [[nodiscard]] Bytes UnitBytes(uint64_t offset) const;
  // Touches every unit, so it is avoided while .debug_aranges has the answer.
  [[nodiscard]] const std::vector<uint64_t>& UnitOffsets() const;
  // Null for a damaged unit or a type unit.
  [[nodiscard]] const Unit* UnitAt(uint64_t offset) const;
  [[nodiscard]] const Unit* UnitAround(uint64_t offset) const;
  // For a walk over the heads of all units, which would leave all of .debug_info mapped.
  void WalkedPast(uint64_t from, uint64_t to) const;

  // A copy that all units share, and that outlives them.
  [[nodiscard]] const std::string& KeepPath(std::string path) const;

 private:
  [[nodiscard]] Bytes Contents(Section section) const {
    return sections_[static_cast<size_t>(section)].Get([&] { return Load(section); });
  }
  [[nodiscard]] Bytes Load(Section section) const;

  const SectionSource& source_;
  const Program& program_;
  const CodeMap& code_;
  Kind kind_;
  std::endian order_;
  Budget budget_;
  std::array<Lazy<Bytes>, kSectionCount> sections_;
  LazyMap<AbbreviationTable> abbreviations_;
  Lazy<std::vector<uint64_t>> unit_offsets_;
  LazyMap<std::unique_ptr<const Unit>> units_;
  Lazy<std::unique_ptr<const DebugFile>> supplement_;
  mutable std::mutex paths_mutex_;
  mutable std::unordered_set<std::string> paths_;
};

}  // namespace sanesym::dwarf
