// Debug data that no compiler writes: damaged, or built to cost too much.
#include "core/dwarf/reader.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "core/base/limits.h"
#include "core/dwarf/intervals.h"
#include "core/dwarf/symbol_names.h"
#include "core/dwarf/test_sample.h"

namespace sanesym::dwarf {
namespace {

TEST(Reader, EndsRangesBeforeTheirLastAddress) {
  Sample sample;
  sample.AddUnit(kFirst, Function(kFirst, OpenInline(kChild) + '\0'));
  EXPECT_EQ(sample.Chain(kFirst - 1), "");
  EXPECT_EQ(sample.Chain(kSecond - 1), "f:7 f:0 ");
  EXPECT_EQ(sample.Chain(kSecond), "");
  EXPECT_EQ(sample.notes, "");
}

TEST(Reader, ReadsSparseCodesAndIndirectForms) {
  Sample sample;
  sample.AddUnit(kFirst, "\x7f\x08g\0"s + CodeAt(kFirst));
  EXPECT_EQ(sample.Chain(kFirst), "g:7 ");
}

TEST(Reader, FindsAUnitWithoutRangesByItsLines) {
  Sample sample;
  sample.AddRawUnit('\x04' + sample.AddLines(Sequence(kFirst)));
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), ":7 ");
}

TEST(Reader, IgnoresRowsThatRunFromATombstoneIntoCode) {
  for (const uint64_t tombstone : {uint64_t{0}, uint64_t{1}, UINT64_MAX, UINT64_MAX - 1}) {
    for (const std::string& first_row : {"\x01"s, ""s}) {
      Sample sample;
      const std::string rest = "\x09\x10\x10\x01\x09\x00\x10\0\x01\x01"s;
      sample.AddRawUnit('\x04' + sample.AddLines(SetAddress(tombstone).append(first_row) + rest));
      EXPECT_EQ(sample.Chain(kFirst + 0x80), "") << tombstone << first_row.size();
    }
  }
}

TEST(Reader, LeavesACycleOfOriginsUnnamed) {
  Sample sample;
  sample.AddUnit(kFirst, Function(kFirst, OpenInline(kGrandchild) + '\0'));
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), ":7 f:0 ");
}

TEST(Reader, DoesNotFollowASiblingBackwards) {
  Sample sample;
  sample.AddUnit(kFirst, '\x06' + Number(kChild, 4) + '\0' + Function(kFirst));
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), "f:7 ");
}

TEST(Reader, RefusesAnUnknownAbbreviation) {
  Sample sample;
  sample.AddUnit(kFirst, Function(kFirst) + '\x55');
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), "");
  EXPECT_EQ(sample.notes, "damage in the entries of the unit at 0x0");
}

TEST(Reader, TakesOnlyAFewZerosAfterTheEntriesForPadding) {
  for (const size_t zeros : {7, 8}) {
    Sample sample;
    sample.AddUnit(kFirst, Function(kFirst) + std::string(zeros, '\0'));
    EXPECT_EQ(sample.ChainBeforeSoundUnit(), zeros < 8 ? "f:7 " : "");
  }
}

TEST(Reader, LimitsNesting) {
  for (const size_t depth : {kMaxDwarfNesting, kMaxDwarfNesting + 1, 100 * kMaxDwarfNesting}) {
    Sample sample;
    sample.AddUnit(kFirst,
                   Function(kFirst, Repeat(OpenInline(kChild), depth) + std::string(depth, '\0')));
    EXPECT_EQ(sample.ChainBeforeSoundUnit(),
              depth <= kMaxDwarfNesting ? "f:7 " + Repeat("f:0 ", depth) : "");
  }
}

TEST(Reader, LimitsAttributesReferencesNamesAndPaths) {
  for (const size_t excess : {0, 1}) {
    Sample attributes, references, name, path;
    for (Sample* sample : {&attributes, &references, &name}) sample->OpenWithLines();
    Attributes many(kMaxDwarfAttributes - 3 + excess, {0x1c, 0x1e, std::string(16, 'x')});
    many.push_back(Name("f"));
    attributes.AddFunction(many);
    EXPECT_EQ(attributes.Chain(kFirst), excess ? "" : "f:7 ");

    Attribute link = Name("f");
    for (size_t hops = 0; hops < kMaxDwarfReferenceHops + excess; ++hops)
      link = Specification(references.Add(kFunctionTag, {link}));
    references.AddFunction({link});
    EXPECT_EQ(references.Chain(kFirst), excess ? ":7 " : "f:7 ");

    name.AddFunction({Name(std::string(kMaxNameBytes + excess, 'x'))});
    EXPECT_EQ(name.Chain(kFirst).find(':'), excess ? 0 : kMaxNameBytes);

    path.Open(
        {Lines(path.AddLines(Sequence(kFirst), std::string(kMaxSourcePathBytes + excess, 'x')))});
    const Reader reader = path.MakeReader();
    std::vector<Frame> frames;
    reader.Lookup(ElfAddress(kFirst), frames);
    EXPECT_EQ(frames.at(0).file.size(), excess ? 0 : kMaxSourcePathBytes);
  }
}

