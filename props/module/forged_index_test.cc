// Saved indexes that are written row by row: with sound checksums, but not always sound contents.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "core/saved/cache.h"
#include "core/saved/sources.h"
#include "core/saved/writer.h"
#include "props/module/sketch.h"
#include "props/saved_properties.h"

namespace sanesym::props {
namespace {

using namespace saved;

constexpr Text kNoSuchText = 1 << 30;
constexpr uint64_t kNoSuchRow = 1 << 30;
constexpr std::string_view kBuildId = "AB";

struct Forgery : Writer {
  BigVector<uint8_t> File(AboutRow about = {.has_debug_data = 1}) {
    about.writer = AddText(ThisWriter());
    about.build_id = AddText(kBuildId);
    about.is_64_bit = 1;
    about.type = ET_EXEC;
    about.machine = EM_X86_64;
    Add(about);
    return std::move(*this).Finish().value();
  }
  ElfModulePointer Open() { return OpenIndex(File()).value(); }

  // Each gives the number of its first row.
  uint64_t AddList(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) Add(ListRow{AddText(name)});
    return table<ListRow>().size() - names.size();
  }
  uint64_t AddScope(const ScopeRow& scope) {
    Add(scope);
    return table<ScopeRow>().size() - 1;
  }
};

TEST(ForgedIndex, ARowThatLeadsNowhereCostsOnlyItsOwnAnswer) {
  Forgery index;
  const Text name = index.AddText("f");
  index.Add(FileRow{index.AddText("a.c")});
  index.Add(FileRow{kNoSuchText});
  for (const FunctionRow& row :
       {FunctionRow{name}, {kNoSuchText}, {name, kNoSuchText}, {name, name, 1}})
    index.Add(row);
  index.Add(ListRow{kNoSuchText});
  for (uint64_t depth = 0; depth <= 8192; ++depth) index.AddScope({.caller = depth != 0});
  // Each is followed by a sound one.
  const std::vector<std::pair<PlaceRow, LineRow>> damaged{
      {{.name = 0}, {}},
      {{.name = kNoSuchText}, {}},
      {{.reason = kNoSuchRow}, {}},
      {{.name = name, .aliases = 1}, {}},
      {{.name = name, .list = kNoSuchRow, .candidates = 1}, {}},
      {{.name = name}, {0, 1, kNoSuchRow}},
      {{.name = name}, {0, 1, 0, {.file = 2}}},
      {{.name = name}, {0, 1, 0, {.file = kNoSuchRow}}},
      {{.name = name}, {0, 1, index.AddScope({.caller = kNoSuchRow})}},
      {{.name = name}, {0, 1, index.AddScope({.function = kNoSuchRow})}},
      {{.name = name}, {0, 1, index.AddScope({.function = 1})}},
      {{.name = name}, {0, 1, index.AddScope({.function = 2})}},
      {{.name = name}, {0, 1, index.AddScope({.function = 3})}},
      {{.name = name}, {0, 1, 8192}},
  };
  std::vector<ElfAddress> addresses;
  for (auto [place, line] : damaged) {
    place.address = line.address = addresses.emplace_back(addresses.size()).value;
    index.Add(place);
    index.Add(line);
    const uint64_t next = addresses.emplace_back(addresses.size()).value;
    index.Add(PlaceRow{.address = next, .name = name});
    index.Add(LineRow{next, 1, 1, {.line = 7, .discriminator = 3}});
  }
  index.Add(LineRow{100, 1, 8191});
  const ElfModulePointer module = index.Open();
  Asker ask;
  EXPECT_EQ(ask(*module, ElfAddress(100), {.lines = true}).frames.size(), 8192U);
  EXPECT_EQ(ask(*module, ElfAddress(10), {.owners = true}).owner, "f") << "it needs no frames";

  // After some hundred questions, the text is kept in another way.
  for (int round = 0; round < 12; ++round) {
    size_t next = 0;
    PlainSymbolizer().Symbolize(ModuleHandle("index", module), addresses,
                                {.lines = true, .declarations = true, .aliases = true},
                                [&](std::span<const Answer> answers) {
                                  for (const Answer& answer : answers) {
                                    const bool is_sound = next++ % 2 != 0;
                                    EXPECT_EQ(answer.reason, is_sound ? "" : kDamaged)
                                        << answer.address->value;
                                    EXPECT_EQ(answer.name, is_sound ? "f" : "");
                                    ASSERT_EQ(answer.frames.size(), is_sound ? 2U : 0U);
                                    EXPECT_TRUE(!is_sound || answer.frames[0].discriminator == 3);
                                  }
                                });
    EXPECT_EQ(next, addresses.size());
  }
}

TEST(ForgedIndex, ListsFollowEachOtherAndAreBoundedInBytes) {
  Forgery index;
  index.Add(ReasonRow{99, index.AddText("a reason of a later release")});
  index.Add(PlaceRow{.reason = 1,
                     .size = 1,
                     .list = index.AddList({"alias", "maybe", "folded", "spelled", "demangled"}),
                     .aliases = 1,
                     .candidates = 1,
                     .folded = 1});
  // A list may take 256 MiB more than all the text.
  const Text mebibyte = index.AddText(std::string(1 << 20, 'x'));
  for (int i = 0; i < 258; ++i) index.Add(ListRow{mebibyte});
  for (const uint64_t count : {257, 258})
    index.Add(PlaceRow{.address = count, .name = mebibyte, .list = 5, .aliases = count});
  const ElfModulePointer module = index.Open();
  Asker ask;
  const Answer answer = ask(*module, ElfAddress(0), {.aliases = true});
  EXPECT_EQ(fmt::format("{}: {} {} {} {}", answer.reason, answer.aliases[0], answer.candidates[0],
                        answer.folded[0], answer.owner),
            "a reason of a later release: alias maybe folded demangled");
  EXPECT_TRUE(answer.function);
  EXPECT_FALSE(ask(*module, ElfAddress(0), {.function_bounds = false}).function);
  EXPECT_EQ(ask(*module, ElfAddress(257), {.aliases = true}).aliases.size(), 257U);
  EXPECT_EQ(ask(*module, ElfAddress(258), {.aliases = true}).reason, kDamaged);
}

TEST(ForgedIndex, AListingHasOnlyPlainSourcesAndNoSharedAliases) {
  for (const uint64_t aliases : {0, 1}) {
    Forgery index;
    index.AddList({"one", "two"});
    index.Add(RangeRow{.source = index.AddText(std::string(63, 'x')), .aliases = 2});
    index.Add(RangeRow{.source = index.AddText(std::string(64, 'x')), .aliases = aliases});
    index.Add(RangeRow{.source = index.AddText("\x1b[2J")});
    const ElfModulePointer module = index.Open();
    const Result<Listing> listing = module->List(kLatest);
    ASSERT_EQ(listing.has_value(), aliases == 0);
    for (size_t row = 0; listing && row < 3; ++row)
      EXPECT_EQ(listing->at(row).source.size(), row == 0 ? 63U : 0U);
  }
}

TEST(ForgedIndex, ANameIsNotFoundPastDamage) {
  const auto is_found = [](uint64_t overlay, bool is_other_sound, bool lists_an_overlay) {
    Forgery index;
    index.Add(NameRow{.name = is_other_sound ? index.AddText("a") : kNoSuchText});
    index.Add(NameRow{.name = index.AddText("f"), .size = 1, .overlay = overlay});
    if (lists_an_overlay) index.Add(OverlayRow{index.AddText(".missing"), 0, 1});
    return index.Open()->Find({"f"}).has_value();
  };
  EXPECT_TRUE(is_found(0, true, false));
  EXPECT_FALSE(is_found(1, true, false));
  EXPECT_FALSE(is_found(0, false, false));
  EXPECT_FALSE(is_found(0, true, true));
}

TEST(ForgedIndex, IsRefusedIfWhatOpeningReadsLeadsNowhere) {
  const auto opens = [](const auto& make_row) {
    Forgery index;
    index.Add(make_row(index));
    return OpenIndex(index.File()).has_value();
  };
  for (const size_t size : {255, 256}) {
    EXPECT_EQ(
        opens([&](Writer& index) { return SectionRow{index.AddText(std::string(size, 'x'))}; }),
        size == 255);
  }
  EXPECT_FALSE(opens([](Writer&) { return SectionRow{.name = kNoSuchText}; }));
  EXPECT_FALSE(opens([](Writer&) { return SectionRow{.contents = kNoSuchText}; }));
  EXPECT_FALSE(opens([](Writer&) { return OverlayRow{kNoSuchText}; }));
  EXPECT_FALSE(opens([](Writer&) { return AboutRow{.writer = kNoSuchText}; }));
  EXPECT_FALSE(OpenIndex(Writer().Finish().value()));
}

// The file calls its function `own`, and the index in the cache calls it `saved`.
class CachedIndex : public FolderTest {
 protected:
  void SetUp() override { setenv("SANESYM_INDEX_DIR", folder_.c_str(), 1); }
  void TearDown() override {
    unsetenv("SANESYM_INDEX_DIR");
    FolderTest::TearDown();
  }

