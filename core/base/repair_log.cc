#include "core/base/repair_log.h"

#include <array>

namespace sanesym {

const EventInfo& Describe(Event event) {
  using enum Outcome;
  using enum Severity;
  // In the order of Event.
  static constexpr auto kEvents = std::to_array<EventInfo>({
      {"kept", kKept, kRoutine, "has a size of its own"},
      {"size-inferred", kKept, kRoutine, "has no size and runs to the next boundary"},
      {"first-byte-only", kKept, kRoutine, "has no size and is known only from .dynsym"},
      {"marker", kKept, kRoutine, "marks a place, so names only its first byte"},
      {"alias", kMerged, kRoutine, "another name has the same start"},
      {"duplicate", kMerged, kRoutine, "the same name has the same start"},
      {"label", kDropped, kRoutine, "has no size and lies inside a sized symbol"},
      {"unnamed", kDropped, kRoutine, "has no name"},
      {"undefined", kDropped, kRoutine, "is defined in another file"},
      {"not-code-or-data", kDropped, kRoutine, "names a section, a source file or the like"},
      {"thread-local", kDropped, kRoutine, "its value is an offset in thread-local storage"},
      {"absolute", kDropped, kRoutine, "its value is a constant"},
      {"common", kDropped, kRoutine, "its value is an alignment"},
      {"unallocated", kDropped, kRoutine, "its section is never loaded"},
      {"outside-section", kDropped, kRoutine, "starts outside its section"},
      {"mapping-symbol", kDropped, kRoutine, "marks a switch between code and data"},
      {"assembler-label", kDropped, kRoutine, "is a label of the assembler or of annobin"},
      {"absent-descriptor", kDropped, kRoutine, "its descriptor is only in the file that ran"},
      {"damaged-name", kDropped, kDamage, "its name is outside the string table or over 1 MiB"},
      {"damaged-section", kDropped, kDamage, "its section does not exist or wraps around"},
      {"damaged-descriptor", kDropped, kDamage, "its descriptor is cut or points to no code"},
      {"isa-bit-cleared", kRepaired, kRoutine, "bit 0 selected an instruction set"},
      {"descriptor-followed", kRepaired, kRoutine, "named a descriptor, and now names the code"},
      {"descriptor-size", kRepaired, kRoutine, "had its descriptor's size, and now the code's"},
      {"size-past-section", kRepaired, kDamage, "its size runs past its section"},
      {"smaller-at-same-start", kRepaired, kOverlap, "a larger symbol has the same start"},
      {"trimmed", kRepaired, kOverlap, "a later symbol takes its end"},
      {"split", kRepaired, kOverlap, "resumes after a nested symbol"},
  });
  static_assert(kEvents.size() == kEventCount);
  return kEvents[static_cast<size_t>(event)];
}

}  // namespace sanesym
