#include <gtest/gtest.h>

#include <new>
#include <string>
#include <type_traits>
#include <vector>

#include "core/adjust/layout.h"
#include "core/base/bytes.h"
#include "core/base/interval_map.h"
#include "core/base/limits.h"
#include "core/base/name_pool.h"
#include "core/base/parallel.h"
#include "core/index/symbol_index.h"
#include "core/sanitize/sanitize.h"

namespace sanesym {
namespace {

static_assert(!std::is_convertible_v<uint64_t, ElfAddress>);
static_assert(!std::is_constructible_v<ElfAddress, FileOffset>);
static_assert(!std::is_constructible_v<ElfAddress, RuntimeAddress>);

TEST(ByteReader, ReadsBothByteOrdersAndStopsAtTheEnd) {
  const Bytes bytes = AsBytes("\x01\x02\x03");
  EXPECT_EQ(ByteReader(bytes, std::endian::big).U16(), 0x0102);
  ByteReader reader(bytes, std::endian::little);
  EXPECT_EQ(reader.U16(), 0x0201);
  EXPECT_EQ(reader.U16(), 0);
  reader.Seek(0);
  EXPECT_EQ(reader.U8(), 0);
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, ReadsVariableLengthNumbers) {
  ByteReader reader(AsBytes("\xe5\x8e\x26\xc0\xbb\x78\x80"), std::endian::little);
  EXPECT_EQ(reader.Uleb(), 624485U);
  EXPECT_EQ(reader.Sleb(), -123456);
  reader.Uleb();
  EXPECT_FALSE(reader.ok());
}

TEST(IntervalMap, TellsOneFromSeveralAndNone) {
  const IntervalMap map({{{10, 19, 7}, {15, 24, 3}, {UINT64_MAX, UINT64_MAX, 0}}});
  EXPECT_EQ(map.Find(9), IntervalMap::kNone);
  EXPECT_EQ(map.Find(14), 7U);
  EXPECT_EQ(map.Find(15), IntervalMap::kSeveral);
  EXPECT_EQ(map.Find(20), 3U);
  EXPECT_EQ(map.Find(25), IntervalMap::kNone);
  EXPECT_EQ(map.Find(UINT64_MAX), 0U);
}

TEST(NamePool, RefusesNamesThatNeverEndOrAreTooLong) {
  const std::string text =
      std::string("a\0", 2) + std::string(kMaxNameBytes + 1, 'x') + std::string("\0open", 5);
  NamePool pool;
  const NameTable table = *pool.Borrow(text);
  EXPECT_STREQ(pool.Get(table.At(0)), "a");
  EXPECT_EQ(table.At(2), kDamagedName);
  EXPECT_NE(table.At(3), kDamagedName);
  EXPECT_EQ(table.At(text.size() - 4), kDamagedName);
}

TEST(SplitVersion, RemovesOnlyVersions) {
  EXPECT_EQ(SplitVersion("puts@@GLIBC_2.2.5").name, "puts");
  EXPECT_FALSE(SplitVersion("puts@@GLIBC_2.2.5").hidden_version);
  EXPECT_TRUE(SplitVersion("cfree@GLIBC_2.2.5").hidden_version);
  EXPECT_EQ(SplitVersion("puts@plt").name, "puts@plt");
  EXPECT_EQ(SplitVersion("type:struct { x \"a@b\" }").name, "type:struct { x \"a@b\" }");
}

TEST(SplitVersion, KnowsTheCharactersAndTheLengthOfAVersion) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-+";
  for (int code = 1; code < 256; ++code) {
    const char c = static_cast<char>(code);
    EXPECT_EQ(SplitVersion(std::string("f@V") + c).name == "f", kAllowed.contains(c)) << code;
  }
  EXPECT_EQ(SplitVersion("f@" + std::string(256, 'V')).name, "f");
  EXPECT_NE(SplitVersion("f@" + std::string(257, 'V')).name, "f");
}

TEST(ParallelFor, StartsNoMoreWorkAfterAFailure) {
  const ThreadLimit alone(1);
  size_t calls = 0;
  const auto fail = [&](size_t /*index*/) {
    ++calls;
    throw std::bad_alloc();
  };
  EXPECT_THROW(ParallelFor(10, fail), std::bad_alloc);
  EXPECT_EQ(calls, 1U);
}

// As lld lays out a small program: all of it in one page of the file.
constexpr Segment kShared[] = {
    {ElfAddress(0), 0x500, FileOffset(0), 0x500},
    {ElfAddress(0x1500), 0x200, FileOffset(0x500), 0x200, /*executable=*/true},
    {ElfAddress(0x2700), 0x5000, FileOffset(0x700), 0x100},
    {ElfAddress(0x9900), 0x100, FileOffset(0x900), 0x100},
};

TEST(Layout, StoredBytesWinAnOffsetFromZeroFilledOnes) {
  const Layout layout(kShared);
  const Location zero = *layout.Locate(ElfAddress(0x2900));
  EXPECT_EQ(zero.offset, FileOffset(0x900));
  EXPECT_FALSE(zero.in_file);
  EXPECT_EQ(layout.Locate(FileOffset(0x900))->address, ElfAddress(0x9900));
  EXPECT_EQ(layout.Locate(FileOffset(0x8ff))->address, ElfAddress(0x28ff));
  EXPECT_EQ(layout.Locate(FileOffset(0x5700)).error(), Miss::kOffsetNotLoaded);
  EXPECT_EQ(layout.Locate(ElfAddress(0x500)).error(), Miss::kOutsideImage);
}

TEST(Layout, FindsTheBiasFromTheCodeMappingAloneButDoesNotGuess) {
  const Layout layout(kShared);
  Mapping mapping{RuntimeAddress(0x7f001000), 0x1000, FileOffset(0), /*executable=*/true};
  EXPECT_EQ(layout.FindBias({&mapping, 1})->ToElf(RuntimeAddress(0x7f005000)), ElfAddress(0x5000));
  mapping.executable = false;
  EXPECT_FALSE(layout.FindBias({&mapping, 1}).has_value());
}

TEST(Layout, TheTailOfAReservationDoesNotVoteForALaterSegment) {
  const Segment segments[] = {{ElfAddress(0), 0x1800, FileOffset(0), 0x1800, /*executable=*/true},
                              {ElfAddress(0x21800), 0x40000, FileOffset(0x1800), 0x1000}};
  const Mapping mappings[] = {{RuntimeAddress(0x100000), 0x2000, FileOffset(0), true},
                              {RuntimeAddress(0x102000), 0x60000, FileOffset(0x2000), true}};
  EXPECT_EQ(Layout(segments).FindBias(mappings)->value, 0x100000U);
}

TEST(Layout, FindsNoBiasFromAMappingThatNoLoaderWouldMake) {
  // The first segment is not in the page that is mapped.
  const auto fits = [](const Segment& second, uint64_t size = 0x1000) {
    const Segment segments[] = {{ElfAddress(0), 0x100, FileOffset(0), 0x100}, second};
    const Mapping mapping{RuntimeAddress(0x100000), size, FileOffset(0x2000)};
    return Layout(segments).FindBias({&mapping, 1}).has_value();
  };
  // Zeros need a page of the file only if they start inside it.
  EXPECT_FALSE(fits({ElfAddress(0x5000), 0x100, FileOffset(0x2000), 0}));
  EXPECT_TRUE(fits({ElfAddress(0x5001), 0x100, FileOffset(0x2001), 0}));
  EXPECT_TRUE(fits({ElfAddress(0x5fff), 1, FileOffset(0x2fff), 1}));
  EXPECT_TRUE(fits({ElfAddress(0x5000), 1, FileOffset(0x2000), 1}));
  EXPECT_FALSE(fits({ElfAddress(0x5000), 1, FileOffset(0x2000), 1}, /*size=*/0));
  // What is left of a reservation reaches the image's last byte.
  EXPECT_TRUE(fits({ElfAddress(0x2100), 0xf00, FileOffset(0x100), 0x10}));
  EXPECT_FALSE(fits({ElfAddress(0x2100), 0xf01, FileOffset(0x100), 0x10}));
}

struct Spec {
  std::string name;
  uint64_t value = 0;
  uint64_t size = 0;
  SymbolType type = SymbolType::kFunction;
  Binding binding = Binding::kGlobal;
  SymbolSource source = SymbolSource::kSymtab;
};

SymbolIndex IndexOf(const std::vector<Spec>& specs, const SanitizeOptions& options = {}) {
  SymbolSet set{.regions = {{kAllAddresses}}};
  std::string text;
  for (const Spec& spec : specs) {
    set.symbols.push_back(RawSymbol{spec.value, spec.size, static_cast<NameId>(text.size()), 0,
                                    spec.type, spec.binding, spec.source});
    text += spec.name + '\0';
  }
  EXPECT_TRUE(set.names.Own(text).has_value());
  return {set, *Sanitize(set, options)};
}

std::string Listing(const SymbolIndex& index) {
  std::string text;
  for (RangeId id = 0; id < index.size(); ++id) {
    const Symbol symbol = index[id];
    text += fmt::format("{}-{}:{}+{}", symbol.range.first.value, symbol.range.last.value,
                        symbol.name(), symbol.range.first - symbol.start);
    for (const std::string_view alias : index.Aliases(id)) text += fmt::format("={}", alias);
    text += ' ';
  }
  return text;
}

TEST(Sanitize, AByteBelongsToTheSymbolThatStartsLast) {
  EXPECT_EQ(Listing(IndexOf({{"outer", 0, 30}, {"inner", 10, 10}, {"late", 25, 10}, {"label", 5}})),
            "0-9:outer+0 10-19:inner+0 20-24:outer+20 25-34:late+0 ");
}

TEST(Sanitize, PrefersNamesInTheStatedOrder) {
  using enum SymbolType;
  using enum Binding;
  EXPECT_EQ(Listing(IndexOf({{"small", 0, 4},
                             {"untyped", 0, 8, kUntyped},
                             {"local", 0, 8, kFunction, kLocal},
                             {"old@V1", 0, 8},
                             {"_under", 0, 8},
                             {"w", 0, 8, kFunction, kWeak},
                             {"long", 0, 8},
                             {"bb", 0, 8},
                             {"ba@@V2", 0, 8},
                             {"ba", 0, 8}})),
            "0-7:ba+0=bb=long=w=_under=old=local=untyped=small ");
}

TEST(Sanitize, OrdersAndMergesThousandsOfAliases) {
  std::vector<Spec> specs;
  specs.reserve(4001);
  std::string expected = "0-8:z+0";
  for (int n = 0; n < 4000; ++n) specs.push_back({fmt::format("a{}", 1000 + n * 37 % 2000), 0, 8});
  for (int n = 0; n < 2000; ++n) expected += fmt::format("=a{}", 1000 + n);
  specs.push_back({"z", 0, 9});
  EXPECT_EQ(Listing(IndexOf(specs)), expected + " ");
}

TEST(SymbolIndex, FindsAmongClustersThatDefeatTheDirectory) {
  std::vector<Spec> specs;
  specs.reserve(5000);
  for (uint64_t n = 0; n < 5000; ++n)
    specs.push_back({"f", (uint64_t{1} << (20 + n / 120)) + n % 120 * 2, 1});
  const SymbolIndex index = IndexOf(specs);
  std::vector<ElfAddress> addresses;
  std::vector<RangeId> expected;
  for (RangeId id = 0; id < specs.size(); ++id) {
    addresses.insert(addresses.end(),
                     {ElfAddress(specs[id].value), ElfAddress(specs[id].value - 1)});
    expected.insert(expected.end(), {id, kNoRange});
    ASSERT_EQ(index.Find(ElfAddress(specs[id].value)), id);
  }
  for (const SearchKernel kernel : SupportedSearchKernels()) {
    std::vector<RangeId> ids(addresses.size());
    index.Find(addresses, ids, kernel);
    EXPECT_TRUE(ids == expected);
  }
}

TEST(Sanitize, StretchesUnsizedSymbolsOnlyWhereThatIsSafe) {
  using enum SymbolType;
  EXPECT_EQ(
      Listing(IndexOf({{"bare", 0},
                       {"exported", 10, 0, kFunction, Binding::kGlobal, SymbolSource::kDynsym},
                       {"_etext", 20, 0, kUntyped},
                       {"a_end", 30, 0, kUntyped},
                       {"__b_start", 30, 0, kUntyped},
                       {"list_end", 40},
                       {"sized", 50, 1}})),
      "0-9:bare+0 10-10:exported+0 20-20:_etext+0 30-39:__b_start+0=a_end 40-49:list_end+0 "
      "50-50:sized+0 ");
}

TEST(Sanitize, SlicesChangeNothing) {
  std::vector<Spec> specs;
  for (uint64_t n = 0; n < 3000; ++n) {
    // Mostly apart, with some aliases, unsized symbols and long overlaps.
    const uint64_t size = n % 97 == 0 ? 900 : n % 7;
    specs.push_back({fmt::format("s{}", n), n * 7919 % 2503 * 8, size});
  }
  const std::string whole = Listing(IndexOf(specs, {.slices = 1}));
  for (size_t slices = 2; slices < 24; ++slices)
    EXPECT_EQ(Listing(IndexOf(specs, {.slices = slices})), whole) << slices;
}

TEST(SymbolIndex, HoldsHugeRangesAndTheTopOfMemory) {
  const SymbolIndex index = IndexOf({{"huge", 8, uint64_t{1} << 40}, {"top", UINT64_MAX, 1}});
  const std::vector<ElfAddress> addresses{ElfAddress(7), ElfAddress((uint64_t{1} << 40) + 7),
                                          ElfAddress((uint64_t{1} << 40) + 8),
                                          ElfAddress(UINT64_MAX - 1), ElfAddress(UINT64_MAX)};
  const std::vector<RangeId> expected{kNoRange, 0, kNoRange, kNoRange, 1};
  for (const SearchKernel kernel : SupportedSearchKernels()) {
    std::vector<RangeId> ids(addresses.size());
    index.Find(addresses, ids, kernel);
    EXPECT_EQ(ids, expected);
  }
  for (size_t i = 0; i < addresses.size(); ++i) EXPECT_EQ(index.Find(addresses[i]), expected[i]);
  EXPECT_EQ(index[0].size, uint64_t{1} << 40);
  EXPECT_EQ(IndexOf({}).Find(ElfAddress(0)), kNoRange);
}

}  // namespace
}  // namespace sanesym
