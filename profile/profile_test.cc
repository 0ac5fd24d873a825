// What the command cannot be made to show: any times of a recording's file, and a program that
// changes between two samples.
#include "profile/profile.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/elf/writer.h"
#include "corpus/perf/writer.h"
#include "profile/dating.h"
#include "profile/names.h"

namespace sanesym::perf {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr WallTime kBorn(1000s + 5ns);
constexpr uint64_t kFirst = 500;

Dating DatingOf(nanoseconds length, nanoseconds writing, const Recording& recording = {},
                uint64_t first = kFirst) {
  return {
      first, first + length.count(), recording, {.created = kBorn, .modified = kBorn + writing}};
}

TEST(Dating, TellsPerfsOwnFileFromACopyByHowLongItWasWritten) {
  for (const auto& [length, writing, has_build_ids, is_original] :
       {std::tuple<nanoseconds, nanoseconds, bool, bool>(1s, 1s, false, true),
        {1s, 1s - 1ns, false, false},
        {1ms, 20ms, false, true},
        {1ms, 20ms - 1ns, false, false},
        {1s, 4s, false, true},
        {1s, 4s + 1ns, false, false},
        {1s, 1h, true, true}}) {
    Recording recording;
    if (has_build_ids) recording.build_ids["/a"] = {1};
    const Dating dating = DatingOf(length, writing, recording);
    EXPECT_EQ(dating.Earliest(kFirst + 7), is_original ? std::optional(kBorn + 7ns) : std::nullopt);
    EXPECT_EQ(dating.Latest(UINT64_MAX), kBorn + writing + kTick);
  }
}

TEST(Dating, AllowsForATimeThatLostItsFraction) {
  EXPECT_EQ(DatingOf(1s, 2s).finished(), kBorn + 2s);
  EXPECT_EQ(DatingOf(1s, 2s - 5ns).finished(), kBorn + 4s - 5ns);
}

TEST(Dating, TakesTheTimeOfDayIfTheRecordsHaveTimes) {
  Recording recording{.time_of_day = TimeOfDay{kBorn + 1min, kFirst - 9}};
  const WallTime start = kBorn + 1min + 9ns;
  const Dating copy = DatingOf(1s, 1h, recording);
  EXPECT_EQ(copy.Earliest(0), start);
  EXPECT_EQ(copy.Latest(0), start);
  EXPECT_EQ(copy.finished(), start + 1s + kFinishing);
  EXPECT_EQ(DatingOf(0s, 1h, recording, /*first=*/0).Earliest(0), std::nullopt);
  recording.build_ids["/a"] = {1};
  EXPECT_EQ(DatingOf(1s, 1h, recording).finished(), kBorn + 1h);
}

TEST(Names, ThatAreNotMangledLoseOnlyTemplateArguments) {
  for (const auto& [name, short_name] : {std::pair("sort_2<int>", "sort_2"),
                                         {"~Box<int>", "~Box"},
                                         {"operator<< <int>", "operator<<"},
                                         {"operator()<int>", "operator()"},
                                         {"operator->", "operator->"},
                                         {"<lambda>", "<lambda>"},
                                         {"a.b<c>", "a.b<c>"},
                                         {"a<b", "a<b"}})
    EXPECT_EQ(Spell(name, Spelling::kShort), short_name);
}

TEST(StackEnds, AddTheirCountsAndKeepTheLargestSizes) {
  StackEnds ends{.stacks = 3, .gaps = 1, .truncated = {1}, .bytes_copied = 8};
  ends += {.stacks = 5, .gaps = 1, .truncated = {3}, .bytes_copied = 4, .bytes_for_a_step = 5000};
  const std::vector<std::string> expected = {
      "4 of 8 stacks (50.00%) end early, and are rooted at [truncated]",
      "  4 at the end of the 8 bytes that were copied; try --call-graph dwarf,8192",
      "2 of 8 stacks (25.00%) may lack frames, shown as [unknown caller]"};
  EXPECT_EQ(ends.Describe(), expected);
}

constexpr uint64_t kCode = 0x1000;
// Large enough to be mapped and not copied.
constexpr uint64_t kCodeBytes = 1 << 20;

// It has a call in a root, and after that only returns.
Buffer ProgramWithRoot() {
  Buffer code(kCodeBytes, 0xc3);
  code[0] = 0xe8;
  OutputElf elf{
      .program_headers = {{PT_LOAD, PF_R | PF_X, kCode, kCode, kCode, kCodeBytes, kCodeBytes, 4}}};
  const uint32_t text =
      elf.Add({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kCode, kCode, code});
  elf.Add({.name = ".note.gnu.build-id",
           .type = SHT_NOTE,
           .contents = EncodeNote(elf.format, "GNU", NT_GNU_BUILD_ID, Buffer(20, 7)),
           .alignment = 4});
  SymbolTableWriter symbols(elf.format);
  symbols.Add({.name = "runtime.goexit", .value = kCode, .size = 8, .section = text});
  elf.AddSymtab(std::move(symbols));
  return WriteElf(elf).value();
}

Buffer RecordingOfReturns(const std::string& path, const std::vector<uint64_t>& addresses) {
  constexpr uint64_t kSpAndIp = 3 << 7;
  constexpr uint64_t kLayout =
      corpus::kUsualLayout | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  corpus::RecordingWriter writer({.events = {{.layout = kLayout, .user_registers = kSpAndIp}}});
  writer.Map({.pid = 7, .time = 1}, {RuntimeAddress(kCode), kCodeBytes, FileOffset(kCode), true},
             {path});
  for (const uint64_t address : addresses) {
    ByteWriter registers({});
    registers.Word(0x7000'0000);
    registers.Word(address);
    writer.Sample({.pid = 7, .time = 2}, {.address = address,
                                          .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                          .registers = std::move(registers).Finish(),
                                          .stack = {5, kCode >> 8, 0, 0, 0, 0, 0, 0}});
  }
  return std::move(writer).Finish();
}

// Of four samples, the last two come after the program was overwritten.
StackEnds EndsAroundAChange(bool is_restored) {
  const std::string path = testing::TempDir() + "/program" + std::to_string(getpid());
  const Buffer program = ProgramWithRoot();
  std::ofstream(path) << AsText(program);
  // The last is at an address whose rule was known.
  const std::vector<uint64_t> addresses = {0x1100, 0x1200, 0x1300, 0x1100};
  const Buffer recording = RecordingOfReturns(path, addresses);
  const Buffer third = {0, 0x13, 0, 0, 0, 0, 0, 0};
  const uint64_t change_at = AsText(recording).find(AsText(third));

  int passes = 0;
  const Source source = [&](uint64_t offset) -> Result<Bytes> {
    if (offset == change_at && ++passes == 2) {
      std::fstream(path, std::ios::in | std::ios::out) << "no longer a program";
      std::filesystem::remove(path);
      if (is_restored) std::ofstream(path) << AsText(program);
    }
    const Bytes rest = SourceOf(recording)(offset).value();
    return rest.first(std::min<size_t>(rest.size(), 1));
  };
  const Symbolizer symbolizer({.debuginfod_cache = "", .build_id_cache = ""});
  const Result<Profile> profile = Profile::Read({source}, symbolizer, {.stacks = true});
  std::filesystem::remove(path);
  return profile.value().stack_ends();
}

TEST(Stacks, AreUnwoundByAnOverwrittenProgramOnlyIfItsBuildIsFoundAgain) {
  for (const bool is_restored : {false, true}) {
    const StackEnds ends = EndsAroundAChange(is_restored);
    const uint64_t lost = is_restored ? 0 : 2;
    EXPECT_EQ(ends.stacks, 4U);
    EXPECT_EQ(ends.truncated[std::to_underlying(Truncation::kUnknownFile)], lost);
    EXPECT_EQ(std::reduce(ends.truncated.begin(), ends.truncated.end()), lost);
  }
}

}  // namespace
}  // namespace sanesym::perf