  void AddFile(const std::string& name, bool has_symbols) {
    Sketch sketch = Sketch::Program({});
    if (has_symbols) sketch.symbols = {Function("own")};
    sketch.AddBuildId(kBuildId);
    const FileStatus status = FileStatus::Of(Put(name, sketch.Write())).value();
    origins_.push_back({0, status.inode.device, status.inode.number, status.size,
                        static_cast<uint64_t>(status.modified.time_since_epoch().count()),
                        static_cast<uint64_t>(status.changed.time_since_epoch().count())});
  }

  ElfModulePointer Open(const AboutRow& about, bool is_damaged = false) {
    Forgery index;
    for (const OriginRow& origin : origins_) index.Add(origin);
    const Text name = index.AddText("saved");
    index.Add(PlaceRow{.name = name});
    index.Add(RangeRow{.name = name});
    index.Add(NameRow{.name = name, .size = 1});
    for (int i = 0; i < 3; ++i) index.AddText(std::string(2 * kPageBytes, 'x' + i));
    BigVector<uint8_t> bytes = index.File(about);
    // In text that no answer needs.
    if (is_damaged) ++bytes[bytes.size() / 2];
    Put(ToHex(AsBytes(kBuildId)) + ".index", bytes);
    return ElfModule::Open(OpenElf(folder_ + "/a").value(), cache_.finder().search()).value();
  }

