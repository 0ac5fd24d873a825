// The right answers for an image, from its model alone: no symbol table is read for them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "corpus/link.h"
#include "corpus/quirk.h"

namespace sanesym::corpus {

enum class Verdict : uint8_t { kRight, kWrong, kUnknown };

// One byte of one of the program's sections.
struct Probe {
  // For any tool's answer, which is unset for a miss. A miss is right unless a name is required.
  [[nodiscard]] Verdict Judge(std::optional<std::string_view> name) const;

  ElfAddress address;
  // For a zero-filled byte, the one that its segment implies.
  FileOffset offset;
  bool in_file = true;

  // True beyond dispute: every name of everything that covers the byte. Empty in a gap.
  std::vector<std::string> true_names;
  // Untrue, but the file's own omissions make them a fair guess: a label, or the symbol before if
  // it has no size.
  std::vector<std::string> fair_guesses;
  // If the file says enough to name the byte: the names of its innermost owner, or the one that is
  // known to be preferred. Otherwise empty.
  std::vector<std::string> required_names;
  // Of that owner. The size is set only if the file states it.
  ElfAddress start;
  std::optional<uint64_t> size;

  // Those of the file and those of this place.
  Quirks quirks;
};

// Both sides of both edges of every function, variable, mark and section. They come in the same
// order however the model is laid out.
std::vector<Probe> Probes(const Linked& linked);

}  // namespace sanesym::corpus
