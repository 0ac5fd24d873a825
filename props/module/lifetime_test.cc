// Modules from their opening on: what they read, what the cache keeps, what a changed file costs,
// and batches of any length.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "core/module/header_module.h"
#include "core/module/symbol_list.h"
#include "core/unwind/call_frames.h"
#include "props/module/sketch.h"

namespace sanesym::props {
namespace {

using namespace std::literals;

// Its answer repeats the question, and it gives only a part of some blocks, as a real module may.
class Echo final : public Module {
 public:
  explicit Echo(uint64_t size = 0, uint64_t inode = 0, ModuleKind kind = ModuleKind::kElf)
      : Module(kind, MappedFile::Own({}, {.inode = {.number = inode}, .size = size})) {}

  size_t Lookup(std::span<const ElfAddress> addresses, const Query& /*query*/, ListArena& /*lists*/,
                std::span<Answer> answers) const override {
    const size_t count = std::min<size_t>(addresses.size(), 40 + addresses[0].value % 40);
    for (size_t i = 0; i < count; ++i) {
      answers[i].symbol_offset = addresses[i].value;
      answers[i].symbol_size = answers[i].offset.value_or(FileOffset()).value;
    }
    ++blocks_;
    return count;
  }
  [[nodiscard]] std::vector<std::string> Explain(const Answer& /*answer*/, const Query& /*query*/,
                                                 bool /*by_offset*/) const override {
    return {std::string(explanation_bytes, 'x')};
  }
  [[nodiscard]] bool GainsFromOrder(const Query& query) const override { return query.lines; }
  [[nodiscard]] uint64_t UnitNumberAt(ElfAddress at) const override { return at.value / 100 % 7; }
  [[nodiscard]] Result<Listing> List(uint64_t /*time*/) const override { return Listing(); }
  [[nodiscard]] uint64_t weight() const override { return file().status().size; }
  [[nodiscard]] bool HasChanged(ChangeCheck /*check*/) const override {
    return blocks_ > blocks_until_change;
  }

  size_t explanation_bytes = 1;
  size_t blocks_until_change = SIZE_MAX;

