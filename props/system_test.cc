// Properties that need the running system: its file times and /proc.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/file/output_directory.h"
#include "core/space/live_process.h"
#include "core/space/mapped_modules.h"
#include "corpus/perf/writer.h"
#include "profile/profile.h"
#include "props/symbolized_image.h"

extern "C" {
[[gnu::noinline]] int OwnFunction(int x) { return x + 1; }
std::array<char, 1 << 20> own_zeros;

// While this is set, every second write is interrupted, and the others take only a few bytes.
bool interrupts_writes = false;
// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's --wrap chooses these names.
ssize_t __real_write(int file, const void* bytes, size_t size);
ssize_t __wrap_write(int file, const void* bytes, size_t size) {
  static size_t calls = 0;
  if (!interrupts_writes) return __real_write(file, bytes, size);
  if (++calls % 2 == 0) return __real_write(file, bytes, std::min(size, 1 + calls % 7));
  errno = EINTR;
  return -1;
}
// NOLINTEND(clang-diagnostic-reserved-identifier)
}

namespace sanesym::props {
namespace {

namespace fs = std::filesystem;

enum class Change : uint8_t { kNone, kOverwrite, kReplace };

// What happens to one program that runs.
struct History {
  Change during, after;
  bool has_build_id, is_cached;
  std::string path;
};

// Builds of one small program: the vDSO, with a number added to its build ID.
class EveryHistory : public testing::Test {
 protected:
  void SetUp() override {
    if (!program_ || BuildId(program_->file().elf).empty()) GTEST_SKIP() << "there is no vDSO";
    folder_ = fs::canonical(testing::TempDir()) / std::to_string(getpid());
    fs::create_directory(folder_);
    if (!FileStatus::Of(folder_).value().created) GTEST_SKIP() << "files have no time of birth";
    Now();
    has_generations_ = MappedFile::Open(folder_ + "/clock").value().status().inode.generation != 0;
    for (const Change during : {Change::kNone, Change::kOverwrite, Change::kReplace}) {
      for (const Change after : {Change::kNone, Change::kOverwrite, Change::kReplace}) {
        for (const int flags : {0, 1, 2, 3}) {
          histories_.push_back(
              {during, after, flags % 2 != 0, flags >= 2,
               fmt::format("{}/during{}-after{}-flags{}", folder_, static_cast<int>(during),
                           static_cast<int>(after), flags)});
        }
      }
    }
  }

  void TearDown() override {
    if (!folder_.empty()) fs::remove_all(folder_);
  }

  std::vector<uint8_t> IdOf(uint8_t build) const {
    const Bytes own = BuildId(program_->file().elf);
    std::vector<uint8_t> id(own.begin(), own.end());
    id.front() += build;
    return id;
  }

  void Apply(Change change, const std::string& path, uint8_t build) const {
    std::vector<uint8_t> bytes(OwnVdso().begin(), OwnVdso().end());
    bytes[BuildId(program_->file().elf).data() - OwnVdso().data()] += build;
    if (change == Change::kNone) return;
    ASSERT_TRUE(WriteFile(path + ".new", bytes));
    if (change == Change::kReplace) return fs::rename(path + ".new", path);
    fs::copy_file(path + ".new", path, fs::copy_options::overwrite_existing);
  }

  // As the file system sees it.
  WallTime Now() const {
    EXPECT_TRUE(WriteFile(folder_ + "/clock", {}));
    return FileStatus::Of(folder_ + "/clock").value().modified;
  }

  // Gives a time that files have reached, more than the rule's allowance after all before and as
  // much before all that follows.
  WallTime Advance() const {
    constexpr std::chrono::milliseconds kHalf(25);
    const WallTime middle = Now() + kHalf;
    while (Now() < middle + kHalf) {
    }
    return middle;
  }

  // As perf does it: the mappings as they happen, and the build IDs and the cache at the end.
  Buffer Record(WallTime started) {
    utsname machine{};
    uname(&machine);
    corpus::RecordingWriter writer({.host = machine.nodename});
    const Segment& code = program_->layout().segments().front();
    // The recording's clock has an origin of its own.
    const auto on_its_clock = [&](WallTime time) -> uint64_t {
      return 1000 + (time - started).count();
    };
    const uint64_t start = on_its_clock(started);
    uint32_t pid = 0;
    for (const History& history : histories_) {
      const FileStatus status = MappedFile::Open(history.path).value().status();
      const Mapping mapping{RuntimeAddress(1 << 20), code.file_size, code.offset, true};
      writer.Comm({.pid = ++pid, .time = start}, "demo", /*exec=*/true);
      writer.Map({.pid = pid, .time = start}, mapping,
                 {history.path,
                  {},
                  major(status.inode.device),
                  minor(status.inode.device),
                  status.inode.number,
                  status.inode.generation});
      writer.Sample({.pid = pid, .time = start + 1}, {.address = mapping.start.value});
      writer.Comm({.pid = pid, .time = start + 2}, "next", /*exec=*/true);
    }
    Advance();
    for (const History& history : histories_) Apply(history.during, history.path, 1);
    writer.Comm({.pid = pid, .time = on_its_clock(Advance())}, "last", /*exec=*/false);
    for (const History& history : histories_) {
      const std::vector<uint8_t> id = IdOf(history.during == Change::kNone ? 0 : 1);
      if (history.has_build_id) writer.BuildId(history.path, id);
      if (!history.is_cached) continue;
      const std::string entry = fmt::format("{}/cache{}/{}", folder_, history.path, ToHex(id));
      fs::create_directories(entry);
      fs::create_hard_link(history.path, entry + "/elf");
    }
    return std::move(writer).Finish();
  }

