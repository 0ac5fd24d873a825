// Small files with one unusual or damaged field each, and what the readers make of them.
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/elf/dynamic.h"
#include "core/elf/elf_file.h"
#include "core/elf/identity.h"
#include "core/elf/outline.h"
#include "core/elf/relocate.h"
#include "core/elf/symbol_table.h"
#include "core/elf/writer.h"

namespace sanesym {
namespace {

constexpr ElfFormat kNative{.order = std::endian::native};
constexpr uint64_t kCode = SHF_ALLOC | SHF_EXECINSTR;

Buffer Words(const std::vector<uint64_t>& words, ElfFormat format = kNative) {
  ByteWriter out(format);
  for (const uint64_t word : words) out.Word(word);
  return std::move(out).Finish();
}

Elf64_Ehdr& HeaderOf(Buffer& file) { return *reinterpret_cast<Elf64_Ehdr*>(file.data()); }

Elf64_Shdr& SectionOf(Buffer& file, size_t index) {
  return reinterpret_cast<Elf64_Shdr*>(&file[HeaderOf(file).e_shoff])[index];
}

OutputElf Program() {
  OutputElf elf{.format = kNative,
                .program_headers = {{PT_LOAD, PF_X, 0x100, 0x1100, 0, 0x10, 0x20}}};
  elf.Add({".text", SHT_PROGBITS, kCode, 0x1100, 0x100, Buffer(0x10)});
  elf.Add({.name = ".comment", .contents = Buffer(8)});
  SymbolTableWriter symbols(kNative);
  symbols.Add({.name = "main", .value = 0x1108, .section = 1});
  elf.AddSymtab(std::move(symbols));
  return elf;
}

// Why the file is refused, or else all its damage.
std::string FaultsOf(const Buffer& bytes) {
  const Result<ElfFile> file = ElfFile::Parse(bytes);
  if (!file) return "refused, " + file.error().message.substr(0, file.error().message.find(" at "));
  Damage damage = file->damage();
  FindSymtab(*file, damage);
  FindDynsym(*file, damage);
  std::string text;
  for (const std::string& line : damage) text += (text.empty() ? "" : "; ") + line;
  return text;
}

TEST(ElfFile, NamesEachDamagedField) {
  const Buffer sound = WriteElf(Program()).value();
  Buffer file = sound;
  Elf64_Ehdr& header = HeaderOf(file);
  Elf64_Phdr& load = *reinterpret_cast<Elf64_Phdr*>(&file[header.e_phoff]);
  const std::span sections(&SectionOf(file, 0), header.e_shnum);
  Elf64_Shdr &text = sections[1], &comment = sections[2], &symtab = sections[4];
  const uint64_t end = file.size();
  const auto count_sections = [&](uint64_t count) {
    header.e_shnum = 0;
    sections[0].sh_size = count;
  };
  const auto count_segments = [&](uint64_t count) {
    header.e_phnum = PN_XNUM;
    sections[0].sh_info = count;
  };
  const std::vector<std::pair<std::function<void()>, std::string>> rows = {
      {[] {}, ""},
      {[&] { header.e_shentsize = 9; }, "section headers claim 9 bytes each"},
      {[&] { header.e_phentsize = 9; }, "program headers claim 9 bytes each"},
      {[&] { header.e_shstrndx = SHN_UNDEF; }, ""},
      {[&] { header.e_shstrndx = --header.e_shnum; }, "the table of section names is missing"},
      {[&] { count_sections(sections.size()); }, ""},
      {[&] { count_sections(kMaxSections); }, "refused, truncated: the section header table"},
      {[&] { count_sections(kMaxSections + 1); },
       "refused, 2000001 sections are over the limit of 2000000"},
      {[&] { count_segments(1); }, ""},
      {[&] { count_segments(kMaxSegments); }, "refused, truncated: the program header table"},
      {[&] { count_segments(kMaxSegments + 1); },
       "refused, 1000001 segments are over the limit of 1000000"},
      {[&] { header.e_phnum = 0, header.e_phoff = end + 1; }, ""},
      {[&] { text.sh_addr = -uint64_t{0x10}; }, ""},
      {[&] { text.sh_addr = -uint64_t{0xf}; }, "section 1 (.text) wraps around the address space"},
      // Only a section that would come next shows that the file was cut.
      {[&] { comment.sh_offset = end - 1; }, "section 2 (.comment) lies outside the file"},
      {[&] { comment.sh_offset = end; }, "refused, truncated: section 2 (.comment)"},
      {[&] { comment.sh_offset = end + 4096; }, "refused, truncated: section 2 (.comment)"},
      {[&] { comment.sh_offset = end + 4097; }, "section 2 (.comment) lies outside the file"},
      {[&] { load.p_memsz = load.p_filesz = 0; }, ""},
      {[&] { load.p_memsz = 0xf; }, "segment 0 is larger in the file than in memory"},
      {[&] { load.p_memsz = 0; }, "segment 0 is larger in the file than in memory"},
      {[&] { load.p_memsz = 0, text.sh_type = SHT_NOBITS; }, ""},
      {[&] { load.p_vaddr = -uint64_t{0x1f}; }, "segment 0 wraps around the address space"},
      {[&] { load.p_filesz = 0, load.p_offset = -uint64_t{0x1f}; },
       "segment 0 wraps around the address space"},
      {[&] { load.p_filesz = 0, load.p_offset = end + 1; }, ""},
      {[&] { load.p_offset = end - 0xf; }, "segment 0 lies outside the file"},
      {[&] { load.p_offset = end - 0xf, header.e_shoff = 0; }, "refused, truncated: segment 0"},
      {[&] { symtab.sh_size = 0; }, ""},
      {[&] { symtab.sh_entsize = 0; }, ""},
      {[&] { symtab.sh_entsize = 9; }, ".symtab claims 9 bytes for each symbol"},
      {[&] { --symtab.sh_size; }, ".symtab ends inside a symbol"},
      {[&] { symtab.sh_link = 2; }, ".symtab has no string table"},
      {[&] { symtab.sh_link = sections.size(); }, ".symtab has no string table"},
      {[&] { sections[3].sh_size = 0; }, ".symtab has no string table"},
      {[&] { symtab.sh_offset = end - 1; },
       "section 4 (.symtab) lies outside the file; .symtab cannot be read"},
  };
  for (size_t row = 0; row < rows.size(); ++row) {
    std::ranges::copy(sound, file.begin());
    rows[row].first();
    EXPECT_EQ(FaultsOf(file), rows[row].second) << "row " << row;
  }
}

TEST(ElfFile, PutsOnlySoundSectionsInPlaceOfADamagedSegment) {
  OutputElf elf = Program();
  elf.program_headers[0].p_memsz = 0;
  Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  ASSERT_EQ(file.segments().size(), 1U);
  EXPECT_TRUE(file.segments()[0].is_section);
  SectionOf(bytes, 1).sh_offset = 1 << 20;
  EXPECT_TRUE(ElfFile::Parse(bytes)->segments().empty());
  SectionOf(bytes, 1).sh_type = SHT_NOBITS;
  SectionOf(bytes, 1).sh_offset = UINT64_MAX;
  EXPECT_TRUE(ElfFile::Parse(bytes)->segments().empty());
}

TEST(ElfFile, NeedsNoStandInForASectionWithOneEndInASegment) {
  for (const uint64_t address : {0x10f0, 0x10f1, 0x111f, 0x1120}) {
    OutputElf elf = Program();
    elf.sections[1].address = address;
    const Buffer bytes = WriteElf(elf).value();
    EXPECT_EQ(ElfFile::Parse(bytes)->segments().size(), address % 0x10 == 0 ? 2U : 1U);
  }
}

TEST(ElfFile, HasBytesOnlyWhereASegmentStoresThem) {
  const Buffer bytes = WriteElf(Program()).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  for (const auto& [address, size] :
       {std::pair(0x10ff, 0), {0x1100, 0x10}, {0x110f, 1}, {0x1110, 0}, {0x1111, 0}})
    EXPECT_EQ(file.BytesAt(ElfAddress(address)).size(), size) << address;
}

TEST(ElfFile, IsADebugFileOnlyWithoutAnyCode) {
  for (const uint32_t code_type : {SHT_PROGBITS, SHT_NOBITS}) {
    OutputElf elf = Program();
    elf.sections[1].type = code_type;
    elf.Add({.name = ".noload", .type = SHT_NOBITS, .flags = SHF_ALLOC, .zeros = 8});
    const Buffer bytes = WriteElf(elf).value();
    EXPECT_EQ(ElfFile::Parse(bytes)->is_debug_only(), code_type == SHT_NOBITS);
  }
}

TEST(ElfFile, LaysOutAnObjectWhoseSectionsShareOneByte) {
  for (const uint64_t address : {0x110f, 0x1110}) {
    OutputElf elf = Program();
    elf.type = ET_REL;
    elf.Add({.name = ".data", .flags = SHF_ALLOC, .address = address, .zeros = 8});
    const Buffer bytes = WriteElf(elf).value();
    EXPECT_EQ(ElfFile::Parse(bytes)->has_made_up_addresses(), address == 0x110f);
  }
}

TEST(ElfFile, RefusesAnObjectThatCannotBeLaidOut) {
  const auto fits = [](bool is_64_bit, uint64_t size, uint64_t alignment) {
    OutputElf elf{.format = {is_64_bit}, .type = ET_REL};
    elf.Add({.type = SHT_NOBITS, .flags = kCode, .zeros = size});
    elf.Add({.type = SHT_NOBITS, .flags = kCode, .zeros = 2, .alignment = alignment});
    return ElfFile::Parse(WriteElf(elf).value()).has_value();
  };
  for (const bool is_64_bit : {false, true}) {
    const uint64_t most = ElfFormat{is_64_bit}.max_address();
    EXPECT_TRUE(fits(is_64_bit, most - 2, 1));
    EXPECT_FALSE(fits(is_64_bit, most - 1, 1));
    EXPECT_FALSE(fits(is_64_bit, most - 2, 4));
  }
}

TEST(Outline, AnswersAsItsFileButHasNoBytes) {
  const Buffer bytes = WriteElf(Program()).value();
  const ElfFile whole = ElfFile::Parse(bytes).value();
  Outline outline{{}, true, true, {}, {whole.segments().front()}};
  for (ElfSection section : whole.sections()) {
    section.extent.reset();
    outline.sections.push_back(section);
  }
  const ElfFile file = FromOutline(outline).value();
  EXPECT_TRUE(file.is_debug_only());
  EXPECT_TRUE(file.has_made_up_addresses());
  for (size_t i = 0; i < file.sections().size(); ++i)
    EXPECT_EQ(file.sections()[i].extent, whole.sections()[i].extent);
  EXPECT_EQ(file.SegmentAt(ElfAddress(0x1100)), file.segments().data());
  EXPECT_TRUE(file.BytesAt(ElfAddress(0x1100)).empty());
  for (const Segment& wrong : {Segment{ElfAddress(0), 2, FileOffset(0), 3},
                               {ElfAddress(UINT64_MAX), 2},
                               {ElfAddress(0), 2, FileOffset(UINT64_MAX)}})
    EXPECT_FALSE(FromOutline({.segments = {wrong}}));
}

TEST(BuildId, IsSoughtAmongTheFirst65536Notes) {
  for (const size_t empty_notes : {65535, 65536}) {
    ByteWriter notes(kNative);
    notes.Append(Buffer(empty_notes * sizeof(Elf64_Nhdr)));
    notes.Append(EncodeNote(kNative, "GNU", NT_GNU_BUILD_ID, AsBytes("id")));
    const Buffer bytes = std::move(notes).Finish();
    EXPECT_EQ(AsText(BuildIdInNotes({bytes, kNative.order})), empty_notes == 65535 ? "id" : "");
  }
}

TEST(Identity, IsNotTakenFromWhatOnlyLooksLikeIt) {
  OutputElf elf = Program();
  const auto note = [](const char* owner, const char* id) {
    return EncodeNote(kNative, owner, NT_GNU_BUILD_ID, AsBytes(id));
  };
  elf.Add({.name = ".data", .contents = note("GNU", "no note")});
  elf.Add({.name = ".gnu.build.attributes", .type = SHT_NOTE, .contents = note("GNU", "other")});
  elf.Add({.name = ".note.Xen", .type = SHT_NOTE, .contents = note("Xen", "foreign")});
  elf.Add({.name = ".note.gnu.build-id", .type = SHT_NOTE, .contents = note("GNU", "id")});
  elf.Add({.name = ".gnu_debuglink", .zeros = 8});
  elf.Add({.name = ".debug_info", .type = SHT_NOBITS, .zeros = 8});
  const Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  EXPECT_EQ(AsText(BuildId(file)), "id");
  EXPECT_FALSE(ReadDebugLink(file));
  EXPECT_FALSE(HasDwarf(file));
  const Buffer empty = WriteElf({}).value();
  EXPECT_EQ(PrelinkShift(file, ElfFile::Parse(empty).value()), 0U);
  EXPECT_EQ(PrelinkShift(ElfFile::Parse(empty).value(), file), 0U);
}

// It has no section headers. The tables lie at 0x200, 0x300 and so on.
Buffer WithDynamicTable(const std::vector<uint64_t>& tags, std::vector<Buffer> tables) {
  OutputElf elf{.format = kNative, .has_section_headers = false};
  tables.insert(tables.begin(), Words(tags));
  uint64_t end = 0x100;
  for (const Buffer& table : tables)
    elf.Add({.offset = std::exchange(end, end + 0x100), .contents = table, .zeros = 0x100});
  elf.program_headers = {{PT_LOAD, PF_R, 0, 0, 0, end, end},
                         {PT_DYNAMIC, PF_R, 0x100, 0x100, 0, 0x100, 0x100}};
  return WriteElf(elf).value();
}

TEST(DynamicTable, LeadsToRelocationsOfEachForm) {
  struct Form {
    uint64_t tag, size_tag;
    Buffer table;
    std::optional<uint64_t> addend;
  };
  for (const auto& [tag, size_tag, table, addend] :
       {Form{DT_REL, DT_RELSZ, Words({8, ELF64_R_INFO(2, 7)})},
        {DT_RELA, DT_RELASZ, Words({8, ELF64_R_INFO(2, 7), 5}), 5},
        {kCrelTag, DT_DEBUG, {1 << 3 | 4, 8 << 3 | 7, 2, 7, 5}, 5}}) {
    for (const std::vector<uint64_t>& tags :
         {std::vector<uint64_t>{tag, 0x200, size_tag, table.size()},
          {DT_JMPREL, 0x200, DT_PLTRELSZ, table.size(), DT_PLTREL, tag}}) {
      const Buffer bytes = WithDynamicTable(tags, {table});
      std::vector<Relocation> found;
      ForEachRelocation(ElfFile::Parse(bytes).value(),
                        [&](const Relocation& each) { found.push_back(each); });
      EXPECT_TRUE(found == (std::vector<Relocation>{{ElfAddress(8), 7, 2, addend}})) << tags[0];
    }
  }
}

TEST(DynamicTable, MustLeadToWholeTables) {
  const auto faults = [](uint64_t symbols, uint64_t string_bytes, uint64_t hash_table) {
    return FaultsOf(WithDynamicTable(
        {DT_SYMTAB, 0x300, DT_STRTAB, 0x300, DT_STRSZ, string_bytes, DT_HASH, hash_table},
        {Words({1, symbols}, {false, kNative.order}), {}}));
  };
  const std::string fault = "PT_DYNAMIC does not lead to whole symbol, string and hash tables";
  EXPECT_EQ(faults(10, 0x100, 0x200), "");
  EXPECT_EQ(faults(11, 0x100, 0x200), fault);
  EXPECT_EQ(faults(10, 0x101, 0x200), fault);
  EXPECT_EQ(faults(10, 0x100, 0x3fc), fault);
}

TEST(DynamicTable, GivesOnlyNamesThatEnd) {
  const Buffer bytes = WithDynamicTable(
      {DT_STRTAB, 0x200, DT_NEEDED, 0, DT_SONAME, 1, DT_NEEDED, 0x100}, {{'a', 'b'}});
  const ElfFile file = ElfFile::Parse(bytes).value();
  EXPECT_EQ(DynamicTable(file).Names(DT_NEEDED), std::vector<std::string_view>{"ab"});
}

TEST(Relocations, AreSwappedOnlyOnLittleEndianMips64) {
  for (const auto& [format, info] : {std::pair<ElfFormat, uint64_t>({false}, ELF32_R_INFO(2, 7)),
                                     {{true, std::endian::big}, ELF64_R_INFO(2, 7)},
                                     {{true}, uint64_t{7} << 56 | 2}}) {
    const Buffer bytes = WriteElf({.format = format, .machine = EM_MIPS}).value();
    Relocation found;
    EXPECT_TRUE(ReadRelocations(ElfFile::Parse(bytes).value(), SHT_REL, Words({8, info}, format),
                                [&](const Relocation& each) { found = each; }));
    EXPECT_TRUE(found == (Relocation{ElfAddress(8), 7, 2})) << info;
  }
}

// A RISC-V object whose section 1 holds 0x1c5. Its symbol 1 is 0x30. Sections 2 and 3 relocate it.
Buffer Object(uint32_t type, uint64_t symbol = 1, uint64_t place = 0) {
  OutputElf elf{.format = kNative, .type = ET_REL, .machine = EM_RISCV};
  elf.Add({.name = ".debug_line", .contents = Words({0x1c5})});
  const Buffer entry = Words({place, ELF64_R_INFO(symbol, type), 2});
  elf.Add({.name = "first", .type = SHT_RELA, .contents = entry, .info = 1});
  elf.Add({.name = "second", .type = SHT_RELA, .zeros = 100 * sizeof(Elf64_Rela), .info = 1});
  SymbolTableWriter symbols(kNative);
  symbols.Add({.value = 0x30, .reserved_index = SHN_ABS});
  elf.AddSymtab(std::move(symbols));
  return WriteElf(elf).value();
}

std::string Relocated(const Buffer& bytes) {
  const ElfFile file = ElfFile::Parse(bytes).value();
  Buffer contents = Words({0x1c5});
  const Result<void> done = Relocate(file, file.sections()[1], contents);
  return done ? fmt::format("{:x}", ByteReader(contents, kNative.order).U64())
              : done.error().message;
}

TEST(Relocate, SetsAddsAndSubtracts) {
  EXPECT_EQ(Relocated(Object(R_RISCV_64)), "32");
  EXPECT_EQ(Relocated(Object(R_RISCV_ADD64)), "1f7");
  EXPECT_EQ(Relocated(Object(R_RISCV_SUB64)), "193");
  EXPECT_EQ(Relocated(Object(R_RISCV_SET6)), "1f2");
  EXPECT_EQ(Relocated(Object(R_RISCV_32_PCREL, 1, 4)), "2e000001c5");
  EXPECT_EQ(Relocated(Object(R_RISCV_RELAX)), "1c5");
  EXPECT_EQ(Relocated(Object(R_RISCV_64, 2)), "a relocation names no symbol");
  EXPECT_EQ(Relocated(Object(R_RISCV_64, 1, 1)), "a relocation lies outside the section");
}

TEST(Relocate, RefusesTablesThatItCannotRead) {
  const auto after = [](const std::function<void(std::span<Elf64_Shdr>)>& change) {
    Buffer file = Object(R_RISCV_64);
    change({&SectionOf(file, 0), HeaderOf(file).e_shnum});
    return Relocated(file);
  };
  const std::string unreadable = "its relocations cannot be read";
  EXPECT_EQ(after([](auto all) { all[2] = all[3]; }), unreadable);
  EXPECT_EQ(after([](auto all) { all[2].sh_offset = 1 << 20; }), unreadable);
  EXPECT_EQ(after([](auto all) { all[2].sh_flags = SHF_COMPRESSED; }), unreadable);
  EXPECT_EQ(after([](auto all) { all[2].sh_type = SHT_LOOS; }), "1c5");
  EXPECT_EQ(after([](auto all) { all[2].sh_type = SHT_LOOS, all[2].sh_flags = SHF_INFO_LINK; }),
            "its relocations are in a section of the unknown type 0x60000000");
  EXPECT_EQ(after([](auto all) { all[5] = {}; }), "its relocations have no symbol table");
  EXPECT_EQ(after([](auto all) { all[2] = all[3] = all[5] = {}; }), "1c5");
}

TEST(Symbols, CountFromSectionsOfAnyNumber) {
  OutputElf elf{.format = kNative, .type = ET_REL};
  for (uint64_t index = 1; index <= SHN_ABS; ++index)
    elf.Add({.type = SHT_NOBITS, .flags = SHF_ALLOC, .address = index, .zeros = 1});
  SymbolTableWriter symbols(kNative);
  for (const uint32_t section : {SHN_LORESERVE - 1, SHN_LORESERVE, SHN_ABS, 1})
    symbols.Add({.section = section});
  for (const uint16_t reserved : {SHN_LORESERVE, SHN_ABS})
    symbols.Add({.reserved_index = reserved});
  EXPECT_EQ(symbols.extended_indexes.size(), 7 * sizeof(Elf32_Word));
  elf.AddSymtab(std::move(symbols));
  const Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  Damage damage;
  const SymbolTable table = FindSymtab(file, damage).value();
  EXPECT_EQ(SymbolAddresses(table, 0),
            (std::vector<uint64_t>{0, SHN_LORESERVE - 1, SHN_LORESERVE, SHN_ABS, 1, 0, 0}));
  EXPECT_EQ(SymbolReader::Open({&table, 1})->At(5).region, kAbsoluteRegion);
}

TEST(Symbols, OfASectionPastTheLastAreDamaged) {
  OutputElf elf{.format = kNative};
  SymbolTableWriter symbols(kNative);
  symbols.Add({.section = 3});
  symbols.Add({.section = 4});
  elf.AddSymtab(std::move(symbols));
  const Buffer bytes = WriteElf(elf).value();
  const ElfFile file = ElfFile::Parse(bytes).value();
  Damage damage;
  const SymbolTable table = FindSymtab(file, damage).value();
  const SymbolReader reader = SymbolReader::Open({&table, 1}).value();
  EXPECT_EQ(reader.At(1).region, kUnallocatedRegion);
  EXPECT_EQ(reader.At(2).region, kDamagedRegion);
}

TEST(WriteElf, MovesNumbersIntoTheFirstSectionOnceTheyAreReserved) {
  OutputElf elf{.format = kNative};
  for (const size_t count : {SHN_LORESERVE - 1, SHN_LORESERVE, SHN_LORESERVE + 1}) {
    elf.sections.resize(count - 1);
    Buffer file = WriteElf(elf).value();
    EXPECT_EQ(HeaderOf(file).e_shnum, count < SHN_LORESERVE ? count : 0);
    EXPECT_EQ(SectionOf(file, 0).sh_size, count < SHN_LORESERVE ? 0 : count);
    EXPECT_EQ(HeaderOf(file).e_shstrndx, count > SHN_LORESERVE ? SHN_XINDEX : count - 1);
    EXPECT_EQ(SectionOf(file, 0).sh_link, count > SHN_LORESERVE ? count - 1 : 0);
  }
}

TEST(WriteElf, RefusesWhatDoesNotFitTheFormat) {
  EXPECT_TRUE(WriteElf({.program_headers = std::vector<Elf64_Phdr>(PN_XNUM - 1)}));
  EXPECT_FALSE(WriteElf({.program_headers = std::vector<Elf64_Phdr>(PN_XNUM)}));
  const auto fits = [](uint64_t address, uint64_t size) {
    OutputElf elf{.format = {.is_64_bit = false}};
    elf.Add({.type = SHT_NOBITS, .address = address, .zeros = size});
    return WriteElf(elf).has_value();
  };
  constexpr uint64_t kMost = UINT32_MAX;
  EXPECT_TRUE(fits(kMost, kMost));
  EXPECT_FALSE(fits(kMost + 1, 0));
  EXPECT_FALSE(fits(0, kMost + 1));
}

}  // namespace
}  // namespace sanesym
