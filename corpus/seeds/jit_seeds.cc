// Generated jitdumps or, for perf_map_fuzzer, perf maps.
#include <string>

#include "corpus/jit_history.h"
#include "corpus/seeds/seed_writer.h"

namespace sanesym::corpus {

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view fuzzer) {
  constexpr uint64_t kSeeds = 48;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const JitHistory history = GenerateJitHistory(ShortStream(seed, /*most_records=*/6));
    const std::string bytes =
        fuzzer == "perf_map_fuzzer" ? WritePerfMap(history) : WriteJitDump(history).bytes;
    SANESYM_TRY(folder.Write(fmt::format("seed-{}", seed), AsBytes(bytes)));
  }
  return {};
}

}  // namespace sanesym::corpus
