// Files that change, vanish or are of the wrong kind, and the host's own signals.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): <csignal> lacks sigaction.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/file/descriptor.h"
#include "core/file/file_finder.h"
#include "core/file/identity.h"
#include "core/file/mapped_file.h"
#include "core/file/output_directory.h"
#include "core/file/spawn.h"

namespace sanesym {
namespace {

namespace fs = std::filesystem;
using enum ChangeCheck;

// Smaller files are copied.
constexpr size_t kMappedBytes = 256 << 10;

std::string ErrorOf(const auto& result) { return result ? "no error" : result.error().message; }

class Files : public testing::Test {
 protected:
  Files() {
    fs::remove_all(folder_);
    fs::create_directories(folder_);
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }

  // Its time lies in the past, so that any write changes it.
  [[nodiscard]] MappedFile MapNew() const {
    fs::remove(path_);
    std::ofstream(path_) << std::string(kMappedBytes, 'x');
    fs::last_write_time(path_, fs::last_write_time(path_) - std::chrono::hours(1));
    return MappedFile::Open(path_).value();
  }

  void Overwrite(off_t offset) const {
    ASSERT_EQ(pwrite(Descriptor(open(path_.c_str(), O_WRONLY)).get(), "y", 1, offset), 1);
  }

  // Reads past the end of a file that the library does not know.
  void FaultInOwnMapping() const {
    std::ofstream(folder_ + "/own").close();
    const Descriptor own(open((folder_ + "/own").c_str(), O_RDONLY));
    const char byte =
        *static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_SHARED, own.get(), 0));
    _exit(byte);
  }

  std::string folder_ = testing::TempDir() + "/files";
  std::string path_ = folder_ + "/file";
};

TEST_F(Files, ShowEachChangeToTheChecksThatCanSeeIt) {
  struct Case {
    off_t offset;
    ChangeCheck check;
    bool is_seen;
  };
  const Case cases[] = {{0, kAfterReading, true},
                        {kMappedBytes - 1, kAfterReading, true},
                        {kMappedBytes / 2, kAfterReading, false},
                        {kMappedBytes / 2, kBeforeReading, true},
                        {kMappedBytes / 2, kBeforeReadingLog, true},
                        {kMappedBytes, kBeforeReading, true},
                        {kMappedBytes, kBeforeReadingLog, false}};
  for (const auto& [offset, check, is_seen] : cases) {
    const MappedFile file = MapNew();
    const MappedFile copy = file.Copy();
    EXPECT_FALSE(file.HasChanged(check));
    Overwrite(offset);
    EXPECT_EQ(file.HasChanged(check), is_seen) << offset;
    EXPECT_EQ(file.HasChanged(kAfterReading), is_seen) << offset;
    EXPECT_FALSE(copy.HasChanged(check));
  }
}

TEST_F(Files, ThatWereCutReadAsZerosAndStayChanged) {
  const MappedFile other = MapNew();
  const MappedFile file = MapNew();
  const MappedFile later = MappedFile::Open("/proc/self/exe").value();
  fs::resize_file(path_, kMappedBytes / 4);
  EXPECT_EQ(file.bytes()[kMappedBytes / 2 + 1], 0);
  EXPECT_EQ(file.bytes()[kMappedBytes / 4 - 1], 'x');
  EXPECT_TRUE(file.HasChanged(kAfterReading));
  EXPECT_FALSE(other.HasChanged(kBeforeReading));
  EXPECT_FALSE(later.HasChanged(kBeforeReading));
}

TEST_F(Files, ThatWereCutAreChangedThoughTheyEndInZeros) {
  std::ofstream(path_).close();
  fs::resize_file(path_, kMappedBytes);
  const MappedFile file = MappedFile::Open(path_).value();
  fs::resize_file(path_, kMappedBytes / 4);
  EXPECT_TRUE(file.HasChanged(kAfterReading));
}

