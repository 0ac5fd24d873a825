// Places and sizes of variables, in the ways of DWARF that the usual compilers leave out.
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/dwarf/test_sample.h"

namespace sanesym::dwarf {
namespace {

constexpr std::nullopt_t kUnknown = std::nullopt;

Attribute Expression(uint64_t name, const std::string& operations) {
  return {name, 0x18, Leb(operations.size()) + operations};
}
Attribute Location(const std::string& operations) { return Expression(0x02, operations); }
Attribute Type(const std::string& position) { return {0x49, 0x13, position}; }
Attribute FourBytes(Sample& sample) { return Type(sample.Add(0x24, {Constant(0x0b, 4)})); }

// Adds a function with this one variable. The answer's text is not to be used.
Variable Local(Sample& sample, const Attributes& variable, const Attributes& function = {}) {
  sample.AddFunction(function, sample.Entry(kVariableTag, variable));
  return sample.MakeReader().LocalsAt(ElfAddress(kFirst)).at(0);
}

TEST(Variables, AnOffsetCountsOnlyFromTheFrameBase) {
  // The base, the location and the offset.
  const std::vector<std::tuple<std::string, std::string, std::optional<int64_t>>> rows = {
      {"\x9c", "\x91\x78", -8},        {"\x9c", "\x91\x78\x06", kUnknown},
      {"\x9c", "\x91", kUnknown},      {"\x9c", "\x11\x08", kUnknown},
      {"\x50", "\x70\x08", 8},         {"\x50", "\x71\x08", kUnknown},
      {"\x6f", "\x8f\x08", 8},         {"\x50\x06", "\x70\x08", kUnknown},
      {"\x90\x20", "\x92\x20\x08", 8}, {"\x70", "\x92\x20\x08", kUnknown},
  };
  for (const auto& [base, location, offset] : rows) {
    Sample sample;
    sample.OpenWithLines();
    EXPECT_EQ(Local(sample, {Location(location)}, {Expression(0x40, base)}).frame_offset, offset)
        << testing::PrintToString(base + location);
  }
}

TEST(Variables, EachKindOfItemInAListLeadsToTheNext) {
  const std::string address(8, '\x7f'), zero(8, '\0');
  // The version, and an item up to its expression if it has one.
  const std::vector<std::tuple<int, std::string, bool>> rows = {
      {5, "\x01\x7f", false},
      {5, "\x02\x7f\x7f", true},
      {5, "\x03\x7f\x7f", true},
      {5, "\x04\x7f\x7f", true},
      {5, "\x05", true},
      {5, '\x06' + address, false},
      {5, '\x07' + address + address, true},
      {5, '\x08' + address + '\x7f', true},
      {5, "\x09\x7f\x7f", false},
      {4, zero + address, true},
      {4, address + zero, true},
      {4, std::string(8, '\xff') + address, false},
  };
  for (const auto& [version, item, has_expression] : rows) {
    const auto offset_in = [&](const std::string& list) {
      Sample sample;
      sample[version == 5 ? Section::kLocLists : Section::kLoc] = '-' + list;
      sample.OpenWithLines({}, version);
      return Local(sample, {{0x02, 0x17, Number(1, 4)}}).frame_offset;
    };
    SCOPED_TRACE(testing::PrintToString(item));
    const std::string two = Number(2, version == 5 ? 1 : 2);
    const std::string last = (version == 5 ? "\x05" : Repeat(address, 2)) + two + "\x91\x08";
    std::string first = item;
    if (has_expression) first += two + "\x11\x01";
    EXPECT_EQ(offset_in(first + last), 8);
    EXPECT_EQ(offset_in((first + std::string(version == 5 ? 1 : 16, '\0')).append(last)), kUnknown);
    EXPECT_EQ(offset_in((item + two).append("\x91\x04")) == 4, has_expression);
  }
}

TEST(Variables, AnArrayHasASizeIfAllItsBoundsAreConstant) {
  constexpr uint64_t kC = 0x0c, kFortran = 0x08;
  const Attribute lower = Constant(0x22, 3), upper = Constant(0x2f, 5), stride = Constant(0x51, 8);
  const Attribute huge{0x37, 0x07, Number(uint64_t{1} << 32, 8)};
  // The language, the attributes of the array and of its dimensions, and the size.
  const std::vector<
      std::tuple<uint64_t, Attributes, std::vector<Attributes>, std::optional<uint64_t>>>
      rows = {
          {kC, {}, {{upper}}, 24},
          {kFortran, {}, {{upper}}, 20},
          {kC, {}, {{lower, upper}, {Constant(0x37, 2)}}, 24},
          {kC, {}, {{lower, Constant(0x2f, 0)}}, 0},
          {kC, {}, {{Expression(0x22, "\x97"), upper}}, kUnknown},
          {kC, {}, {{lower}, {upper}}, kUnknown},
          {kC, {}, {{huge}, {huge}}, kUnknown},
          {kC, {}, {{upper, stride}}, kUnknown},
          {kC, {stride}, {{upper}}, kUnknown},
          {kC, {}, {}, kUnknown},
      };
  for (size_t row = 0; auto [language, array, dimensions, size] : rows) {
    Sample sample;
    sample.OpenWithLines({Language(language)});
    array.push_back(FourBytes(sample));
    std::string children;
    for (const Attributes& dimension : dimensions) children += sample.Entry(0x21, dimension);
    const Attribute type = Type(sample.Add(0x01, array, children));
    EXPECT_EQ(Local(sample, {type}).size, size) << row++;
  }
}

TEST(Variables, AnArrayWithOtherChildrenThanDimensionsHasNoSize) {
  Sample sample;
  sample.OpenWithLines();
  const Attribute element = FourBytes(sample);
  const std::string two = sample.Entry(0x21, {Constant(0x37, 2)});
  std::string variables;
  for (const std::string& rest : {sample.Entry(kStructureTag, {Constant(0x37, 2)}),
                                  sample.Entry(0x21, {Constant(0x37, 2)}, two)})
    variables += sample.Entry(kVariableTag, {Type(sample.Add(0x01, {element}, two + rest))});
  sample.AddFunction({}, variables);
  const std::vector<Variable> locals = sample.MakeReader().LocalsAt(ElfAddress(kFirst));
  EXPECT_EQ(locals.at(0).size, kUnknown);
  EXPECT_EQ(locals.at(1).size, kUnknown);
}

TEST(Variables, LimitTypedefsReferencesAndNesting) {
  for (const size_t excess : {0, 1}) {
    Sample typedefs, references, nesting;
    for (Sample* sample : {&typedefs, &references, &nesting}) sample->OpenWithLines();
    Attribute link = FourBytes(typedefs);
    for (size_t hops = 0; hops < 64 + excess; ++hops) link = Type(typedefs.Add(0x16, {link}));
    EXPECT_EQ(Local(typedefs, {link}).size.value_or(0), excess ? 0U : 4U);

    link = FourBytes(references);
    for (size_t hops = 0; hops < kMaxDwarfReferenceHops + excess; ++hops)
      link = Specification(references.Add(kVariableTag, {link}));
    EXPECT_EQ(Local(references, {link}).size.value_or(0), excess ? 0U : 4U);

    const size_t blocks = kMaxDwarfNesting - 1 + excess;
    const std::string open_block = nesting.Entry(kBlockTag, {}, "-").substr(0, 2);
    nesting.AddFunction({}, Repeat(open_block, blocks) + nesting.Entry(kVariableTag, {}) +
                                std::string(blocks, '\0'));
    EXPECT_EQ(nesting.MakeReader().LocalsAt(ElfAddress(kFirst)).size(), 1 - excess);
  }
}

TEST(Variables, NamesCountTowardsTheLimitOfOneRequest) {
  // Each variable costs a MiB, whether its name is just short enough or too long to be kept.
  for (const uint64_t attribute : {0x03, 0x6e}) {
    for (const auto& [offset, count] : {std::pair(0, 63U), {0, 65U}, {1, 63U}, {1, 65U}}) {
      Sample sample;
      sample[Section::kStr] = std::string(kMaxNameBytes + 1, 'x') + '\0';
      sample.OpenWithLines();
      sample.AddFunction(
          {}, Repeat(sample.Entry(kVariableTag, {{attribute, 0x0e, Number(offset, 4)}}), count));
      EXPECT_EQ(sample.MakeReader().LocalsAt(ElfAddress(kFirst)).size(), count < 64 ? count : 0);
      EXPECT_EQ(sample.notes, count < 64 ? "" : "damage in the variables of the unit at 0x0");
    }
  }
}

TEST(Variables, TypesCountTowardsThatLimitButEmptyNamesDoNot) {
  for (const size_t length : {size_t{0}, kMaxNameBytes}) {
    Sample sample;
    sample.OpenWithLines();
    const Attribute type = Type(sample.Add(0x24, {Name(std::string(length, 'x'))}));
    sample.AddFunction({}, Repeat(sample.Entry(kVariableTag, {Name(""), type}), 65));
    EXPECT_EQ(sample.MakeReader().LocalsAt(ElfAddress(kFirst)).size(), length == 0 ? 65U : 0U);
  }
}

constexpr uint64_t kData = 0x2000000;

std::string At(uint64_t address) { return '\x03' + Number(address, 8); }

// Adds a static variable of four bytes, and gives the line that the one at kData is declared on.
uint32_t LineOfStatic(Sample& sample, Attributes variable,
                      const std::string& location = At(kData)) {
  variable.insert(variable.end(), {Location(location), Constant(0x3b, 9), FourBytes(sample)});
  sample.Add(kVariableTag, variable);
  return sample.MakeReader().VariableAt(ElfAddress(kData)).value_or(Variable()).line;
}

TEST(Variables, AStaticOneLiesAtAnAddressPlusAConstant) {
  for (const auto& [location, line] : {std::pair(At(kData), 9U),
                                       {At(kData - 4) + "\x23\x04", 9},
                                       {At(kData - 4) + "\x10\x04", 0},
                                       {At(kData - 4) + "\x23\x04\x9f", 0},
                                       {"\xa1\x01", 9},
                                       {"\xfb\x01", 9},
                                       {"\xa1\x02", 0}}) {
    Sample sample;
    sample[Section::kAddr] = Number(0, 8) + Number(kData, 8);
    sample.AddSymbol("v", kData, kData + 4);
    sample.OpenWithLines();
    EXPECT_EQ(LineOfStatic(sample, {Name("v")}, location), line)
        << testing::PrintToString(location);
  }
}

TEST(Variables, AStaticOneNeedsASymbolOfItsNameOrAnAliasOfItsSize) {
  // The variable, the symbols, their start and end from kData, and the line.
  const std::vector<std::tuple<Attributes, std::vector<std::string>, int, int, uint32_t>> rows = {
      {{Name("v")}, {"v.0"}, 0, 8, 9},
      {{Name("v")}, {"f.v.1"}, 0, 8, 9},
      {{Name("v")}, {"v"}, -1, 4, 0},
      {{Name("v")}, {}, 0, 4, 0},
      {{Name("v")}, {"w"}, 0, 4, 0},
      {{Name("v")}, {"w", "v"}, 0, 4, 9},
      {{Name("v")}, {"w", "v"}, 0, 8, 0},
      {{Name("v"), LinkageName("w")}, {"w"}, 0, 4, 9},
      {{LinkageName("w")}, {"w"}, 0, 4, 9},
      {{LinkageName("w")}, {"x"}, 0, 4, 0},
      {{}, {""}, 0, 4, 0},
  };
  for (size_t row = 0; const auto& [variable, symbols, begin, end, line] : rows) {
    Sample sample;
    for (const std::string& name : symbols) sample.AddSymbol(name, kData + begin, kData + end);
    sample.OpenWithLines();
    EXPECT_EQ(LineOfStatic(sample, variable), line) << row++;
  }
}

TEST(Variables, AnUnknownAbbreviationCostsTheStaticOnesOfItsUnit) {
  Sample sample;
  sample.AddSymbol("v", kData, kData + 4);
  sample.OpenWithLines();
  sample.Add(kStructureTag, {}, "\x55");
  EXPECT_EQ(LineOfStatic(sample, {Name("v")}), 0U);
  EXPECT_EQ(sample.notes, "damage in the variables of the unit at 0x0");
}

}  // namespace
}  // namespace sanesym::dwarf
