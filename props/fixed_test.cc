// The properties, over inputs that need no chance: scenarios, small arrangements and large tables.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "core/elf/dynamic.h"
#include "core/index/timeline.h"
#include "core/sanitize/sanitize.h"
#include "corpus/choices.h"
#include "corpus/generator.h"
#include "corpus/loose_symbols.h"
#include "corpus/many_functions.h"
#include "corpus/scenarios.h"
#include "props/image_checks.h"
#include "props/properties.h"
#include "props/symbol_checks.h"

namespace sanesym::props {
namespace {

using corpus::ManyFunctions;

Sample Open(std::string_view scenario) {
  return Sample::Make(corpus::FindScenario(scenario)->model).value();
}

std::string_view NameIn(const Answer& answer) { return answer.name; }

TEST(Scenarios, HoldEveryProperty) {
  for (const corpus::Scenario& scenario : corpus::Scenarios()) {
    const Failure failure = CheckModel(scenario.model);
    EXPECT_FALSE(failure) << "violated " << *failure << " (" << scenario.name << ")\n"
                          << Describe(scenario.model);
  }
}

TEST(Scenarios, ShowTheirQuirk) {
  for (const corpus::Scenario& scenario : corpus::Scenarios()) {
    corpus::Quirks quirks;
    for (const auto& probe : Probes(Link(scenario.model).value())) quirks.Add(probe.quirks);
    EXPECT_TRUE(quirks.Has(scenario.quirk)) << scenario.name;
  }
}

TEST(Scenarios, HaveTheHistoricalNumbers) {
  const Sample kernel = Open("s390x-kernel");
  EXPECT_EQ(NameIn(kernel.image.Lookup(ElfAddress(0))), "main");
  EXPECT_EQ(kernel.image.Lookup(ElfAddress(0)).offset, FileOffset(0x1000));

  const Sample program = Open("offset-is-not-address");
  EXPECT_EQ(NameIn(program.image.Lookup(FileOffset(0x4da))), "main");
  EXPECT_EQ(program.image.Lookup(FileOffset(0x4da)).address, ElfAddress(0x4004da));

  const Sample bss = Open("bss-offsets");
  const OutputSection& section = bss.linked.SectionOf(2);
  EXPECT_EQ(section.offset, 0x2018U);
  EXPECT_EQ(bss.image.Lookup(ElfAddress(section.address)).offset, FileOffset(0x3000));
}

TEST(Truth, JudgesAnswers) {
  using enum corpus::Verdict;
  const Sample sample = Open("hand-written");
  const auto at = [&](uint64_t place) {
    const ElfAddress address(sample.linked.AddressOf(0, place));
    return *std::ranges::find(sample.probes, address, &corpus::Probe::address);
  };
  EXPECT_EQ(at(0x3f).Judge("unwound"), kRight);
  EXPECT_EQ(at(0x3f).Judge("entry"), kWrong);
  EXPECT_EQ(at(0x3f).Judge(std::nullopt), kUnknown);
  EXPECT_EQ(at(0x40).Judge("unwound"), kWrong);
  EXPECT_EQ(at(0x40).Judge("discarded"), kRight);
  EXPECT_EQ(at(0x40).Judge(std::nullopt), kRight);
}

TEST(Choices, ShrinkToWhatAFailureNeeds) {
  const auto fails = [](const corpus::ChoiceStream& stream) {
    return std::ranges::any_of(corpus::Generate(stream).program.entities,
                               [](const corpus::Entity& entity) { return entity.size == 100; });
  };
  corpus::ChoiceStream stream;
  for (uint64_t seed = 0; !fails(stream); ++seed) stream = corpus::StreamFromSeed(seed);
  for (;;) {
    const std::vector<corpus::ChoiceStream> simpler = corpus::SimplerStreams(stream);
    const auto next = std::ranges::find_if(simpler, fails);
    if (next == simpler.end()) break;
    stream = *next;
  }
  const corpus::Model model = corpus::Generate(stream);
  ASSERT_EQ(model.program.entities.size(), 1U);
  EXPECT_EQ(model.program.entities[0].names.size(), 1U);
  EXPECT_TRUE(model.notation.marks.empty());
}

// Seven bytes are the fewest in which the eight ends of four symbols can all differ.
constexpr uint64_t kSmallSection = 7;
constexpr size_t kMostSymbols = 4;

// Every extent; and at every start no size, from either table, and an end marker.
std::vector<RawSymbol> Shapes(uint64_t base) {
  std::vector<RawSymbol> shapes;
  for (uint64_t start = 0; start < kSmallSection; ++start) {
    for (uint64_t size = 0; start + size <= kSmallSection; ++size) {
      shapes.push_back(
          RawSymbol{.value = base + start, .size = size, .type = SymbolType::kFunction});
    }
    shapes.push_back(RawSymbol{
        .value = base + start, .type = SymbolType::kFunction, .source = SymbolSource::kDynsym});
    shapes.push_back(RawSymbol{.value = base + start, .type = SymbolType::kUntyped});
  }
  return shapes;
}

// Checks the set, and all that have more symbols from `shapes`. Returns how many that were.
size_t CheckArrangements(corpus::LooseSymbols& loose, std::span<const RawSymbol> shapes) {
  const Failure failure = CheckSanitizer(loose.set);
  EXPECT_FALSE(failure) << "violated small-arrangements: " << *failure << '\n' << Describe(loose);
  size_t count = 1;
  auto& symbols = loose.set.symbols;
  for (; symbols.size() < kMostSymbols && !shapes.empty() && !testing::Test::HasFailure();
       shapes = shapes.subspan(1)) {
    RawSymbol symbol = shapes.front();
    symbol.name = symbols.size() * sizeof "a_end";
    symbols.push_back(symbol);
    count += CheckArrangements(loose, shapes);
    symbols.pop_back();
  }
  return count;
}

TEST(SmallArrangements, AgreeWithTheOracle) {
  using namespace std::string_view_literals;
  // At the top of memory, where any sum that is one too large wraps.
  constexpr uint64_t kBase = -kSmallSection;
  corpus::LooseSymbols loose;
  loose.set.regions = {{{ElfAddress(kBase), ElfAddress(UINT64_MAX)}, true}};
  ASSERT_TRUE(loose.set.names.Borrow("b_end\0d_end\0a_end\0c_end\0"sv));
  // The ways to take up to 4 of 49 shapes, with repetition: 53 choose 4.
  EXPECT_EQ(CheckArrangements(loose, Shapes(kBase)), 292825U);
}

// Large enough for the paths that small tables never take: threads, radix sort and a deep tree.
TEST(ManyFunctions, AreAllFound) {
  using enum ManyFunctions::Overlap;
  for (const auto overlap : {kNone, kNested, kStaggered}) {
    const ManyFunctions many{.count = 40'000, .overlap = overlap};
    const Buffer bytes = many.Write().value();
    const SymbolizedImage image(Image::FromBytes(bytes).value());
    for (uint64_t index = 0; index < many.count; ++index) {
      const Extent extent = many.ExtentOf(index);
      ASSERT_EQ(NameIn(image.Lookup(extent.first)), many.NameOf(index));
      ASSERT_EQ(NameIn(image.Lookup(extent.last)),
                many.NameOf(overlap == kStaggered ? many.count - 1 : index));
    }
    EXPECT_EQ(CheckRanges(image->symbols().Whole()), Failure());
    EXPECT_EQ(CheckBatches(image->symbols().Whole()), Failure());
  }
}

// The index's shortcuts depend on how the addresses are spread.
TEST(LargeTables, AreSearchedAlikeHoweverTheyAreSpread) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    uint64_t state = seed;
    const auto up_to_bits = [&](uint64_t bits) {
      const uint64_t dropped = 63 - corpus::NextRandom(state) % bits;
      return corpus::NextRandom(state) >> dropped;
    };
    SymbolSet set{.regions = {{kAllAddresses}}};
    ASSERT_TRUE(set.names.Borrow({"name", sizeof "name"}));
    uint64_t cluster = 0;
    for (uint64_t count = 10 + seed * seed * 10; count != 0; --count) {
      if (corpus::NextRandom(state) % 200 == 0) cluster = up_to_bits(seed % 2 == 0 ? 64 : 24);
      set.symbols.push_back(RawSymbol{.value = cluster + up_to_bits(20), .size = up_to_bits(6)});
    }
    const SymbolIndex index(set, Sanitize(set).value());
    const Failure failure =
        CheckRanges(index).or_else([&] { return CheckBatches(index); }).or_else([&] {
          return CheckSlices(set);
        });
    EXPECT_FALSE(failure) << "violated large-tables: " << *failure << " (seed " << seed << ")";
  }
}

TEST(ManyFunctions, AtOneStartAreAliasesOfTheLargest) {
  const ManyFunctions many{.count = 300, .overlap = ManyFunctions::Overlap::kSameStart};
  const Buffer bytes = many.Write().value();
  const SymbolizedImage image(Image::FromBytes(bytes).value());
  EXPECT_EQ(NameIn(image.Lookup(many.text().first)), many.NameOf(many.count - 1));
  EXPECT_EQ(image->symbols().Whole().Aliases(0).size(), many.count - 1);
  EXPECT_EQ(CheckAnyImage(bytes, *image), Failure());
}

TEST(Scenarios, NameOnlyLibrariesWhoseNamesLieInTheFile) {
  size_t names = 0;
  for (const corpus::Scenario& scenario : corpus::Scenarios()) {
    corpus::Linked linked = Link(scenario.model).value();
    const uint32_t table = linked.IndexOf(".dynamic");
    if (table == 0) continue;
    const OutputSection& strings = linked.elf.sections[linked.IndexOf(".dynstr")];
    const std::string_view text = AsText(strings.contents);
    for (const uint64_t offset :
         {size_t{1}, text.size() - 1, linked.bytes.size(), size_t{UINT32_MAX}}) {
      ByteWriter entry(linked.elf.format);
      entry.Word(DT_NEEDED);
      entry.Word(offset);
      Buffer bytes = linked.bytes;
      // It takes the place of the first entry, that of a hash table.
      std::ranges::copy(std::move(entry).Finish(), &bytes[*linked.elf.sections[table].offset]);
      const ElfFile file = ElfFile::Parse(bytes).value();
      std::vector<std::string_view> expected;
      if (offset < text.size()) expected.emplace_back(&text[offset]);
      EXPECT_EQ(DynamicTable(file).Names(DT_NEEDED), expected) << scenario.name;
      names += expected.size();
    }
  }
  EXPECT_GT(names, 0U);
}

TEST(Timeline, GivesSpansHistoriesAndPiecesExactly) {
  const RuntimeAddress at(0x100);
  const Timeline timeline({{at, at + 9, 10, 20}, {at + 4, at + 4, 30}, {at - 9, at + 99, 40}});
  for (const auto& [first, last] :
       {TimeSpan{0, 9}, {10, 19}, {20, 29}, {30, 39}, {40, kEndOfTime}}) {
    for (const uint64_t time : {first, last}) {
      const TimeSpan span = timeline.SteadySpan(at + 4, time);
      EXPECT_EQ(std::pair(span.first, span.last), std::pair(first, last)) << time;
    }
  }
  EXPECT_EQ(timeline.History(at + 4, 2), (std::vector<ClaimId>{2, 1}));
  EXPECT_EQ(timeline.Snapshot(40).size(), 1U);
}

}  // namespace
}  // namespace sanesym::props
