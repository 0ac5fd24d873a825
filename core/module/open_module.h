// Tells the format of a file that a user names by its content, and opens it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/base/result.h"
#include "core/module/module_cache.h"

namespace sanesym {

// The formats in words, for help and errors.
inline constexpr const char* kKnownFormats =
    "an ELF file, a saved index, a jitdump, a perf map, kallsyms or a System.map";

struct ModuleOptions {
  // If set, the file must be of this kind.
  std::optional<ModuleKind> kind;
  // For a jitdump: replaces the bias of its lines that the evidence shows.
  std::optional<uint32_t> line_bias;
};

// The error does not repeat the path.
Result<std::shared_ptr<const Module>> OpenModule(const std::string& path,
                                                 const ModuleOptions& options, ModuleCache& cache);
// The same for bytes that are at hand. `path` tells where their debug files may be, or is empty.
Result<std::shared_ptr<const Module>> OpenModule(const MappedFile& file, const std::string& path,
                                                 const ModuleOptions& options, ModuleCache& cache);

}  // namespace sanesym
