#include "core/jit/jit_elf.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "core/jit/dwarf_writer.h"

namespace sanesym {
namespace {

constexpr uint64_t kTextAlignment = 16;

std::pair<uint32_t, uint64_t> FileKey(const JitFunction* function) {
  return {function->pid, function->index};
}

// It covers the file's name too: perf takes files with one build ID for one file.
Buffer BuildId(const OutputElf& elf, const JitFunction& function) {
  std::string text = JitElfName(function);
  for (const OutputSection& section : elf.sections) text += AsText(section.contents);
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(text.data(), text.size()));
  return EncodeNote(elf.format, "GNU", NT_GNU_BUILD_ID, hash.digest);
}

}  // namespace

std::string JitElfName(const JitFunction& function) {
  return fmt::format("jitted-{}-{}.so", function.pid, function.index);
}

std::vector<const JitFunction*> FunctionsWithFiles(const JitDump& dump) {
  std::vector<const JitFunction*> functions;
  for (const JitFunction& function : dump.functions()) {
    if (!function.code.empty()) functions.push_back(&function);
  }
  std::ranges::sort(functions, [](const JitFunction* a, const JitFunction* b) {
    return std::pair(FileKey(a), b) < std::pair(FileKey(b), a);
  });
  functions.erase(std::ranges::unique(functions, {}, FileKey).begin(), functions.end());
  return functions;
}

Result<Buffer> WriteJitElf(const JitDump& dump, const JitFunction& function) {
  const JitHeader& header = dump.header();
  if (header.machine > UINT16_MAX) return Fail("{:#x} is no ELF machine", header.machine);
  OutputElf elf{.format = {dump.is_64_bit(), header.order},
                .type = ET_DYN,
                .machine = static_cast<uint16_t>(header.machine),
                .flags = header.machine == EM_ARM ? EF_ARM_EABI_VER5 : 0U};
  const uint64_t size = function.code.size();
  const ElfAddress text((elf.format.HeadersSize(1) + kTextAlignment - 1) & -kTextAlignment);
  elf.program_headers = {{.p_type = PT_LOAD,
                          .p_flags = PF_R | PF_X,
                          .p_offset = text.value,
                          .p_vaddr = text.value,
                          .p_paddr = text.value,
                          .p_filesz = size,
                          .p_memsz = size,
                          .p_align = kTextAlignment}};
  const uint32_t section = elf.Add({.name = ".text",
                                    .flags = SHF_ALLOC | SHF_EXECINSTR,
                                    .address = text.value,
                                    .offset = text.value,
                                    .contents = {function.code.begin(), function.code.end()},
                                    .alignment = kTextAlignment});
  SymbolTableWriter symbols(elf.format);
  symbols.Add({.name = function.name, .value = text.value, .size = size, .section = section});
  elf.AddSymtab(std::move(symbols));
  if (std::ranges::any_of(function.lines, &SourceLine::line))
    AddDwarf({function.name, text, size, function.lines}, elf);
  elf.Add({.name = ".note.gnu.build-id",
           .type = SHT_NOTE,
           .contents = BuildId(elf, function),
           .alignment = 4});
  return WriteElf(elf);
}

}  // namespace sanesym