TEST(Reader, ReadsANameInEachFormOrGivesNone) {
  const std::vector<std::tuple<uint64_t, std::string, std::string>> rows = {
      {0x0e, Number(2, 4), "g:7 "},
      {0x0e, Number(4, 4), ":7 "},  // It has no end.
      {0x27, Number(0x10203, 3), "g:7 "},
      {0x27, Number(0x10204, 3), ":7 "},
      {0x1d, Number(0, 4), "far:7 "},
      {0x16, "\x16", ""},  // Indirect twice.
      {0x2d, "", ""},      // No such form.
  };
  for (const auto& [form, value, chain] : rows) {
    Sample sample, supplement;
    supplement[Section::kStr] = "far\0"s;
    sample.supplement = &supplement;
    sample[Section::kStr] = "f\0g\0h"s;
    sample[Section::kStrOffsets] = std::string(0x10203 * 4, '\0') + Number(2, 4);
    sample.OpenWithLines();
    sample.AddFunction({{0x03, form, value}});
    EXPECT_EQ(sample.Chain(kFirst), chain) << form;
  }
}

TEST(Reader, FollowsAReferenceIntoTheSupplement) {
  Sample sample, supplement;
  supplement.Open({});
  sample.OpenWithLines();
  sample.AddFunction({{0x31, 0x1c, supplement.Add(kFunctionTag, {Name("far")})}});
  EXPECT_EQ(sample.Chain(kFirst), ":7 ");
  sample.supplement = &supplement;
  EXPECT_EQ(sample.Chain(kFirst), "far:7 ");
}

TEST(Reader, PassesOverHalfARangeAndASiblingThatIsNoReference) {
  Sample sample;
  sample.OpenWithLines();
  sample.Add(kStructureTag, {Constant(0x01, 999)}, sample.Entry(kVariableTag, {}));
  sample.AddFunction({Name("f")}, sample.Entry(kInlineTag, {Low(kFirst)}) +
                                      sample.Entry(kInlineTag, {Length(kSize)}));
  EXPECT_EQ(sample.Chain(kFirst), "f:7 ");
}

TEST(Reader, SaysWhichFieldOfAHeaderIsDamaged) {
  using enum Section;
  const auto in = [](const std::string& part) {
    return "damage in the " + part + " of the unit at 0x0";
  };
  const std::vector<std::tuple<Section, size_t, char, std::string>> rows = {
      {kInfo, 1, 1, "the unit at 0x0 runs past the end of .debug_info"},
      {kInfo, 4, 6, in("header")},                 // The version.
      {kInfo, 6, 2, ""},                           // A type unit is no damage.
      {kInfo, 6, 6, ""},                           // Nor is a split one.
      {kInfo, 7, 3, in("header")},                 // The size of an address.
      {kInfo, 13, 9, in("header")},                // The root's abbreviation.
      {kLine, 4, 6, in("list of source files")},   // The version.
      {kLine, 14, 0, in("list of source files")},  // The range of lines.
      {kLine, 40, 1, in("list of source files")},  // The end of the list.
      {kLine, 60, 9, in("line table")},            // The end of the sequence.
  };
  for (const auto& [section, at, byte, note] : rows) {
    Sample sample;
    sample.OpenWithLines({Low(kFirst), Length(kSize)}, 5);
    sample.AddFunction({Name("f")});
    ASSERT_EQ(sample.Chain(kFirst), "f:7 ");
    sample[section].at(at) = byte;
    EXPECT_EQ(sample.Chain(kFirst), "") << at;
    EXPECT_EQ(sample.notes, note) << at;
  }
}

