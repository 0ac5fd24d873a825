// Go tables with one field damaged or at a limit. props/go_properties.h checks the sound ones.
#include "core/go/table.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/elf/writer.h"
#include "core/go/symbols.h"

namespace sanesym::go {
namespace {

using namespace std::string_view_literals;

// Words by their addresses.
using Memory = std::map<uint64_t, uint64_t>;

constexpr uint64_t kCode = 0x1000, kTable = 0x2000, kMap = 0x2200, kModule = 0x3000;
constexpr uint64_t kEndOfTable = kTable + 116;
constexpr uint64_t Word(uint64_t number) { return kModule + 8 * number; }
constexpr uint64_t Header(uint64_t magic, uint64_t instruction_size = 1, uint64_t word_size = 8) {
  return magic | instruction_size << 48 | word_size << 56;
}

// Go 1.20's layout, with `changes`. If `is_relocated`, the module's words are only in relocations.
Buffer Link(Memory changes, bool is_relocated) {
  changes.insert({{kTable, Header(0xfffffff1)},
                  {kTable + 8, 1},
                  {Word(0), kTable},
                  {Word(14), 12},
                  {Word(22), kCode},
                  {Word(23), kCode + 0x100},
                  {Word(40), kTable + 0x300},
                  {Word(41), kMap},
                  {Word(42), 1},
                  {kMap + 8, 0x10},
                  {kMap + 16, kCode}});
  for (uint64_t part = 0; part < 5; ++part)
    changes.insert(
        {{kTable + 32 + 8 * part, 72 + 8 * part}, {Word(1 + 3 * part), kTable + 72 + 8 * part}});
  OutputElf elf;
  ByteWriter relocations(elf.format);
  for (auto& [place, value] : std::views::reverse(changes)) {
    if (!is_relocated || place < kModule) continue;
    for (const uint64_t field : {place, uint64_t{R_X86_64_NONE}, uint64_t{7}})
      relocations.Word(field);
    for (const uint64_t field : {place, uint64_t{R_X86_64_RELATIVE}, value})
      relocations.Word(field);
    value = 0;
  }
  for (const auto& [address, rights] : Memory{{kCode, PF_X}, {kTable, PF_R}, {kModule, PF_W}}) {
    constexpr uint64_t kSize = 0x400;
    ByteWriter out(elf.format);
    while (out.size() < kSize) out.Word(changes[address + out.size()]);
    elf.program_headers.push_back(
        {PT_LOAD, static_cast<uint32_t>(rights), address, address, address, kSize, kSize, 1});
    elf.Add({.name = rights == PF_W ? ".noptrdata" : ".other",
             .flags = SHF_ALLOC,
             .address = address,
             .offset = address,
             .contents = std::move(out).Finish()});
  }
  elf.Add({.name = ".rela.dyn",
           .type = SHT_RELA,
           .flags = SHF_ALLOC,
           .address = 0x4000,
           .contents = std::move(relocations).Finish()});
  return *WriteElf(elf);
}

// The sections of code, or what is wrong.
std::string Find(const Buffer& bytes) {
  const Result<std::optional<ModuleData>> found = FindModuleData(*ElfFile::Parse(bytes));
  if (!found) return found.error().message;
  if (!*found) return "no table";
  std::string text;
  for (const auto& [begin, end, address] : (*found)->text)
    text += fmt::format("{:x}-{:x}@{:x} ", begin, end, address.value);
  return text;
}

TEST(ModuleData, IsFoundAndTrustedOnlyIfItsWordsAgree) {
  const char* const sound = "0-100@1000 ";
  const char* const missing = "a part of it is missing";
  const char* const no_code = "it does not tell where the code lies";
  const auto names_at = [](uint64_t offset) {
    return Memory{{kTable + 32, offset}, {Word(1), kTable + offset}};
  };
  const auto second_section = [](uint64_t begin, uint64_t end, uint64_t address) {
    return Memory{{Word(42), 2}, {kMap + 24, begin}, {kMap + 32, end}, {kMap + 40, address}};
  };
  // As from Go 1.26 on.
  const auto data_at = [](uint64_t word, uint64_t begin, uint64_t end) {
    return Memory{{Word(41), 0},
                  {Word(word), begin},
                  {Word(word + 1), end},
                  {Word(word + 2), kMap},
                  {Word(word + 3), 1}};
  };
  const std::vector<std::pair<Memory, const char*>> rows = {
      {{}, sound},
      {{{kTable, Header(0xfffffffa)}}, "no table"},
      {{{kTable, Header(0x1fffffff1)}}, "no table"},
      {{{kTable, Header(0xfffffff1, 1, 4)}}, "no table"},
      {{{kTable, Header(0xfffffff1, 0)}}, missing},
      {{{Word(13), kTable}}, "no table"},
      {names_at(39), "no table"},
      {names_at(40), sound},
      {names_at(168), sound},
      {names_at(169), "no table"},
      {{{kTable + 8, 50'000'000}}, missing},
      {{{kTable + 8, 50'000'001}}, "50000001 functions are over the limit of 50000000"},
      {{{Word(14), 11}}, missing},
      {{{Word(11), 0x400}}, missing},
      {data_at(52, kEndOfTable, kEndOfTable), sound},
      {data_at(53, kEndOfTable, kEndOfTable), no_code},
      {data_at(43, kEndOfTable + 63, kMap), sound},
      {data_at(43, kEndOfTable + 64, kMap), no_code},
      {data_at(43, kEndOfTable, kEndOfTable - 1), no_code},
      {{{Word(42), 0}}, no_code},
      {{{kMap + 16, kCode + 1}}, no_code},
      {{{Word(23), kCode + 0x400}}, "0-400@1000 "},
      {{{Word(23), kCode + 0x401}}, no_code},
      {second_section(0x10, 0x20, kCode + 0x10), "0-10@1000 10-20@1010 "},
      {second_section(0x10, 0x10, kCode + 0x10), "0-10@1000 10-10@1010 "},
      {second_section(0x0f, 0x20, kCode + 0x10), no_code},
      {second_section(0x10, 0x20, kCode + 0x0f), no_code},
      {second_section(0x10, 0x0f, kCode + 0x10), no_code},
      {second_section(0x10, 0x20, kTable), no_code},
      {second_section(0x10, 0x20, 0x9000), no_code},
      {second_section(0x9000, 0x9010, kCode + 0x10), no_code},
  };
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const bool is_relocated : {false, true})
      EXPECT_EQ(Find(Link(rows[row].first, is_relocated)), rows[row].second)
          << row << ' ' << is_relocated;
  }
}

