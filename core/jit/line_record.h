// Decodes the entries of one line record of a jitdump.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/jit/source_line.h"

namespace sanesym {

struct LineRecord {
  RuntimeAddress code_address;
  uint64_t count = 0;
  ByteReader entries;
};

// What the load after the record, and the dump's header, say.
struct LineContext {
  std::string_view function_name;
  // The largest offset that an entry may have, with room for a bias.
  uint32_t max_offset = 0;
  bool by_v8 = false;
};

enum class LineRecordState : uint8_t { kIntact, kRestored, kCorrupt };

// Appends the entries, sorted by offset and still with their bias. A corrupt record adds none.
LineRecordState ReadLineRecord(const LineRecord& record, const LineContext& context,
                               std::vector<SourceLine>& lines);

// Takes the bias off sorted lines that all have it, and keeps only those that cover code. Of
// several at one offset that is the last. Returns the front of `lines`.
std::span<SourceLine> SettleLines(std::span<SourceLine> lines, uint32_t bias, uint64_t code_size);

}  // namespace sanesym