TEST(Reader, FindsAUnitWithDamagedRangesByItsLines) {
  Sample sample;
  sample[Section::kInfo] = Number(0, 4);  // Padding.
  sample.OpenWithLines({{0x55, 0x17, Number(0, 4)}});
  EXPECT_EQ(sample.Chain(kFirst), ":7 ");
  EXPECT_EQ(sample.notes, "damage in the ranges of the unit at 0x4");
}

TEST(Reader, UsesOnlyArangesOfAKnownLayout) {
  for (const auto& [version, size, segment, is_known] : {std::tuple(2, 8, 0, true),
                                                         {2, 4, 0, true},
                                                         {3, 8, 0, false},
                                                         {2, 2, 0, false},
                                                         {2, 8, 1, false}}) {
    Sample sample;
    // Its own range does not lead to the unit.
    sample.OpenWithLines({Low(kSecond), Length(1)});
    sample[Section::kAranges] =
        WithLength(Number(version, 6) + Number(size, 1) + Number(segment, 5) +
                   Number(kFirst, size) + Number(kSize, size));
    EXPECT_EQ(sample.Chain(kFirst), is_known ? ":7 " : "") << version << size << segment;
  }
}

TEST(Reader, ListsEachAddressWhereTheAnswerChanges) {
  Sample sample;
  sample.code.last = ElfAddress(kFirst + 99);
  const auto code = [](const char* name, uint64_t at, uint64_t length) {
    return Attributes{Name(name), Low(kFirst + at), Length(length)};
  };
  const std::string rows =
      SetAddress(kFirst + 8) + "\x01\x02\x18\x03\x01\x01\x02\x08\x03\x01\x01\x02\x1a\0\x01\x01"s;
  sample.Open(
      {Lines(sample.AddLines(rows + Sequence(kFirst + 80))), Low(kFirst + 10), Length(200)});
  // Only a second reading looks past a sibling, and finds the nested function.
  const std::string nested = sample.Entry(kFunctionTag, code("nested", 40, 20),
                                          sample.Entry(kInlineTag, code("b", 44, 4)));
  Attributes host = code("host", 12, 24);
  host.push_back({0x01, 0x13, "SIBL"});
  sample.Add(kFunctionTag, host, sample.Entry(kInlineTag, code("a", 16, 4)) + nested);
  std::string& info = sample[Section::kInfo];
  info.replace(info.find("SIBL"), 4, Number(info.size() - 1, 4));

  const Reader reader = sample.MakeReader();
  std::set<uint64_t> listed;
  EXPECT_TRUE(reader.FindBoundaries(
      [&](std::span<uint64_t> some) { listed.insert(some.begin(), some.end()); }));
  EXPECT_EQ(Sample::Chain(reader, kFirst + 44), "b:3 nested:0 ");
  for (uint64_t at = kFirst; at < kSecond; ++at)
    EXPECT_TRUE(listed.contains(at) || Sample::Chain(reader, at) == Sample::Chain(reader, at - 1))
        << at;
}

// A split function with a variable. None of the unit's parts is the first of its section.
void Pack(int version, bool ranges_are_split, Sample& program, Sample& package) {
  using enum Section;
  const std::string id = Number(77, 8);
  const auto table = [](const std::string& list) {
    return std::string(12, 'h') + Number(4, 4) + list;
  };
  const Attribute lines = Lines(program.AddLines(Sequence(kFirst)));
  if (version == 4) {
    program.Open({lines, {0x2131, 0x07, id}, Constant(0x2132, 3)});
    program[kRanges] = "---" + Number(kFirst, 8) + Number(kSecond, 8) + std::string(16, '\0');
    package.Open({{0x2131, 0x07, id}});
    package[kLoc] = "\x03\0\x01\0\0\0\x02\0\x91\x08\0"s;
  } else {
    program.Open({lines, Constant(0x74, 12)}, 5, 4, id);
    (ranges_are_split ? package : program)[kRngLists] =
        table('\x07' + Number(kFirst, 8) + Leb(kSize) + '\0');
    package.Open({}, 5, 5, id);
    package[kLocLists] = table("\x05\x02\x91\x08\0"s);
  }
  const auto list = [&](uint64_t name, uint64_t form) {
    return version == 4 ? Attribute{name, 0x17, Number(0, 4)} : Attribute{name, form, "\0"s};
  };
  package[kStr] = "-\0f\0"s;
  package[kStrOffsets] = std::string(version == 4 ? 0 : 8, 'h') + Number(2, 4);
  package.Add(kFunctionTag, {{0x03, 0x1a, "\0"s}, list(0x55, 0x23)},
              package.Entry(kVariableTag, {list(0x02, 0x22)}));
  std::string columns, offsets, sizes;
  for (const auto& [column, section] : {std::pair(1, kInfo),
                                        {3, kAbbrev},
                                        {5, version == 4 ? kLoc : kLocLists},
                                        {6, kStrOffsets},
                                        {8, kRngLists}}) {
    columns += Number(column, 4);
    offsets += Number(100 * column, 4);
    sizes += Number(package[section].size(), 4);
    package[section].insert(0, 100 * column, '\xff');
  }
  // Of three slots for the ID, one is empty and one names a row that is not there.
  package[kCuIndex] = Number(5, 4) + Number(5, 4) + Number(1, 4) + Number(3, 4) + Repeat(id, 3) +
                      Number(0, 4) + Number(1, 4) + Number(2, 4) + columns + offsets + sizes;
  program.package = &package;
}

