// The rules of docs/rules.md and docs/drop-in.md that lead from names to places and back.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/module/symbol_list.h"
#include "core/saved/save.h"
#include "props/module/sketch.h"
#include "props/saved_properties.h"

namespace sanesym::props {
namespace {

// A rule holds however the file is read: near the question, as a whole, or from its saved index.
void InEachForm(const Sketch& sketch, const std::function<void(const ElfModule&)>& check) {
  const Buffer bytes = sketch.Write();
  check(*ModuleOf(bytes, INT32_MAX));
  check(*ModuleOf(bytes, 0));
  check(*OpenIndex(saved::Save(*ModuleOf(bytes), saved::Purpose::kAnywhere).value()).value());
}

void ExpectFolded(std::vector<OutputSymbol> symbols, std::string_view tool, size_t count) {
  SCOPED_TRACE(fmt::format("{} and {} by {}", symbols[0].name, symbols[1].name, tool));
  Sketch sketch = Sketch::Program(std::move(symbols));
  sketch.AddText(".comment", tool);
  InEachForm(sketch, [&](const ElfModule& module) {
    EXPECT_EQ(Asker()(module, kText).folded.size(), count);
  });
}

TEST(Folding, SpellingTellsAliasesFromFunctions) {
  enum Verdict : uint8_t { kAliases, kAliasesByGcc, kFolded };
  struct Pair {
    std::string_view one, other;
    Verdict verdict;
  };
  constexpr Pair kPairs[] = {
      {"f", "f.localalias", kAliases},
      {"f.part.0.isra.1.cold", "f.constprop.2.lto_priv.3", kAliases},
      {"f.__uniq.4.llvm.5", "f.cfi", kAliases},
      {"_Z1fv", "_Z1fv.anything", kAliases},
      {"main.up", "main.down", kFolded},
      {".part", ".cold", kFolded},
      {"_ZN1AC1Ev", "_ZN1AC2Ev", kAliases},
      {"_ZN1AD0Ev", "_ZN1AD2Ev", kAliases},
      {"malloc", "__libc_malloc", kAliases},
      {"_IO_puts", "__EI_puts", kAliases},
      {"malloc", "libc_malloc", kFolded},
      {"_Z1fv", "Z1fv", kFolded},
      {"strtol", "__GI_strtoq", kAliases},
      {"__x64_sys_read", "__ia32_sys_read", kAliases},
      {"__x32_compat_sys_read", "__ia32_compat_sys_read", kAliases},
      {"_x64_sys_read", "_ia32_sys_read", kFolded},
      {"__x64_read", "__ia32_read", kFolded},
      {"fopen64", "fopen", kAliasesByGcc},
      {"readdir64_r", "readdir_r", kAliasesByGcc},
      {"fopen64", "popen", kFolded},
      {"readdir64_r", "readdir_s", kFolded},
      {"read64_r", "readdir_r", kFolded},
      {"__fopen_internal", "fopen", kAliasesByGcc},
      {"__new_fopen", "fopen", kAliasesByGcc},
      {"__new_fopen64", "fopen", kAliasesByGcc},
      {"__new_fopen64", "fopen64", kAliasesByGcc},
      {"new_fopen", "fopen", kFolded},
      {"__wrap__Z1fv", "_Z1fv", kFolded},
      {"__memcpy_erms", "__memmove_erms", kAliases},
      {"memcpy", "memswap", kFolded},
      {"_Z8memcpy_vv", "_Z8memmove_vv", kFolded},
  };
  for (const auto& [one, other, verdict] : kPairs) {
    // The global name is the one that is shown, and each takes that part.
    for (const auto& [shown, hidden] : {std::pair(one, other), std::pair(other, one)}) {
      const std::vector symbols{Function(shown), Function(hidden, 0, 16, STB_LOCAL)};
      ExpectFolded(symbols, "GCC: 12", verdict == kFolded ? 2 : 0);
      ExpectFolded(symbols, "Linker: LLD 19", verdict == kAliases ? 0 : 2);
    }
  }
}

TEST(Folding, AWeakCNameIsAnAliasUnlessTheToolFoldsAnything) {
  const OutputSymbol weak = Function("index", 0, 16, STB_WEAK);
  for (const std::string_view tool : {"Linker: LLD 19", "mold 2.37", "rustc version 1.70"})
    ExpectFolded({Function("strchr"), weak}, tool, 2);
  ExpectFolded({Function("strchr"), weak}, "GCC: 12", 0);
  ExpectFolded({Function("strchr"), Function("_Z5indexv", 0, 16, STB_WEAK)}, "GCC: 12", 2);
  // It is shown, and stands for either of two functions.
  ExpectFolded({weak, Function("up", 0, 16, STB_LOCAL), Function("down", 0, 16, STB_LOCAL)},
               "GCC: 12", 3);
}

TEST(Folding, TheOwnerJoinsThreeNamesAndTheListHoldsAThousand) {
  for (const auto& [count, rest] :
       std::initializer_list<std::pair<size_t, std::string>>{{2, ""},
                                                             {3, " | f0002()"},
                                                             {4, " | f0002() | 1 more"},
                                                             {1001, " | f0002() | 998 more"}}) {
    std::vector<std::string> names(count);
    Sketch sketch = Sketch::Program({});
    for (size_t i = 0; i < count; ++i)
      sketch.symbols.push_back(Function(names[i] = fmt::format("_Z5f{:04}v", i)));
    InEachForm(sketch, [&](const ElfModule& module) {
      Asker ask;
      const Answer answer = ask(module, kText);
      EXPECT_EQ(answer.owner, "f0000() | f0001()" + rest);
      ASSERT_EQ(answer.folded.size(), std::min<size_t>(count, 1000));
      EXPECT_EQ(answer.folded[1], "f0001()");
      EXPECT_TRUE(ask(module, kText, {.demangle = false}).owner.starts_with("_Z5f0000v | "));
    });
  }
}

struct Request {
  NameRequest asked;
  // Of the bytes that it leads to, each from the start of its section.
  std::vector<uint64_t> offsets;
};

void ExpectPlaces(const Sketch& sketch, const std::vector<Request>& requests) {
  InEachForm(sketch, [&](const ElfModule& module) {
    for (const auto& [asked, offsets] : requests) {
      std::vector<uint64_t> found;
      for (const NamedPlace& place : module.FindAll(asked))
        found.push_back(place.byte - module.elf().SegmentAt(place.byte)->address);
      EXPECT_EQ(found, offsets) << fmt::format("{}+{:#x}/{:#x} [{} {}]", asked.name, asked.offset,
                                               asked.size.value_or(0), asked.module,
                                               asked.build_id);
    }
  });
}

TEST(NameRequests, TakeEveryKindOfSymbolThatHasAnAddress) {
  Sketch sketch =
      Sketch::Program({Function("outer", 0, 0x30),
                       Function("outer", 0, 4, STB_LOCAL),
                       Function("alias", 0, 0x30, STB_WEAK),
                       Function("inner", 0x10, 8),
                       Function("label", 0x28, 0),
                       Function("sizeless", 0x40, 0),
                       {"_etext", kText.value + 0x50, 0, STT_NOTYPE, STB_GLOBAL, 0, 1},
                       Function("last", 0xf0, 8),
                       {.name = "constant", .value = 0x1000, .reserved_index = SHN_ABS}});
  ExpectPlaces(sketch, {{{"outer", 1, 4}, {1}},
                        {{"outer", 5, 4}, {}},
                        {{"outer", 0x10, 0x10}, {0xf}},
                        {{"outer", 0x10, 0x30}, {0x10}},
                        {{"outer", 0x30}, {0x2f}},
                        {{"alias", 1}, {1}},
                        {{"label", 8}, {0x2f}},
                        {{"label", 9}, {}},
                        {{"label", 0, 0}, {}},
                        {{"sizeless", 0xf}, {0x4f}},
                        {{"_etext"}, {0x50}},
                        {{"last", 1, 0x10}, {0xf1}},
                        {{"last", 1, 0xf}, {}},
                        {{"last", 1, 0xf10}, {}},
                        {{"constant"}, {}}});
  sketch.table_type = SHT_DYNSYM;
  ExpectPlaces(sketch, {{{"sizeless"}, {0x40}}, {{"sizeless", 2}, {}}});
}

TEST(NameRequests, InAKernelTheSizeIsTheDistanceIfAnyTwinHasIt) {
  Sketch sketch = Sketch::Program({Function("twin", 0, 0x10, STB_LOCAL),
                                   Function("twin", 0x20, 5, STB_LOCAL), Function("next", 0x30)});
  ExpectPlaces(sketch, {{{"twin", 1, 0x10}, {1, 0x21}}, {{"next", 0, {}, "ext4"}, {0x30}}});
  sketch.symbols.push_back(Function("linux_banner", 0x80));
  ExpectPlaces(sketch, {{{"twin", 1, 0x10}, {0x21}},
                        {{"twin", 1, 5}, {0x21}},
                        {{"linux_banner"}, {0x80}},
                        {{"next", 0, {}, "ext4"}, {}}});
}

Sketch KernelModule() {
  Sketch sketch{.elf = {.type = ET_REL}};
  sketch.elf.Add({.name = ".rodata", .flags = SHF_ALLOC, .zeros = 8});
  sketch.elf.Add({.name = ".text", .flags = kCode, .zeros = 0x14, .alignment = 16});
  sketch.elf.Add({.name = ".text.empty", .flags = kCode, .alignment = 64});
  sketch.elf.Add({.name = ".init.text", .flags = kCode, .zeros = 0x10});
  sketch.elf.Add({.name = ".data", .flags = SHF_ALLOC, .zeros = 0x100});
  sketch.elf.Add({.name = ".text.unlikely", .flags = kCode, .zeros = 8, .alignment = 16});
  sketch.elf.Add({.name = ".exit.text", .flags = kCode, .zeros = 5});
  sketch.elf.Add({.name = ".init.more", .flags = kCode, .zeros = 0xff0});
  sketch.AddText(".modinfo", std::string_view("name=my_driver\0", 15), SHF_ALLOC);
  sketch.symbols = {{"table", 0, 4, STT_OBJECT, STB_GLOBAL, 0, 1},
                    {"tail", 7, 1, STT_OBJECT, STB_GLOBAL, 0, 1},
                    {.name = "first", .size = 2, .section = 2},
                    {.name = "probe", .value = 4, .size = 8, .section = 2},
                    {.name = "start", .size = 7, .section = 4}};
  return sketch;
}

TEST(NameRequests, TheLastFunctionOfASectionRunsOnAsLinuxPacksAModule) {
  // Packed, .text.unlikely is at 0x20, .exit.text at 0x28, and the code for good ends at 0x2d.
  std::vector<Request> requests{{{"table", 0, 7}, {0}},      {{"table", 0, 8}, {}},
                                {{"tail", 0, 0x1000}, {}},   {{"first", 0, 0x14}, {}},
                                {{"start", 0, 0x1000}, {0}}, {{"start", 0, 0x10000}, {0}},
                                {{"start", 0, 0x11000}, {}}};
  for (const uint64_t next : {0x14, 0x20, 0x28, 0x1000, 0x10000})
    requests.push_back({{"probe", 0, next - 4}, {4}});
  for (const uint64_t next : {0x13, 0x24, 0x29, 0x40, 0x1001, 0x11000})
    requests.push_back({{"probe", 0, next - 4}, {}});
  ExpectPlaces(KernelModule(), requests);

  InEachForm(KernelModule(), [](const ElfModule& module) {
    const auto start = [&](std::string_view name) { return module.Find({name}).value().address; };
    EXPECT_FALSE(module.Find({"tail", 0, start("first") - start("tail")})) << "a made-up distance";
  });
}

TEST(NameRequests, AModuleMustHaveTheNameAndAnyBuildId) {
  const auto request = [](std::string_view module, std::string_view id, bool fits) {
    return Request{{"first", 0, {}, module, id}, std::vector<uint64_t>(fits ? 1 : 0)};
  };
  Sketch sketch = KernelModule();
  ExpectPlaces(sketch, {request("my-driver", "4142", true), request("other", "", false)});
  sketch.AddBuildId("AB");
  ExpectPlaces(sketch, {request("my_driver", "", true), request("my_driver", "41420000", true),
                        request("my_driver", "4143", false), request("other", "4142", false)});
}

TEST(NameRequests, ASectionChoosesAmongOverlays) {
  Sketch sketch = Sketch::Program({Function("twin", 0x10), Function("twin", 0x10)});
  sketch.symbols[0].binding = STB_LOCAL;
  sketch.symbols[0].section =
      sketch.elf.Add({.name = ".other", .flags = kCode, .address = 0x1008, .zeros = 0x40});
  InEachForm(sketch, [](const ElfModule& module) {
    EXPECT_EQ(module.FindAll({"twin"}).size(), 2U);
    for (const std::string_view name : {".text", ".other"}) {
      const ElfSection* section = module.elf().FindSection(name);
      EXPECT_EQ(module.Find({.name = "twin", .section = section}).value().overlay, section);
    }
  });
  // Its own ends are where no symbol starts or ends.
  EXPECT_EQ(CheckSavedImage(sketch.Write()), std::nullopt);
}

TEST(SectionRelativeNumbers, MeanTheFirstCodeThatIsLongEnoughAndElseDataWithASymbol) {
  for (const size_t earlier_data : {1, 255, 256}) {
    Sketch sketch{.elf = {.type = ET_REL}};
    for (const uint64_t size : {4, 16, 8, 8, 16, 18})
      sketch.elf.Add({.name = fmt::format(".text{}", size), .flags = kCode, .zeros = size});
    for (size_t i = 0; i < earlier_data; ++i)
      sketch.elf.Add({.name = ".bare", .flags = SHF_ALLOC, .zeros = 64});
    const uint32_t data = sketch.elf.Add({.name = ".data", .flags = SHF_ALLOC, .zeros = 64});
    const uint32_t after = sketch.elf.Add({.name = ".after", .flags = SHF_ALLOC, .zeros = 64});
    sketch.symbols = {{.name = "table", .size = 24, .section = data},
                      {.name = "beyond", .size = 8, .section = after}};
    InEachForm(sketch, [&](const ElfModule& module) {
      for (const auto& [number, section] :
           std::initializer_list<std::pair<uint64_t, uint32_t>>{{3, 1},
                                                                {4, 2},
                                                                {15, 2},
                                                                {16, 6},
                                                                {18, earlier_data < 256 ? data : 0},
                                                                {24, 0},
                                                                {64, 0}}) {
        const ElfAddress wanted = module.elf().sections()[section].address + number;
        EXPECT_EQ(module.FromSectionRelative(number),
                  section == 0 ? std::nullopt : std::optional(wanted))
            << number << " after " << earlier_data;
      }
    });
  }
}

OutputSymbol Local(std::string_view name, uint64_t offset = 0, uint64_t size = 16) {
  return Function(name, offset, size, STB_LOCAL);
}

void ExpectFile(const Sketch& sketch, uint64_t offset, std::string_view file) {
  InEachForm(sketch, [&](const ElfModule& module) {
    // The first few questions scan the symbols, and later ones use a table.
    for (int question = 0; question < 7; ++question)
      EXPECT_EQ(module.FileOfSymbolAt(kText + offset), file) << "question " << question;
  });
}

TEST(SymbolFiles, AreThoseOfTheLocalSymbolThatNamesTheAddress) {
  const std::string long_path(4000, 'x');
  OutputSymbol hidden = Local("hidden", 0x50);
  hidden.other = STV_HIDDEN;
  const Sketch sketch =
      Sketch::Program({Local("early", 0), File("a.c"), Local("own", 0x10), Local("twice", 0x20),
                       Local("both", 0x30), Local("twice", 0x20), Local("loser", 0x40), hidden,
                       File("b.c"), Local("both", 0x30), Local("own_alias", 0x10), File(long_path),
                       Local("far", 0x60), Function("winner", 0x40)});
  uint64_t offset = 0;
  for (const std::string_view file : {"", "a.c", "a.c", "", "", "", long_path.c_str()}) {
    SCOPED_TRACE(offset);
    ExpectFile(sketch, std::exchange(offset, offset + 0x10), file);
  }
  ExpectFile(Sketch::Program({File("a.c"), Local("f", 4, 0), Function("f")}), 4, "");

  Sketch thumb = Sketch::Program({File("a.c"), Local("code", 1), File("b.c"), Local("odd", 0x21)});
  thumb.elf.machine = EM_ARM;
  thumb.symbols.back().type = STT_OBJECT;
  ExpectFile(thumb, 0, "a.c");
  ExpectFile(thumb, 0x21, "b.c");
}

TEST(SymbolFiles, AreSoughtAmongSixtyFourSymbolsAtOneAddress) {
  for (const size_t count : {64, 65}) {
    Sketch sketch = Sketch::Program({File("a.c")});
    sketch.symbols.resize(count, Local("longer"));
    sketch.symbols.push_back(Local("f"));
    ExpectFile(sketch, 0, count == 64 ? "a.c" : "");
  }
}

TEST(FindSymbols, TakesDemangledNamesOnlyIfItGivesThem) {
  const Sketch sketch = Sketch::Program({Function("_Z2upv"), Function("alias", 0, 16, STB_LOCAL),
                                         Function("inner", 4, 4), Function("_Z4downv", 0x20, 8)});
  InEachForm(sketch, [](const ElfModule& module) {
    const auto find = [&](bool demangle, const std::unordered_set<std::string_view>& names) {
      std::string text;
      const std::vector<ListedSymbol> found = FindSymbols(module, demangle, names).value();
      for (const ListedSymbol& symbol : found)
        text += fmt::format("{}{}/{} ", symbol.is_alias ? "=" : "", symbol.name, symbol.size);
      return text;
    };
    EXPECT_EQ(find(true, {"up()", "_Z4downv"}), "up()/16 down()/8 ");
    EXPECT_EQ(find(true, {"alias"}), "=alias/16 ");
    EXPECT_EQ(find(false, {"up()", "_Z4downv", "alias"}), "=alias/16 _Z4downv/8 ");
  });
}

}  // namespace
}  // namespace sanesym::props
