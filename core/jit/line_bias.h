// V8 and LLVM add the size of an ELF header to the address of each line entry, to make up for a
// fault that perf no longer has. Nothing in a dump says so; only the entries themselves show it.
#pragma once

#include <cstdint>
#include <span>

namespace sanesym {

inline constexpr uint32_t kUsualLineBias = 0x40;
// V8's on 32-bit machines.
inline constexpr uint32_t kSmallLineBias = 0x34;

// The lowest and highest entry of one line record, as offsets from the start of its code.
struct EntrySpread {
  uint64_t lowest, highest, code_size;
};

// Counts of line records. One that fits its code neither with nor without the bias is in none.
struct BiasEvidence {
  [[nodiscard]] bool ShowsBias() const;

  // The bias that was tested.
  uint32_t candidate = kUsualLineBias;
  // Those that fit only with it: no entry lies below it, and some lie past the code's end.
  uint64_t past_end = 0;
  // Those that fit only without it: some entry lies below it.
  uint64_t below_bias = 0;
  uint64_t fit_both = 0;
  // Those of `past_end` and `fit_both` whose lowest entry is exactly the bias.
  uint64_t start_at_bias = 0;
  bool signed_by_v8 = false;
};

// The evidence for the likeliest bias of such a machine.
BiasEvidence WeighLineBias(std::span<const EntrySpread> records, bool is_64_bit, bool by_v8);

}  // namespace sanesym
