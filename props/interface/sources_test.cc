// Sources whose files and mappings change, and structs of other releases.
#include "sanesym/sources.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdarg>
#include <filesystem>
#include <fstream>
#include <string>
#include <tuple>
#include <vector>

#include "corpus/many_functions.h"
#include "props/interface/tour.h"

namespace {

bool acts_as_old_kernel = false;

}  // namespace

// Before Linux 6.11, /proc/PID/maps takes no PROCMAP_QUERY.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,
// modernize-avoid-variadic-functions)
extern "C" int ioctl(int descriptor, unsigned long request, ...) noexcept {
  constexpr unsigned long kMappingQuery = 0xc0686611;
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (!acts_as_old_kernel || request != kMappingQuery)
    return static_cast<int>(syscall(SYS_ioctl, descriptor, request, argument));
  errno = ENOTTY;
  return -1;
}

namespace sanesym::props {
namespace {

namespace fs = std::filesystem;
using v1::SharedSymbolizer;
using v1::Sized;
using v1::Source;
using v1::View;

// The name, or else the reason.
std::string Ask(const Source& source, uint64_t address, uint32_t flags = 0) {
  const auto results = source.Symbolize({address}, flags);
  if (!results) return results.message();
  const sanesym_result& result = *(*results)[0];
  return std::string(result.reason == SANESYM_REASON_NONE ? View(result.name) : View(result.why));
}

// The parameters are a number of functions, since a small file is copied and a large one is mapped,
// and whether the kernel is old.
class Sources : public testing::TestWithParam<std::tuple<uint64_t, bool>> {
 protected:
  Sources() {
    fs::remove_all(folder_);
    acts_as_old_kernel = std::get<bool>(GetParam());
  }

  // Builds differ only in the first letter of one name.
  [[nodiscard]] std::string Build(char mark) const {
    std::string bytes(AsText(image_.Write().value()));
    bytes[bytes.find(corpus::ManyFunctions::NameOf(0) + '\0')] = mark;
    return bytes;
  }
  static std::string NameOf(char mark) { return mark + corpus::ManyFunctions::NameOf(0).substr(1); }

  // Each build gets a time of its own, so that no clock has to tick.
  void Put(const std::string& path, char mark) const {
    PutFile(path, Build(mark));
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(mark));
  }

  // Maps the file over what was mapped before, and gives the address of its first function.
  uint64_t Load(const std::string& path) {
    const int file = open(path.c_str(), O_RDONLY);
    const Source source = *symbolizer_.OpenDescriptor(file);
    const uint64_t offset = (*source.ListSymbols())[0]->file_offset;
    place_ = mmap(place_, offset + image_.text().size(), PROT_READ | PROT_EXEC,
                  MAP_PRIVATE | (place_ == nullptr ? 0 : MAP_FIXED), file, 0);
    close(file);
    return reinterpret_cast<uintptr_t>(place_) + offset;
  }

