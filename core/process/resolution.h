#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/address.h"
#include "core/index/symbol_index.h"
#include "core/process/file_cache.h"

namespace sanesym {

// What lay at a runtime address. Its text lives as long as whatever answered and its FileCache.
struct Resolution {
  enum class Kind : uint8_t {
    kUnmapped,
    // A mapped file, the anonymous tail of its .bss, the vDSO, vmlinux or a module's file.
    kFile,
    // Memory of no file: the heap, a stack, or code from a JIT.
    kAnonymous,
    // The kernel, known from kallsyms alone. `address` is the runtime address, as that lists it.
    kKernelList,
  };

  Kind kind = Kind::kUnmapped;
  // A path, or a name such as "[vdso]", "[heap]", "//anon", "[kernel.kallsyms]" or "[ext4]".
  std::string_view object;
  // Set for kFile, even if the file was refused. Its lines() take `address`.
  const CachedFile* file = nullptr;
  // Unset if there is no usable file.
  std::optional<ElfAddress> address;
  std::optional<Symbol> symbol;
  // Where the symbol is from, for its aliases.
  const SymbolIndex* index = nullptr;
  // Why there is no symbol. It may quote input.
  std::string_view reason;
};

}  // namespace sanesym
