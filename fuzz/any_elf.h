#pragma once

#include "core/base/bytes.h"

namespace sanesym::fuzz {

// Opens any bytes as an ELF file and requires what holds for every image, however damaged.
// `queries` supplies addresses, offsets and mappings. False if the file is refused.
bool CheckAnyElf(Bytes file, Bytes queries);

}  // namespace sanesym::fuzz
