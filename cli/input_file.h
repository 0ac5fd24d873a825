// Tells the format of a command's FILE by its content.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/result.h"
#include "core/file/mapped_file.h"
#include "core/process/kallsyms.h"

namespace sanesym::cli {

enum class FileFormat : uint8_t { kElf, kJitDump, kKallsyms, kPerfMap };

struct InputFile {
  std::string path;
  // Empty for an ELF file.
  MappedFile contents;
  FileFormat format;
};

// The formats in words, for help and errors.
inline constexpr const char* kKnownFormats =
    "an ELF file, a jitdump, a perf map, kallsyms or a System.map";

// The error starts with the path.
Result<InputFile> OpenInput(const std::string& path);

// Beside /proc/kallsyms lies the list of modules, which tells where they end.
Result<Kallsyms> OpenKallsyms(const InputFile& file);

}  // namespace sanesym::cli
