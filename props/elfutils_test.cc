// Holds what we read to what libelf's own reader and libdw read. Our reader and the generator
// could share a misreading of the format, which no other test would see.
//
// SANESYM_FILES may name further files, with blanks between them.
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <tuple>

#include "core/base/text.h"
#include "core/elf/symbol_table.h"
#include "core/module/image.h"
#include "core/module/source_lines.h"
#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/generator.h"

namespace sanesym::props {
namespace {

struct Compared {
  size_t sections = 0, segments = 0, symbols = 0, rows = 0;
};

void CompareHeaders(const ElfFile& ours, Elf* theirs, Compared& compared) {
  GElf_Ehdr header;
  ASSERT_NE(gelf_getehdr(theirs, &header), nullptr);
  EXPECT_EQ(std::tuple(ours.type(), ours.machine(), ours.flags(), ours.entry(), ours.is_64_bit()),
            std::tuple(header.e_type, header.e_machine, header.e_flags, header.e_entry,
                       gelf_getclass(theirs) == ELFCLASS64));
  size_t segments = 0, sections = 0, names = 0;
  elf_getphdrnum(theirs, &segments);
  ASSERT_EQ(ours.program_headers().size(), segments);
  for (size_t index = 0; index < segments; ++index, ++compared.segments) {
    GElf_Phdr segment;
    ASSERT_NE(gelf_getphdr(theirs, index, &segment), nullptr);
    EXPECT_EQ(std::memcmp(&segment, &ours.program_headers()[index], sizeof segment), 0) << index;
  }
  elf_getshdrnum(theirs, &sections);
  elf_getshdrstrndx(theirs, &names);
  ASSERT_EQ(ours.sections().size(), sections);
  for (size_t index = 1; index < sections; ++index, ++compared.sections) {
    GElf_Shdr their;
    ASSERT_NE(gelf_getshdr(elf_getscn(theirs, index), &their), nullptr);
    const ElfSection& our = ours.sections()[index];
    ASSERT_EQ(our.name, elf_strptr(theirs, names, their.sh_name));
    ASSERT_EQ(
        std::tuple(our.type, our.flags, our.address.value, our.offset.value, our.size, our.link,
                   our.info, our.alignment, our.entry_size),
        std::tuple(their.sh_type, their.sh_flags, their.sh_addr, their.sh_offset, their.sh_size,
                   their.sh_link, their.sh_info, their.sh_addralign, their.sh_entsize));
  }
}

// The contents of the first section of this type, or null.
Elf_Data* FindData(Elf* elf, uint32_t type, GElf_Shdr& header) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (gelf_getshdr(section, &header)->sh_type == type) return elf_getdata(section, nullptr);
  }
  return nullptr;
}

void CompareSymbols(const ElfFile& ours, Elf* theirs, uint32_t type, Compared& compared) {
  GElf_Shdr header, other;
  Elf_Data* const data = FindData(theirs, type, header);
  if (data == nullptr) return;
  Elf_Data* const extended =
      type == SHT_SYMTAB ? FindData(theirs, SHT_SYMTAB_SHNDX, other) : nullptr;
  Elf_Data* const versions = type == SHT_DYNSYM ? FindData(theirs, SHT_GNU_versym, other) : nullptr;
  Damage damage;
  const auto table = type == SHT_SYMTAB ? FindSymtab(ours, damage) : FindDynsym(ours, damage);
  ASSERT_TRUE(table);
  const SymbolReader reader = SymbolReader::Open({&*table, 1}).value();
  ASSERT_EQ(reader.size(), header.sh_size / header.sh_entsize);
  for (size_t index = 1; index < reader.size(); ++index, ++compared.symbols) {
    GElf_Sym their;
    Elf32_Word section = 0;
    ASSERT_NE(gelf_getsymshndx(data, extended, index, &their, &section), nullptr);
    const std::string_view name = elf_strptr(theirs, header.sh_link, their.st_name);
    SCOPED_TRACE(name);
    const RawSymbol our = reader.At(index);
    const int kind = GELF_ST_TYPE(their.st_info), binding = GELF_ST_BIND(their.st_info);
    ASSERT_EQ(reader.names().Get(our.name), name);
    ASSERT_EQ(std::tuple(our.value, our.size, our.is_function(), our.binding == Binding::kLocal,
                         our.binding == Binding::kWeak),
              std::tuple(their.st_value, their.st_size, kind == STT_FUNC || kind == STT_GNU_IFUNC,
                         binding == STB_LOCAL, binding == STB_WEAK));
    if (GElf_Versym version = 0; gelf_getversym(versions, index, &version) != nullptr)
      ASSERT_EQ(our.hidden_version != 0, (version & 0x8000) != 0);
    if (our.region >= reader.regions().size()) continue;
    gelf_getshdr(elf_getscn(theirs, their.st_shndx == SHN_XINDEX ? section : their.st_shndx),
                 &other);
    ASSERT_EQ(reader.regions()[our.region].extent.first.value, other.sh_addr);
  }
}

