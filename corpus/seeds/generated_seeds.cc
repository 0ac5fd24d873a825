// The generator's images for elf_fuzzer, Go programs for go_fuzzer, and streams of choices for the
// others.
#include <string>
#include <utility>

#include "corpus/generator.h"
#include "corpus/go_program.h"
#include "corpus/link.h"
#include "corpus/scenarios.h"
#include "corpus/seeds/seed_writer.h"

namespace sanesym::corpus {
namespace {

Result<void> WriteImage(const OutputDirectory& folder, const std::string& name, Model model) {
  constexpr size_t kMaxImageBytes = 16384;
  const Result<Linked> linked = Link(std::move(model));
  SANESYM_TRY(linked);
  return linked->bytes.size() > kMaxImageBytes ? Result<void>() : folder.Write(name, linked->bytes);
}

Result<void> WriteGoProgram(const OutputDirectory& folder, const std::string& name, Bytes stream) {
  const Result<GoProgram> program = GenerateGoProgram(stream);
  SANESYM_TRY(program);
  return folder.Write(name, program->bytes);
}

}  // namespace

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view fuzzer) {
  constexpr uint64_t kSeeds = 128;
  const bool as_images = fuzzer == "elf_fuzzer";
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const ChoiceStream stream = ShortStream(seed);
    const std::string name = fmt::format("seed-{}", seed);
    SANESYM_TRY(as_images               ? WriteImage(folder, name, Generate(stream))
                : fuzzer == "go_fuzzer" ? WriteGoProgram(folder, name, stream)
                                        : folder.Write(name, stream));
  }
  if (!as_images) return {};
  for (const Scenario& scenario : Scenarios())
    SANESYM_TRY(WriteImage(folder, std::string(scenario.name), scenario.model));
  return {};
}

}  // namespace sanesym::corpus
