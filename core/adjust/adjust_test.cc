// The rules of each architecture, on code and symbols that no sound toolchain would write.
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/adjust/architecture.h"
#include "core/adjust/overlays.h"
#include "core/adjust/stubs.h"
#include "core/elf/symbol_table.h"
#include "core/elf/writer.h"

namespace sanesym {
namespace {

constexpr ElfFormat kLittle32{.is_64_bit = false};
constexpr ElfFormat kBig64{.order = std::endian::big};
constexpr uint64_t kCode = SHF_ALLOC | SHF_EXECINSTR;

Buffer Numbers(ElfFormat format, size_t size, const std::vector<uint64_t>& numbers) {
  ByteWriter out(format);
  for (const uint64_t number : numbers) out.Unsigned(number, size);
  return std::move(out).Finish();
}

struct Parsed {
  explicit Parsed(const OutputElf& elf) : bytes(WriteElf(elf).value()) {}

  Buffer bytes;
  ElfFile file = ElfFile::Parse(bytes).value();
};

// The slot and the size of a stub at 0x1000.
std::string Decode(uint16_t machine, const std::vector<uint64_t>& words) {
  const ElfFormat format = machine == EM_S390 ? kBig64 : ElfFormat{};
  const Parsed parsed({.format = format, .machine = machine});
  const Buffer code = Numbers(format, 4, words);
  const auto stub =
      ArchitectureOf(parsed.file).stubs.decode({parsed.file, ElfAddress(0x1000), code});
  return stub ? fmt::format("{:x} {}", stub->slot, stub->size) : "none";
}

TEST(Stubs, NeedEachOfTheirInstructions) {
  constexpr uint64_t kAdrp = 0xb0000010, kLdr = 0xf9400611, kAdd = 0x91002210, kBr = 0xd61f0220;
  constexpr uint64_t kNop = 0xd503201f;
  constexpr uint64_t kFromPc = 0xe28fc601, kStep = 0xe28cca01, kLoad = 0xe5bcf010;
  struct Row {
    uint16_t machine;
    std::vector<uint64_t> instructions, rest;
    std::string stub;
  };
  for (const Row& row : std::vector<Row>{
           {EM_AARCH64, {kAdrp, kLdr, kAdd, kBr}, {kAdrp}, "2008 16"},
           {EM_AARCH64, {kAdrp, kLdr, kBr}, {kNop, kAdrp}, "2008 16"},
           {EM_AARCH64, {kAdrp, kLdr, kAdd, kBr}, {kNop, kNop, kNop}, "2008 24"},
           {EM_ARM, {kFromPc, kStep, kLoad}, {kFromPc}, "102018 12"},
           {EM_ARM, {kFromPc, kStep, kStep, kLoad}, {0xd4d4d4d4}, "103018 20"},
           {EM_ARM, {kFromPc, kStep, kStep, kStep, kLoad}, {}, "none"},
           // Thumb's `bx pc; nop` comes first.
           {EM_ARM, {0x46c04778, kFromPc, kStep, kLoad}, {}, "10201c 16"},
           {EM_ARM, {0xe59fc004, 0xe08cc00f, 0xe59cf000}, {0x100}, "110c 16"},
           {EM_ARM, {0xe59fc004, 0xe08cc00f, 0xe59cf000}, {}, "none"},
           {EM_RISCV, {0x00001e17, 0x008e3e03, 0x000e0367}, {}, "2008 16"},
           {EM_S390, {0xc0100000, 0x0800e310, 0x10000004}, {}, "2000 32"},
       }) {
    std::vector<uint64_t> words = row.instructions;
    words.insert(words.end(), row.rest.begin(), row.rest.end());
    EXPECT_EQ(Decode(row.machine, words), row.stub);
    for (size_t i = 0; i < row.instructions.size(); ++i) {
      const uint64_t right = std::exchange(words[i], 0);
      EXPECT_EQ(Decode(row.machine, words), "none") << row.stub << " without word " << i;
      words[i] = right;
    }
  }
  EXPECT_EQ(Decode(EM_S390, {0xc0100000, 0x0800e310, 0x10000024}), "none");
}

// Two stubs jump through the words 0 and 4 of a table, which may be .got at 0x2000 or .got.plt at
// 0x3000. Each slot is filled with the symbol of its own number.
std::vector<uint32_t> CalleesOfI386(const std::vector<uint64_t>& slots) {
  OutputElf elf{.format = kLittle32, .machine = EM_386};
  elf.Add({".plt", SHT_PROGBITS, kCode, 0x1000, {}, Numbers({}, 8, {0xa3ff, 0, 0x4a3ff, 0})});
  elf.Add({".got", SHT_PROGBITS, SHF_ALLOC, 0x2000, {}, Buffer(8)});
  elf.Add({".got.plt", SHT_PROGBITS, SHF_ALLOC, 0x3000, {}, Buffer(8)});
  std::vector<uint64_t> table;
  for (const uint64_t slot : slots)
    table.insert(table.end(), {slot, ELF32_R_INFO(slot, R_386_JMP_SLOT)});
  elf.Add({".rel.plt", SHT_REL, SHF_ALLOC, 0x4000, {}, Numbers(kLittle32, 4, table)});
  std::vector<uint32_t> callees;
  for (const LinkedStub& stub : FindStubs(Parsed(elf).file)) callees.push_back(stub.symbol);
  return callees;
}

TEST(Stubs, CountFromTheTableThatExplainsMoreOfThem) {
  using Callees = std::vector<uint32_t>;
  EXPECT_EQ(CalleesOfI386({0x2000, 0x2004, 0x3000}), (Callees{0x2000, 0x2004}));
  EXPECT_EQ(CalleesOfI386({0x2000, 0x3000, 0x3004}), (Callees{0x3000, 0x3004}));
  EXPECT_EQ(CalleesOfI386({0x2000, 0x3004}), Callees{});
  // A slot that is filled twice has no one callee.
  EXPECT_EQ(CalleesOfI386({0x3000, 0x3000, 0x3004}), Callees{0x3004});
}

TEST(Stubs, AreNamedOnlyAfterASoundCallee) {
  // After the null symbol come a sound import and a damaged one. The rest are not of .dynsym.
  const auto names = [](LinkedStub stub, size_t aliases = 0) {
    SymbolSet set{.regions = {{kAllAddresses}}};
    EXPECT_TRUE(set.names.Own(std::string("\0f\0", 3)));
    const RawSymbol indirect{.value = 8, .name = 1, .type = SymbolType::kIndirectFunction};
    RawSymbol damaged = indirect, undefined = indirect;
    damaged.name = kDamagedName;
    undefined.region = kUndefinedRegion;
    for (const RawSymbol& symbol : {RawSymbol{}, undefined, damaged}) set.symbols.push_back(symbol);
    set.symbols.resize(3 + aliases, indirect);
    EXPECT_TRUE(AddStubSymbols({&stub, 1}, 3, set));
    const auto added = std::span(set.symbols).subspan(3 + aliases);
    for (const RawSymbol& symbol : added) EXPECT_STREQ(set.names.Get(symbol.name), "f@plt");
    return added.size();
  };
  EXPECT_EQ(names({.symbol = 1}), 1U);
  EXPECT_EQ(names({.symbol = 2}), 0U);
  EXPECT_EQ(names({.symbol = 3}, 1), 0U);
  EXPECT_EQ(names({.resolver = 8}, 32), 32U);
  EXPECT_EQ(names({.resolver = 8}, 33), 0U);
}

TEST(Ppc64, HasDescriptorsByItsFlagsOrElseByItsLooks) {
  struct Row {
    uint32_t version;
    std::endian order;
    const char* section;
    bool has_descriptors;
  };
  using enum std::endian;
  for (const Row& row : {Row{1, little, ".text", true},
                         {2, big, ".opd", false},
                         {0, little, ".opd", true},
                         {0, big, ".text", false},
                         {0, big, "", true},
                         {0, little, "", false}}) {
    OutputElf elf{.format = {true, row.order}, .machine = EM_PPC64, .flags = row.version};
    elf.Add({.name = row.section});
    elf.has_section_headers = *row.section != '\0';
    EXPECT_EQ(&ArchitectureOf(Parsed(elf).file), row.has_descriptors ? &kPpc64V1 : &kPpc64V2);
  }
}

constexpr uint32_t kText = 1, kOpd = 2;

// Its descriptors at 0x2000, 0x2018 and so on lead to `entries`. Its code starts at 0x1000.
OutputElf WithDescriptors(const std::vector<uint64_t>& entries) {
  OutputElf elf{.format = kBig64, .machine = EM_PPC64, .flags = 1};
  elf.Add({".text", SHT_PROGBITS, kCode, 0x1000, {}, Buffer(0x100)});
  std::vector<uint64_t> words;
  for (const uint64_t entry : entries) words.insert(words.end(), {entry, 0, 0});
  elf.Add({".opd", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 0x2000, {}, Numbers(kBig64, 8, words)});
  return elf;
}

OutputSymbol Descriptor(std::string_view name, uint64_t index) {
  return {.name = name, .value = 0x2000 + 24 * index, .size = 24, .section = kOpd};
}

// Each symbol after adjusting. One named `?` is given a damaged name.
std::string Adjusted(OutputElf elf, const std::vector<OutputSymbol>& symbols) {
  SymbolTableWriter writer(elf.format);
  for (const OutputSymbol& symbol : symbols) writer.Add(symbol);
  elf.AddSymtab(std::move(writer));
  const Parsed parsed(elf);
  Damage damage;
  const SymbolTable table = FindSymtab(parsed.file, damage).value();
  SymbolSet set = SymbolReader::Open({&table, 1})->ReadAll();
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].name == "?") set.symbols[i + 1].name = kDamagedName;
  }
  EXPECT_TRUE(AdjustSymbols(parsed.file, CallFrames(parsed.file, 0), set, nullptr));
  std::string text;
  for (const RawSymbol& symbol : std::span(set.symbols).subspan(1)) {
    text += symbol.name == kDamagedName ? "?" : set.names.Get(symbol.name);
    text += symbol.region == kAbsentDescriptorRegion ? " absent;"
            : symbol.region == kDamagedDescriptorRegion
                ? " damaged;"
                : fmt::format(" {:x}+{};", symbol.value, symbol.size);
  }
  return text;
}

