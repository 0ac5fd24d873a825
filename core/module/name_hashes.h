// Leads from a name to the numbers that were added under it. It holds only hashes, so it also gives
// a few numbers of other names, and the caller compares.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace sanesym {

class NameHashes {
 public:
  // It takes more names than `expected`, and gets slower then.
  explicit NameHashes(size_t expected = 0) : heads_(std::bit_ceil(expected), kEnd) {
    links_.reserve(expected);
  }

  void Add(std::string_view name, uint32_t number) {
    const uint32_t hash = Hash(name);
    uint32_t& head = heads_[hash & (heads_.size() - 1)];
    links_.push_back({hash, number, head});
    head = links_.size() - 1;
  }

  // Appends them.
  void Find(std::string_view name, std::vector<uint32_t>& numbers) const {
    const uint32_t hash = Hash(name);
    for (uint32_t at = heads_[hash & (heads_.size() - 1)]; at != kEnd; at = links_[at].next) {
      if (links_[at].hash == hash) numbers.push_back(links_[at].number);
    }
  }

 private:
  struct Link {
    uint32_t hash, number, next;
  };
  static constexpr uint32_t kEnd = UINT32_MAX;

  static uint32_t Hash(std::string_view name) { return std::hash<std::string_view>()(name); }

  std::vector<uint32_t> heads_;
  std::vector<Link> links_;
};

}  // namespace sanesym
