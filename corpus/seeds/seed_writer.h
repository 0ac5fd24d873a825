// What the programs that write seeds share. Each defines WriteSeeds, and is run as
// `PROGRAM FOLDER FUZZER`.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/result.h"
#include "core/file/output_directory.h"
#include "corpus/choices.h"

namespace sanesym::corpus {

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view fuzzer);

// Small inputs are mutated to better effect, and run faster.
ChoiceStream ShortStream(uint64_t seed, size_t most_records = 10);

}  // namespace sanesym::corpus