// The function `f` has four bytes of its own, four of `in`, and four of padding. C code follows.
struct Sample {
  // Places in `words`.
  enum Field : uint8_t {
    kStart = 0,
    kRecord = 1,
    kStartOfC = 2,
    kEnd = 4,
    kStartAgain = 5,
    kStackRuns = 9,
    kFileRuns = 10,
    kLineRuns = 11,
    kInlineRuns = 18,
    kTree = 22,
    kStartOfCAgain = 23,
    kNameOfC = 24,
    kStackRunsOfC = 27,
    kSlotsOfC = 33,
    kCallOffset = 36,
  };
  // Places in `runs`.
  enum Run : uint8_t {
    kZeros = 1,
    kLines = 4,
    kCalls = 9,
    kTooLong = 16,
    kFull = 19,
    kNegative = 22
  };

  [[nodiscard]] Table MakeTable() const {
    const Bytes all(reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size());
    return Table({std::endian::native,
                  true,
                  1,
                  2,
                  AsBytes("f\0in\0c\0p(.text)\0operator()\0a(.b\0"sv),
                  AsBytes("\0\0\0\0"sv),
                  AsBytes("a.go\0"sv),
                  runs,
                  all.first(4 * 34),
                  all.subspan(4 * 34),
                  {text}});
  }

