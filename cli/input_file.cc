#include "cli/input_file.h"

#include <elf.h>

#include <array>

#include "cli/io/output.h"
#include "core/base/text.h"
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

bool HasBareCarriageReturns(std::string_view text) {
  constexpr size_t kSample = 4096;
  text = text.substr(0, kSample);
  return !text.contains('\0') && !text.contains('\n') && TrimBlanks(text).contains('\r');
}

}  // namespace

Result<InputFile> OpenInput(const std::string& path) {
  Result<MappedFile> file = MappedFile::Open(path);
  if (file && file->bytes().empty() && path.ends_with("kallsyms")) file = MappedFile::Read(path);
  if (!file) return Fail("{}: {}", path, file.error().message);
  if (HasBareCarriageReturns(AsText(file->bytes())))
    return Fail("{}: its lines end in CR alone; save it with LF or CRLF", path);
  for (const Recognizer& recognizer : kRecognizers) {
    if (!recognizer.recognizes(file->bytes())) continue;
    // An image maps its own file, and two mappings of a large one would not fit under `ulimit -v`.
    const bool is_elf = recognizer.format == FileFormat::kElf;
    return InputFile{path, is_elf ? MappedFile() : *file, recognizer.format};
  }
  if (IsUtf16(AsText(file->bytes()))) return Fail("{}: it {}", path, kUtf16Advice);
  return Fail("{}: not {}{}", path, kKnownFormats, file->bytes().empty() ? ": it is empty" : "");
}

void PrintNote(std::string_view path, const std::vector<std::string>& remarks) {
  std::string note;
  for (const std::string& remark : remarks) {
    if (!remark.empty()) note += (note.empty() ? "" : "; ") + remark;
  }
  if (!note.empty()) Complain(fmt::format("{}: note: {}", path, note));
}

std::vector<KernelModule> ModulesBeside(const std::string& kallsyms) {
  const std::string path = fmt::format("{}modules", Directory(kallsyms));
  const MappedFile list = MappedFile::Read(path).value_or(MappedFile());
  std::vector<KernelModule> modules = ParseModuleList(AsText(list.bytes()));
  if (modules.empty() && !list.bytes().empty())
    PrintNote(path, {"not used: it has no addresses as root sees them in /proc/modules"});
  return modules;
}

Result<Kallsyms> OpenKallsyms(const InputFile& file, Notes notes) {
  Result<Kallsyms> list = Kallsyms::Parse(file.contents.bytes(), ModulesBeside(file.path));
  if (!list) return Fail("{}: {}", file.path, list.error().message);
  if (notes == Notes::kPrint) PrintNote(file.path, list->damage());
  return list;
}

}  // namespace sanesym::cli
