#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/dwarf/details.h"
#include "core/dwarf/line_header.h"

namespace sanesym::dwarf {

class DebugFile;
class Unit;

// The source files that a unit names by number. It is empty if its line header is damaged.
class FileTable {
 public:
  // What a row has in place of a number that it has no room for.
  static constexpr uint16_t kUnknown = UINT16_MAX;

  explicit FileTable(const Unit& unit);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  // Empty for a number that names no file. The text outlives the table.
  [[nodiscard]] std::string_view Path(uint64_t number) const;
  // For one of those paths.
  [[nodiscard]] SourceFile Describe(std::string_view path) const;

 private:
  struct File {
    const char* name = nullptr;
    uint64_t directory = 0;
    const char* text = nullptr;
    // Made when it is first needed, and then read and written atomically.
    mutable const std::string* path = nullptr;
  };

  bool ReadOldLists(ByteReader reader);
  static bool ReadList(ByteReader& reader, const LineHeader& header, const Unit& unit,
                       std::vector<File>& list);
  [[nodiscard]] std::string Join(const File& file) const;

  const DebugFile* debug_file_;
  const char* compilation_directory_;
  // Both are indexed by number. Before DWARF 5, item 0 is a placeholder.
  std::vector<File> directories_;
  std::vector<File> files_;
};

}  // namespace sanesym::dwarf
