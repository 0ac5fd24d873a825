// Images with debug data, and the right frames for their addresses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/bytes.h"
#include "core/base/result.h"
#include "corpus/debug_model.h"
#include "corpus/link.h"

namespace sanesym::corpus {

// The model that a stream of choices stands for: that of Generate(), with sources added.
DebugModel GenerateDebugModel(Bytes stream);

// The same program as unusual compilers would describe it: each unit gets a dialect (dialect.h),
// discriminators, and another way to name its header.
DebugModel WithDialects(DebugModel model, uint64_t seed);

// One file with code, symbols and debug data, whether or not the model has a separation.
Result<Linked> LinkWhole(const DebugModel& model);

struct TrueFrame {
  friend bool operator==(const TrueFrame&, const TrueFrame&) = default;

  std::string function;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t discriminator = 0;
};

struct LineProbe {
  ElfAddress address;
  // Innermost first. Empty if the byte has no source.
  std::vector<TrueFrame> frames;
  // Whether the debug data of discarded code covers the byte too.
  bool under_discarded_code = false;
};

// Both sides of both edges of every row, live or discarded, and of every function and variable.
// They come from the model alone, in order of address.
std::vector<LineProbe> LineProbes(const DebugModel& model, const Linked& whole);

struct ImageWithLines {
  DebugModel model;
  Linked whole;
  std::vector<LineProbe> probes;
};

Result<ImageWithLines> MakeImageWithLines(DebugModel model);

inline Result<ImageWithLines> GenerateImageWithLines(Bytes stream) {
  return MakeImageWithLines(GenerateDebugModel(stream));
}

struct DebugPair {
  Buffer stripped;
  Buffer debug;
  // The debug file of another build, which differs only in its identity.
  Buffer stale;
  // Where the debug file belongs, from the root of a system that has the stripped file at its top.
  std::string directory;
  std::string name;
};

Result<DebugPair> Separate(const Linked& whole, Separation separation);

// Several lines, for people.
std::string Describe(const DebugModel& model);

// What makes an image's debug data hard, and all that could.
std::vector<std::string_view> QuirksOf(const ImageWithLines& image);
std::vector<std::string_view> DebugQuirks();

}  // namespace sanesym::corpus
