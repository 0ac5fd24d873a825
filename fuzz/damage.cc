#include "fuzz/damage.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "corpus/choices.h"

namespace sanesym::fuzz {
namespace {

class Editor {
 public:
  Editor(Bytes input, uint64_t seed) : bytes_(input.begin(), input.end()), state_(seed) {}

  // Of the exact size, so that AddressSanitizer sees a read past the end.
  std::vector<uint8_t> Run() && {
    for (uint64_t edits = 1 + Below(4); edits > 0 && !bytes_.empty(); --edits) Edit(Place());
    return {bytes_.begin(), bytes_.end()};
  }

 private:
  uint64_t Below(uint64_t count) { return corpus::NextRandom(state_) % count; }

  // Near a byte that is not 0, since much of a file can be padding.
  size_t Place() {
    constexpr int kTries = 16;
    size_t at = Below(bytes_.size());
    for (int tries = 0; tries < kTries && bytes_[at] == 0; ++tries) at = Below(bytes_.size());
    return Below(2) == 0 ? at : std::min<size_t>(at + Below(16), bytes_.size() - 1);
  }

  void Edit(size_t at) {
    const size_t length = std::min<size_t>(1 + Below(size_t{4} << Below(5)), bytes_.size() - at);
    const auto first = bytes_.begin() + static_cast<ptrdiff_t>(at);
    const std::vector<uint8_t> piece(first, first + static_cast<ptrdiff_t>(length));
    const size_t elsewhere = std::min(Place(), bytes_.size() - length);
    switch (Below(32)) {
      case 0:
        return bytes_.resize(at);
      case 1:
        bytes_.erase(first, first + static_cast<ptrdiff_t>(length));
        return;
      case 2:
        bytes_.insert(bytes_.begin() + static_cast<ptrdiff_t>(elsewhere), piece.begin(),
                      piece.end());
        return;
      case 3:
      case 4:
        std::ranges::copy(piece, &bytes_[elsewhere]);
        return;
      default:
        return EditField(at);
    }
  }

  void EditField(size_t at) {
    const size_t size = Below(2) == 0 ? 1 : size_t{2} << Below(3);
    if (Below(2) == 0) at -= at % size;
    if (size > bytes_.size() - at) return;
    const std::span<uint8_t> field = std::span(bytes_).subspan(at, size);
    const uint64_t old = ByteReader(field, std::endian::little).Unsigned(size);
    const uint64_t sign = uint64_t{1} << (size * 8 - 1);
    const uint64_t little = Below(9) - 4;
    // Opcodes, forms and types are small numbers.
    const std::array<uint64_t, 8> values = {0,
                                            little,
                                            sign + little,
                                            old + little,
                                            old ^ sign >> Below(size * 8),
                                            Below(64),
                                            Below(UINT64_MAX),
                                            bytes_.size() + little};
    const uint64_t value = values[Below(values.size())];
    for (size_t i = 0; i < size; ++i) field[i] = static_cast<uint8_t>(value >> (8 * i));
    if (Below(8) == 0) std::ranges::reverse(field);
  }

  std::vector<uint8_t> bytes_;
  uint64_t state_;
};

}  // namespace

std::vector<uint8_t> Damage(Bytes input, uint64_t seed) { return Editor(input, seed).Run(); }

}  // namespace sanesym::fuzz