TEST(Reader, FindsEachPartOfAUnitInAPackage) {
  for (const auto& [version, ranges_are_split] : {std::pair(4, false), {5, false}, {5, true}}) {
    Sample program, package;
    Pack(version, ranges_are_split, program, package);
    EXPECT_EQ(program.Chain(kFirst), "f:7 ") << version << ranges_are_split;
    EXPECT_EQ(program.MakeReader().LocalsAt(ElfAddress(kFirst)).at(0).frame_offset, 8);
    EXPECT_EQ(program.notes, "");
    package[Section::kCuIndex].pop_back();
    EXPECT_EQ(program.Chain(kFirst), ":7 ");
    EXPECT_TRUE(program.notes.starts_with("damage in .debug_cu_index"));
  }
}

TEST(Reader, RefusesASplitUnitThatTheSymbolsContradict) {
  // With `is_low`, discarded code reaches over the function's start.
  for (const auto& [is_low, name, begin, end, is_inferred, is_refused] : {
           std::tuple(false, "g", kFirst, kSecond, false, false),
           {false, "g", kFirst, kSecond - 1, false, true},
           {false, "g", kFirst - 1, kSecond, false, true},
           {false, "g", kFirst, kSecond - 1, true, false},
           {true, "f", kFirst, kSecond - 1, false, true},
           {true, "g", kFirst, kSecond - 1, false, false},
           {true, "f", kFirst - 1, kSecond, false, false},
       }) {
    Sample program, package;
    Pack(5, true, program, package);
    program[Section::kLine].clear();
    program.AddLines(Sequence(kFirst) +
                     Repeat(SetAddress(0) + '\x02' + Leb(kSecond) + "\0\x01\x01"s, is_low));
    program.AddSymbol(name, begin, end, is_inferred);
    EXPECT_NE(program.Chain(kFirst), "");
    EXPECT_EQ(program.notes.contains("of another build"), is_refused) << is_low << name << begin;
  }
}

// Each of these would take 10^10 steps if shared tables were read once for each of their users.
constexpr size_t kMany = 100'000;

TEST(Reader, LimitsEntriesThatShareARangeList) {
  Sample sample;
  sample[Section::kRanges] = Repeat(Number(0, 8) + Number(1, 8), kMany) + std::string(16, '\0');
  sample.AddUnit(kFirst, Function(kFirst, Repeat('\x05' + Number(0, 4), kMany)));
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), "");
  EXPECT_EQ(sample.notes, "damage in the inlined calls of the unit at 0x0");
}

TEST(Reader, LimitsUnitsThatShareALineProgram) {
  Sample sample;
  const std::string lines = sample.AddLines(std::string(kMany, '\x06') + Sequence(kFirst));
  for (size_t i = 0; i < kMany; ++i) sample.AddRawUnit('\x04' + lines);
  sample.AddUnit(kSecond, Function(kSecond));
  EXPECT_EQ(sample.Chain(kSecond), "f:7 ");
  EXPECT_NE(sample.notes.find("damage in the line table"), std::string::npos);
}

TEST(Reader, LimitsUnitsWithOverlappingAbbreviations) {
  Sample sample;
  const std::string abbreviation = "\x01\x11\0\0\0"s;
  const size_t start = sample[Section::kAbbrev].size();
  sample[Section::kAbbrev] += Repeat(abbreviation, kMany);
  sample.AddUnit(kFirst, Function(kFirst));
  for (size_t i = 0; i < kMany; ++i) sample.AddRawUnit("\x01", start + i * abbreviation.size());
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), "f:7 ");
}

