// Debug data that no compiler writes: damaged, or built to cost too much.
#include "core/dwarf/reader.h"

#include <gtest/gtest.h>

#include <array>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/base/limits.h"
#include "core/dwarf/intervals.h"
#include "core/dwarf/symbol_names.h"

namespace sanesym::dwarf {
namespace {

using namespace std::string_literals;

std::string Number(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string WithLength(const std::string& bytes) { return Number(bytes.size(), 4) + bytes; }

std::string Repeat(const std::string& bytes, size_t count) {
  std::string all;
  while (count-- != 0) all += bytes;
  return all;
}

// Each is a code, a tag, whether it has children, and pairs of attribute and form.
std::string Abbreviations() {
  return "\x01\x11\x01\x10\x17\x11\x01\x12\x06\0\0"    // Unit: lines, low, high.
         "\x02\x2e\x01\x03\x08\x11\x01\x12\x06\0\0"    // Function: name, low, high.
         "\x03\x1d\x01\x31\x13\x11\x01\x12\x06\0\0"    // Inline: origin, low, high.
         "\x04\x11\x00\x10\x17\0\0"                    // Unit: lines.
         "\x05\x1d\x00\x55\x17\0\0"                    // Inline: ranges.
         "\x06\x13\x01\x01\x13\0\0"                    // Structure: sibling.
         "\x7f\x2e\x00\x03\x16\x11\x01\x12\x06\0\0"s;  // Function: indirect name, low, high.
}

constexpr uint64_t kSize = 0x100;
constexpr uint64_t kFirst = 0x1000;
constexpr uint64_t kSecond = kFirst + kSize;
// The positions in a unit of its first child, and of the first child of a function named "f".
constexpr uint64_t kChild = 28;
constexpr uint64_t kGrandchild = kChild + 15;

std::string CodeAt(uint64_t low) { return Number(low, 8) + Number(kSize, 4); }
std::string Function(uint64_t low, const std::string& children = "") {
  return "\x02"s + "f\0"s + CodeAt(low) + children + '\0';
}
std::string OpenInline(uint64_t origin) { return "\x03" + Number(origin, 4) + CodeAt(kFirst); }
std::string SetAddress(uint64_t address) { return "\0\x09\x02"s + Number(address, 8); }
// One row, of line 7.
std::string Sequence(uint64_t low) {
  return SetAddress(low) + "\x03\x06\x01\x02\x80\x02\0\x01\x01"s;
}

class Sample : public SectionSource, public Program {
 public:
  Sample() { (*this)[Section::kAbbrev] = Abbreviations() + '\0'; }

  std::string& operator[](Section section) { return sections_[static_cast<size_t>(section)]; }

  std::string AddLines(const std::string& program) {
    std::string offset = Number((*this)[Section::kLine].size(), 4);
    const std::string header =
        "\x01\x01\x01\xfb\x0e\x0a\0\x01\x01\x01\x01\0\0\0\x01\0a.c\0\0\0\0\0"s;
    (*this)[Section::kLine] += WithLength("\x04\0"s + WithLength(header) + program);
    return offset;
  }
  void AddRawUnit(const std::string& entries, uint64_t abbreviations = 0) {
    (*this)[Section::kInfo] += WithLength("\x04\0"s + Number(abbreviations, 4) + '\x08' + entries);
  }
  void AddUnit(uint64_t low, const std::string& children) {
    AddRawUnit('\x01' + AddLines(Sequence(low)) + CodeAt(low) + children + '\0');
  }

  [[nodiscard]] Reader MakeReader() const {
    const Extent code{ElfAddress(kFirst), ElfAddress(0xffffff)};
    return {*this, *this, {&code, 1}, false};
  }
  // The frames as "function:line", innermost first.
  [[nodiscard]] static std::string Chain(const Reader& reader, uint64_t address) {
    std::vector<Frame> frames;
    reader.Lookup(ElfAddress(address), frames);
    std::string chain;
    for (const Frame& frame : frames) {
      chain += std::string(frame.function) + ':' + std::to_string(frame.line) + ' ';
    }
    return chain;
  }
  [[nodiscard]] std::string Chain(uint64_t address) const { return Chain(MakeReader(), address); }

  // The answer for the first unit, which must leave a sound second unit its own.
  std::string ChainBeforeSoundUnit() {
    AddUnit(kSecond, Function(kSecond));
    const Reader reader = MakeReader();
    std::string chain = Chain(reader, kFirst);
    EXPECT_EQ(Chain(reader, kSecond), "f:7 ");
    return chain;
  }

  std::endian order() const override { return std::endian::little; }
  uint64_t Size(Section section) const override { return Read(section, 0).size(); }
  Bytes Read(Section section, uint64_t /*length*/) const override {
    return AsBytes(sections_[static_cast<size_t>(section)]);
  }
  void Note(const std::string& text) const override {
    const std::lock_guard lock(mutex_);
    notes += text;
  }

  mutable std::string notes;

 private:
  std::array<std::string, kSectionCount> sections_;
  mutable std::mutex mutex_;
};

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

TEST(Reader, LimitsNesting) {
  for (const size_t depth : {kMaxDwarfNesting - 1, 100 * kMaxDwarfNesting}) {
    Sample sample;
    sample.AddUnit(kFirst,
                   Function(kFirst, Repeat(OpenInline(kChild), depth) + std::string(depth, '\0')));
    EXPECT_EQ(sample.ChainBeforeSoundUnit(),
              depth < kMaxDwarfNesting ? "f:7 " + Repeat("f:0 ", depth) : "");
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
  EXPECT_EQ(WithoutCloneSuffix("_ZN4a..b17h0123456789abcdefE.llvm.7"),
            "_ZN4a..b17h0123456789abcdefE");
}

}  // namespace
}  // namespace sanesym::dwarf