TEST(Ppc64, FollowsOnlyDescriptorsThatLeadToCode) {
  OutputElf elf = WithDescriptors({0, 0x1040, 0x1080, 0x1100});
  // Of these, only the first says where code is.
  elf.Add({".rela.dyn",
           SHT_RELA,
           SHF_ALLOC,
           0x3000,
           {},
           Numbers(kBig64, 8, {0x2000, R_PPC64_RELATIVE, 0x1000, 0x2018, R_PPC64_ADDR64, 0x1004})});
  elf.Add(
      {".rel.dyn", SHT_REL, SHF_ALLOC, 0x4000, {}, Numbers(kBig64, 8, {0x2030, R_PPC64_RELATIVE})});
  OutputSymbol section = Descriptor("section", 1);
  section.type = STT_SECTION;
  const std::vector symbols = {Descriptor("a", 0), Descriptor("b", 1), Descriptor("c", 2),
                               Descriptor("d", 3), Descriptor("?", 1), section};
  EXPECT_EQ(Adjusted(elf, symbols),
            "a 1000+24;b 1040+24;c 1080+24;d damaged;? 2018+24;section 2018+24;");

  elf.sections[kText].type = elf.sections[kOpd].type = SHT_NOBITS;
  EXPECT_EQ(Adjusted(elf, {Descriptor("a", 0),
                           {.name = ".sized", .value = 0x1000, .size = 8, .section = kText},
                           {.name = "unsized", .value = 0x1008, .section = kText}}),
            "a absent;sized 1000+8;unsized absent;");
}