TEST(Reader, FallsBackFromWrongAranges) {
  Sample sample;
  sample[Section::kAranges] = WithLength("\x02\0"s + Number(5, 4) + "\x08\0\0\0\0\0"s +
                                         Number(kFirst, 8) + Number(2 * kSize, 8));
  sample.AddUnit(kFirst, Function(kFirst));
  EXPECT_EQ(sample.ChainBeforeSoundUnit(), "f:7 ");
  EXPECT_EQ(sample.notes, "damage in the header of the unit at 0x5");
}

TEST(Reader, KeepsASoundUnitWhateverByteOfTheNextIsDamaged) {
  for (const Section section : {Section::kInfo, Section::kLine}) {
    Sample sample;
    sample.AddUnit(kSecond, Function(kSecond));
    const size_t sound = sample[section].size();
    sample.AddUnit(kFirst, Function(kFirst, OpenInline(kChild) + '\0'));
    for (size_t at = sound; at < sample[section].size(); ++at) {
      for (const char flip : {'\x01', '\x80', '\xff'}) {
        sample[section][at] ^= flip;
        const Reader reader = sample.MakeReader();
        reader.Prepare({ElfAddress(kFirst)});
        EXPECT_EQ(Sample::Chain(reader, kSecond), "f:7 ") << at;
        sample[section][at] ^= flip;
      }
    }
  }
}

TEST(Reader, AnswersManyThreadsAtOnce) {
  constexpr uint64_t kEnd = kFirst + 500 * kSize;
  Sample sample;
  for (uint64_t low = kFirst; low < kEnd; low += kSize) sample.AddUnit(low, Function(low));
  const Reader reader = sample.MakeReader();
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (uint64_t at = kFirst; at < kEnd; at += kSize)
        EXPECT_EQ(Sample::Chain(reader, at), "f:7 ");
    });
  }
}

TEST(IntervalIndex, FindsWhatAScanFinds) {
  std::mt19937 random(1);
  std::vector<Interval> intervals;
  for (uint32_t owner = 0; owner < 300; ++owner) {
    const uint64_t begin = random() % 2000;
    intervals.push_back({begin, begin + 1 + random() % (owner % 20 == 0 ? 300 : 9), owner, 0});
  }
  const IntervalIndex index(intervals);
  for (uint64_t address = 0; address < 2400; ++address) {
    std::vector<bool> found(intervals.size());
    index.ForEachAt(address,
                    [&](const Interval& interval) { return found[interval.owner] = true; });
    for (const Interval& interval : intervals) {
      ASSERT_EQ(found[interval.owner], interval.begin <= address && address < interval.end);
    }
  }
}

TEST(SymbolNames, AllowForClonesVariantsAndShortNames) {
  const Frame plain{.function = "run", .name = "run"};
  EXPECT_TRUE(SymbolNamesFunction("run.isra.0.cold", plain));
  EXPECT_TRUE(SymbolNamesFunction("_ZN5rerunL3runEi", plain));
  EXPECT_FALSE(SymbolNamesFunction("_ZL5reruni", plain));
  EXPECT_FALSE(SymbolNamesFunction("runs", plain));
  const Frame constructor{.function = "_ZN1AC2Ev", .name = "A"};
  EXPECT_TRUE(SymbolNamesFunction("_ZN1AC1Ev", constructor));
  EXPECT_FALSE(SymbolNamesFunction("_ZN1AC1Ei", constructor));
  for (const auto& [a, b, are_variants] : {std::tuple("_ZN1AD1Ev", "_ZN1AD4Ev", true),
                                           {"_ZN1AD0Ev", "_ZN1AD2Ev", false},
                                           {"_ZN1AD2Ev", "_ZN1AD0Ev", false},
                                           {"_Z2B1v", "_Z2B2v", false},
                                           {"_Z2C1v", "_Z2C2i", false},
                                           {"ADC1", "ADC2", false}})
    EXPECT_EQ(AreVariants(a, b), are_variants) << a;
  EXPECT_FALSE(SymbolNamesFunction("try3run", plain));
  EXPECT_TRUE(SymbolNamesFunction("_ZN1AIiED1Ev", {.function = "~A<int>", .name = "~A<int>"}));
  EXPECT_EQ(WithoutCloneSuffix("_ZN4a..b17h0123456789abcdefE.llvm.7"),
            "_ZN4a..b17h0123456789abcdefE");
}

}  // namespace
}  // namespace sanesym::dwarf
