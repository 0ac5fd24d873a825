// Reads lines, functions, inlined calls and variables from DWARF 2 to 5.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/frame.h"
#include "core/dwarf/details.h"
#include "core/dwarf/inputs.h"

namespace sanesym::dwarf {

// Decodes a unit when an address first hits it. Safe to use from many threads.
class Reader {
 public:
  // `sections` and `program` must outlive the reader. `code` is where the linker put executable
  // code. With `low_bit_is_mode` (ARM, MIPS), bit 0 of the debug data's addresses is ignored.
  Reader(const SectionSource& sections, const Program& program, std::span<const Extent> code,
         bool low_bit_is_mode);
  ~Reader();

  // Replaces `frames` with those at `address`, innermost first; none without line data.
  void Lookup(ElfAddress address, std::vector<Frame>& frames) const;
  // The same in one of several overlays.
  void Lookup(const Code& overlay, ElfAddress address, std::vector<Frame>& frames) const;

  // The functions whose code is exactly this, if the debug data claims it more than once.
  [[nodiscard]] std::vector<Frame> FunctionsSharing(Extent code) const;

  // The parameters and variables of the function at `address`, and of all calls inlined into it.
  [[nodiscard]] std::vector<Variable> LocalsAt(ElfAddress address) const;
  // The static variable whose symbol starts there. The first call reads every unit.
  [[nodiscard]] std::optional<Variable> VariableAt(ElfAddress start) const;
  // `path` is the file of a frame at `address`.
  [[nodiscard]] SourceFile SourceFileAt(ElfAddress address, std::string_view path) const;

  // Decodes, on all cores, what looking these addresses up will need.
  void Prepare(std::vector<ElfAddress> addresses) const;

  // Addresses with one number are mostly answered by one unit. Numbers rise through the file.
  [[nodiscard]] uint64_t UnitNumberAt(ElfAddress address) const;
  // Runs `lookups`, which should ask unit by unit, and keeps no unit that only they have needed.
  void Pass(const std::function<void()>& lookups) const;

  // Gives, in no order and from all cores, each address where the debug data can make Lookup()
  // answer otherwise than one byte lower. Returns false if the split half of a unit is missing.
  bool FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const;

 private:
  class State;
  std::unique_ptr<const State> state_;
};

}  // namespace sanesym::dwarf
