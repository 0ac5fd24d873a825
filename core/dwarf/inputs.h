// What the DWARF reader needs from its surroundings. All of it may be called from many threads.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym::dwarf {

enum class Section : uint8_t {
  kInfo,
  kLine,
  kStr,
  kRngLists,
  kRanges,
  kAbbrev,
  kLineStr,
  kStrOffsets,
  kAddr,
  kAranges,
  kCuIndex,
  // Lines need none from here on.
  kLocLists,
  kLoc,
};

// By Section. In a split file all but the index end in ".dwo".
inline constexpr std::string_view kSectionNames[] = {
    ".debug_info",     ".debug_line",     ".debug_str",         ".debug_rnglists", ".debug_ranges",
    ".debug_abbrev",   ".debug_line_str", ".debug_str_offsets", ".debug_addr",     ".debug_aranges",
    ".debug_cu_index", ".debug_loclists", ".debug_loc",
};
inline constexpr size_t kSectionCount = std::size(kSectionNames);

// The debug sections of one file.
class SectionSource {
 public:
  virtual ~SectionSource() = default;

  [[nodiscard]] virtual std::endian order() const = 0;
  // 0 if there is no such section.
  [[nodiscard]] virtual uint64_t Size(Section section) const = 0;
  // At least the first `length` bytes, or as many as there are. They stay valid.
  [[nodiscard]] virtual Bytes Read(Section section, uint64_t length) const = 0;
  // Says that all sections are about to be read, but only so much of .debug_info.
  virtual void Prefetch(uint64_t /*info_length*/) const {}
};

// Takes a split file, or says why it is not the wanted one.
using SplitFileAcceptor = std::function<Result<void>(const SectionSource&)>;

struct CodeSymbol {
  std::string_view name;
  Extent extent;
  bool size_is_inferred = false;
};

// What is known of the code at an address apart from the debug data, in the debug data's addresses.
// Each overlay has its own. The defaults suit code with no symbols.
class Code {
 public:
  // Debug data tells only addresses, so overlays may leave open whose code it describes.
  enum class Owner : uint8_t { kThis, kOther, kEither };

  virtual ~Code() = default;

  [[nodiscard]] virtual Owner OwnerOf(Extent /*described*/) const { return Owner::kThis; }

  // Asked only where the debug data leaves doubt.
  [[nodiscard]] virtual std::optional<CodeSymbol> SymbolAt(ElfAddress /*address*/) const {
    return std::nullopt;
  }
  // Whether every live function can be expected to have a symbol.
  [[nodiscard]] virtual bool HasSymbolTable() const { return false; }
  // Whether unwind data, from which linkers remove what they discard, has just this function.
  [[nodiscard]] virtual bool HasUnwindEntry(Extent /*code*/) const { return false; }
  // Whether `test` holds for another name of the symbol at `address`.
  [[nodiscard]] virtual bool AnyAlias(ElfAddress /*address*/,
                                      const std::function<bool(std::string_view)>& /*test*/) const {
    return false;
  }
  // Whether `test` holds for the name of another overlay's symbol that has this extent.
  [[nodiscard]] virtual bool AnyRival(Extent /*code*/,
                                      const std::function<bool(std::string_view)>& /*test*/) const {
    return false;
  }

  // Told what is damaged.
  virtual void Note(const std::string& /*text*/) const {}
};

// The program that the debug data describes. The defaults suit one with no further files. Sources
// must outlive the reader.
class Program : public Code {
 public:
  // The .dwp file, and the file that dwz moved shared entries to. Each is asked for at most once.
  [[nodiscard]] virtual const SectionSource* OpenPackage() const { return nullptr; }
  [[nodiscard]] virtual const SectionSource* OpenSupplement() const { return nullptr; }
  // Offers the files that may be the named .dwo file, until one is accepted.
  virtual void OpenSplitFile(std::string_view /*directory*/, std::string_view /*name*/,
                             const SplitFileAcceptor& /*accept*/) const {}
  // Says that these bytes of a section will not be read again soon.
  virtual void ReleasePages(Bytes /*part*/) const {}
};

}  // namespace sanesym::dwarf