TEST_F(Files, LeaveADescriptorAloneThatTheHostHasReused) {
  const int number = Descriptor(open("/dev/null", O_RDONLY)).get();
  {
    const MappedFile file = MapNew();
    ASSERT_TRUE(fs::equivalent(path_, "/proc/self/fd/" + std::to_string(number)));
    ASSERT_EQ(dup2(Descriptor(open(folder_.c_str(), O_RDONLY)).get(), number), number);
    EXPECT_FALSE(file.HasChanged(kBeforeReading));
  }
  EXPECT_EQ(close(number), 0);
}

TEST_F(Files, KeepFewDescriptorsAndAreWatchedInSmallNumbers) {
  std::vector<MappedFile> files = {MapNew()};
  while (files.size() < 300) files.push_back(MappedFile::Open(path_).value());
  EXPECT_LT(std::distance(fs::directory_iterator("/proc/self/fd"), {}), 280);
  FileWatch watch;
  EXPECT_EQ(std::ranges::count_if(files, [&](const auto& file) { return watch.Add(file); }), 8);
  EXPECT_TRUE(watch.Add(files.front().Copy()));
  EXPECT_FALSE(watch.AnyHasChanged(kBeforeReading));
  EXPECT_FALSE(files.back().HasChanged(kBeforeReading));
  Overwrite(0);
  EXPECT_TRUE(watch.AnyHasChanged(kBeforeReading));
  EXPECT_TRUE(files.back().HasChanged(kBeforeReading));
}

TEST_F(Files, KeepTheirBytesWhenPagesAreReleased) {
  const MappedFile file = MapNew();
  const MappedFile copy = file.Copy();
  for (const MappedFile* owner : {&file, &copy}) {
    for (const Bytes part : {file.bytes(), file.bytes().subspan(1, 10), copy.bytes()})
      owner->ReleasePages(part);
  }
  for (const Bytes bytes : {file.bytes(), copy.bytes()})
    EXPECT_EQ(AsText(bytes).find_first_not_of('x'), std::string_view::npos);
}

TEST_F(Files, OfAnotherKindAreNamed) {
  const Descriptor unbound(socket(AF_UNIX, SOCK_STREAM, 0));
  EXPECT_EQ(ErrorOf(MappedFile::OfDescriptor(unbound.get())), "not a regular file but a socket");
  std::ofstream(path_) << "text";
  const Descriptor write_only(open(path_.c_str(), O_WRONLY));
  EXPECT_EQ(ErrorOf(MappedFile::OfDescriptor(write_only.get())), "Bad file descriptor");
  fs::resize_file(path_, kMappedBytes);
  EXPECT_EQ(ErrorOf(MappedFile::OfDescriptor(write_only.get())), "Permission denied");
  EXPECT_EQ(ErrorOf(MappedFile::Read(folder_ + "/none")), "No such file or directory");
}

TEST_F(Files, PassOtherBusErrorsOnToTheHost) {
  const auto after = [&](struct sigaction action, bool is_fault) {
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    sigaction(SIGBUS, &action, nullptr);
    const MappedFile file = MapNew();
    if (is_fault) FaultInOwnMapping();
    kill(getpid(), SIGBUS);
    _exit(1);
  };
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  EXPECT_EXIT(after(action, true), testing::KilledBySignal(SIGBUS), "");
  EXPECT_EXIT(after(action, false), testing::KilledBySignal(SIGBUS), "");
  action.sa_handler = SIG_IGN;
  EXPECT_EXIT(after(action, true), testing::KilledBySignal(SIGBUS), "");
  EXPECT_EXIT(after(action, false), testing::ExitedWithCode(1), "");
  action.sa_handler = [](int signal) { _exit(signal); };
  EXPECT_EXIT(after(action, true), testing::ExitedWithCode(SIGBUS), "");
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    _exit(info->si_code);
  };
  EXPECT_EXIT(after(action, true), testing::ExitedWithCode(BUS_ADRERR), "");
}