  // Who gives an answer, an explained answer, the listing, and a place by its name.
  std::string Sources(const AboutRow& about, bool is_damaged = false) {
    const ElfModulePointer module = Open(about, is_damaged);
    const Listing listing = module->List(kLatest).value();
    return fmt::format(
        "{} {} {} {}", ask_(*module, kText).name, ask_(*module, kText, {.explain = true}).name,
        listing.count == 0 ? "" : listing.at(0).name, module->Find({"saved"}) ? "saved" : "own");
  }

  std::vector<OriginRow> origins_;
};

TEST_F(CachedIndex, IsTrustedWithoutComparisonOnlyForTheUntouchedFile) {
  AddFile("a", /*has_symbols=*/true);
  const ElfModulePointer module = Open({});
  const Answer answer = ask_(*module, kText);
  EXPECT_EQ(answer.name, "saved");
  EXPECT_TRUE(module->Explain(answer, {.explain = true}, /*by_offset=*/false)
                  .back()
                  .starts_with("without an explanation, answers come from the saved index"));
  for (uint64_t OriginRow::* const field : {&OriginRow::device, &OriginRow::inode, &OriginRow::size,
                                            &OriginRow::modified, &OriginRow::changed}) {
    ++(origins_[0].*field);
    EXPECT_EQ(Sources({}), "own own own own");
    --(origins_[0].*field);
  }
}

TEST_F(CachedIndex, TakesOverWhatOnlyItStillKnows) {
  AddFile("a", /*has_symbols=*/true);
  EXPECT_EQ(Sources({.has_symbol_table = 1}), "saved own own saved");
  EXPECT_EQ(Sources({.has_symbol_table = 1}, /*is_damaged=*/true), "saved own own own");
  EXPECT_FALSE(Open({})->has_debug_data());
  EXPECT_FALSE(Open({})->HasDamagedDebugData());
  // With no DWARF at hand, a part of it is better than none.
  const AboutRow partial{.has_debug_data = 1, .lacks_files = 1, .has_damaged_debug_data = 1};
  EXPECT_EQ(Sources(partial), "saved saved own saved");
  EXPECT_TRUE(Open(partial)->has_debug_data());
  EXPECT_TRUE(Open(partial)->HasDamagedDebugData());

  origins_.clear();
  AddFile("a", /*has_symbols=*/false);
  EXPECT_EQ(Sources({.has_symbol_table = 1}), "saved saved saved saved");
  EXPECT_EQ(Sources({.has_symbol_table = 1}, /*is_damaged=*/true), "saved saved  own");
  EXPECT_EQ(Sources({}), "saved   saved");
  AddFile("a.debug", /*has_symbols=*/true);
  EXPECT_EQ(Sources({.has_symbol_table = 1}), "saved own own saved");
}

TEST_F(CachedIndex, LiesWhereTheEnvironmentSays) {
  EXPECT_EQ(PathInCache(Buffer(100)), folder_ + "/" + std::string(200, '0') + ".index");
  EXPECT_EQ(PathInCache(Buffer(101)), "");
  EXPECT_EQ(PathInCache(std::string(201, '0')), "");
  EXPECT_EQ(PathInCache(Buffer()), "");
  unsetenv("SANESYM_INDEX_DIR");
  const auto path = [](const char* cache, const char* home) {
    setenv("XDG_CACHE_HOME", cache, 1);
    home == nullptr ? unsetenv("HOME") : setenv("HOME", home, 1);
    return PathInCache("ab");
  };
  EXPECT_EQ(path("/cache", "/home"), "/cache/sanesym/index/ab.index");
  EXPECT_EQ(path("relative", "/home"), "/home/.cache/sanesym/index/ab.index");
  EXPECT_EQ(path("", ""), "");
  EXPECT_EQ(path("", nullptr), "");
}

std::map<std::string, uint64_t> DigestsOf(const Sketch& sketch) {
  const Buffer bytes = sketch.Write();
  std::map<std::string, uint64_t> digests;
  for (const Source& source : SourcesOf(ElfFile::Parse(bytes).value(), /*is_debug_file=*/false))
    digests.emplace(source.name, source.digest);
  return digests;
}

TEST(IndexSources, NoticeEachChangeThatCanAlterAnAnswer) {
  constexpr size_t kLarge = 1 << 20;
  Sketch original = Sketch::Program({Function("f"), Function("g", 0x10)});
  original.elf.Add({.name = ".rodata", .flags = SHF_ALLOC, .contents = Buffer(kLarge)});
  original.elf.Add({.name = ".debug_str", .contents = Buffer(kLarge)});
  const auto seen = DigestsOf(original);
  const auto changed_by = [&](const std::function<void(Sketch&)>& edit) {
    Sketch sketch = original;
    edit(sketch);
    std::string names;
    for (const auto& [name, digest] : DigestsOf(sketch))
      names += seen.contains(name) && seen.at(name) == digest ? "" : name;
    return names;
  };
  EXPECT_EQ(changed_by([](Sketch& s) { s.elf.flags = 1; }), "layout");
  EXPECT_EQ(changed_by([](Sketch& s) { s.elf.sections[1].name = ".init"; }), "layout");
  EXPECT_EQ(changed_by([](Sketch& s) { s.elf.sections[1].flags |= SHF_MERGE; }), "layout");
  EXPECT_EQ(changed_by([](Sketch& s) { s.elf.sections[1].offset = 0x800; }), "layout");
  EXPECT_EQ(changed_by([](Sketch& s) { s.symbols[1].name = "h"; }), "symbol table");
  EXPECT_EQ(changed_by([](Sketch& s) { ++s.symbols[1].size; }), "symbol table");
  EXPECT_EQ(changed_by([](Sketch& s) { std::swap(s.symbols[0], s.symbols[1]); }), "");
  for (const OutputSymbol& nameless : {OutputSymbol{"undefined"},
                                       {.name = "a.c", .type = STT_FILE, .reserved_index = SHN_ABS},
                                       {.type = STT_SECTION, .section = 1}})
    EXPECT_EQ(changed_by([&](Sketch& s) { s.symbols.push_back(nameless); }), "");
  for (const std::string name : {".debug_line", ".zdebug_line", ".gnu_debugdata", ".comment"}) {
    EXPECT_EQ(changed_by([&](Sketch& s) { s.AddText(name, "x"); }), name == ".comment" ? "" : name);
    EXPECT_EQ(changed_by([&](Sketch& s) { s.AddText(name, ""); }), "");
  }
  EXPECT_EQ(changed_by([](Sketch& s) { s.AddText(".debug_gdb_scripts", "x", SHF_ALLOC); }),
            "contentslayout");
  for (const size_t at : {size_t{0}, kLarge / 10, kLarge / 2, kLarge - 1}) {
    EXPECT_EQ(changed_by([&](Sketch& s) { s.elf.sections[2].contents[at] = 1; }), "contents");
    EXPECT_EQ(changed_by([&](Sketch& s) { s.elf.sections[3].contents[at] = 1; }), ".debug_str");
  }
  EXPECT_EQ(changed_by([](Sketch& s) { ++s.elf.sections[3].zeros; }), ".debug_str");
}

TEST(IndexSources, NoticeAChangeAtTheEndOfALongName) {
  const std::string one = std::string(10'000, 'x') + "1";
  const std::string other = std::string(10'000, 'x') + "2";
  EXPECT_NE(DigestsOf(Sketch::Program({Function(one)})),
            DigestsOf(Sketch::Program({Function(other)})));
}

TEST(IndexSources, AreTheWholeFileIfItsPartsShareTooManyBytes) {
  Sketch sketch = Sketch::Program({});
  sketch.elf.Add({.name = ".debug_str", .contents = Buffer(100'000)});
  for (int i = 0; i < 20; ++i) sketch.AddText(".debug_line", "x");
  sketch.AddText(".comment", "one");
  Buffer bytes = sketch.Write();
  Elf64_Ehdr header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  const auto section_header = [&](size_t index) {
    return &bytes[header.e_shoff + index * sizeof(Elf64_Shdr)];
  };
  const auto notices_the_comment = [&] {
    Buffer edited = bytes;
    edited[AsText(bytes).find("one")] = 'O';
    return SourcesOf(ElfFile::Parse(bytes).value(), /*is_debug_file=*/true) !=
           SourcesOf(ElfFile::Parse(edited).value(), /*is_debug_file=*/true);
  };
  EXPECT_FALSE(notices_the_comment());
  for (size_t i = 3; i < 23; ++i)
    std::memcpy(section_header(i), section_header(2), sizeof(Elf64_Shdr));
  EXPECT_TRUE(notices_the_comment());
}

}  // namespace
}  // namespace sanesym::props
