// What an address is, by the mappings and JIT files around it. See docs/evidence.md.
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "core/elf/writer.h"
#include "core/jit/dump_writer.h"
#include "core/module/jit_modules.h"
#include "core/space/process_code.h"
#include "core/space/process_snapshot.h"

namespace sanesym {
namespace {

using enum Miss;
using Regions = std::vector<MappedRegion>;
using Verdict = std::optional<Miss>;

constexpr Verdict kNamed = std::nullopt;
constexpr uint64_t kPage = 0x1000;
constexpr RuntimeAddress kBase(0x7f0000000000);

// Page 0 has the headers, 1 to 8 the code, 9 and 10 the data, and the rest of 10 and 11 zeros.
constexpr Elf64_Phdr kHeaders{PT_LOAD, PF_R, 0, 0, 0, 0x1000, 0x1000, kPage};
constexpr Elf64_Phdr kCode{PT_LOAD, PF_X, 0x1100, 0x1100, 0x1100, 0x7f00, 0x7f00, kPage};
constexpr Elf64_Phdr kData{PT_LOAD, PF_W, 0x9000, 0x9000, 0x9000, 0x1800, 0x3000, kPage};
constexpr Elf64_Phdr kLeadingCode{PT_LOAD, PF_X, 0, 0, 0, 0x2000, 0x2000, kPage};
constexpr Elf64_Phdr kInterpreter{.p_type = PT_INTERP};

MappedFile FileOf(std::string_view text) { return MappedFile::Own({text.begin(), text.end()}); }

// Places and sizes count in pages.
MappedRegion Memory(uint64_t first, uint64_t pages, std::string_view path = "//anon") {
  return {{kBase + first * kPage, pages * kPage, FileOffset(), /*executable=*/true}, path};
}

MappedRegion Text(uint64_t first, uint64_t pages, std::string_view path = "/library") {
  MappedRegion region = Memory(first, pages, path);
  region.mapping.offset = FileOffset(first * kPage);
  return region;
}

MappedRegion NoCode(MappedRegion region) {
  region.mapping.executable = false;
  return region;
}

MappedRegion SeenUntil(uint64_t step, MappedRegion region) {
  region.seen_until = step;
  return region;
}

class Mappings : public testing::Test {
 protected:
  Mappings() {
    AddFile("/library", ET_DYN, {kHeaders, kCode, kData});
    AddFile("/pie", ET_DYN, {kInterpreter, kHeaders, kCode, kData});
    AddFile("/fixed", ET_EXEC, {kHeaders, kCode, kData});
    AddFile("/code-first", ET_DYN, {kLeadingCode, kData});
  }

  void AddFile(const std::string& path, uint16_t type, std::vector<Elf64_Phdr> headers) {
    OutputElf elf{.type = type, .machine = EM_AARCH64, .program_headers = std::move(headers)};
    elf.Add({.name = ".filler", .contents = Buffer(0xb000)});
    files_[path] = &modules_.OfBytes(path, FileOf(AsText(WriteElf(elf).value())));
  }

  // The first is mapped at step 1, the next at step 2, and so on.
  ProcessMappings Map(const Regions& regions) {
    ProcessMappings space(find_);
    for (uint64_t step = 0; MappedRegion region : regions) {
      region.id = paths_.size();
      paths_.emplace_back(region.path);
      space.Map(++step, region);
    }
    return space;
  }

  static Verdict Ask(const ProcessMappings& space, uint64_t address) {
    const ModuleAddress place = space.Locate(kBase + address);
    EXPECT_TRUE(place.WhyNot() || place.address.value == address);
    return place.WhyNot();
  }

  struct Case {
    const char* title;
    Regions regions;
    Verdict verdict;
    uint64_t address = 0x4000;
  };

  void Check(const std::vector<Case>& cases) {
    for (const Case& each : cases)
      EXPECT_EQ(Ask(Map(each.regions), each.address), each.verdict) << each.title;
  }