  // clang-format off
  std::vector<uint32_t> words = {
      4, 20, 16, 92, 24,                                     // The list.
      4, 0, 0, 0, kZeros, kZeros, kLines, 3, 0, 2, 4 << 24,  // The record of `f`.
      0, 0, kCalls, ~0U, ~0U, ~0U, 0,                        // Its slots.
      16, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0,                      // The record of the C code.
      0, 2, 0, 3};                                           // The call of `in`.
  Buffer runs = {0,  2, 8, 0,  12, 4, 2, 4, 0,  0, 4, 2, 4, 1, 4, 0,  2, 13, 0,  2, 12, 0,  1, 8, 0};
  // clang-format on
  TextSection text{4, 24, ElfAddress(100)};
};

std::vector<Frame> FramesAt(const Table& table, uint64_t address) {
  std::vector<Frame> frames;
  table.AddFrames(ElfAddress(address), frames);
  return frames;
}

// The functions with their bytes, and the frames in the inlined call with their declarations.
std::string Describe(const Table& table) {
  std::string text;
  for (const Table::Function& function : table.Functions())
    text += fmt::format("{}-{} ", function.code.first.value, function.code.last.value);
  for (const Frame& frame : FramesAt(table, 104))
    text += fmt::format("{}@{}:{} ", frame.function, frame.declaration_line, frame.line);
  return text;
}

TEST(Table, ADamagedFieldCostsOnlyWhatDependsOnIt) {
  using enum Sample::Field;
  using enum Sample::Run;
  const std::vector<std::pair<std::map<int, uint32_t>, const char*>> rows = {
      {{}, "100-107 112-119 in@3:6 f@2:5 "},
      {{{kRecord, 999}}, "112-119 "},
      {{{kStartAgain, 5}}, "112-119 "},
      {{{kStart, 3}, {kStartAgain, 3}}, "112-119 "},
      {{{kStartOfC, 4}, {kStartOfCAgain, 4}}, "100-119 "},
      {{{kStartOfC, 24}, {kStartOfCAgain, 24}, {kEnd, 30}}, "100-107 in@3:6 f@2:5 "},
      {{{kEnd, 15}}, "100-107 in@3:6 f@2:5 "},
      {{{kEnd, 99}}, "100-107 112-119 in@3:6 f@2:5 "},
      {{{kSlotsOfC, 1 << 24}}, "100-107 in@3:6 f@2:5 "},
      {{{kStackRuns, kFull}}, "100-111 112-119 in@3:6 f@2:5 "},
      {{{kStackRuns, kTooLong}}, "112-119 in@3:6 f@2:5 "},
      {{{kStackRuns, kCalls}, {kStartOfC, 12}}, "in@3:6 f@2:5 "},
      {{{kStackRuns, 999}}, "112-119 in@3:6 f@2:5 "},
      {{{kFileRuns, kNegative}}, "100-107 112-119 "},
      {{{kLineRuns, kNegative}}, "100-107 112-119 "},
      {{{kLineRuns, kZeros}}, "100-107 112-119 in@3:0 f@2:0 "},
      // A broken chain leaves one line, without a function.
      {{{kInlineRuns, 999}}, "100-107 112-119 @0:6 "},
      {{{kInlineRuns, kNegative}, {kTree, 32}}, "100-107 112-119 @0:6 "},
      {{{kTree, 4}}, "100-107 112-119 @0:6 "},
      {{{kTree, ~0U}}, "100-107 112-119 @0:6 "},
      {{{kCallOffset, 4}}, "100-107 112-119 @0:6 "},
      {{{kCallOffset, 8}}, "100-107 112-119 @0:6 "},
      {{{kStartOfC, 12}, {kCallOffset, 8}, {kFileRuns, kFull}, {kLineRuns, kFull}},
       "100-107 @0:0 "},
  };
  for (size_t row = 0; row < rows.size(); ++row) {
    Sample sample;
    for (const auto& [field, value] : rows[row].first) sample.words[field] = value;
    EXPECT_EQ(Describe(sample.MakeTable()), rows[row].second) << row;
  }
}

