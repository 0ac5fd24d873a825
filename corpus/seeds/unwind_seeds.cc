// The choices for a stopped program.
#include "corpus/seeds/seed_writer.h"

namespace sanesym::corpus {

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view /*fuzzer*/) {
  constexpr uint64_t kSeeds = 64;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    ChoiceStream stream = StreamFromSeed(seed);
    // Every other one goes on past the choices, and so has damage.
    stream.resize((6 + seed % 2) * kRecordBytes);
    SANESYM_TRY(folder.Write(fmt::format("seed-{}", seed), stream));
  }
  return {};
}

}  // namespace sanesym::corpus
