// Tells the format of a command's FILE by its content.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

// `check` reports what is wrong with a file itself; the others print one note.
enum class Notes : uint8_t { kPrint, kOmit };

// Prints nothing if all remarks are empty.
void PrintNote(std::string_view path, const std::vector<std::string>& remarks);

// Beside /proc/kallsyms lies the list of modules, which tells where they end.
std::vector<KernelModule> ModulesBeside(const std::string& kallsyms);
Result<Kallsyms> OpenKallsyms(const InputFile& file, Notes notes = Notes::kPrint);

}  // namespace sanesym::cli