TEST(Table, RunsDoNotReachOutOfTheirSection) {
  Sample sample;
  sample.text.end = 10;
  const Table table = sample.MakeTable();
  for (uint64_t address = 99; address < 108; ++address) {
    const bool is_inside = address >= 100 && address < 106;
    EXPECT_EQ(table.StackUseAt(ElfAddress(address)).has_value(), is_inside) << address;
  }
}

TEST(Table, RunsDoNotReachPastTheEndOfTheList) {
  Sample sample;
  sample.words[Sample::kEnd] = 20;
  sample.words[Sample::kStackRunsOfC] = Sample::kFull;
  EXPECT_EQ(sample.MakeTable().StackUseAt(ElfAddress(115)), 0U);
  EXPECT_EQ(sample.MakeTable().StackUseAt(ElfAddress(116)), std::nullopt);
}

TEST(Table, LimitsInlinedCallsAtOneAddress) {
  Sample sample;
  sample.text.end = sample.words[Sample::kStartOfC] = sample.words[Sample::kEnd] = 999;
  sample.words.resize(34);
  sample.words[Sample::kFileRuns] = sample.words[Sample::kLineRuns] = 1;
  sample.words[Sample::kInlineRuns] = 5;
  sample.runs = {0, 2, 0x80, 4, 0, 0, 1};
  // Each byte is inlined into the one before it.
  for (uint32_t offset = 0; offset < 257; ++offset) {
    sample.runs.insert(sample.runs.end(), {2, 1});
    sample.words.insert(sample.words.end(), {0, 2, offset, 3});
  }
  EXPECT_EQ(FramesAt(sample.MakeTable(), 100 + 256).size(), 257U);
  EXPECT_EQ(FramesAt(sample.MakeTable(), 100 + 257).size(), 1U);
  // The first call is now said to be inlined into the second.
  sample.words[Sample::kCallOffset] = 2;
  sample.words[Sample::kCallOffset + 4] = 0;
  EXPECT_EQ(FramesAt(sample.MakeTable(), 101).size(), 1U);
}

TEST(AddSymbols, AddsWhatNoSizedFunctionNames) {
  using enum SymbolType;
  // A symbol that `f` has already, the name of the C code, and the symbols that are added.
  const std::vector<std::tuple<SymbolType, uint64_t, uint32_t, uint32_t, const char*>> rows = {
      {kFunction, 8, 0, 5, "c/0 "},     {kFunction, 0, 0, 5, "f/8 c/0 "},
      {kObject, 8, 0, 5, "f/8 c/0 "},   {kFunction, 8, kAbsoluteRegion, 5, "f/8 c/0 "},
      {kFunction, 8, 0, 7, ""},         {kFunction, 8, 0, 16, "operator()/0 "},
      {kFunction, 8, 0, 27, "a(.b/0 "}, {kFunction, 8, 0, 999, ""},
  };
  for (const auto& [type, size, region, name, expected] : rows) {
    Sample sample;
    sample.words[Sample::kNameOfC] = name;
    SymbolSet set;
    set.regions.push_back({{ElfAddress(0), ElfAddress(999)}});
    for (const uint64_t value : {300, 200, 100})
      set.symbols.push_back({.value = value, .size = size, .region = region, .type = type});
    ASSERT_TRUE(AddSymbols(sample.MakeTable(), set));
    std::string added;
    for (size_t i = 3; i < set.symbols.size(); ++i)
      added += fmt::format("{}/{} ", set.names.Get(set.symbols[i].name), set.symbols[i].size);
    EXPECT_EQ(added, expected);
  }
}

}  // namespace
}  // namespace sanesym::go
