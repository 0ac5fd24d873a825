// DWARF has many ways to say one thing. A dialect picks among them, anew at each use.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "corpus/choices.h"

namespace sanesym::corpus {

class Dialect {
 public:
  // Seed 0 always picks the first way, which is the one that compilers usually write.
  explicit Dialect(uint64_t seed) : is_plain_(seed == 0), state_(seed) {}

  uint64_t Below(uint64_t count) { return is_plain_ ? 0 : NextRandom(state_) % count; }
  bool OneIn(uint64_t count) { return Below(count) == count - 1; }
  template <typename Option>
  Option Among(std::initializer_list<Option> options) {
    return options.begin()[Below(options.size())];
  }

 private:
  bool is_plain_;
  uint64_t state_;
};

}  // namespace sanesym::corpus
