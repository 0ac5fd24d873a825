// The source of a program as it really is, and apart from that, how a toolchain wrote it down.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/model.h"

namespace sanesym::corpus {

inline constexpr std::string_view kSourceDirectory = "/src";

// The values are the files' numbers in a line table.
enum class SourceFile : uint8_t { kOwn = 1, kHeader };

struct Position {
  uint32_t line = 0;
  uint16_t column = 0;
  SourceFile file = SourceFile::kOwn;
  uint32_t discriminator = 0;
};

// A function's calls are numbered from 1.
inline constexpr uint8_t kNoCall = 0;

struct InlinedCall {
  std::string callee;
  Position site;
  // The earlier call whose inlined body makes this one.
  uint8_t caller = kNoCall;
};

// Instructions that come from one place in the source.
struct SourceRow {
  uint32_t size = 0;
  Position position;
  // The innermost call that they belong to.
  uint8_t call = kNoCall;
};

struct FunctionSource {
  std::string name;
  // An index into the program's entities. Unset if the linker discarded the function.
  std::optional<size_t> entity;
  // They follow each other and fill the function. The first is at its declaration.
  std::vector<SourceRow> rows;
  std::vector<InlinedCall> calls;
};

struct UnitNotation {
  [[nodiscard]] size_t offset_size() const { return is_64_bit ? 8 : 4; }
  [[nodiscard]] size_t length_size() const { return is_64_bit ? 12 : 4; }

  uint8_t version = 5;
  bool is_64_bit = false;
  // Even code in one piece has a list of ranges, and lists count from a base address.
  bool always_lists = false;
  bool in_aranges = true;
  // The unit's entries are in a .dwo file that is gone. It takes version 5.
  bool is_lone_skeleton = false;
  // The seed of its Dialect.
  uint64_t dialect = 0;
};

// How a line table names the file of the inlined functions, and the path that this stands for.
struct HeaderFile {
  std::string directory = "include";
  std::string name = "inline.h";
  std::string path = "/src/include/inline.h";
};

struct SourceUnit {
  std::string name;
  // At least one.
  std::vector<FunctionSource> functions;
  UnitNotation notation;
  HeaderFile header;
};

// What a linker writes for an address in discarded code. In .debug_ranges, where 0 and -1 have a
// meaning, they become 1 and -2. With kOffset, which is gold's, it is the offset in the section.
enum class Tombstone : uint8_t { kZero, kOne, kMinusOne, kMinusTwo, kOffset };
enum class Compression : uint8_t { kNone, kZlib, kZstd, kZdebug };
enum class Tie : uint8_t { kBuildId, kDebugLink };

// How the symbols and the debug data were moved to a file of their own.
struct Separation {
  Tie tie = Tie::kBuildId;
  // How far the stripped file was moved afterwards: a multiple of the page size.
  uint64_t prelink_shift = 0;
};

struct DebugModel {
  // It has section headers.
  Model model;
  std::vector<SourceUnit> units;
  Tombstone tombstone = Tombstone::kZero;
  Compression compression = Compression::kNone;
  std::optional<Separation> separation;
};

}  // namespace sanesym::corpus
