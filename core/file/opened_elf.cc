#include "core/file/opened_elf.h"

#include <utility>

#include "core/elf/decompress.h"
#include "core/file/other_formats.h"
#include "core/saved/outline.h"

namespace sanesym {

Result<OpenedElf> ParseElf(MappedFile file, SearchPath where) {
  if (saved::IsIndex(file.bytes())) {
    Result<ElfFile> outline = saved::ReadOutline(file.bytes());
    SANESYM_TRY(outline);
    return OpenedElf{std::move(where), std::move(file), std::move(*outline)};
  }
  if (IsCompressedFile(file.bytes())) {
    Result<BigVector<uint8_t>> plain = DecompressFile(file.bytes());
    SANESYM_TRY(plain);
    file = MappedFile::Own(std::move(*plain), file.status());
    SANESYM_TRY(RefuseOtherFormats(file.bytes()));
    if (!AsText(file.bytes()).starts_with(ELFMAG))
      return Fail("not an ELF file, and no other may be compressed; unpack it");
  }
  SANESYM_TRY(RefuseOtherFormats(file.bytes()));
  Result<ElfFile> elf = ElfFile::Parse(file.bytes());
  SANESYM_TRY(elf);
  return OpenedElf{std::move(where), std::move(file), std::move(*elf)};
}

Result<OpenedElf> OpenElf(const std::string& path) {
  Result<MappedFile> mapping = MappedFile::Open(path);
  SANESYM_TRY(mapping);
  return ParseElf(std::move(*mapping), {path});
}

}  // namespace sanesym
