// Tells the format of a command's FILE by its content.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/result.h"
#include "core/file/mapped_file.h"

namespace sanesym::cli {

enum class FileFormat : uint8_t { kElf, kJitDump, kPerfMap };

struct InputFile {
  std::string path;
  MappedFile contents;
  FileFormat format;
};

// The formats in words, for help and errors.
inline constexpr const char* kKnownFormats = "an ELF file, a jitdump or a perf map";

// The error starts with the path.
Result<InputFile> OpenInput(const std::string& path);

}  // namespace sanesym::cli
