// All that is known about the frame at one address, small enough to cache.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/big_vector.h"
#include "core/base/hash.h"
#include "core/unwind/address_space.h"
#include "core/unwind/roles.h"
#include "core/unwind/row.h"
#include "core/unwind/target.h"

namespace sanesym::unwind {

// The address of a frame's code.
struct FrameAddress {
  // A return address may lie past the end of its function, or in the next line's code.
  [[nodiscard]] RuntimeAddress lookup_address() const {
    return address - (is_return_address ? 1 : 0);
  }
  friend bool operator==(FrameAddress, FrameAddress) = default;

  RuntimeAddress address;
  // False for the innermost frame, for one that a signal interrupted, and for the code that a
  // signal handler returns to.
  bool is_return_address = false;
};

// A row with its own copy of its expressions, so that it outlives its file.
struct KeptRow : Row {
  explicit KeptRow(const Row& row);
  KeptRow(const KeptRow&) = delete;
  KeptRow& operator=(const KeptRow&) = delete;
  ~KeptRow() = default;

  std::vector<uint8_t> expressions;
};

// All of a rule that can be copied.
struct PlainRule {
  // How to get to the caller.
  enum Method : uint8_t {
    // By the CFA and `saved`. This is nearly every row of a table.
    kOffsets,
    kRow,
    // There is no table. The next two use the frame pointer: JIT code is known to keep one.
    kFramePointer,
    kJitFramePointer,
    // The same near the file's entry point, where a frame pointer of 0 marks the root.
    kEntryCode,
    kRoot,
    kOtherStack,
    kUnknown,
    // The address cannot be a frame's: it is no code, or a return address that follows no call.
    kImpossible,
  };

  // What the frame pointer is to this function.
  enum Link : uint8_t {
    kOwnRecord,
    // It still holds what it did in the caller.
    kUntouched,
    kOtherUse,
    kUnknownUse,
  };

  struct Saved {
    Slot slot;
    // In words from `lowest_saved`.
    uint8_t position;
  };

  Method method = kUnknown;
  Link link = kUnknownUse;
  Role role = Role::kOrdinary;
  bool is_signal_frame = false;
  // The table is exact only at calls, and this is not one.
  bool is_approximate = false;
  Slot cfa_register = kNoSlot;
  Slot return_slot = kNoSlot;
  uint8_t saved_count = 0;
  int32_t cfa_offset = 0;
  // From the CFA.
  int32_t lowest_saved = 0;
  std::array<Saved, 12> saved{};
};

struct Rule : PlainRule {
  // For kRow.
  std::unique_ptr<const KeptRow> row;
};

// `code` is what the address space has at `frame.lookup_address()`.
Rule FindRule(const Target& target, const Code& code, FrameAddress frame);

// Each thread needs its own. It points into no file.
class RuleCache {
 public:
  static constexpr unsigned kUsualBits = 15;

  // It has room for 2 to the power of `bits` rules, of 64 bytes each. `bits` is at least 2.
  explicit RuleCache(unsigned bits = kUsualBits) : entries_(size_t{1} << bits), shift_(64 - bits) {}

  // The rule lasts until the next call.
  const Rule& Find(const Target& target, const AddressSpace& space, uint64_t generation,
                   FrameAddress frame) {
    const Key key{frame.address.value * 2 + (frame.is_return_address ? 1 : 0), generation};
    if (const Rule* rule = IsCacheable(frame) ? Lookup(key) : nullptr) [[likely]]
      return *rule;
    return Add(key, target, space, frame);
  }

 private:
  // The places that a rule may take.
  static constexpr size_t kWays = 4;

  struct Key {
    friend bool operator==(Key, Key) = default;

    uint64_t place = 0;
    uint64_t generation = 0;
  };

  struct alignas(64) Entry {
    Key key;
    Rule rule;
  };

  // A key of 0 marks a free entry, and a key lacks the top bit. No user code is at such addresses.
  static bool IsCacheable(FrameAddress frame) {
    return static_cast<int64_t>(frame.address.value) > 0;
  }
  [[nodiscard]] size_t HomeOf(Key key) const {
    return (key.place + key.generation * kGoldenRatio) * kGoldenRatio >> shift_;
  }
  [[nodiscard]] const Rule* Lookup(Key key) const {
    const size_t home = HomeOf(key);
    for (size_t way = 0; way < kWays; ++way) {
      if (entries_[home ^ way].key == key) [[likely]]
        return &entries_[home ^ way].rule;
    }
    return nullptr;
  }
  const Rule& Add(Key key, const Target& target, const AddressSpace& space, FrameAddress frame);
  const Rule& Store(Key key, Rule rule);

  BigVector<Entry> entries_;
  unsigned shift_;
  size_t evictions_ = 0;
  Rule uncached_;
};

}  // namespace sanesym::unwind