TEST(Ppc64, TakesASizeFromTheDotSymbolOrTheUnwindTableOrTheNextBoundary) {
  OutputElf elf = WithDescriptors({0x1000, 0x1040, 0x1050, 0x1090, 0x10f0});
  // A CIE with absolute addresses, and an FDE for 64 bytes at 0x1040.
  elf.Add({".eh_frame",
           SHT_PROGBITS,
           SHF_ALLOC,
           0x3000,
           {},
           Numbers(kBig64, 4, {12, 0, 0x01000478, 0x41000000, 20, 20, 0, 0x1040, 0, 64, 0})});
  EXPECT_EQ(Adjusted(elf, {Descriptor("a", 0),
                           Descriptor("b", 1),
                           Descriptor("inside_b", 2),
                           Descriptor("c", 3),
                           Descriptor("last", 4),
                           {.name = ".next", .value = 0x1098, .size = 4, .section = kText},
                           {.name = ".a", .value = 0x1000, .size = 40, .section = kText}}),
            "a 1000+40;b 1040+64;inside_b 1050+24;c 1090+8;last 10f0+16;next 1098+4;a 1000+40;");
}

TEST(Ppc64, RenamesOnlyDotSymbolsAndTheLinkersStubs) {
  const auto renamed = [](std::string_view name, uint8_t binding = STB_LOCAL) {
    const std::string text = Adjusted(
        WithDescriptors({0}), {{.name = name, .value = 0x1000, .binding = binding, .section = 1}});
    return text.substr(0, text.find(' '));
  };
  EXPECT_EQ(renamed(".f"), "f");
  for (const char* stub : {"0000001f.plt_call.puts", "0000001f.plt_call.puts+0",
                           "0000001f.plt_call.puts@@GLIBC_2.3+0"}) {
    EXPECT_EQ(renamed(stub), "puts@plt");
    EXPECT_EQ(renamed(stub, STB_GLOBAL), stub);
  }
  for (const char* name :
       {".", ".L.f", "?", "0000001f.plt_branch.puts", "0000001g.plt_call.puts", "1f.plt_call."})
    EXPECT_EQ(renamed(name), name);
}

TEST(Overlays, AreSectionsThatShareAByte) {
  const auto count = [](const std::vector<uint64_t>& starts) {
    OutputElf elf;
    for (const uint64_t start : starts) elf.Add({.flags = kCode, .address = start, .zeros = 4});
    const Parsed parsed(elf);
    const auto overlays = FindOverlays(parsed.file);
    return overlays ? std::to_string(overlays->size()) : overlays.error().message;
  };
  EXPECT_EQ(count({0, 4, 8}), "0");
  EXPECT_EQ(count({0, 3, 7}), "2");
  EXPECT_EQ(count(std::vector<uint64_t>(kMaxOverlays)), "4096");
  EXPECT_EQ(count(std::vector<uint64_t>(kMaxOverlays + 1)),
            "4097 overlays are over the limit of 4096");
}

}  // namespace
}  // namespace sanesym
