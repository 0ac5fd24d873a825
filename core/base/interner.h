// Numbers distinct values from 0, in the order in which they are first seen.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/hash.h"

namespace sanesym {

// The hash table under both interners. It holds only numbers; they hold the values.
class IdTable {
 public:
  // The number of the value that `is_same` accepts, or else the next number.
  template <typename T, size_t kSize, typename IsSame>
  uint32_t FindOrAdd(std::span<const T, kSize> value, IsSame is_same) {
    if (size_ * 2 >= slots_.size()) [[unlikely]]
      Grow();
    const uint32_t hash = Hash(value);
    Slot& slot = slots_[Probe(hash, is_same)];
    if (slot.id == kNone) slot = {hash, static_cast<uint32_t>(size_++)};
    return slot.id;
  }

  template <typename T, size_t kSize, typename IsSame>
  [[nodiscard]] uint32_t Find(std::span<const T, kSize> value, IsSame is_same) const {
    return slots_.empty() ? kNone : slots_[Probe(Hash(value), is_same)].id;
  }

  static constexpr uint32_t kNone = UINT32_MAX;

 private:
  struct Slot {
    uint32_t hash;
    uint32_t id;
  };

  static uint64_t Mix(uint64_t a, uint64_t b) {
    const __uint128_t product = static_cast<__uint128_t>(a) * b;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }

  template <typename T, size_t kSize>
  static uint32_t Hash(std::span<const T, kSize> value) {
    static_assert(std::has_unique_object_representations_v<T>);
    // An address differs from run to run, so no input can be made to collide.
    const uint64_t seed = reinterpret_cast<uintptr_t>(&kNone) * kGoldenRatio;
    const char* next = reinterpret_cast<const char*>(value.data());
    size_t left = value.size_bytes();
    uint64_t hash = seed + left;
    uint64_t words[2];
    constexpr size_t kStep = sizeof words;
    for (; left >= kStep; left -= kStep, next += kStep) {
      std::memcpy(words, next, kStep);
      hash = Mix(words[0] ^ seed, words[1] ^ hash);
    }
    if (left != 0) {
      words[0] = words[1] = 0;
      std::memcpy(words, next, left);
      hash = Mix(words[0] ^ seed, words[1] ^ hash);
    }
    return Mix(hash, kGoldenRatio);
  }

  template <typename IsSame>
  [[nodiscard]] size_t Probe(uint32_t hash, IsSame is_same) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.id == kNone || (slot.hash == hash && is_same(slot.id))) return at;
    }
  }

  void Grow() {
    const std::vector<Slot> old = std::move(slots_);
    slots_.assign(old.empty() ? 64 : old.size() * 2, Slot{0, kNone});
    for (const Slot slot : old) {
      if (slot.id != kNone) slots_[Probe(slot.hash, [](uint32_t) { return false; })] = slot;
    }
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
};

// For plain values without padding.
template <typename T>
class Interner {
 public:
  uint32_t Add(const T& value) {
    const uint32_t id = table_.FindOrAdd(std::span<const T, 1>(&value, 1), SameAs(value));
    if (id == values_.size()) values_.push_back(value);
    return id;
  }

  // IdTable::kNone if it was never added.
  [[nodiscard]] uint32_t Find(const T& value) const {
    return table_.Find(std::span<const T, 1>(&value, 1), SameAs(value));
  }

  [[nodiscard]] const T& operator[](uint32_t id) const { return values_[id]; }
  [[nodiscard]] size_t size() const { return values_.size(); }

 private:
  [[nodiscard]] auto SameAs(const T& value) const {
    return
        [this, &value](uint32_t id) { return std::memcmp(&values_[id], &value, sizeof(T)) == 0; };
  }

  IdTable table_;
  std::vector<T> values_;
};

// For lists of such values, and for text. Adding one moves the others.
template <typename T>
class ListInterner {
 public:
  uint32_t Add(std::span<const T> list) {
    const uint32_t id = table_.FindOrAdd(list, [&](uint32_t other) {
      const std::span<const T> known = (*this)[other];
      return known.size() == list.size() &&
             (list.empty() || std::memcmp(known.data(), list.data(), list.size_bytes()) == 0);
    });
    if (id == size()) {
      elements_.insert(elements_.end(), list.begin(), list.end());
      bounds_.push_back(elements_.size());
    }
    return id;
  }

  [[nodiscard]] std::span<const T> operator[](uint32_t id) const {
    return {elements_.data() + bounds_[id], elements_.data() + bounds_[id + 1]};
  }
  [[nodiscard]] size_t size() const { return bounds_.size() - 1; }

 private:
  IdTable table_;
  std::vector<T> elements_;
  std::vector<size_t> bounds_{0};
};

}  // namespace sanesym
