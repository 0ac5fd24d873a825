// The generator's only source of variety. Any bytes are a valid stream, so a seed, RapidCheck and
// libFuzzer can all supply them. Fewer and smaller bytes make a simpler image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym::corpus {

using ChoiceStream = std::vector<uint8_t>;

// A stream is read in records, so that changing or removing one leaves the others' meaning alone.
inline constexpr size_t kRecordBytes = 40;
// Any more are ignored.
inline constexpr size_t kMaxRecords = 64;

class Choices {
 public:
  explicit Choices(Bytes stream) : rest_(stream) {}

  // Moves to the next record. False if there is none; all choices are then 0.
  bool NextRecord();

  // Each takes one byte. `count` is 1 to 256.
  uint64_t Below(uint64_t count);
  bool OneIn(uint64_t count) { return Below(count) == count - 1; }
  template <typename Option>
  Option Among(std::initializer_list<Option> options) {
    return options.begin()[Below(options.size())];
  }

 private:
  Bytes rest_;
  Bytes record_;
  size_t records_ = 0;
};

// The same on every platform.
ChoiceStream StreamFromSeed(uint64_t seed);

// For shrinking: streams that are one step simpler, the boldest steps first.
std::vector<ChoiceStream> SimplerStreams(const ChoiceStream& stream);

// The reverse of ToHex.
Result<ChoiceStream> StreamFromHex(std::string_view hex);

// SplitMix64: the next number of the sequence that `state` stands at.
uint64_t NextRandom(uint64_t& state);

}  // namespace sanesym::corpus
