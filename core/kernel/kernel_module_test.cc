// Where the kernel puts a module's code, for machines and releases that the tests cannot run on.
#include "core/kernel/kernel_module.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/elf/writer.h"
#include "core/kernel/arm64_stubs.h"

namespace sanesym {
namespace {

constexpr RuntimeAddress kStart(0xc0000000);
constexpr const char* kUnloadable = "6.7.0 SMP mod_unload ";

// The third is defined in the first section, and the last is not in the table.
enum SymbolIndex : uint8_t { kA = 1, kB, kNear, kUnlisted };

struct Branch {
  uint64_t symbol;
  uint64_t addend = 0;
  uint64_t type = R_AARCH64_CALL26;
};

// Each section has 16 bytes, and is code unless it is `.data`.
OutputElf ModuleWith(uint16_t machine, const std::vector<std::string>& sections,
                     const std::string& magic) {
  OutputElf elf{.type = ET_REL, .machine = machine};
  for (const std::string& name : sections) {
    const uint64_t flags = SHF_ALLOC | (name == ".data" ? SHF_WRITE : SHF_EXECINSTR);
    elf.Add({.name = name, .flags = flags, .contents = Buffer(16), .alignment = 4});
  }
  const std::string info = "vermagic=" + magic;
  elf.Add({.name = ".modinfo", .contents = {info.begin(), info.end()}});
  SymbolTableWriter symbols(elf.format);
  for (const OutputSymbol& symbol : {OutputSymbol{"a"}, {"b"}, {.name = "near", .section = 1}})
    symbols.Add(symbol);
  elf.AddSymtab(std::move(symbols));
  return elf;
}

// From the module's start, or -1 if the section is not placed.
int OffsetOf(std::string_view section, const OutputElf& elf, const KernelModule& module,
             std::string_view cpu_id = {}) {
  const Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  const SectionPlacement placement = SectionPlacement::OfModule(file, module, cpu_id);
  for (int offset = 0; offset < 0x100; ++offset) {
    if (placement.ToElf(kStart + offset) == file.FindSection(section)->address) return offset;
  }
  return -1;
}

TEST(Placement, OfCodeFollowsTheKernelsRule) {
  struct Case {
    uint16_t machine;
    std::vector<std::string> between;
    int offset;
    std::string magic = kUnloadable;
    std::string cpu_id;
    uint64_t size = 0x100;
  };
  const std::string trampoline = ".text.ftrace_trampoline";
  const Case cases[] = {
      {EM_X86_64, {".data"}, 16},
      {EM_X86_64, {}, 16, kUnloadable, "", 32},
      {EM_X86_64, {}, -1, kUnloadable, "", 31},
      {EM_X86_64, {".init.text"}, 16},
      {EM_PPC64, {".init.text"}, 32},
      {EM_PPC64, {".stubs"}, -1},
      {EM_X86_64, {".exit.text"}, 32},
      {EM_X86_64, {".exit.text"}, 16, "6.7.0 SMP "},
      {EM_X86_64, {".exit.text"}, -1, ""},
      {EM_S390, {}, -1},
      {EM_PARISC, {}, -1},
      {EM_RISCV, {".plt"}, -1},
      // One stub of 12 bytes, in a cache line of its own.
      {EM_AARCH64, {".plt"}, 76},
      {EM_AARCH64, {".plt"}, 76, "6.10-rc1 "},
      {EM_AARCH64, {".plt"}, 76, "7.0.0 "},
      {EM_AARCH64, {".plt"}, -1, "6.6.99 "},
      {EM_AARCH64, {".plt"}, -1, "5.15.0 "},
      {EM_AARCH64, {trampoline}, 28},
      {EM_AARCH64, {".plt", trampoline, ".init" + trampoline}, 88},
      {EM_AARCH64, {".plt", trampoline, trampoline}, -1},
      {EM_AARCH64, {".plt", ".plt"}, -1},
      // Cortex-A53, Brahma-B53 and Cortex-A72.
      {EM_AARCH64, {}, -1, kUnloadable, "0x00000000410fd034"},
      {EM_AARCH64, {}, -1, kUnloadable, "0x00000000420f1000"},
      {EM_AARCH64, {}, 16, kUnloadable, "0x00000000410fd083"},
      {EM_X86_64, {}, 16, kUnloadable, "0x00000000410fd034"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(&each - cases);
    std::vector<std::string> sections = each.between;
    sections.insert(sections.begin(), ".text");
    sections.emplace_back(".last");
    const OutputElf elf = ModuleWith(each.machine, sections, each.magic);
    const KernelModule module{.start = kStart, .size = each.size};
    EXPECT_EQ(OffsetOf(".last", elf, module, each.cpu_id), each.offset);
    if (!each.cpu_id.empty()) {
      EXPECT_EQ(OffsetOf(".text", elf, module, each.cpu_id), 0);
    }
  }
}

TEST(Placement, ByNameNeedsOneSectionOfThatName) {
  const OutputElf elf = ModuleWith(EM_X86_64, {".text", ".twice", ".twice", ".data"}, kUnloadable);
  const KernelModule module{.sections = {{".text", kStart.value + 32}, {".twice", kStart.value}}};
  EXPECT_EQ(OffsetOf(".text", elf, module), 32);
  EXPECT_EQ(OffsetOf(".twice", elf, module), -1);
  EXPECT_EQ(OffsetOf(".data", elf, module), -1);
  for (const char* freed : {".init.data", ".symtab", ".strtab"})
    EXPECT_TRUE(IsFreedAfterLoading(freed)) << freed;
}

void AddBranches(const std::vector<Branch>& branches, uint32_t section, OutputElf& elf) {
  ByteWriter table(elf.format);
  for (const auto& [symbol, addend, type] : branches) {
    for (const uint64_t word : {uint64_t{0}, symbol << 32 | type, addend}) table.Word(word);
  }
  elf.Add({.name = ".rela",
           .type = SHT_RELA,
           .contents = std::move(table).Finish(),
           .info = section,
           .entry_size = sizeof(Elf64_Rela)});
}

// Without the one that the kernel always adds. -1 if it cannot be known.
int StubsOf(const OutputElf& elf, bool keeps_exit_code = true) {
  const Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  const auto resized = ResizedOnArm64(file, *file.FindSection(".plt"), keeps_exit_code);
  return resized ? static_cast<int>(resized->size / 12) - 1 : -1;
}

// The counts are those of Linux's arch/arm64/kernel/module-plts.c.
TEST(Arm64Stubs, AreOneForEachTargetOutsideTheSection) {
  const std::pair<std::vector<Branch>, int> cases[] = {
      {{{kNear}}, 0},
      {{{kA, 0, R_AARCH64_ABS64}}, 0},
      {{{kUnlisted}}, 1},
      {{{kA}, {kA}}, 1},
      {{{kA, 4}, {kA, 4}}, 2},
      {{{kA}, {kA, 0, R_AARCH64_JUMP26}}, 2},
      {{{kA}, {kB}, {kA}, {kNear}}, 2},
      {{{kNear}, {kA}, {kB}, {kA}}, 2},
      // The last is left out of the sorting.
      {{{kA}, {kB}, {kA}}, 3},
      {{{kB}, {kA}, {kB}}, 2},
  };
  for (const auto& each : cases) {
    OutputElf elf = ModuleWith(EM_AARCH64, {".text", ".plt"}, kUnloadable);
    AddBranches(each.first, 1, elf);
    EXPECT_EQ(StubsOf(elf), each.second) << &each - cases;
  }
}

TEST(Arm64Stubs, AreOnlyForCodeThatStays) {
  OutputElf elf =
      ModuleWith(EM_AARCH64, {".text", ".init.text", ".exit.text", ".data", ".plt"}, kUnloadable);
  for (const uint32_t section : {1, 2, 3, 4, 1000000}) AddBranches({{kA}}, section, elf);
  EXPECT_EQ(StubsOf(elf), 2);
  EXPECT_EQ(StubsOf(elf, /*keeps_exit_code=*/false), 1);

  OutputElf cut = elf;
  cut.sections[cut.sections.size() - 5].contents.pop_back();
  EXPECT_EQ(StubsOf(cut), -1);
  for (OutputSection& section : elf.sections) {
    if ((section.flags & SHF_ALLOC) != 0)
      section = {.name = section.name, .type = SHT_NOBITS, .flags = section.flags, .zeros = 16};
  }
  EXPECT_EQ(StubsOf(elf), -1) << "a debug file";
}

}  // namespace
}  // namespace sanesym
