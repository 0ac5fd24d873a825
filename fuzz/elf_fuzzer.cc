// Raw bytes as an ELF file. Its last bytes are the queries too.
#include <algorithm>

#include "fuzz/any_elf.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kQueryBytes = 64;
  const sanesym::Bytes input(data, size);
  sanesym::fuzz::CheckAnyElf(input, input.last(std::min(size, kQueryBytes)));
  return 0;
}
