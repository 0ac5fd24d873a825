// What recordings need, and the command cannot show: identities, perf's cache, and threads.
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/process/address_space.h"
#include "core/process/kernel.h"
#include "core/process/live_process.h"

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
    const FileStatus status = MappedFile::Open(path).value().status();
    return {path, {}, major(status.device), minor(status.device), status.inode, status.generation};
  }

  [[nodiscard]] std::string InCache(Bytes build_id, std::string_view leaf) const {
    const std::string hex = ToHex(build_id);
    return fmt::format("{}/.build-id/{}/{}/{}", folder, hex.substr(0, 2), hex.substr(2), leaf);
  }

  std::string folder =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::string path = folder + "/program";
  OpenedElf self = OpenElf("/proc/self/exe").value();
  // The test is linked with an ID of 16 bytes.
  std::vector<uint8_t> id = IdOf(self.elf);
  FileCache cache{{.build_id_cache = folder}};
};

TEST_F(Files, AreLoadedOnceUnderAnyIdentity) {
  ASSERT_EQ(id.size(), 16U);
  const Image* image = cache.Get({path, id}).image();
  ASSERT_NE(image, nullptr);
  EXPECT_EQ(&cache.Get({path + " (deleted)", id, 1, 2, 3}), &cache.Get({path, id}));
  id.resize(20);
  EXPECT_EQ(cache.Get({path, id}).image(), image);
  EXPECT_EQ(cache.Get(ByInode()).image(), image);
}

TEST_F(Files, ThatDidNotRunAreRefused) {
  id.resize(20, 1);
  EXPECT_TRUE(cache.Get({path, id}).refusal().contains("build ID differs"));
  FileIdentity other = ByInode();
  ++other.inode;
  EXPECT_TRUE(cache.Get(other).refusal().contains("inode differs"));
  if (other = ByInode(); other.generation++ != 0) {
    EXPECT_TRUE(cache.Get(other).refusal().contains("inode was reused"));
  }
  other = ByInode();
  other.doubt = "it was overwritten";
  EXPECT_TRUE(cache.Get(other).refusal().ends_with(other.doubt));
}

TEST_F(Files, AreFoundInTheSysrootAndInPerfsCache) {
  FileCache rooted({.debug = {.sysroot = folder}, .build_id_cache = ""});
  EXPECT_NE(rooted.Get({"/program", id}).image(), nullptr);
  Write(InCache(id, "elf"), AsText(self.elf.bytes()));
  id.resize(20);
  EXPECT_NE(cache.Get({folder + "/gone", id}).image(), nullptr);
}

TEST_F(Files, TheVdsoNeedsItsBuildId) {
  EXPECT_EQ(cache.Get({"[vdso]"}).image(), nullptr);
  EXPECT_EQ(cache.Get({"[vdso]", id}).image(), nullptr);
  const Result<ElfFile> own = ElfFile::Parse(OwnVdso());
  if (!own || IdOf(*own).empty()) GTEST_SKIP() << "there is no vDSO with a build ID";
  EXPECT_NE(cache.Get({"[vdso]", IdOf(*own)}).image(), nullptr);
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
    const Kernel kernel = Kernel::Open(ran, cache).value();
    const Resolution found = kernel.Lookup(RuntimeAddress(address));
    return std::string(found.symbol ? found.symbol->name() : "");
  };
  EXPECT_EQ(name_at(0xc1000000, 0xc1000104), "schedule");
  EXPECT_EQ(name_at(0xc1000000, 0xd0000004), "probe");
  EXPECT_EQ(name_at(0xc1000000, 0xd0100004), "");
  // After another boot the image has slid, and modules lie elsewhere.
  EXPECT_EQ(name_at(0xc2000000, 0xc2000104), "schedule");
  EXPECT_EQ(name_at(0xc2000000, 0xd0000004), "");
  EXPECT_EQ(name_at(std::nullopt, 0xc1000104), "");
}

TEST(LiveProcess, AnswersManyThreadsAtOnce) {
  const LiveProcess process = LiveProcess::Open(getpid()).value();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Resolution found =
          process.Lookup(RuntimeAddress(reinterpret_cast<uintptr_t>(&KnownFunction)));
      EXPECT_EQ(found.symbol ? found.symbol->name() : found.reason, "KnownFunction");
    });
  }
}

}  // namespace
}  // namespace sanesym