  corpus::ManyFunctions image_{.count = std::get<uint64_t>(GetParam())};
  uint64_t first_ = image_.ExtentOf(0).first.value;
  std::string folder_ = testing::TempDir() + "/sources";
  std::string path_ = folder_ + "/plugin";
  SharedSymbolizer symbolizer_ = *SharedSymbolizer::Create();
  void* place_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Of, Sources, testing::Combine(testing::Values(10, 5000), testing::Bool()));

TEST_P(Sources, AProcessFollowsWhatIsLoadedAtOneAddress) {
  const Source process = *symbolizer_.OpenProcess(0);
  Put(path_, 'a');
  const uint64_t address = Load(path_);
  EXPECT_EQ(Ask(process, address), NameOf('a'));
  const auto kept = process.Symbolize({address});

  Put(folder_ + "/other", 'b');
  Load(folder_ + "/other");
  EXPECT_EQ(Ask(process, address, SANESYM_NO_REFRESH), NameOf('a'));
  EXPECT_EQ(Ask(process, address), NameOf('b'));
  EXPECT_EQ(View((*process.Normalize({address}))[0]->module), fs::canonical(folder_ + "/other"));

  // Neither the path nor the inode nor the size changes.
  Put(folder_ + "/other", 'c');
  Load(folder_ + "/other");
  EXPECT_EQ(Ask(process, address), NameOf('c'));
  EXPECT_EQ((*process.Find({NameOf('c')}))[0]->address, address);

  Load(path_);
  EXPECT_EQ(View((*process.Normalize({address}))[0]->module), fs::canonical(path_));
  EXPECT_EQ(Ask(process, address), NameOf('a'));
  // Leaving it reserved keeps the library's own memory from taking its place.
  ASSERT_EQ(mmap(place_, address - reinterpret_cast<uintptr_t>(place_) + image_.text().size(),
                 PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
            place_);
  EXPECT_EQ((*process.Symbolize({address}))[0]->reason, SANESYM_REASON_ANONYMOUS);
  EXPECT_EQ(View((*kept)[0]->name), NameOf('a'));
}

TEST_P(Sources, AnOutputOutlivesAllThatMadeIt) {
  Put(path_, 'a');
  Put(folder_ + "/other", 'b');
  const std::string module = fs::canonical(path_);
  const auto check = [&](auto ask) {
    const uint64_t address = Load(path_);
    const uint64_t start = reinterpret_cast<uintptr_t>(place_);
    const uint64_t size = address - start + image_.text().size();
    const sanesym_region region{sizeof region, start, size, 0, PROT_EXEC, module.c_str()};
    const auto given = ask(
        *SharedSymbolizer::Create()->OpenMappings({sizeof(sanesym_mappings), &region, 1}), address);
    const auto live = [&] {
      const Source process = *SharedSymbolizer::Create()->OpenProcess(0);
      auto output = ask(process, address);
      Load(folder_ + "/other");
      EXPECT_EQ(Ask(process, address), NameOf('b'));
      return output;
    }();
    // These take the place of whatever has been freed.
    std::vector<std::string> litter(5000);
    for (size_t i = 0; i < litter.size(); ++i) litter[i].assign(i % 500, '?');
    EXPECT_EQ(View(given[0]->module), module);
    EXPECT_EQ(View(live[0]->module), module);
  };
  check([](const Source& source, uint64_t address) { return *source.Symbolize({address}); });
  check([](const Source& source, uint64_t address) { return *source.Normalize({address}); });
  check([](const Source& source, uint64_t /*address*/) { return *source.Find({NameOf('a')}); });
}

TEST_P(Sources, TheOwnProcessIsTheChildAfterAFork) {
  Put(path_, 'a');
  Put(folder_ + "/other", 'b');
  const uint64_t address = Load(path_);
  const Source own = *symbolizer_.OpenProcess(0);
  const Source parent = *symbolizer_.OpenProcess(getpid());
  EXPECT_EQ(Ask(own, address), NameOf('a'));
  const pid_t child = fork();
  if (child == 0) {
    Load(folder_ + "/other");
    _exit(Ask(own, address) == NameOf('b') && Ask(parent, address) == NameOf('a') ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_P(Sources, APreloadedProcessOutlivesItselfAndItsFiles) {
  Put(path_, 'a');
  const uint64_t address = Load(path_);
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  const Source process = *SharedSymbolizer::Create()->OpenProcess(child);
  EXPECT_TRUE(process.Preload());
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  fs::remove(path_);
  EXPECT_EQ(process.Refresh().code(), SANESYM_NOT_FOUND);
  EXPECT_EQ(Ask(process, address), NameOf('a'));
  EXPECT_EQ(symbolizer_.OpenProcess(child).code(), SANESYM_NOT_FOUND);
}

TEST_P(Sources, AFileStaysTheOneThatWasOpenedUntilARefresh) {
  Put(path_, 'a');
  auto config = Sized<sanesym_config>();
  config.memory_budget = 1;
  const SharedSymbolizer small = *SharedSymbolizer::Create(config);
  const int descriptor = open(path_.c_str(), O_RDONLY);
  const Source by_descriptor = *small.OpenDescriptor(descriptor);
  EXPECT_EQ(lseek(descriptor, 0, SEEK_CUR), 0);
  close(descriptor);
  const Source by_path = *small.OpenFile(path_);

  fs::remove(path_);
  EXPECT_EQ(by_path.Refresh().code(), SANESYM_NOT_FOUND);
  EXPECT_EQ(Ask(by_path, first_), NameOf('a'));
  Put(path_, 'b');
  // The budget lets this push the first build out of the cache.
  EXPECT_EQ(Ask(*small.OpenFile(path_), first_), NameOf('b'));
  EXPECT_EQ((*by_path.Symbolize({first_}))[0]->reason, SANESYM_REASON_FILE_CHANGED);
  EXPECT_EQ(Ask(by_descriptor, first_), NameOf('a'));
  EXPECT_TRUE(by_path.Refresh());
  EXPECT_EQ(Ask(by_path, first_), NameOf('b'));
}

TEST_P(Sources, GivenMappingsRefuseAnotherFile) {
  Put(path_, 'a');
  const std::array<uint8_t, 2> id{1, 2};
  const sanesym_region plain{sizeof plain, 0x10000, 0x2000, 0, PROT_EXEC, path_.c_str()};
  sanesym_region by_id = plain;
  by_id.build_id = id.data();
  by_id.build_id_size = id.size();
  sanesym_region by_inode = plain;
  by_inode.inode = 1;
  for (const sanesym_region& region : {by_id, by_inode}) {
    const Source process = *symbolizer_.OpenMappings({sizeof(sanesym_mappings), &region, 1});
    EXPECT_EQ((*process.Symbolize({0x11000}))[0]->reason, SANESYM_REASON_OTHER_FILE);
    EXPECT_EQ((*process.Normalize({0x11000}))[0]->reason, SANESYM_REASON_OTHER_FILE);
  }
}

TEST_P(Sources, ATagIsTakenOffOnlyForAarch64) {
  constexpr uint64_t kTag = uint64_t{0x2a} << 56;
  for (const uint8_t machine : {EM_X86_64, EM_AARCH64}) {
    std::string bytes = Build('a');
    bytes[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(machine);
    const std::string path = fmt::format("{}-{}", path_, machine);
    PutFile(path, bytes);
    const Source process = *symbolizer_.OpenProcess(0);
    const uint64_t address = Load(path);
    const auto places = *process.Normalize({address | kTag});
    EXPECT_EQ(places[0]->elf_address, machine == EM_AARCH64 ? first_ : 0);
    EXPECT_EQ(Ask(process, address | kTag) == NameOf('a'), machine == EM_AARCH64);
  }
}

TEST_P(Sources, GivenMappingsKeepTheirFilesWhenThePerfMapGrows) {
  Put(path_, 'a');
  const std::string map = folder_ + "/perf.map";
  PutFile(map, "1000 10 first\n");
  const uint64_t offset = (*(*symbolizer_.OpenFile(path_)).ListSymbols())[0]->file_offset;
  const sanesym_region region{sizeof region, 0x10000,      offset + image_.text().size(), 0,
                              PROT_EXEC,     path_.c_str()};
  const Source process = *symbolizer_.OpenMappings({.struct_size = sizeof(sanesym_mappings),
                                                    .regions = &region,
                                                    .count = 1,
                                                    .perf_map = map.c_str()});
  EXPECT_EQ(Ask(process, region.start + offset), NameOf('a'));
  fs::remove(path_);
  Put(path_, 'b');
  std::ofstream(map, std::ios::app) << "2000 10 second\n";
  EXPECT_EQ(Ask(process, 0x2000), "second");
  EXPECT_EQ(Ask(process, region.start + offset), NameOf('a'));
}

TEST_P(Sources, ALackOfDescriptorsIsAnErrorThatPasses) {
  Put(path_, 'a');
  const uint64_t address = Load(path_);
  const Source process = *SharedSymbolizer::Create()->OpenProcess(0);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const std::string during = Ask(process, address);
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(during, "too many open files");
  EXPECT_EQ(Ask(process, address), NameOf('a'));
}

// Gives the reason for an address of a child that has hidden its mappings since it was opened.
int ReasonInHiddenProcess() {
  constexpr uid_t kNobody = 65534;
  std::array<int, 2> talk{};
  if ((getuid() == 0 && setuid(kNobody) != 0) || prctl(PR_SET_DUMPABLE, 1) != 0 ||
      socketpair(AF_UNIX, SOCK_STREAM, 0, talk.data()) != 0)
    return -1;
  char byte = 0;
  const pid_t child = fork();
  if (child == 0) {
    close(talk[0]);
    while (read(talk[1], &byte, 1) == 1 && prctl(PR_SET_DUMPABLE, 0) == 0)
      std::ignore = write(talk[1], &byte, 1);
    _exit(0);
  }
  const Source process = *SharedSymbolizer::Create()->OpenProcess(child);
  if (write(talk[0], &byte, 1) != 1 || read(talk[0], &byte, 1) != 1) return -1;
  return (*process.Symbolize({reinterpret_cast<uintptr_t>(&Ask)}))[0]->reason;
}

TEST(AProcess, ThatHidesItsMappingsGetsNoNamesFromTheOldOnes) {
  EXPECT_EXIT(_exit(ReasonInHiddenProcess()), testing::ExitedWithCode(SANESYM_REASON_DOUBTFUL_FILE),
              "");
}

TEST(JitFiles, AreReadAgainWhenTheyGrow) {
  const std::string path = testing::TempDir() + "/perf.map";
  PutFile(path, "1000 10 first\n");
  const SharedSymbolizer symbolizer = *SharedSymbolizer::Create();
  const Source file = *symbolizer.OpenFile(path);
  const Source process =
      *symbolizer.OpenMappings({.struct_size = sizeof(sanesym_mappings), .perf_map = path.c_str()});
  for (const Source& source : {file, process}) EXPECT_EQ(Ask(source, 0x1000), "first");
  std::ofstream(path, std::ios::app) << "1000 10 second\n2000 10 third\n";
  for (const Source& source : {file, process}) {
    EXPECT_EQ(Ask(source, 0x2000), "third");
    const auto reused = *source.Symbolize({0x1000}, SANESYM_EXPLAIN);
    EXPECT_EQ(reused[0]->reason, SANESYM_REASON_AMBIGUOUS_IN_MAP);
    ASSERT_EQ(reused[0]->notes->candidates.count, 2U);
    EXPECT_EQ(View(reused[0]->notes->candidates.items[0]), "second");
    EXPECT_GT(reused[0]->notes->explanation.count, 0U);
    EXPECT_NE((*source.Symbolize({0x1000}))[0]->notes, nullptr);
  }
}

TEST(JitFiles, AreReadOnceMoreAfterTheProcessHasEnded) {
  void* const memory = mmap(nullptr, 32, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto code = reinterpret_cast<uintptr_t>(memory);
  // A file that is begun anew is a later process's.
  for (const std::ios::openmode mode : {std::ios::app, std::ios::trunc}) {
    const pid_t child = fork();
    if (child == 0) _exit(pause());
    const std::string path = fmt::format("/tmp/perf-{}.map", child);
    PutFile(path, fmt::format("{:x} 10 early\n", code));
    const Source process = *SharedSymbolizer::Create()->OpenProcess(child);
    EXPECT_EQ(Ask(process, code), "early");
    std::ofstream(path, mode) << fmt::format("{:x} 10 late\n", code + 16);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    EXPECT_EQ(Ask(process, code + 16) == "late", mode == std::ios::app);
    EXPECT_EQ(Ask(process, code), "early");
    std::ofstream(path, std::ios::app) << fmt::format("{:x} 10 later\n", code + 32);
    EXPECT_NE(Ask(process, code + 32), "later");
    fs::remove(path);
  }
}

TEST(Structs, MayBeOfAnOlderOrANewerRelease) {
  struct {
    sanesym_config known;
    std::array<char, 4096 - sizeof known> added;
  } config{};
  const auto create = [&](size_t size) {
    config.known.struct_size = size;
    return SharedSymbolizer::Create(config.known).code();
  };
  EXPECT_EQ(create(0), SANESYM_INVALID_ARGUMENT);
  EXPECT_EQ(create(sizeof(size_t)), SANESYM_OK);
  EXPECT_EQ(create(sizeof config), SANESYM_OK);
  config.added.back() = 1;
  EXPECT_EQ(create(sizeof config), SANESYM_UNSUPPORTED);
  config.known.debug_dir_count = 1;
  EXPECT_EQ(create(sizeof config.known), SANESYM_INVALID_ARGUMENT);
  EXPECT_EQ(create(offsetof(sanesym_config, sysroot)), SANESYM_OK);
}

}  // namespace
}  // namespace sanesym::props
