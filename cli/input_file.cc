#include "cli/input_file.h"

#include <elf.h>

#include <array>

#include "core/elf/decompress.h"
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
    {FileFormat::kElf, IsCompressedFile},
    {FileFormat::kKallsyms, Kallsyms::Recognizes},
    {FileFormat::kJitDump, JitDump::Recognizes},
    {FileFormat::kPerfMap, PerfMap::Recognizes},
});

}  // namespace

Result<InputFile> OpenInput(const std::string& path) {
  Result<MappedFile> file = MappedFile::Open(path);
  if (file && file->bytes().empty() && path.ends_with("kallsyms")) file = MappedFile::Read(path);
  if (!file) return Fail("{}: {}", path, file.error().message);
  for (const Recognizer& recognizer : kRecognizers) {
    if (!recognizer.recognizes(file->bytes())) continue;
    // An image maps its own file, and two mappings of a large one would not fit under `ulimit -v`.
    const bool is_elf = recognizer.format == FileFormat::kElf;
    return InputFile{path, is_elf ? MappedFile() : *file, recognizer.format};
  }
  return Fail("{}: not {}{}", path, kKnownFormats, file->bytes().empty() ? ": it is empty" : "");
}

Result<Kallsyms> OpenKallsyms(const InputFile& file) {
  const std::string beside = file.path.substr(0, file.path.rfind('/') + 1) + "modules";
  const MappedFile modules = MappedFile::Read(beside).value_or(MappedFile());
  Result<Kallsyms> list =
      Kallsyms::Parse(file.contents.bytes(), ParseModuleList(AsText(modules.bytes())));
  if (!list) return Fail("{}: {}", file.path, list.error().message);
  return list;
}

}  // namespace sanesym::cli
