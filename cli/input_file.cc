#include "cli/input_file.h"

#include <elf.h>

#include <array>

#include "core/jit/jit_dump.h"
#include "core/jit/perf_map.h"

namespace sanesym::cli {
namespace {

struct Recognizer {
  FileFormat format;
  bool (*recognizes)(Bytes);
};

// The first that fits is taken, so the loosest comes last.
constexpr auto kRecognizers = std::to_array<Recognizer>({
    {FileFormat::kElf, [](Bytes bytes) { return AsText(bytes).starts_with(ELFMAG); }},
    {FileFormat::kJitDump, JitDump::Recognizes},
    {FileFormat::kPerfMap, PerfMap::Recognizes},
});

}  // namespace

Result<InputFile> OpenInput(const std::string& path) {
  const Result<MappedFile> file = MappedFile::Open(path);
  if (!file) return Fail("{}: {}", path, file.error().message);
  for (const Recognizer& recognizer : kRecognizers) {
    if (recognizer.recognizes(file->bytes())) return InputFile{path, *file, recognizer.format};
  }
  return Fail("{}: not {}{}", path, kKnownFormats, file->bytes().empty() ? ": it is empty" : "");
}

}  // namespace sanesym::cli
