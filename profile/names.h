// The words by which all forms of a report speak of a place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/interner.h"
#include "core/symbolize/answer.h"

namespace sanesym::perf {

enum class Spelling : uint8_t {
  kMangled,
  kFull,
  // Without template arguments, parameters and the return type.
  kShort,
};

// Makes text from the inputs harmless for an output. The result is valid until the next call.
using Escape = std::function<std::string_view(std::string_view)>;

// A place is in one function, and in those that are inlined there. Depth 0 is the innermost.
inline size_t DepthOf(const Answer& place) { return std::max<size_t>(place.frames.size(), 1); }
inline bool IsInlined(const Answer& place, size_t depth) { return depth + 1 < place.frames.size(); }
// Empty if it has no name.
inline std::string_view FunctionAt(const Answer& place, size_t depth) {
  return IsInlined(place, depth) ? place.frames[depth].function : place.owner;
}

// Its ELF address, or else its runtime address. 0 if it has neither.
inline uint64_t AddressOf(const Answer& place) {
  const std::optional<ElfAddress> address = place.elf_address();
  return address ? address->value : place.runtime.value_or(RuntimeAddress()).value;
}
// Where the function starts, if in an ELF file.
std::optional<ElfAddress> FunctionStart(const Answer& place);

// The last part of a path. Names such as "//anon" stay whole.
std::string_view ObjectName(std::string_view object);

// A name that is already demangled stays as it is.
std::string Spell(std::string_view name, Spelling spelling);

// Spells each name once, and gives equal text the same number. The answers must outlive it.
class Names {
 public:
  explicit Names(Spelling spelling, Escape escape = {})
      : spelling_(spelling), escape_(std::move(escape)) {}

  // Without a name, it is `[libc.so.6+0x2a3b0]` for a function whose bounds are known,
  // `[ambiguous: f | g]`, `[libc.so.6]`, `[unknown]` or `[inlined]`.
  uint32_t OfFunction(const Answer& place, size_t depth);
  // For a name in an answer.
  uint32_t OfName(std::string_view name) { return OfStored(name, spelling_); }
  // For a path or other text in an answer, which is left as it is.
  uint32_t OfPath(std::string_view path) { return OfStored(path, Spelling::kMangled); }
  // For text from anywhere.
  uint32_t OfText(std::string_view text);

  // Valid as long as this lives.
  [[nodiscard]] std::string_view operator[](uint32_t id) const { return texts_[id]; }
  [[nodiscard]] size_t size() const { return texts_.size(); }

 private:
  struct Stored {
    const char* start;
    uint32_t size;
    uint32_t spelling;
  };

  uint32_t OfStored(std::string_view text, Spelling spelling);

  Spelling spelling_;
  Escape escape_;
  // A module hands out each name from one place, so it need not be read to be known again.
  Interner<Stored> stored_;
  std::vector<uint32_t> id_by_stored_;
  std::unordered_map<std::string_view, uint32_t> ids_;
  std::deque<std::string> texts_;
};

}  // namespace sanesym::perf
