// An image of any number of functions, for benchmarks. It is written directly, without a model.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/address.h"
#include "core/base/result.h"
#include "core/elf/writer.h"

namespace sanesym::corpus {

struct ManyFunctions {
  enum class Overlap : uint8_t {
    kNone,
    // Each lies inside the one before.
    kNested,
    // Each starts inside all before it and ends after them.
    kStaggered,
    // All have one start, and different sizes.
    kSameStart,
  };

  [[nodiscard]] Extent text() const;
  [[nodiscard]] Extent ExtentOf(uint64_t index) const;
  [[nodiscard]] static std::string NameOf(uint64_t index);
  // An x86-64 program with a .symtab.
  [[nodiscard]] Result<Buffer> Write() const;

  // At least 1.
  uint64_t count = 1;
  Overlap overlap = Overlap::kNone;
  // The distance between two starts.
  uint64_t stride = 16;
  // Linkers do not sort their tables by address.
  bool shuffled = true;
};

}  // namespace sanesym::corpus