  ModuleCache cache_{{.debuginfod_cache = "", .build_id_cache = ""}};
  MappedModules modules_{cache_};
  std::map<std::string, const ModuleHandle*> files_;
  std::vector<std::string> paths_;
  ProcessMappings::FindModule find_ = [this](uint32_t id) -> const ModuleHandle& {
    const auto file = files_.find(paths_[id]);
    return file != files_.end() ? *file->second : modules_.Without(paths_[id], Refusal(kNoFile));
  };
  MappedRegion head_ = NoCode(Text(0, 1));
  MappedRegion data_ = NoCode(Text(9, 2));
};

TEST_F(Mappings, InAListMovedCodeNeedsANeighbourAndBothEnds) {
  MappedRegion misplaced = Text(8, 1);
  misplaced.mapping.offset = FileOffset(7 * kPage);
  const Regions pieces{head_, Memory(1, 1), Memory(2, 1), Memory(3, 1), Memory(4, 1), Memory(5, 4)};
  Check({
      {"alone", {Memory(1, 8)}, kNoJitFiles},
      {"above the headers", {head_, Memory(1, 8)}, kNamed},
      {"below the data", {Memory(1, 8), data_}, kNamed},
      {"its last byte", {head_, Memory(1, 8)}, kNamed, 0x8fff},
      {"before its first byte", {head_, Memory(1, 8)}, kNoJitFiles, 0x10ff},
      {"not executable", {head_, NoCode(Memory(1, 8))}, kAnonymous},
      {"no first page", {head_, Memory(2, 7)}, kNoJitFiles},
      {"no last page", {head_, Memory(1, 7)}, kNoJitFiles},
      {"a page too long", {head_, Memory(1, 9)}, kNoJitFiles},
      {"up to a larger page", {head_, Memory(1, 11)}, kNamed},
      {"from a larger page", {Memory(0, 9), data_}, kNamed},
      {"over the headers", {Memory(0, 9), data_}, kNoJitFiles, 0x800},
      {"the ends are the file's", {Text(1, 1), Memory(2, 6), Text(8, 1)}, kNamed},
      {"one end is no code", {Text(1, 1), Memory(2, 6), NoCode(Text(8, 1))}, kNoJitFiles},
      {"one end is another page", {Text(1, 1), Memory(2, 6), misplaced}, kNoJitFiles},
      {"one end is another file", {Text(1, 1), Memory(2, 6), Text(8, 1, "/a")}, kNoJitFiles},
      {"other memory between", {head_, Memory(1, 1, "[anon:a]"), Memory(2, 7)}, kNamed},
      {"the fourth piece", pieces, kNamed},
      {"the fifth piece", pieces, kNoJitFiles, 0x5000},
      {"another file between", {head_, Memory(1, 1), Text(2, 1, "/a"), Memory(3, 6)}, kNoJitFiles},
      {"seen together", {SeenUntil(2, head_), Memory(1, 8)}, kNamed},
      {"seen before", {SeenUntil(1, head_), Memory(1, 8)}, kNoJitFiles},
      {"a memfd", {head_, Memory(1, 1, "/memfd:a"), Memory(2, 7, "/memfd:a")}, kNamed},
      {"hugetlbfs", {head_, Memory(1, 8, "/hugepages/a (deleted)")}, kNamed},
      {"a file that stays", {head_, Memory(1, 8, "/hugepages/a")}, kNoFile},
      {"any deleted file", {head_, Memory(1, 8, "/a (deleted)")}, kNoFile},
  });
}

TEST_F(Mappings, InARecordingMovedCodeReplacesALoadersMapping) {
  const MappedRegion code = Text(1, 8);
  const MappedRegion moved = Memory(1, 8);
  MappedRegion misplaced = Text(5, 4);
  misplaced.mapping.offset = FileOffset(kPage);
  const auto covered_by = [&](uint64_t files) {
    Regions regions{code};
    for (uint64_t page = 9 - files; page < 9; ++page)
      regions.push_back(NoCode(Text(page, 1, "/a")));
    regions.push_back(moved);
    return regions;
  };
  Check({
      {"once", {code, moved}, kNamed},
      {"twice", {code, moved, moved}, kNamed},
      {"mapped again", {code, Text(5, 4), moved}, kNamed},
      {"mapped from elsewhere", {code, misplaced, moved}, kNoJitFiles},
      {"another file in its place", {code, Text(1, 8, "/a"), moved}, kNoJitFiles},
      {"it was no code", {NoCode(code), moved}, kNoJitFiles},
      {"it lacked the first page", {Text(2, 7), moved}, kNoJitFiles},
      {"it lacked the last page", {Text(1, 7), moved}, kNoJitFiles},
      {"the fourth piece", covered_by(3), kNamed},
      {"the fifth piece", covered_by(4), kNoJitFiles},
      {"still loaded", {SeenUntil(2, code), moved}, kNamed},
      {"perhaps closed", {SeenUntil(1, code), moved}, kNoJitFiles},
  });
}

TEST_F(Mappings, AProgramIsNeverClosedInAChildEither) {
  for (const auto& [path, verdict] :
       {std::pair("/pie", kNamed), {"/fixed", kNamed}, {"/library", kNoJitFiles}}) {
    MappedRegion first = SeenUntil(1, Text(1, 8, path));
    first.is_program = true;
    ProcessMappings child = Map({first}).Fork();
    MappedRegion moved = Memory(1, 8);
    moved.id = paths_.size();
    paths_.emplace_back(moved.path);
    child.Map(2, moved);
    EXPECT_EQ(Ask(child, 0x4000), verdict) << path;
  }
}

TEST_F(Mappings, AnUncertainFileMustBeMappedAsByALoader) {
  const auto uncertain = [](MappedRegion region) {
    region.code.emplace().Include(region.mapping);
    return region;
  };
  Check({
      {"whole", {uncertain(Text(1, 8))}, kNamed},
      {"no first page", {uncertain(Text(2, 7))}, kMappingDoesNotFit},
      {"no last page", {uncertain(Text(1, 7))}, kMappingDoesNotFit},
      {"a page too long", {uncertain(Text(1, 9))}, kMappingDoesNotFit},
      {"as data", {uncertain(NoCode(Text(1, 9)))}, kNamed},
      {"the rest was moved", {uncertain(Text(1, 7)), Memory(8, 1)}, kNamed},
      {"room for the image", {uncertain(Text(0, 13, "/code-first"))}, kNamed, 0x800},
      {"too little room", {uncertain(Text(0, 11, "/code-first"))}, kMappingDoesNotFit, 0x800},
      {"room from later code", {uncertain(Text(1, 13))}, kMappingDoesNotFit},
  });
}

TEST_F(Mappings, AnonymousMemoryAboveTheDataHasOnlyTheZeros) {
  const Regions regions{NoCode(Text(9, 1)), NoCode(Memory(10, 3))};
  Check({{"stored", regions, kAnonymous, 0xa7ff},
         {"first", regions, kNamed, 0xa800},
         {"last", regions, kNamed, 0xbfff},
         {"beyond", regions, kAnonymous, 0xc000}});
}

TEST_F(Mappings, ATagIsIgnoredAndKept) {
  const RuntimeAddress tagged = kBase + 0x4000 + (uint64_t{0x5a} << 56);
  const ModuleAddress place = Map({Text(1, 8)}).Locate(tagged);
  EXPECT_EQ(place.address.value, 0x4000U);
  EXPECT_EQ(place.runtime.value, tagged.value);
}

TEST_F(Mappings, TellTheUnwinderWhatIsCode) {
  using unwind::Code;
  for (const auto& [region, kind] : {std::pair(Text(1, 8), Code::kFile),
                                     {NoCode(Text(1, 8)), Code::kNotCode},
                                     {Text(1, 8, "/a"), Code::kUnknownFile},
                                     {Memory(1, 8), Code::kJit},
                                     {Memory(1, 8, "/memfd:a"), Code::kJit},
                                     {NoCode(Memory(1, 8)), Code::kNotCode},
                                     {Text(1, 7), Code::kNotCode}}) {
    const ProcessMappings space = Map({region});
    const ModuleAddress place = space.Locate(kBase + 0x8fff);
    const auto module = place.WhyNot() ? nullptr : place.module->Get();
    EXPECT_EQ(CodeIn(space.RegionAt(place.runtime, 1), place, module.get()).kind, kind)
        << region.path;
  }
}

// Each load has 16 bytes at kBase.
ModuleHandle DumpWithLoadsAt(std::initializer_list<uint64_t> times) {
  std::string bytes;
  jitdump::Writer writer(bytes);
  writer.Header(EM_X86_64, 1, 0);
  for (const uint64_t time : times) writer.Load(time, {.address = kBase.value}, "f", Buffer(16));
  return {"dump", FoundModule(JitDumpModule::Open(FileOf(bytes)).value())};
}

TEST(JitFiles, AChildHasItsParentsCodeFromBeforeTheForkUntilItLoadsItsOwn) {
  const ModuleHandle parent = DumpWithLoadsAt({10, 25});
  const ModuleHandle child = DumpWithLoadsAt({30});
  const JitFiles files{.dumps = {{&parent, 20}, {&child}},
                       .on_clock = [](uint64_t time, JitClock /*clock*/) { return time; }};
  struct Case {
    uint64_t time;
    const ModuleHandle* dump;
    uint64_t loaded, steady_until;
  };
  for (const auto& [time, dump, loaded, steady_until] : {Case{9, &child, 0, 9},
                                                         {20, &parent, 10, 29},
                                                         {29, &parent, 10, 29},
                                                         {30, &child, 30, kLatest}}) {
    TimeSpan steady;
    const ModuleAddress place =
        files.Locate(ModuleAddress::Missed(kBase, kAnonymous), time, steady);
    EXPECT_EQ(place.module, dump) << time;
    EXPECT_EQ(place.time, loaded) << time;
    EXPECT_EQ(steady.last, steady_until) << time;
  }
}

TEST(JitFiles, WithoutAClockOnlyCodeThatWasNeverReplacedIsUnwound) {
  const auto has_code = [](const ModuleHandle& dump) {
    const ModuleAddress place = ModuleAddress::Untranslated(kBase, dump, kUnknownTime);
    return !CodeIn(std::nullopt, place, dump.Get().get()).jit_code.empty();
  };
  EXPECT_TRUE(has_code(DumpWithLoadsAt({1})));
  EXPECT_FALSE(has_code(DumpWithLoadsAt({1, 2})));
}

TEST(JitFiles, AreAskedAboutAnyMemoryWithoutAKnownFile) {
  for (const Miss miss : {kNoJitFiles, kAnonymous, kUnmapped, kNoFile})
    EXPECT_TRUE(MayBeJitCode(ModuleAddress::Missed(kBase, miss))) << Describe(miss);
  EXPECT_FALSE(MayBeJitCode(ModuleAddress::Missed(kBase, kOtherFile)));
  for (const char* path : {"/a/jit-1.dump", "/jit-1.dump (deleted)"})
    EXPECT_TRUE(IsJitDumpPath(path)) << path;
  for (const char* path : {"/jit-x.dump", "/git-1.dump", "/jit-1.dumps", "/jit-1.dump/a"})
    EXPECT_FALSE(IsJitDumpPath(path)) << path;
}

TEST(ProcessMaps, RefuseALineWithAnyFieldDamaged) {
  EXPECT_TRUE(ParseProcessMaps("1-2 r-xp 0 8:1 5 /a\n"));
  for (const char* line :
       {"?-2 r-xp 0 8:1 5", "1-? r-xp 0 8:1 5", "2-2 r-xp 0 8:1 5", "1-2 r-x 0 8:1 5",
        "1-2 r-xp ? 8:1 5", "1-2 r-xp 0 ?:1 5", "1-2 r-xp 0 8:? 5", "1-2 r-xp 0 8:1 ?"}) {
    EXPECT_FALSE(ParseProcessMaps(line)) << line;
  }
}

}  // namespace
}  // namespace sanesym
