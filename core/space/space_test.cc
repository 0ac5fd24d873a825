// What recordings need, and the command cannot show: identities, perf's cache, and threads.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <fstream>
#include <functional>
#include <thread>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/file/descriptor.h"
#include "core/space/kernel.h"
#include "core/space/live_process.h"
#include "core/space/mapped_modules.h"
#include "core/space/mapping_query.h"
#include "props/symbolized_image.h"

namespace {
bool acts_as_old_kernel = false;
}  // namespace

// Before Linux 6.11, /proc/PID/maps takes no PROCMAP_QUERY. Nor does it under an emulator.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,modernize-avoid-variadic-functions)
extern "C" int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  const long result = acts_as_old_kernel ? -1 : syscall(SYS_ioctl, descriptor, request, argument);
  if (acts_as_old_kernel || (result < 0 && errno == ENOSYS)) errno = ENOTTY;
  return static_cast<int>(result);
}

namespace sanesym {
namespace {

extern "C" [[gnu::noinline]] int KnownFunction(int x) { return x + 1; }

std::vector<uint8_t> IdOf(const ElfFile& file) {
  const Bytes id = BuildId(file);
  return {id.begin(), id.end()};
}

void Write(const std::string& path, std::string_view content) {
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    mkdir(path.substr(0, slash).c_str(), 0700);
  }
  std::ofstream(path) << content;
}

class Files : public testing::Test {
 protected:
  Files() { Write(path, AsText(self.elf.bytes())); }

  [[nodiscard]] FileIdentity ByInode() const {
    return {path, {}, MappedFile::Open(path).value().status().inode};
  }

  [[nodiscard]] std::string InCache(Bytes build_id, std::string_view leaf) const {
    const std::string hex = ToHex(build_id);
    return fmt::format("{}/.build-id/{}/{}/{}", folder, hex.substr(0, 2), hex.substr(2), leaf);
  }

  std::string RefusalOf(const FileIdentity& ran) {
    return modules.OfFile(ran).refusal().value().reason;
  }

