// Which files and lists count for a kernel that ran, by what is known of it. See docs/evidence.md.
#include "core/space/kernel.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "core/elf/writer.h"
#include "core/kernel/kallsyms.h"
#include "core/saved/cache.h"
#include "core/space/kernel_files.h"
#include "core/space/kernel_lists.h"
#include "props/symbolized_image.h"

namespace sanesym {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kText = 0xc1000000;
constexpr uint64_t kModule = 0xd0000000;
constexpr std::array<uint8_t, 4> kId{0xab, 0xcd, 0xef, 0x01};

// `f` and `g` have 16 bytes each of .text, and `v` is in .data.
std::string KernelFile(uint16_t type, uint16_t machine = EM_X86_64,
                       std::string_view info = "name=m") {
  const uint64_t text = type == ET_EXEC ? kText : 0;
  const uint64_t data = type == ET_REL ? 0 : text + 0x100;
  OutputElf elf{.type = type, .machine = machine};
  if (type != ET_REL) elf.program_headers = {{PT_LOAD, PF_X, 0x1000, text, text, 0x110, 0x110, 1}};
  elf.Add({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, text, 0x1000, Buffer(0x20)});
  elf.Add({".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, data, 0x1100, Buffer(0x10)});
  elf.Add({.name = ".modinfo", .contents = {info.begin(), info.end()}});
  elf.Add({.name = ".notes",
           .type = SHT_NOTE,
           .contents = EncodeNote(elf.format, "GNU", NT_GNU_BUILD_ID, kId),
           .alignment = 4});
  SymbolTableWriter symbols(elf.format);
  symbols.Add({.name = "_text", .value = text, .type = STT_NOTYPE, .section = 1});
  symbols.Add({.name = "f", .value = text, .size = 0x10, .section = 1});
  symbols.Add({.name = "g", .value = text + 0x10, .size = 0x10, .section = 1});
  symbols.Add({.name = "_etext", .value = text + 0x20, .type = STT_NOTYPE, .section = 1});
  symbols.Add({.name = "v", .value = data, .size = 0x10, .type = STT_OBJECT, .section = 2});
  elf.AddSymtab(std::move(symbols));
  return std::string(AsText(WriteElf(elf).value()));
}

class Kernel : public testing::Test {
 protected:
  void SetUp() override {
    if (syscall(SYS_openat2, -1, "", nullptr, 0) < 0 && errno == ENOSYS)
      GTEST_SKIP() << "a sysroot needs openat2, which this kernel or emulator lacks";
    fs::remove_all(root_);
    fs::create_directories(root_);
  }

  std::string Write(const std::string& path, std::string_view content) {
    fs::create_directories(fs::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << content;
    return root_ + path;
  }

  // The name, or else why there is none.
  [[nodiscard]] std::string Ask(uint64_t address) const {
    ModuleCache cache(search_);
    const auto kernel = OpenKernel(ran_, cache);
    if (!kernel) return kernel.error().message;
    const Answer found = props::AskOne(**kernel, RuntimeAddress(address));
    return std::string(found.miss ? Describe(*found.miss) : found.name);
  }

  KernelModule& AddModule() {
    return ran_.modules.emplace_back("m", "", ran_.build_id, RuntimeAddress(kModule), 0x1000);
  }

  std::string root_ = testing::TempDir() + "/kernel";
  FileSearch search_{.sysroot = root_,
                     .debug_dirs = {root_ + "/debug"},
                     .debuginfod_cache = "",
                     .build_id_cache = root_ + "/perf"};
  KernelDescription ran_{.release = "1.0",
                         .build_id = {kId.begin(), kId.end()},
                         .anchor_address = RuntimeAddress(kText)};
};

TEST_F(Kernel, VmlinuxIsSoughtInEachPlace) {
  EXPECT_EQ(Ask(kText + 0x10), Describe(Miss::kNoKernelSymbols));
  for (const char* place :
       {"/usr/lib/debug/boot/vmlinux-1.0", "/usr/lib/debug/boot/vmlinux-1.0.debug",
        "/usr/lib/debug/lib/modules/1.0/vmlinux", "/lib/modules/1.0/build/vmlinux",
        "/boot/vmlinux-1.0", "/boot/vmlinux", "/debug/vmlinux-1.0", "/debug/vmlinux",
        "/perf/.build-id/ab/cdef01/elf", "/perf/.build-id/ab/cdef01/debug",
        "/usr/lib/debug/.build-id/ab/cdef01.debug"}) {
    const std::string file = Write(place, KernelFile(ET_EXEC));
    EXPECT_EQ(Ask(kText + 0x10), "g") << place;
    EXPECT_EQ(Ask(kText + 0x110), Describe(Miss::kOutsideKernel));
    fs::remove(file);
  }
  search_.debuginfod = true;
  ModuleCache cache(search_);
  EXPECT_TRUE(
      std::ranges::any_of(KernelFiles(ran_, cache).VmlinuxPlaces(), &SearchPath::on_server));
  const std::string index = saved::PathInCache(kId);
  EXPECT_TRUE(index.empty() || KernelFiles(ran_, cache).VmlinuxPlaces().back().path == index);
}

TEST_F(Kernel, AModuleNeedsItsBuildIdOrElseItsPathAndRelease) {
  struct Case {
    const char* place;
    bool has_id;
    const char* info;
    bool is_found;
  };
  const char* const installed = "/usr/lib/modules/1.0/m.ko.xz";
  const char* const debug_copy = "/usr/lib/debug/lib/modules/1.0/m.ko";
  const Case cases[] = {{installed, true, "vermagic=2.0 SMP", true},
                        {installed, true, "name=other", false},
                        {installed, false, "vermagic=1.0 SMP", true},
                        {installed, false, "vermagic=2.0 SMP", false},
                        {debug_copy, true, "", true},
                        {debug_copy, false, "", false},
                        {"/debug/m.ko", true, "", true},
                        {"/debug/m.ko", false, "", false}};
  KernelModule& module = AddModule();
  module.path = installed;
  ran_.is_of_this_host = false;
  for (const Case& each : cases) {
    module.build_id = each.has_id ? ran_.build_id : std::vector<uint8_t>();
    const std::string file = Write(each.place, KernelFile(ET_REL, EM_X86_64, each.info));
    EXPECT_EQ(Ask(kModule + 0x10) == "g", each.is_found) << &each - cases;
    fs::remove(file);
  }
  EXPECT_EQ(Ask(kModule), Describe(Miss::kNoFile));

  module.path = Write("/m.ko", KernelFile(ET_REL));
  search_.sysroot.clear();
  EXPECT_EQ(Ask(kModule + 0x10), Describe(Miss::kDoubtfulFile));
  ran_.is_of_this_host = true;
  EXPECT_EQ(Ask(kModule + 0x10), "g");
  EXPECT_EQ(Ask(kModule + 0xfff), Describe(Miss::kUnplacedInModule));
  EXPECT_EQ(Ask(kModule + 0x1000), Describe(Miss::kNoKernelSymbols));
  Write("/m.ko", KernelFile(ET_DYN));
  EXPECT_EQ(Ask(kModule + 0x10), Describe(Miss::kUnplacedInModule));
}

TEST_F(Kernel, TheListPlacesWhatTheRuleCannotAndOverrulesItOnArm64) {
  KernelModule& module = AddModule();
  ran_.kallsyms = Write("/list", "c1000000 T _text\nd0000010 t f [m]\nd0000800 d v [m]\n");
  const auto is_in_file = [&](uint64_t address) {
    ModuleCache cache(search_);
    return OpenKernel(ran_, cache).value()->Locate(RuntimeAddress(address)).module->name() == "[m]";
  };
  Write("/debug/m.ko", KernelFile(ET_REL, EM_AARCH64));
  EXPECT_EQ(Ask(kModule + 0x10), "f");
  Write("/debug/m.ko", KernelFile(ET_REL));
  EXPECT_EQ(Ask(kModule + 0x10), "g");
  EXPECT_EQ(Ask(kModule + 0x80f), "v");
  EXPECT_TRUE(is_in_file(kModule + 0x80f));
  EXPECT_FALSE(is_in_file(kModule + 0x810));

  // Sections leave nothing to the list. Those that were freed may lie in another's place.
  module.sections = {{".text", kModule}, {".data", kModule - 0x8000}};
  ran_.modules.push_back({.name = "n", .sections = {{".init.text", kModule - 0x8000 + 4}}});
  EXPECT_EQ(Ask(kModule - 0x8000 + 8), "v");
  EXPECT_FALSE(is_in_file(kModule + 0x80f));
}

TEST_F(Kernel, AListMustAgreeWithARecordingOnTheOwnerOfAModulesCode) {
  AddModule();
  ran_.kallsyms = Write("/list", "c1000000 T _text\nd0000000 t f [other]\n");
  EXPECT_EQ(Ask(kModule), Describe(Miss::kKallsymsOfAnotherTime));
  ran_.anchor_address.reset();
  EXPECT_EQ(Ask(kModule), "f");
}

TEST_F(Kernel, AListWithoutTheAnchorNeedsTrust) {
  ran_.kallsyms = Write("/list", "         U _text\nc1000000 T f\nc1000010 t _text [m]\n");
  EXPECT_TRUE(Ask(kText).contains("the address of _text is not known"));
  search_.trust = true;
  EXPECT_EQ(Ask(kText), "f");
}

TEST_F(Kernel, TheListOfALiveKernelComesBeforeASavedOne) {
  Write("/perf/.build-id/ab/cdef01/kallsyms", "c1000000 T _text\nc1000010 t saved\n");
  Write("/proc/kallsyms", "c1000000 T _text\nc1000010 t live\n");
  EXPECT_EQ(Ask(kText + 0x10), "saved");
  ran_.live_root = root_;
  EXPECT_EQ(Ask(kText + 0x10), "live");
}

TEST_F(Kernel, VmlinuxAndAGivenListMustAgreeOnUniqueFunctions) {
  Write("/boot/vmlinux", KernelFile(ET_EXEC));
  for (const auto& [lines, agrees] : {std::pair("c1000010 t g\n", true),
                                      {"c1000014 t g\n", false},
                                      {"c1000014 t g\nc1000018 t g\n", true},
                                      {"c1000014 t g [m]\n", true},
                                      {"c1000104 d v\n", true},
                                      {"c1000020 T _etext\n", true},
                                      {"c1000024 T _etext\n", false}}) {
    ran_.kallsyms = Write("/list", std::string("c1000000 T _text\n") + lines);
    const std::string answer = Ask(kText + 0x10);
    EXPECT_TRUE(agrees ? answer == "g" : answer.contains("different builds")) << lines << answer;
  }
}

TEST(RecordedSize, IsThatOfTheCodeOrTheDataOrEndsAtALaterPage) {
  struct Case {
    uint64_t code_end, end;
    bool fits;
  };
  for (const auto& [code_end, end, fits] : {Case{0x5010, 0x5010, true},
                                            {0x5010, 0x7010, true},
                                            {0x5010, 0x6001, false},
                                            {0x5010, 0x6ffe, false},
                                            {0x5010, 0x6fff, true},
                                            {0x5010, 0x6000, true},
                                            {0x5010, 0, true},
                                            {0x5000, 0x5000, true},
                                            {0x5001, 0x5000, false}}) {
    const auto value_of = [&](std::string_view name) -> std::optional<uint64_t> {
      return name == "_etext" ? code_end : 0x7010;
    };
    EXPECT_EQ(HasRecordedSize({.end = RuntimeAddress(end)}, {}, value_of), fits) << end;
  }
}

TEST_F(Kernel, TheRunningOnesListNeedsItsBuildIdOrElseItsReleaseAndAddress) {
  const KernelDescription running = DescribeRunningKernel();
  const FileFinder finder(search_);
  const KernelLists own(running, finder);
  const auto text = own.Best() ? own.Best()->symbols->list().ValueOf("_text") : std::nullopt;
  if (!text || running.build_id.empty()) GTEST_SKIP() << "the kernel hides its addresses or its ID";
  const auto source_for = [&](KernelDescription ran, uint64_t slide) {
    ran.anchor_address = RuntimeAddress(*text + slide);
    const KernelLists lists(ran, finder);
    if (!lists.Best()) return "none";
    return lists.Best()->modules ? "running" : "saved";
  };
  EXPECT_STREQ(source_for({.release = running.release}, 0), "running");
  EXPECT_STREQ(source_for({.release = running.release}, 0x1000), "none");
  EXPECT_STREQ(source_for({.release = "1.0"}, 0), "none");
  EXPECT_STREQ(source_for({.release = running.release, .is_of_this_host = false}, 0), "none");
  EXPECT_STREQ(source_for({.build_id = running.build_id}, 0x1000), "running");
  // That of another boot knows nothing of the modules, so one that perf saved is better.
  const std::string saved = finder.InPerfsCache(running.build_id, "kallsyms").front().path;
  Write(saved.substr(root_.size()), "c1000000 T _text\n");
  EXPECT_STREQ(source_for({.build_id = running.build_id}, 0x1000), "saved");
}

}  // namespace
}  // namespace sanesym