 private:
  mutable std::atomic<size_t> blocks_ = 0;
};

TEST(ModuleCache, DropsWhatWasUsedLongestAgoOnceALimitIsPassed) {
  const auto kept = [](CacheLimits limits, std::initializer_list<uint64_t> weights) {
    ModuleCache cache({}, limits);
    std::vector<std::weak_ptr<const Module>> modules;
    for (const uint64_t weight : weights) {
      modules.push_back(cache.Keep(std::make_shared<Echo>(weight)));
      if (const auto first = modules.front().lock()) cache.NoteUse(*first);
    }
    std::string text;
    for (const auto& module : modules) text += module.expired() ? '-' : 'k';
    return text;
  };
  EXPECT_EQ(kept({.modules = 3}, {1, 1, 1}), "kkk");
  EXPECT_EQ(kept({.modules = 3}, {1, 1, 1, 1, 1}), "k--kk");
  EXPECT_EQ(kept({9, 100, 1}, {10, 60, 30}), "kkk");
  EXPECT_EQ(kept({9, 100, 1}, {10, 60, 31, 59}), "k-kk");
  EXPECT_EQ(kept({9, 100, 2}, {200, 200, 200}), "k-k");
}

TEST(ModuleCache, KeepsOnlyTheLongestCopyOfAGrowingJitFile) {
  const auto count = [](ModuleKind kind, uint64_t inode, uint64_t later_inode, uint64_t size) {
    ModuleCache cache;
    cache.Keep(std::make_shared<Echo>(10, inode, kind));
    cache.Keep(std::make_shared<Echo>(size, later_inode, kind));
    return cache.size();
  };
  for (const ModuleKind kind : {ModuleKind::kJitDump, ModuleKind::kPerfMap}) {
    EXPECT_EQ(count(kind, 5, 5, 11), 1U);
    EXPECT_EQ(count(kind, 5, 5, 10), 2U);
    EXPECT_EQ(count(kind, 5, 6, 11), 2U);
    EXPECT_EQ(count(kind, 0, 0, 11), 2U);
  }
  EXPECT_EQ(count(ModuleKind::kElf, 5, 5, 11), 2U);
}

TEST(Batches, KeepEachQuestionWithItsAnswerAcrossWindows) {
  const ModuleHandle handle("echo", std::make_shared<const Echo>());
  constexpr size_t kWindow = 1 << 17;
  std::vector<ModuleAddress> places(kWindow + 5000);
  for (size_t i = 0; i < places.size(); ++i) {
    places[i] = {RuntimeAddress(i), &handle, ElfAddress(i * 7919 % 20'011)};
    if (i % 9000 == 100) places[i].offset = FileOffset(i);
  }
  size_t next = 0, right = 0;
  PlainSymbolizer().Symbolize(places, {.lines = true}, [&](std::span<const Answer> answers) {
    for (const Answer& answer : answers) {
      const ModuleAddress& place = places.at(next++);
      right += static_cast<size_t>(
          answer.symbol_offset == place.address.value && answer.runtime == place.runtime &&
          answer.symbol_size == place.offset.value_or(FileOffset()).value &&
          answer.object == "echo" && answer.module == &handle && answer.kind == ModuleKind::kElf);
    }
  });
  EXPECT_EQ(right, places.size());
}

TEST(Batches, GiveOnlyMissesFromTheBlockInWhichTheFileChanged) {
  const auto module = std::make_shared<Echo>();
  module->blocks_until_change = 1;
  std::vector<std::optional<Miss>> misses, wanted(40);
  wanted.resize(200, Miss::kFileChanged);
  PlainSymbolizer().Symbolize(ModuleHandle("echo", module), std::vector<ElfAddress>(200), {},
                              [&](std::span<const Answer> answers) {
                                for (const Answer& answer : answers) misses.push_back(answer.miss);
                              });
  EXPECT_EQ(misses, wanted);
}

TEST(Batches, ExplainEveryAnswerHoweverLongTheWords) {
  const auto module = std::make_shared<Echo>();
  module->explanation_bytes = 2 << 20;
  ModuleCache cache;
  const ModuleHandle handle("echo", cache, [&](std::vector<Attempt>& attempts) {
    attempts = {{"here", "it is gone"}, {"there"}};
    return FoundModule(module);
  });
  const ModuleAddress place{RuntimeAddress(0x5010), &handle, ElfAddress(0x10)};
  const std::vector places{place, place, ModuleAddress::Missed(place.runtime, Miss::kUnmapped)};
  std::vector<std::string> told;
  PlainSymbolizer().Symbolize(places, {.explain = true}, [&](std::span<const Answer> answers) {
    ASSERT_EQ(answers.size(), 1U);
    std::string& text = told.emplace_back();
    for (const std::string_view line : answers[0].explanation)
      text += line.size() == module->explanation_bytes ? "..." : fmt::format("{}; ", line);
  });
  ASSERT_EQ(told.size(), 3U);
  EXPECT_EQ(told[0], told[1]);
  EXPECT_TRUE(told[0].starts_with("tried here: it is gone; tried there: used; ")) << told[0];
  EXPECT_TRUE(told[0].ends_with("...")) << told[0];
  EXPECT_EQ(told[2], "");
}

TEST(KeptText, TellsApartTextsThatStartAtOneByte) {
  const KeptText kept;
  const std::string letters(100, 'x');
  for (size_t size = 1; size <= letters.size(); ++size)
    EXPECT_EQ(kept.Keep({letters.data(), size}, /*demangle=*/false).size(), size);
  std::string_view up = "_Z2upv", down = "_Z4downv";
  EXPECT_EQ(kept.Keep(up, /*demangle=*/false), "_Z2upv");
  kept.Keep(std::array{&up, &down}, /*demangle=*/true);
  EXPECT_EQ(up, "up()");
  EXPECT_EQ(down, "down()");
}

std::string WithLength(const std::string& record) {
  return std::string{static_cast<char>(record.size()), 0, 0, 0} + record;
}

// The function `work` with the local `count`, and the variable `total` after it, in DWARF 4.
Sketch WithVariables() {
  Sketch sketch = Sketch::Program(
      {File("a.c"), Function("work", 0, 16, STB_LOCAL), Function("total", 0x80, 4)});
  sketch.symbols.back().type = STT_OBJECT;
  sketch.AddText(".debug_abbrev",
                 "\1\x11\1\x1b\x08\x10\x17\x11\1\x12\x0b\0\0"  // unit: directory, lines, bounds
                 "\2\x2e\1\3\x08\x11\1\x12\x0b\0\0"            // function: name, bounds
                 "\3\x34\0\3\x08\2\x18\0\0\0"sv);              // variable: name, location
  sketch.AddText(".debug_info", WithLength("\4\0\0\0\0\0\x08"
                                           "\1/src\0\0\0\0\0\0\x10\0\0\0\0\0\0\x10"
                                           "\2work\0\0\x10\0\0\0\0\0\0\x10"
                                           "\3count\0\2\x91\0\0"
                                           "\3total\0\x09\3\x80\x10\0\0\0\0\0\0\0"s));
  sketch.AddText(".debug_line",
                 WithLength("\4\0"s + WithLength("\1\1\1\0\1\4\0\1\1\0a.c\0\0\0\0\0"s) +
                            "\0\x09\2\0\x10\0\0\0\0\0\0\1\2\x10\0\1\1"s));
  return sketch;
}

TEST(Answers, OutliveTheBytesOfTheirFile) {
  Buffer bytes = WithVariables().Write();
  const ElfModulePointer module = ModuleOf(bytes);
  const Variable local = module->LocalsAt(kText).at(0);
  const Variable global = module->VariableAt(kText + 0x80).value();
  Asker ask;
  const Frame frame = ask(*module, kText, {.lines = true, .declarations = true}).frames.back();
  const SourceFile source = module->SourceFileAt(kText, frame.file);
  EXPECT_EQ(ask(*module, kText, {.lines = true}).frames.back().name, "");
  std::ranges::fill(bytes, '?');
  EXPECT_EQ(fmt::format("{} {} {} {} {} {}", local.function, local.name, global.name, frame.name,
                        frame.file, source.compilation_directory),
            "work count total work /src/a.c /src");
}

TEST(DebugFrame, IsReadPlainOrCompressedInEitherWay) {
  // One function at kText.
  const std::string plain = WithLength("\xff\xff\xff\xff\1\0\1\x78\x10\x0c\7\x08"s) +
                            WithLength("\0\0\0\0\0\x10\0\0\0\0\0\0\x10\0\0\0\0\0\0\0"s);
  uint32_t low = 1, high = 0;
  for (const uint8_t byte : plain) high = (high + (low += byte)) % 65521;
  // As a stored block of zlib, with its Adler-32.
  ByteWriter zlib({.order = std::endian::big});
  zlib.Append(AsBytes("\x78\1\1\x28\0\xd7\xff"s + plain));
  zlib.U32(high << 16 | low);
  const std::string packed(AsText(std::move(zlib).Finish()));
  const auto is_read = [](const std::string& name, const std::string& contents, uint64_t flags) {
    Sketch sketch = Sketch::Program({});
    sketch.AddText(name, contents, flags);
    return ModuleOf(sketch.Write())->call_frames().EntryAt(kText + 15).has_value();
  };
  EXPECT_TRUE(is_read(".debug_frame", plain, 0));
  EXPECT_TRUE(is_read(".zdebug_frame", "ZLIB\0\0\0\0\0\0\0\x28"s + packed, 0));
  EXPECT_TRUE(is_read(".debug_frame",
                      "\1\0\0\0\0\0\0\0\x28\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"s + packed,
                      SHF_COMPRESSED));
  EXPECT_FALSE(is_read(".debug_frame", "\1", SHF_COMPRESSED));
}

class ModuleFiles : public FolderTest {
 protected:
  ElfModulePointer Open(const std::string& path) {
    return std::static_pointer_cast<const ElfModule>(OpenModule(path, {}, cache_).value());
  }

  // Without a name, it is the stripped program that the others are debug files of.
  static Buffer Build(std::string_view name) {
    Sketch sketch = Sketch::Program({});
    if (!name.empty()) sketch.symbols = {Function(name)};
    sketch.elf.entry = name.empty() ? 0 : name.front();
    sketch.AddBuildId("same");
    sketch.PadToBeMapped();
    return sketch.Write();
  }
};

TEST_F(ModuleFiles, GiveNothingOnceTheyHaveChanged) {
  Sketch sketch = WithVariables();
  sketch.PadToBeMapped();
  // The fifth question builds a table of the symbols' files.
  for (const int earlier_questions : {1, 4, 5}) {
    const ElfModulePointer module = Open(Put("a", sketch.Write()));
    for (int i = 0; i < earlier_questions; ++i)
      EXPECT_EQ(module->FileOfSymbolAt(kText + i), i == 0 ? "a.c" : "");
    EXPECT_TRUE(ListSymbols(*module, /*demangle=*/false));
    EXPECT_EQ(module->LocalsAt(kText).size(), 1U);
    ++sketch.elf.entry;
    Put("a", sketch.Write());
    EXPECT_EQ(module->FileOfSymbolAt(kText), "");
    EXPECT_TRUE(module->LocalsAt(kText).empty());
    EXPECT_FALSE(module->VariableAt(kText + 0x80));
    EXPECT_EQ(module->SourceFileAt(kText, "/src/a.c").compilation_directory, "");
    EXPECT_FALSE(ListSymbols(*module, /*demangle=*/false));
  }
}

TEST_F(ModuleFiles, AreOpenedAgainWhenTheirDebugFileChanges) {
  const std::string path = Put("a", Build(""));
  Put("a.debug", Build("old"));
  const ModuleHandle handle("a", cache_, [&](std::vector<Attempt>&) { return Open(path); });
  EXPECT_EQ(AskOne(handle, kText).name, "old");
  const auto before = handle.Get();
  Put("a.debug", Build("new"));
  EXPECT_NE(handle.Get(), before);
  EXPECT_EQ(AskOne(handle, kText).name, "new");
}

TEST_F(ModuleFiles, CountOnceOnlyIfAllThatTheyReadIsEqual) {
  const auto open = [&](const std::string& name, std::string_view function) {
    Put(name + ".debug", Build(function));
    return Open(Put(name, Build("")));
  };
  const ElfModulePointer first = open("first", "one");
  EXPECT_EQ(open("copy", "one"), first);
  EXPECT_EQ(ask_(*open("other", "two"), kText).name, "two");
  Put("packaged.dwp", {});
  EXPECT_NE(open("packaged", "one"), first);

  // With these sections, the debug data may name files beside each copy.
  for (const std::string name : {".debug_addr", ".gnu_debugaltlink", ".debug_sup", ".comment"}) {
    Sketch sketch = WithVariables();
    sketch.AddText(name, "x");
    const ElfModulePointer here = Open(Put("here" + name, sketch.Write()));
    EXPECT_EQ(Open(Put("there" + name, sketch.Write())) == here, name == ".comment") << name;
    EXPECT_EQ(Open(folder_ + "/here" + name), here);
  }
}

TEST_F(ModuleFiles, HaveNoNamesIfOnlyTheirHeadersWereRead) {
  const auto module = HeaderModule::Open(Put("a", Build("work"))).value();
  std::array<Answer, 3> answers;
  ListArena lists;
  ASSERT_EQ(module->Lookup(std::array{kText, kText + 1}, {}, lists, answers), 2U);
  EXPECT_EQ(answers[1].address, kText + 1);
  EXPECT_EQ(answers[1].miss, Miss::kGap);
  EXPECT_FALSE(answers[2].miss);
}

TEST_F(ModuleFiles, ListEachNameOnceIfAJitdumpIsAskedWithoutItsClock) {
  ByteWriter dump({});
  for (const uint32_t word : {0x4a695444, 1, 40, 62, 0, 0, 0, 0, 0, 0}) dump.U32(word);
  uint64_t time = 0;
  for (const std::string_view name : {"a", "b", "c", "c"}) {
    // A load of one byte: its kind and size, time, process, two addresses, size and index.
    for (const uint64_t word :
         std::initializer_list<uint64_t>{uint64_t{59} << 32, ++time, 0, 0, kText.value, 1, time})
      dump.Word(word);
    dump.CString(name);
    dump.U8(0);
  }
  const auto module = OpenModule(Put("dump", std::move(dump).Finish()), {}, cache_).value();
  const Answer answer = ask_(*module, kText, {.time = kUnknownTime, .max_candidates = 3});
  EXPECT_TRUE(std::ranges::equal(answer.candidates, std::array{"c", "b"}));
  EXPECT_EQ(answer.candidate_count, 3U);
}

TEST_F(ModuleFiles, CanBeEmptyOnlyUnderTheNameOfAPerfMap) {
  for (const std::string name : {"perf-1.map", "perf-1.txt", "linker.map"})
    EXPECT_EQ(OpenModule(Put(name, AsBytes("\n")), {}, cache_).has_value(), name == "perf-1.map");
  EXPECT_FALSE(OpenModule(Put("perf-2.map", AsBytes("words\n")), {}, cache_));
}

}  // namespace
}  // namespace sanesym::props