  std::string folder =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::string path = folder + "/program";
  OpenedElf self = OpenElf("/proc/self/exe").value();
  // The test is linked with an ID of 16 bytes.
  std::vector<uint8_t> id = IdOf(self.elf);
  ModuleCache cache{{.build_id_cache = folder}};
  MappedModules modules{cache};
};

TEST_F(Files, AreLoadedOnceUnderAnyIdentityAndInAnyCopy) {
  ASSERT_EQ(id.size(), 16U);
  const auto module = modules.OfFile({path, id}).Get();
  ASSERT_NE(module, nullptr);
  EXPECT_EQ(&modules.OfFile({path + " (deleted)", id}), &modules.OfFile({path, id}));
  EXPECT_EQ(modules.OfFile(ByInode()).Get(), module);
  std::string bytes(AsText(self.elf.bytes()));
  Write(path + "-copy", bytes);
  EXPECT_EQ(modules.OfFile({path + "-copy", id}).Get(), module);
  // Two files may be given one build ID.
  ++bytes[bytes.rfind("KnownFunction")];
  Write(path + "-other", bytes);
  EXPECT_NE(modules.OfFile({path + "-other", id}).Get(), module);
  id.resize(20);
  EXPECT_EQ(modules.OfFile({path, id}).Get(), module);
  EXPECT_EQ(cache.size(), 2U);
}

TEST_F(Files, ThatDidNotRunAreRefused) {
  id.resize(20, 1);
  EXPECT_TRUE(RefusalOf({path, id}).contains("build ID differs"));
  FileIdentity other = ByInode();
  ++other.inode.number;
  EXPECT_TRUE(RefusalOf(other).contains("inode differs"));
  if (other = ByInode(); other.inode.generation++ != 0) {
    EXPECT_TRUE(RefusalOf(other).contains("inode differs"));
  }
  other = ByInode();
  other.unchanged_since = FileStatus::Of(path).value().changed - std::chrono::nanoseconds(1);
  EXPECT_TRUE(RefusalOf(other).ends_with("changed afterwards"));
}

TEST_F(Files, AreFoundInTheSysrootAndInPerfsCache) {
  if (syscall(SYS_openat2, -1, "", nullptr, 0) < 0 && errno == ENOSYS)
    GTEST_SKIP() << "a sysroot needs openat2, which this kernel or emulator lacks";
  ModuleCache rooted({.sysroot = folder, .build_id_cache = ""});
  EXPECT_NE(MappedModules(rooted).OfFile({"/program", id}).Get(), nullptr);
  Write(InCache(id, "elf"), AsText(self.elf.bytes()));
  id.resize(20);
  EXPECT_NE(modules.OfFile({folder + "/gone", id}).Get(), nullptr);
}

TEST_F(Files, TheVdsoNeedsItsBuildId) {
  EXPECT_EQ(modules.OfFile({"[vdso]"}).Get(), nullptr);
  EXPECT_EQ(modules.OfFile({"[vdso]", id}).Get(), nullptr);
  EXPECT_EQ(OwnVdso().empty(), getauxval(AT_SYSINFO_EHDR) == 0);
  const Result<ElfFile> own = ElfFile::Parse(OwnVdso());
  if (!own || IdOf(*own).empty()) GTEST_SKIP() << "there is no vDSO with a build ID";
  EXPECT_TRUE(RefusalOf({"[vdso]", id}).contains("build ID differs"));
  EXPECT_NE(modules.OfFile({"[vdso]", IdOf(*own)}).Get(), nullptr);
}

TEST_F(Files, ThatAreCutRaiseNoSignal) {
  const MappedFile file = MappedFile::Open(path).value();
  ASSERT_FALSE(file.is_copy());
  EXPECT_FALSE(file.HasChanged(ChangeCheck::kBeforeReading));
  ASSERT_EQ(truncate(path.c_str(), 4096), 0);
  EXPECT_EQ(std::ranges::count(file.bytes().subspan(1 << 16), 0), file.bytes().size() - (1 << 16));
  EXPECT_TRUE(file.HasChanged(ChangeCheck::kAfterReading));
}

TEST_F(Files, OtherBusErrorsStillKill) {
  const MappedFile file = MappedFile::Open(path).value();
  EXPECT_DEATH(raise(SIGBUS), "");
}

TEST_F(Files, ThatChangeGiveTheirOwnAnswersOrNone) {
  const auto handle = props::PlainSymbolizer().Open(path).value();
  const ElfAddress address = handle->As<ElfModule>()->Find({"KnownFunction"}).value().address;
  const Answer before = props::AskOne(*handle, address);
  const auto text = before.text->shared_from_this();
  std::string other(AsText(self.elf.bytes()));
  ++other[BuildId(self.elf).data() - self.elf.bytes().data()];
  for (const std::string& contents : {other, other.substr(0, 100), std::string()}) {
    Write(path, contents);
    EXPECT_EQ(props::AskOne(*handle, address).miss, Miss::kFileChanged);
    EXPECT_EQ(before.name, "KnownFunction");
  }
  Write(path, AsText(self.elf.bytes()));
  EXPECT_EQ(props::AskOne(*handle, address).name, "KnownFunction");
}

TEST_F(Files, ASavedKallsymsServesOnlyWhatItKnows) {
  Write(InCache(id, "kallsyms"),
        "c1000000 T _text\nc1000100 T schedule\nc1000200 T _etext\n"
        "d0000000 t probe [tun]\nd0100000 t program [bpf]\n");
  const auto name_at = [&](std::optional<uint64_t> text, uint64_t address) -> std::string {
    KernelDescription ran{
        .build_id = id,
        .modules = {{.path = "[tun]", .start = RuntimeAddress(0xd0000000), .size = 4096}}};
    if (text) ran.anchor_address = RuntimeAddress(*text);
    const auto kernel = OpenKernel(ran, cache).value();
    return std::string(props::AskOne(*kernel, RuntimeAddress(address)).name);
  };
  EXPECT_EQ(name_at(0xc1000000, 0xc1000104), "schedule");
  EXPECT_EQ(name_at(0xc1000000, 0xd0000004), "probe");
  EXPECT_EQ(name_at(0xc1000000, 0xd0100004), "");
  // After another boot the image has slid, and modules lie elsewhere.
  EXPECT_EQ(name_at(0xc2000000, 0xc2000104), "schedule");
  EXPECT_EQ(name_at(0xc2000000, 0xd0000004), "");
  EXPECT_EQ(name_at(std::nullopt, 0xc1000104), "");
}

// Three pages below all other mappings, so that the start of the list stays as it is.
class OwnMappings : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(mmap(low, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), low);
    Write(path, std::string(3 * page, 'x'));
  }
  void TearDown() override {
    munmap(low, 3 * page);
    acts_as_old_kernel = false;
  }

  void Map(int rights, size_t pages = 1, size_t first_page = 0) const {
    const Descriptor file(open(path.c_str(), O_RDONLY));
    const auto offset = static_cast<off_t>(first_page * page);
    ASSERT_EQ(mmap(low, pages * page, rights, MAP_PRIVATE | MAP_FIXED, file.get(), offset), low);
  }

  static constexpr RuntimeAddress kLow{0x100000};
  char* low = reinterpret_cast<char*>(kLow.value);  // NOLINT(performance-no-int-to-ptr)
  size_t page = getpagesize();
  std::string path = testing::TempDir() + "/mapped";
  ProcessFolder folder{static_cast<uint32_t>(getpid())};
};

