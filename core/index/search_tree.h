#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/address.h"
#include "core/base/big_vector.h"

namespace sanesym {

enum class SearchKernel : uint8_t { kPortable, kAvx2 };

// Those that this processor can run, the fastest last.
std::span<const SearchKernel> SupportedSearchKernels();

// Finds the last of some sorted addresses that is at or below a given one.
//
// It is a B+ tree without pointers: a node is one cache line of eight keys, and each level holds
// the first key of every node below it. A directory, indexed by the address, skips all but the last
// two levels wherever the keys are spread evenly enough.
class SearchTree {
 public:
  SearchTree() = default;
  // `key_at(i)` must rise strictly with i.
  SearchTree(size_t size, auto&& key_at) : SearchTree(size) {
    for (size_t index = 0; index < size; ++index) keys_[index] = Encode(key_at(index));
    FillUpperLevels();
    FillDirectory();
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] ElfAddress key(size_t index) const {
    return ElfAddress(static_cast<uint64_t>(keys_[index]) ^ kSignBit);
  }
  [[nodiscard]] size_t memory_bytes() const {
    return keys_.capacity() * sizeof(int64_t) + directory_.capacity() * sizeof(uint32_t);
  }

  // Both give index 0 for an address below all keys, and need a tree that is not empty.
  [[nodiscard]] uint32_t Find(ElfAddress address) const;
  // Takes each step for many addresses at once and without branches, so that cache misses overlap.
  void Find(std::span<const ElfAddress> addresses, std::span<uint32_t> indexes,
            SearchKernel kernel) const;

 private:
  friend struct Descent;
  static constexpr uint64_t kSignBit = uint64_t{1} << 63;

  // Vector instructions compare signed numbers only.
  static int64_t Encode(ElfAddress address) {
    return static_cast<int64_t>(address.value ^ kSignBit);
  }

  explicit SearchTree(size_t size);
  void FillUpperLevels();
  void FillDirectory();

  size_t size_ = 0;
  // The leaves, then each level above them. The last node of a level is padded with the top key.
  BigVector<int64_t> keys_;
  // Where each level starts in `keys_`, the root first.
  std::vector<size_t> levels_;
  // For each bucket of 2^shift_ addresses from base_ on, the last leaf that starts below it.
  BigVector<uint32_t> directory_;
  uint64_t base_ = 0;
  unsigned shift_ = 0;
};

}  // namespace sanesym