TEST_F(Files, AreWrittenWholeOrNotAtAll) {
  const std::vector<uint8_t> text = {'n', 'e', 'w'};
  std::ofstream(path_) << "old";
  fs::create_symlink(path_, folder_ + "/link");
  fs::create_directory(folder_ + "/folder");
  const OutputDirectory directory = OutputDirectory::Open(folder_).value();
  EXPECT_EQ(ErrorOf(WriteFile(folder_ + "/link", text)), folder_ + "/link: not a regular file");
  EXPECT_EQ(ErrorOf(WriteFile(path_ + "/below", text)), path_ + ": Not a directory");
  EXPECT_EQ(ErrorOf(directory.Write("folder", text)), folder_ + "/folder: Is a directory");
  EXPECT_EQ(ErrorOf(directory.Write("no/file", text)),
            folder_ + "/no/file: No such file or directory");
  EXPECT_TRUE(directory.Write("link", text));
  EXPECT_EQ(AsText(MappedFile::Open(folder_ + "/link")->bytes()), "new");
  EXPECT_EQ(AsText(MappedFile::Open(path_)->bytes()), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 3);

  const OutputDirectory gone = OutputDirectory::Open(folder_ + "/folder").value();
  fs::remove(folder_ + "/folder");
  EXPECT_EQ(ErrorOf(gone.Write("a", text)), folder_ + "/folder/a: No such file or directory");
}

TEST(Inodes, AreComparedByWhatBothSidesKnow) {
  using enum InodeMatch;
  const uint64_t disk = makedev(8, 1), other_disk = makedev(8, 2), overlay = makedev(0, 40);
  constexpr uint64_t kHighBit = uint64_t{1} << 40;
  const std::tuple<Inode, Inode, InodeMatch> cases[] = {{{disk, 5, 1}, {disk, 5}, kSame},
                                                        {{disk, 5}, {disk, 5, 1}, kSame},
                                                        {{disk, 5, 1}, {disk, 5, 2}, kOther},
                                                        {{disk, 5}, {other_disk, 5, 1}, kUnsure},
                                                        {{disk, 5, 1}, {other_disk, 5, 1}, kSame},
                                                        {{disk, 5}, {disk, kHighBit + 5}, kOther},
                                                        {{disk, 5}, {overlay, kHighBit + 5}, kSame},
                                                        {{disk, 5}, {overlay, 6}, kOther}};
  for (const auto& each : cases) {
    const auto& [mapped, found, match] = each;
    EXPECT_EQ(CompareInodes(mapped, found), match) << &each - cases;
  }
}

using Paths = std::vector<std::string>;

Paths Spell(const FileFinder& finder, const std::vector<SearchPath>& paths) {
  Paths spelled;
  spelled.reserve(paths.size());
  for (const SearchPath& path : paths) {
    spelled.push_back(finder.Spell(path));
  }
  return spelled;
}

FileSearch SearchEverywhere() {
  return {.sysroot = "/ROOT",
          .debug_dirs = {"/DIR"},
          .debuginfod_cache = "/CACHE",
          .build_id_cache = "/PERF",
          .debuginfod = true};
}

// In the order of docs/rules.md.
TEST(Search, ForAProgramByItsBuildId) {
  const FileFinder finder(SearchEverywhere());
  Paths paths = Spell(finder, finder.ProgramsByBuildId(std::vector<uint8_t>{0xab, 0xcd}, "a"));
  std::erase_if(paths, [](const std::string& padded) { return padded.contains("cd00"); });
  // Saved indexes follow, where the environment has a cache for them.
  paths.resize(12);
  EXPECT_EQ(paths,
            (Paths{"/PERF/.build-id/ab/cd/elf", "/DIR/.build-id/ab/cd",
                   "/DIR/.build-id/ab/cd.debug", "/ROOT/usr/lib/debug/.build-id/ab/cd",
                   "/ROOT/usr/lib/debug/.build-id/ab/cd.debug", "/ROOT/usr/lib/.build-id/ab/cd",
                   "/CACHE/abcd/executable", "/CACHE/abcd/debuginfo", "/PERF/.build-id/ab/cd/debug",
                   "/DIR/a", "/DIR/a.debug", "debuginfod:abcd/executable"}));
}

