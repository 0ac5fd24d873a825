#include "corpus/quirk.h"

#include <array>

namespace sanesym::corpus {

std::string_view NameOf(Quirk quirk) {
  // In the order of Quirk.
  static constexpr auto kNames = std::to_array<std::string_view>({
      "gnu-ld",
      "gold",
      "lld",
      "mold",
      "flat",
      "32-bit",
      "big-endian",
      "several-code-segments",
      "shared-page",
      "text-at-zero",
      "prelinked",
      "top-of-32-bits",
      "top-of-64-bits",
      "no-program-headers",
      "no-section-headers",
      "extended-section-numbers",
      "symtab-only",
      "both-tables",
      "dynsym-only",
      "gnu-hash-only",
      "sysv-hash-only",
      "zero-filled",
      "after-large-bss",
      "gap",
      "stripped",
      "alias",
      "smaller-alias",
      "versioned",
      "untyped",
      "zero-size",
      "size-past-section",
      "eh-frame",
      "eh-frame-hdr",
      "nested",
      "after-nested",
      "partial-overlap",
      "label",
      "end-marker",
      "mapping-symbol",
      "assembler-label",
      "not-an-address",
      "bad-symbol",
      "thumb",
      "micromips",
      "mips16",
      "odd-data",
      "local-entry",
      "descriptor",
      "dot-symbol",
      "relocated-descriptor",
      "under-24-bytes",
      "exactly-24-bytes",
      "over-24-bytes",
  });
  static_assert(kNames.size() == kQuirkCount);
  return kNames[static_cast<size_t>(quirk)];
}

std::vector<Quirk> Quirks::List() const {
  std::vector<Quirk> list;
  for (size_t index = 0; index < kQuirkCount; ++index) {
    if (bits_.test(index)) list.push_back(static_cast<Quirk>(index));
  }
  return list;
}

}  // namespace sanesym::corpus
