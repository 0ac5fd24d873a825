// The record of what happened to each raw symbol.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sanesym {

enum class Event : uint8_t {
  // Fates. Each raw symbol has exactly one.
  kKept,
  kSizeInferred,
  kFirstByteOnly,
  kMarker,
  kAlias,
  kDuplicate,
  kLabel,
  kUnnamed,
  kUndefined,
  kNotCodeOrData,
  kThreadLocal,
  kAbsolute,
  kCommon,
  kUnallocated,
  kOutsideSection,
  kMappingSymbol,
  kAssemblerLabel,
  kAbsentDescriptor,
  kDamagedName,
  kDamagedSection,
  kDamagedDescriptor,
  // Repairs. A symbol can have any number.
  kIsaBitCleared,
  kDescriptorFollowed,
  kDescriptorSizeReplaced,
  kSizePastSection,
  kSmallerAtSameStart,
  kTrimmed,
  kSplit,
};
inline constexpr size_t kEventCount = static_cast<size_t>(Event::kSplit) + 1;

enum class Outcome : uint8_t { kKept, kMerged, kDropped, kRepaired };
enum class Severity : uint8_t { kRoutine, kOverlap, kDamage };

struct EventInfo {
  std::string_view name;
  Outcome outcome;
  Severity severity;
  std::string_view meaning;
};

const EventInfo& Describe(Event event);

inline constexpr uint32_t kNoSymbol = UINT32_MAX;

// Symbols are named by their index in the SymbolSet.
struct LogEntry {
  uint32_t symbol = kNoSymbol;
  Event event = Event::kKept;
  // The symbol that won, covers or cuts this one, if the event has one.
  uint32_t other = kNoSymbol;
};

// In no particular order.
using RepairLog = std::vector<LogEntry>;

// Loading passes no log, and pays nothing for it.
inline void Record(RepairLog* log, uint32_t symbol, Event event, uint32_t other = kNoSymbol) {
  if (log != nullptr) [[unlikely]]
    log->push_back({symbol, event, other});
}

}  // namespace sanesym
