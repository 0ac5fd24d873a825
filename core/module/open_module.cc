#include "core/module/open_module.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/elf/decompress.h"
#include "core/file/other_formats.h"
#include "core/kernel/kallsyms.h"
#include "core/module/jit_modules.h"
#include "core/module/kallsyms_module.h"
#include "core/saved/container.h"

namespace sanesym {
namespace {

bool HasBareCarriageReturns(std::string_view text) {
  constexpr size_t kSample = 4096;
  text = text.substr(0, kSample);
  return !text.contains('\0') && !text.contains('\n') && TrimBlanks(text).contains('\r');
}

// A runtime makes its map before it has compiled anything, and then only the name tells.
bool IsEmptyPerfMap(std::string_view text, std::string_view path) {
  return BaseName(path).starts_with("perf-") && path.ends_with(".map") &&
         TrimBlanks(WithoutByteOrderMark(text)).empty();
}

// The loosest format comes last.
Result<ModuleKind> KindOf(Bytes bytes, std::string_view path) {
  if (AsText(bytes).starts_with(ELFMAG) || IsCompressedFile(bytes)) return ModuleKind::kElf;
  SANESYM_TRY(RefuseOtherFormats(bytes));
  if (saved::IsIndex(bytes)) return ModuleKind::kElf;
  if (HasBareCarriageReturns(AsText(bytes)))
    return Fail("its lines end in CR alone; save it with LF or CRLF");
  if (Kallsyms::Recognizes(bytes)) return ModuleKind::kKernelList;
  if (JitDump::Recognizes(bytes)) return ModuleKind::kJitDump;
  if (PerfMap::Recognizes(bytes) || IsEmptyPerfMap(AsText(bytes), path))
    return ModuleKind::kPerfMap;
  if (IsUtf16(AsText(bytes))) return Fail("it {}", kUtf16Advice);
  return Fail("not {}{}", kKnownFormats, bytes.empty() ? ": it is empty" : "");
}

Result<std::shared_ptr<const Module>> OpenPerfMap(const MappedFile& file) {
  const auto module = PerfMapModule::Open(file);
  SANESYM_TRY(module);
  const PerfMap& map = (*module)->map();
  if (map.entries().empty() && map.findings().damaged_lines != 0) {
    // Such as the stub that Debian installs as System.map, which says where the real one is.
    constexpr size_t kMaxQuoted = 120;
    std::string_view text = AsText(file.bytes()).substr(0, kMaxQuoted);
    return Fail("it lists no symbols, and starts with `{}`", TakeUntil(text, '\n'));
  }
  return *module;
}

}  // namespace

Result<std::shared_ptr<const Module>> OpenModule(const std::string& path,
                                                 const ModuleOptions& options, ModuleCache& cache) {
  Result<MappedFile> file = MappedFile::Open(path);
  if (file && file->bytes().empty() && !options.kind && path.ends_with("kallsyms"))
    file = MappedFile::Read(path);
  SANESYM_TRY(file);
  return OpenModule(*file, path, options, cache);
}

Result<std::shared_ptr<const Module>> OpenModule(const MappedFile& file, const std::string& path,
                                                 const ModuleOptions& options, ModuleCache& cache) {
  const Result<ModuleKind> kind = options.kind ? *options.kind : KindOf(file.bytes(), path);
  SANESYM_TRY(kind);
  const auto keep = [&](Result<std::shared_ptr<const Module>> module) {
    if (module) cache.Keep(*module);
    return module;
  };
  switch (*kind) {
    case ModuleKind::kElf: {
      Result<OpenedElf> elf = ParseElf(file, {path});
      SANESYM_TRY(elf);
      elf->given_path = path;
      return cache.LoadElf(std::move(*elf), cache.finder().search());
    }
    case ModuleKind::kKernelList: {
      std::vector<std::string> notes;
      const std::vector<KernelModule> modules =
          path.empty() ? std::vector<KernelModule>() : ModulesBeside(path, notes);
      return keep(KallsymsModule::Open(file, modules, std::move(notes)));
    }
    case ModuleKind::kJitDump:
      return keep(JitDumpModule::Open(file, {options.line_bias}));
    case ModuleKind::kPerfMap:
      return keep(OpenPerfMap(file));
  }
  std::unreachable();
}

}  // namespace sanesym
