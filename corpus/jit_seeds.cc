// Usage: jit_seeds FOLDER FUZZER
// Fills the folder with generated jitdumps or, for perf_map_fuzzer, perf maps.
#include <cstdio>

#include "core/file/output_directory.h"
#include "corpus/choices.h"
#include "corpus/jit_history.h"

namespace sanesym::corpus {
namespace {

Result<void> WriteSeeds(const std::string& folder, bool maps) {
  constexpr uint64_t kSeeds = 48;
  // Short inputs run faster, and mutations find their few fields.
  constexpr size_t kMostRecords = 6;
  const Result<OutputDirectory> directory = OutputDirectory::Open(folder);
  SANESYM_TRY(directory);
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    ChoiceStream stream = StreamFromSeed(seed);
    stream.resize(kMostRecords * kRecordBytes);
    const JitHistory history = GenerateJitHistory(stream);
    const std::string bytes = maps ? WritePerfMap(history) : WriteJitDump(history).bytes;
    SANESYM_TRY(directory->Write(fmt::format("seed-{}", seed), AsBytes(bytes)));
  }
  return {};
}

}  // namespace
}  // namespace sanesym::corpus

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto done =
      sanesym::corpus::WriteSeeds(argv[1], std::string_view(argv[2]) == "perf_map_fuzzer");
  if (!done) std::fprintf(stderr, "%s\n", done.error().message.c_str());
  return done ? 0 : 1;
}