TEST_F(OwnMappings, AreConfirmedUntilAnythingAboutThemChanges) {
  const std::function<void()> changes[] = {
      [&] { munmap(low, page); },
      [&] { Map(PROT_READ, 2); },
      [&] { Map(PROT_READ, 1, 1); },
      [&] { Map(PROT_NONE); },
      [&] { Map(PROT_READ | PROT_WRITE); },
      [&] { Map(PROT_READ | PROT_EXEC); },
      [&] { rename(path.c_str(), (path + "2").c_str()); },
      [&] { rename(path.c_str(), (testing::TempDir() + "/mopped").c_str()); },
      [&] {
        unlink(path.c_str());
        Write(path, "another");
        Map(PROT_READ);
      }};
  for (const bool is_old : {false, true}) {
    acts_as_old_kernel = is_old;
    for (const auto& change : changes) {
      munmap(low + page, page);
      Write(path, "file");
      Map(PROT_READ);
      const MappedFile maps = folder.ReadMaps().value();
      const std::vector<MapsLine> lines = ParseProcessMaps(AsText(maps.bytes())).value();
      const auto holds = [&] {
        return StillHasMappings(folder, AsText(maps.bytes()), lines, std::array<size_t, 1>{0});
      };
      EXPECT_TRUE(holds()) << is_old;
      change();
      EXPECT_FALSE(holds()) << is_old << ", change " << &change - changes;
    }
  }
}

TEST_F(OwnMappings, AreCheckedForEachAddressOfABatch) {
  Map(PROT_READ);
  ModuleCache cache;
  const auto process = OpenLiveProcess(getpid(), cache).value();
  munmap(low + page, page);
  const auto snapshot = process->SnapshotFor(std::array{kLow, kLow + page}, Depth::kSymbols);
  EXPECT_EQ(snapshot->Locate(kLow + page).miss, Miss::kUnmapped);
  EXPECT_TRUE(folder.ReadMemory({kLow + page, 16}).bytes().empty());
}

TEST_F(OwnMappings, OfAFileThatIsNoElfFollowThePerfMap) {
  Map(PROT_READ | PROT_EXEC);
  ModuleCache cache;
  const auto process = OpenLiveProcess(getpid(), cache).value();
  for (const std::string name : {"first", "and second"}) {
    Write(folder.PerfMapPath(), fmt::format("{:x} 10 {}\n", kLow.value, name));
    EXPECT_EQ(props::AskOne(*process, kLow).name, name);
  }
  // A handle stays valid when its file is read anew.
  const ModuleHandle* const earlier = process->Locate(kLow).module;
  Write(folder.PerfMapPath(), "0 1 third\n");
  process->Refresh(std::array{kLow});
  EXPECT_EQ(props::AskOne(*earlier, ElfAddress(kLow.value)).name, "and second");
  unlink(folder.PerfMapPath().c_str());
  const auto without_map = OpenLiveProcess(getpid(), cache).value();
  for (const ModuleAddress& place : without_map->SnapshotFor({}, Depth::kSymbols)->OpenAll())
    EXPECT_FALSE(place.WhyNot()) << place.module->name();
}

TEST(LiveProcess, AnswersManyThreadsAtOnce) {
  ModuleCache cache;
  const auto process = OpenLiveProcess(getpid(), cache).value();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Answer found =
          props::AskOne(*process, RuntimeAddress(reinterpret_cast<uintptr_t>(&KnownFunction)));
      EXPECT_EQ(found.name, "KnownFunction") << found.reason;
    });
  }
}

}  // namespace
}  // namespace sanesym