TEST(Search, TakesABuildIdWithAndWithoutPaddingIfItCanNameAFile) {
  const FileFinder finder(SearchEverywhere());
  std::vector<uint8_t> id(16, 0xab);
  const Paths bare = Spell(finder, finder.InPerfsCache(id, "elf"));
  id.resize(20);
  EXPECT_EQ(bare.size(), 2U);
  EXPECT_TRUE(std::ranges::is_permutation(bare, Spell(finder, finder.InPerfsCache(id, "elf"))));
  for (const size_t size : {0, 127, 128})
    EXPECT_EQ(finder.ByBuildId(std::vector<uint8_t>(size)).empty(), size != 127) << size;
}

TEST(Search, ForAFileThatAnotherNames) {
  struct Case {
    std::string named;
    bool is_referrer_inside;
    Paths paths;
  };
  const Case cases[] = {
      {"/a/b", false, {"/ROOT/a/b", "/bin/b", "/DIR/b"}},
      {"a/b", true, {"/ROOT/bin/a/b", "/ROOT/bin/b", "/DIR/b"}},
      // Such a path could lead anywhere on this machine.
      {"../b", false, {"/bin/b", "/DIR/b"}},
      {"/usr/lib/debug/a/b", false, {"/ROOT/usr/lib/debug/a/b", "/bin/b", "/DIR/a/b", "/DIR/b"}},
      {"/usr/lib/debugs/b", false, {"/ROOT/usr/lib/debugs/b", "/bin/b", "/DIR/b"}},
      {"/usr/lib/other/a/b", false, {"/ROOT/usr/lib/other/a/b", "/bin/b", "/DIR/b"}},
      {"/usr/lib/debug/../b", false, {"/ROOT/usr/lib/debug/../b", "/bin/b", "/DIR/b"}},
      {std::string(PATH_MAX, 'a'), false, {}}};
  const FileFinder finder(SearchEverywhere());
  for (const auto& [named, is_referrer_inside, paths] : cases)
    EXPECT_EQ(Spell(finder, finder.ByName(named, {"/bin/c", is_referrer_inside})), paths);
  const FileFinder plain({});
  EXPECT_EQ(Spell(plain, plain.ByName("../b", {"/bin/c"})), (Paths{"/bin/../b", "/bin/b"}));
}

TEST(Search, CopiesTheFilesThatItCannotWatch) {
  FileWatch watch;
  const FileFinder finder({}, &watch);
  const auto any = [](const OpenedElf& /*file*/) { return Result<void>(); };
  std::vector<Attempt> attempts;
  for (int count = 1; count <= 9; ++count) {
    const auto file = finder.OpenFirst(std::array{SearchPath{"/proc/self/exe"}}, any, attempts);
    EXPECT_EQ(file.value().mapping.is_copy(), count == 9);
  }
}

TEST(Spawn, TakesAnyDescriptorAndNamesItsFailure) {
  EXPECT_EQ(ErrorOf(Spawn({"/dev/null/none", {"none"}})), "Not a directory");
  const Pipe pipe = Pipe::Open().value();
  ASSERT_EQ(dup2(pipe.reading.get(), STDIN_FILENO), STDIN_FILENO);
  const pid_t child = Spawn({.program = "sh",
                             .words = {"sh", "-c", "test /proc/self/fd/0 -ef /proc/self/fd/1"},
                             .streams = {ChildProcess::kInherited, 0, ChildProcess::kInherited}})
                          .value();
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace sanesym
