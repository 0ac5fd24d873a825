// Saved indexes of generated images, and the tables that they are made of.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/saved/writer.h"
#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/debug_scenarios.h"
#include "corpus/generator.h"
#include "corpus/scenarios.h"
#include "corpus/shared_places.h"
#include "props/saved_properties.h"

namespace sanesym::props {
namespace {

void Check(const auto& linked, std::string_view which) {
  ASSERT_TRUE(linked) << linked.error().message;
  const Failure failure = CheckSavedImage(linked->bytes);
  ASSERT_FALSE(failure) << *failure << "\nin " << which;
}

void CheckGenerated(uint64_t count, const auto& make) {
  for (uint64_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    const corpus::ChoiceStream stream = corpus::StreamFromSeed(seed);
    Check(make(stream), "the choices " + ToHex(stream));
  }
}

TEST(SavedIndex, OfImages) {
  CheckGenerated(60, [](Bytes stream) { return Link(corpus::Generate(stream)); });
}

TEST(SavedIndex, OfImagesWithLines) {
  CheckGenerated(150, [](Bytes stream) { return LinkWhole(corpus::GenerateDebugModel(stream)); });
}

TEST(SavedIndex, OfSharedPlaces) { CheckGenerated(100, corpus::GenerateSharedPlaces); }

TEST(SavedIndex, OfScenarios) {
  for (const corpus::Scenario& scenario : corpus::Scenarios())
    Check(Link(scenario.model), scenario.name);
  for (const corpus::DebugScenario& scenario : corpus::DebugScenarios()) {
    if (const auto* model = std::get_if<corpus::DebugModel>(&scenario.model))
      Check(LinkWhole(*model), scenario.name);
  }
}

// Under the kind of another table, as other releases might write it.
template <size_t kColumns>
struct Numbers {
  static constexpr saved::Kind kKind = saved::Kind::kLines;
  std::array<uint64_t, kColumns> values;
};

// Keys rise in steps of two. The other columns go through all widths, from bases of either sign.
std::vector<Numbers<3>> RowsOfAllWidths() {
  std::mt19937_64 random(1);
  std::vector<Numbers<3>> rows;
  for (unsigned width = 0; width <= 64; ++width) {
    const uint64_t base = static_cast<int64_t>(random()) >> (random() % 64);
    const uint64_t mask = width == 0 ? 0 : UINT64_MAX >> (64 - width);
    for (size_t i = 0; i < saved::kGroupRows; ++i)
      rows.push_back({2 * rows.size(), random() % 8, base + (random() & mask)});
  }
  rows.resize(rows.size() - 5);
  return rows;
}

BigVector<uint8_t> FileOf(std::span<const Numbers<3>> rows) {
  saved::Writer writer;
  for (const Numbers<3>& row : rows) writer.Add(row);
  return std::move(writer).Finish().value();
}

TEST(SavedTable, KeepsAllWidthsAndHasRoomForColumns) {
  const std::vector<Numbers<3>> rows = RowsOfAllWidths();
  const BigVector<uint8_t> file = FileOf(rows);
  const saved::Container container = saved::Container::Open(file).value();
  saved::Cursor<Numbers<2>> older(container);
  saved::Cursor<Numbers<4>> newer(container);
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto [key, small, wide] = rows[i].values;
    ASSERT_EQ(older.At(i).value().values, (std::array{key, small}));
    ASSERT_EQ(newer.At(i).value().values, (std::array{key, small, wide, uint64_t{0}}));
    ASSERT_EQ(newer.Find(key), i);
    ASSERT_EQ(newer.Find(key + 1), i);
  }
  EXPECT_FALSE(newer.At(rows.size()));
  EXPECT_EQ(saved::Cursor<saved::ScopeRow>(container).size(), 0U);
}

TEST(SavedTable, GivesTheRightRowOrNoneWhicheverByteIsDamaged) {
  const std::vector<Numbers<3>> rows = RowsOfAllWidths();
  BigVector<uint8_t> file = FileOf(rows);
  size_t refused = 0;
  size_t answered = 0;
  for (size_t at = 0; at < file.size(); at += at < 2000 ? 1 : 13) {
    file[at] ^= 1 << (at % 8);
    if (const Result<saved::Container> container = saved::Container::Open(file)) {
      saved::Cursor<Numbers<3>> cursor(*container);
      for (size_t i = at % 61; i < rows.size(); i += 61) {
        const auto row = cursor.At(cursor.Find(rows[i].values[0]).value_or(UINT64_MAX));
        ++(row ? answered : refused);
        ASSERT_TRUE(!row || row->values == rows[i].values) << "byte " << at << ", row " << i;
      }
      ASSERT_FALSE(container->IsAllIntact()) << "byte " << at;
    }
    file[at] ^= 1 << (at % 8);
  }
  EXPECT_GT(refused, 0U);
  EXPECT_GT(answered, refused);
}

TEST(SavedTable, RefusesAGroupWhoseOffsetsNowLeadToTheNext) {
  saved::Writer writer;
  for (uint64_t row = 0; row < 1000 * saved::kGroupRows; ++row) writer.Add(Numbers<1>{row});
  BigVector<uint8_t> file = std::move(writer).Finish().value();
  const saved::Container container = saved::Container::Open(file).value();
  const Bytes offsets = saved::Table(container, saved::Kind::kLines).ReadShape().value().offsets;
  // They lie on a page of their own.
  uint8_t* const middle = &file[&offsets[500 * sizeof(uint32_t)] - file.data()];
  std::memmove(middle, middle + sizeof(uint32_t), 2 * sizeof(uint32_t));
  saved::Cursor<Numbers<1>> cursor(container);
  EXPECT_TRUE(cursor.At(0));
  EXPECT_FALSE(cursor.At(500 * saved::kGroupRows));
}

TEST(SavedTable, TakesNoMoreBitsThanItsNumbersNeed) {
  const BigVector<uint8_t> file =
      FileOf(std::array<Numbers<3>, 3>{{{127, 128, 0}, {128, 128, 0}, {130, 128, UINT64_MAX}}});
  EXPECT_EQ(ToHex(saved::Container::Open(file).value().Find(saved::Kind::kLines)),
            "030000000301"      // rows, columns, keys
            "7f00000000000000"  // the key
            "000000000c000000"  // the group's start and end
            "020100020101"      // each column's width, and the size of its base
            "7f8000ff"          // the bases
            "ec00");            // the rows: 0 0 1, 1 0 1, 3 0 0
}

std::string Opening(Bytes file) {
  const Result<saved::Container> container = saved::Container::Open(file);
  return container ? "opens" : container.error().message;
}

TEST(SavedContainer, HasAChecksumForEachPageThatItStarts) {
  // The header, one entry and the spare bytes.
  constexpr size_t kOverhead = 64;
  for (const auto& [body, pages] : {std::pair(1024U, 1U), std::pair(1025U, 2U)}) {
    const auto file =
        saved::Assemble({{.kind = saved::Kind::kText, .rest = Buffer(body - kOverhead)}});
    EXPECT_EQ(file.size(), body + 4 * pages);
    EXPECT_EQ(Opening(file), "opens");
    EXPECT_EQ(Opening(Bytes(file).first(31)), "truncated: the saved index ends in its header");
    EXPECT_EQ(Opening(Bytes(file).first(32)), "truncated: the saved index ends after 32 bytes");
  }
}

TEST(SavedContainer, HoldsOnlyTablesThatFit) {
  constexpr size_t kMost = 1 << 14;
  for (const size_t count : {size_t{0}, kMost, kMost + 1}) {
    const auto file = saved::Assemble(std::vector<saved::TableBytes>(count, {saved::Kind::kText}));
    EXPECT_EQ(Opening(file), count <= kMost ? "opens" : saved::kDamaged);
  }
  const auto with_byte = [](size_t at, uint8_t value) {
    auto file = saved::Assemble({{.kind = saved::Kind::kText, .rest = {1, 2}}});
    file[at] = value;
    saved::Seal(file);
    return file;
  };
  constexpr size_t kCountAt = 12, kSizeAt = 48;
  EXPECT_EQ(Opening(with_byte(kCountAt, 2)), saved::kDamaged);
  for (const uint8_t size : {7, 10, 11}) {
    const auto file = with_byte(kSizeAt, size);
    EXPECT_EQ(saved::Container::Open(file).value().text_bytes(), size == 10 ? 2U : 0U);
  }
}

}  // namespace
}  // namespace sanesym::props