  Result<Image> program_ = Image::FromBytes(OwnVdso());
  std::string folder_;
  bool has_generations_ = false;
  std::vector<History> histories_;
};

TEST_F(EveryHistory, OnlyTheFileThatRanIsUsed) {
  for (const History& history : histories_) Apply(Change::kReplace, history.path, 0);
  const WallTime started = Advance();
  const Buffer recording = Record(started);
  const WallTime ended = Advance();
  for (const History& history : histories_) Apply(history.after, history.path, 2);
  const WallTime copied = Advance();

  for (const WallTime created : {started, copied}) {
    const bool is_copy = created == copied;
    const Symbolizer symbolizer({.build_id_cache = folder_ + "/cache"});
    const FileStatus file{.created = created, .modified = is_copy ? copied : ended};
    const auto profile =
        perf::Profile::Read(perf::RecordingInput::Of(recording, file), symbolizer, {});
    ASSERT_TRUE(profile) << profile.error().message;
    std::map<std::string_view, const Answer*> places;
    for (const Answer& place : profile->places()) places[place.object] = &place;
    for (const History& history : histories_) {
      const Answer& place = *places.at(history.path);
      const bool is_unchanged = history.during == Change::kNone && history.after == Change::kNone;
      // Nothing shows these to be the files that ran.
      if (is_unchanged && is_copy && !history.has_build_id && !has_generations_) continue;
      EXPECT_EQ(place.kind.has_value(), is_unchanged) << history.path << is_copy << place.reason;
    }
  }
}

RuntimeAddress AddressOf(auto* pointer) {
  return RuntimeAddress(reinterpret_cast<uintptr_t>(pointer));
}

TEST(ThisProcess, NamesWhatItHolds) {
  constexpr size_t kPage = 4096;
  void* code = mmap(nullptr, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::string map = fmt::format("/tmp/perf-{}.map", getpid());
  ASSERT_TRUE(WriteFile(map, AsBytes(fmt::format("{:x} 10 made\n", AddressOf(code).value))));
  ModuleCache cache;
  const auto process = OpenLiveProcess(getpid(), cache);
  ASSERT_TRUE(process) << process.error().message;
  const auto name_at = [&](RuntimeAddress address) {
    const Answer found = AskOne(**process, address);
    return std::string(found.miss ? found.object : found.name);
  };
  EXPECT_EQ(name_at(AddressOf(&OwnFunction)), "OwnFunction");
  for (size_t at = 0; at < own_zeros.size(); at += kPage)
    EXPECT_EQ(name_at(AddressOf(&own_zeros[at])), "own_zeros");
  EXPECT_EQ(name_at(AddressOf(code) + 0xf), "made");
  EXPECT_EQ(name_at(AddressOf(code) + 0x10), "//anon");
  ASSERT_TRUE(WriteFile(map, AsBytes(fmt::format("{:x} 20 remade\n", AddressOf(code).value))));
  EXPECT_EQ(name_at(AddressOf(code) + 0x10), "remade");
  if (const Result<Image> vdso = Image::FromBytes(OwnVdso())) {
    for (RangeId id = 0; id < vdso->symbols().Whole().size(); ++id) {
      const Symbol symbol = vdso->symbols().Whole()[id];
      const FileOffset offset = vdso->layout().Locate(symbol.start).value().offset;
      EXPECT_EQ(name_at(AddressOf(OwnVdso().data()) + offset.value), symbol.name());
    }
  }
  fs::remove(map);
  munmap(code, kPage);
}

TEST(Files, AreWholeThoughWritesAreShortOrInterrupted) {
  const std::string path = testing::TempDir() + "/interrupted";
  std::string text;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    interrupts_writes = true;
    const Result<void> written = WriteFile(path, AsBytes(text += letter));
    interrupts_writes = false;
    ASSERT_TRUE(written) << written.error().message;
    EXPECT_EQ(AsText(MappedFile::Open(path).value().bytes()), text);
  }
}

}  // namespace
}  // namespace sanesym::props
