#include "core/jit/line_bias.h"

#include <utility>

namespace sanesym {
namespace {

BiasEvidence Test(std::span<const EntrySpread> records, uint32_t bias, bool by_v8) {
  BiasEvidence evidence{.candidate = bias, .signed_by_v8 = by_v8};
  for (const EntrySpread& record : records) {
    if (record.lowest < bias) {
      if (record.highest <= record.code_size) ++evidence.below_bias;
    } else if (record.highest - bias <= record.code_size) {
      ++(record.highest > record.code_size ? evidence.past_end : evidence.fit_both);
      if (record.lowest == bias) ++evidence.start_at_bias;
    }
  }
  return evidence;
}

}  // namespace

bool BiasEvidence::ShowsBias() const {
  // The records vote, so that a corrupt one cannot move the lines of all others.
  if (past_end > below_bias) return true;
  // Large functions may end in code without lines, so that no entry lies past their end.
  constexpr uint64_t kNoCoincidence = 4;
  if (signed_by_v8) return fit_both > kNoCoincidence * below_bias;
  return start_at_bias >= kNoCoincidence * (below_bias + 1) && 2 * start_at_bias > fit_both;
}

BiasEvidence WeighLineBias(std::span<const EntrySpread> records, bool is_64_bit, bool by_v8) {
  const BiasEvidence usual = Test(records, kUsualLineBias, by_v8);
  if (is_64_bit) return usual;
  const BiasEvidence small = Test(records, kSmallLineBias, by_v8);
  const auto merit = [](const BiasEvidence& evidence) {
    return std::pair(evidence.past_end + evidence.fit_both, evidence.start_at_bias);
  };
  return merit(usual) > merit(small) ? usual : small;
}

}  // namespace sanesym