// Wherever we give a line at the start of a row, one of libdw's rows there must have it. With
// `all_live`, no row is of discarded code, so we must give one.
void CompareRows(const Image& image, Elf* theirs, bool all_live, Compared& compared) {
  using Place = std::tuple<std::string_view, int, int, unsigned>;
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
      dwarf_begin_elf(theirs, DWARF_C_READ, nullptr), dwarf_end);
  std::map<uint64_t, std::vector<Place>> rows;
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    if (dwarf_getsrclines(&root, &lines, &count) != 0) continue;
    for (size_t index = 0; index < count; ++index) {
      Dwarf_Line* const row = dwarf_onesrcline(lines, index);
      Dwarf_Addr address = 0;
      bool is_end = false;
      Place place(BaseName(dwarf_linesrc(row, nullptr, nullptr)), 0, 0, 0);
      dwarf_lineaddr(row, &address);
      dwarf_lineendsequence(row, &is_end);
      dwarf_lineno(row, &std::get<1>(place));
      dwarf_linecol(row, &std::get<2>(place));
      dwarf_linediscriminator(row, &std::get<3>(place));
      if (!is_end) rows[address].push_back(place);
    }
  }
  const SourceLines ours(image);
  std::vector<Frame> frames;
  for (const auto& [address, places] : rows) {
    ours.Lookup(ElfAddress(address), frames);
    ASSERT_FALSE(frames.empty() && all_live) << "no line at " << std::hex << address;
    if (frames.empty()) continue;
    const Frame& our = frames.front();
    const Place place(BaseName(our.file), our.line, our.column, our.discriminator);
    ASSERT_NE(std::ranges::count(places, place), 0)
        << our.file << ':' << our.line << " at " << std::hex << address;
    ++compared.rows;
  }
}

enum class Rows : uint8_t { kNotCompared, kSomeMayBeDiscarded, kAllLive };

void Compare(Bytes bytes, Rows rows, Compared& compared) {
  const Result<Image> image = Image::FromBytes(bytes);
  ASSERT_TRUE(image) << image.error().message;
  // libelf writes to the memory that it is given.
  std::string copy(AsText(bytes));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> theirs(elf_memory(copy.data(), copy.size()),
                                                        elf_end);
  ASSERT_NE(theirs, nullptr);
  CompareHeaders(image->file().elf, theirs.get(), compared);
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM})
    CompareSymbols(image->file().elf, theirs.get(), type, compared);
  if (rows != Rows::kNotCompared)
    CompareRows(*image, theirs.get(), rows == Rows::kAllLive, compared);
}

TEST(Elfutils, ReadsGeneratedImagesAsWeDo) {
  Compared compared;
  for (uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("sanesym generate --seed {} [--lines]", seed));
    const corpus::ChoiceStream choices = corpus::StreamFromSeed(seed);
    Compare(corpus::Link(corpus::Generate(choices)).value().bytes, Rows::kNotCompared, compared);

    // libdw mixes the rows of discarded code in, and Debian's reads no zstd.
    corpus::DebugModel model = corpus::GenerateDebugModel(choices);
    if (model.compression == corpus::Compression::kZstd) model.compression = {};
    for (corpus::SourceUnit& unit : model.units)
      std::erase_if(unit.functions, [](const auto& function) { return !function.entity; });
    std::erase_if(model.units, [](const auto& unit) { return unit.functions.empty(); });
    const corpus::Program& program = model.model.program;
    // The two highest addresses mark discarded code.
    const Rows rows = program.at_top ? Rows::kSomeMayBeDiscarded : Rows::kAllLive;
    Compare(corpus::LinkWhole(model).value().bytes, rows, compared);
    Compare(corpus::LinkWhole(WithDialects(model, seed)).value().bytes, rows, compared);
  }
  EXPECT_GT(std::min({compared.sections, compared.segments, compared.symbols, compared.rows}),
            1000U);
}

TEST(Elfutils, ReadsRealFilesAsWeDo) {
  Dl_info libc{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
  const char* const named = std::getenv("SANESYM_FILES");
  std::istringstream paths(
      fmt::format("/proc/self/exe {} {}", libc.dli_fname, named == nullptr ? "" : named));
  Compared compared;
  for (std::string path; paths >> path;) {
    SCOPED_TRACE(path);
    Compare(MappedFile::Open(path).value().bytes(), Rows::kSomeMayBeDiscarded, compared);
  }
  fmt::print("{} symbols and {} rows\n", compared.symbols, compared.rows);
  EXPECT_GT(std::min(compared.symbols, compared.rows), 1000U);
}

}  // namespace
}  // namespace sanesym::props
