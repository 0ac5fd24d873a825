// Several files or sections in one input, so that a mutation of one leaves the others in place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"

namespace sanesym::fuzz {

// The first part needs no mark. Each other one follows the mark and a byte with its number.
// Each is a copy, so that AddressSanitizer sees a read past its end.
inline std::vector<std::vector<uint8_t>> SplitParts(Bytes input, size_t count) {
  constexpr std::string_view kMark = "<part>";
  std::vector<std::vector<uint8_t>> parts(count);
  for (size_t number = 0;;) {
    const Bytes part = input.first(std::min(AsText(input).find(kMark), input.size()));
    parts[number] = std::vector(part.begin(), part.end());
    if (input.size() - part.size() <= kMark.size()) return parts;
    number = input[part.size() + kMark.size()] % count;
    input = input.subspan(part.size() + kMark.size() + 1);
  }
}

}  // namespace sanesym::fuzz
