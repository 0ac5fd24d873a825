// The saved indexes of generated images.
#include <string>
#include <utility>

#include "core/module/image.h"
#include "core/saved/save.h"
#include "corpus/debug_image.h"
#include "corpus/seeds/seed_writer.h"
#include "corpus/shared_places.h"

namespace sanesym::corpus {
namespace {

Result<void> WriteIndex(const OutputDirectory& folder, const std::string& name,
                        const auto& linked) {
  SANESYM_TRY(linked);
  Result<Image> image = Image::FromBytes(linked->bytes);
  SANESYM_TRY(image);
  const auto index = saved::Save(ElfModule(std::move(*image)), saved::Purpose::kAnywhere);
  SANESYM_TRY(index);
  return folder.Write(name, *index);
}

}  // namespace

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view /*fuzzer*/) {
  constexpr uint64_t kSeeds = 32;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const ChoiceStream stream = ShortStream(seed);
    SANESYM_TRY(
        WriteIndex(folder, fmt::format("lines-{}", seed), LinkWhole(GenerateDebugModel(stream))));
    SANESYM_TRY(WriteIndex(folder, fmt::format("shared-{}", seed), GenerateSharedPlaces(stream)));
  }
  return {};
}

}  // namespace sanesym::corpus
