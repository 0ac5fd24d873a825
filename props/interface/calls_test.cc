// What each function of the C interface says to a call that is wrong or cannot be answered.
#include <elf.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/many_functions.h"
#include "props/interface/tour.h"
#include "sanesym/symbolizer.h"

namespace sanesym::props {
namespace {

using v1::SharedSymbolizer;
using v1::Sized;
using v1::Source;
using v1::View;

constexpr uint32_t kNoSuchFlag = 1 << 20;
constexpr uint64_t kPage = 0x1000;

class Calls : public testing::Test {
 protected:
  Calls() {
    PutFile(program_, AsText(functions_.Write().value()));
    PutFile(map_, "1000 10 compiled\n");
    PutFile(kallsyms_, "ffffffff81000000 T _text\nffffffff81000100 T _etext\n");
  }

  // The status of a call that has filled `error_`, and the message.
  [[nodiscard]] std::string Outcome(sanesym_status status) const {
    return std::string(sanesym_status_text(status)) + ": " + error_.message;
  }
  static std::string Outcome(const v1::Status& status) {
    return std::string(sanesym_status_text(status.code())) + ": " + status.message();
  }
  [[nodiscard]] v1::StatusOr<Source> Describe(const sanesym_region& region) const {
    return symbolizer_.OpenMappings({sizeof(sanesym_mappings), &region, 1});
  }

  // Large enough to be mapped.
  corpus::ManyFunctions functions_{.count = 5000};
  uint64_t first_ = functions_.ExtentOf(0).first.value;
  std::string program_ = testing::TempDir() + "/calls/program";
  std::string map_ = testing::TempDir() + "/calls/perf.map";
  std::string kallsyms_ = testing::TempDir() + "/calls/kallsyms";
  SharedSymbolizer symbolizer_ = *SharedSymbolizer::Create();
  sanesym_error error_{};
};

TEST_F(Calls, WithANullObjectAreRefused) {
  const std::string no_source = "invalid argument: the source is NULL";
  const Source none(nullptr);
  EXPECT_EQ(Outcome(none.Symbolize({1})), no_source);
  EXPECT_EQ(Outcome(none.Normalize({1})), no_source);
  EXPECT_EQ(Outcome(none.GetBuildId()), no_source);
  EXPECT_EQ(Outcome(none.Find({"main"})), no_source);
  EXPECT_EQ(Outcome(none.Unwind(Sized<sanesym_sample>())), no_source);
  EXPECT_EQ(Outcome(none.Refresh()), no_source);
  EXPECT_EQ(Outcome(none.Preload()), no_source);
  EXPECT_EQ(Outcome(SharedSymbolizer(nullptr).OpenFile(program_)),
            "invalid argument: the symbolizer is NULL");
}

TEST_F(Calls, WithANullArgumentNameIt) {
  const auto expect = [&](std::string_view what, sanesym_status status) {
    EXPECT_EQ(Outcome(status), "invalid argument: " + std::string(what));
  };
  sanesym_symbolizer* const symbolizer = symbolizer_.get();
  const Source opened = *symbolizer_.OpenFile(program_);
  sanesym_source* source = opened.get();
  expect("the path is NULL", sanesym_open_file(symbolizer, nullptr, &source, &error_));
  EXPECT_EQ(source, nullptr);
  expect("the place for the output is NULL", sanesym_open_file(symbolizer, "", nullptr, &error_));
  expect("the bytes are NULL", sanesym_open_bytes(symbolizer, nullptr, 1, &source, &error_));
  EXPECT_EQ(symbolizer_.OpenBytes(nullptr, 0).code(), SANESYM_UNUSABLE);
  uint8_t byte = 0;
  expect("the build ID is empty", sanesym_open_build_id(symbolizer, nullptr, 1, &source, &error_));
  expect("the build ID is empty", sanesym_open_build_id(symbolizer, &byte, 0, &source, &error_));
  expect("the mappings are NULL", sanesym_open_mappings(symbolizer, nullptr, &source, &error_));
  const sanesym_mappings lacking{sizeof lacking, nullptr, 1};
  expect("the regions are NULL", sanesym_open_mappings(symbolizer, &lacking, &source, &error_));

  size_t size = 1;
  expect("the path is NULL", sanesym_read_build_id(nullptr, &byte, &size, &error_));
  expect("the buffer or its size is NULL", sanesym_build_id(opened.get(), &byte, nullptr, &error_));
  expect("the buffer or its size is NULL", sanesym_build_id(opened.get(), nullptr, &size, &error_));
  size = 0;
  EXPECT_EQ(sanesym_build_id(opened.get(), nullptr, &size, nullptr), SANESYM_OK);

  const std::array<const char*, 2> names{"main", nullptr};
  const sanesym_symbols* symbols = nullptr;
  expect("a name is NULL", sanesym_find(opened.get(), nullptr, 1, 0, &symbols, &error_));
  expect("a name is NULL", sanesym_find(opened.get(), names.data(), 2, 0, &symbols, &error_));
  auto config = Sized<sanesym_config>();
  config.debug_dirs = names.data();
  config.debug_dir_count = 2;
  EXPECT_EQ(Outcome(SharedSymbolizer::Create(config)),
            "invalid argument: a debug directory is NULL");
  config.debug_dir_count = 1;
  EXPECT_TRUE(SharedSymbolizer::Create(config));

  const sanesym_stack* stack = nullptr;
  auto sample = Sized<sanesym_sample>();
  sample.stack_size = 8;
  expect("the sample is NULL", sanesym_unwind(opened.get(), nullptr, 0, &stack, &error_));
  expect("the stack is NULL", sanesym_unwind(opened.get(), &sample, 0, &stack, &error_));
  const ucontext_t context{};
  EXPECT_FALSE(sanesym_capture(nullptr, &byte, 1, &sample));
  EXPECT_FALSE(sanesym_capture(&context, &byte, 1, nullptr));

  const sanesym_places* places = nullptr;
  EXPECT_EQ(sanesym_normalize(opened.get(), nullptr, 1, 0, &places, nullptr),
            SANESYM_INVALID_ARGUMENT);
  EXPECT_EQ(opened.Symbolize(nullptr, 1, 0).code(), SANESYM_INVALID_ARGUMENT);
  EXPECT_EQ(sanesym_symbolize(opened.get(), nullptr, 0, 0, nullptr, nullptr),
            SANESYM_INVALID_ARGUMENT);
  for (const Source& any : {opened, *symbolizer_.OpenProcess(0)})
    EXPECT_TRUE(any.Symbolize(nullptr, 0, 0));
}

TEST_F(Calls, WithAValueOutOfRangeAreRefused) {
  const Source process = *symbolizer_.OpenProcess(0);
  const std::string no_flag = "invalid argument: the flags 0x100000 have no meaning here";
  EXPECT_EQ(Outcome(process.Symbolize({1}, kNoSuchFlag | SANESYM_LINES)), no_flag);
  EXPECT_EQ(Outcome(process.Normalize({1}, kNoSuchFlag)), no_flag);
  EXPECT_EQ(Outcome(process.ListSymbols(kNoSuchFlag)), no_flag);
  EXPECT_EQ(Outcome(process.Unwind(Sized<sanesym_sample>(), kNoSuchFlag)), no_flag);
  EXPECT_EQ(Outcome(process.Symbolize(&first_, size_t{INT32_MAX} + 1, 0)),
            "invalid argument: a batch has at most 2147483647 addresses");
  EXPECT_EQ(symbolizer_.OpenDescriptor(-1).code(), SANESYM_INVALID_ARGUMENT);

  const std::string no_range =
      "invalid argument: region 0 is empty, or runs past the end of memory";
  constexpr size_t kSize = sizeof(sanesym_region);
  EXPECT_EQ(Outcome(Describe({kSize, kPage, 0})), no_range);
  EXPECT_EQ(Outcome(Describe({kSize, -kPage, kPage + 1})), no_range);
  EXPECT_EQ(Outcome(Describe({kSize, kPage, kPage + 1, -kPage})), no_range);
  EXPECT_TRUE(Describe({kSize, -kPage, kPage, -kPage}));
  EXPECT_EQ(Outcome(Describe({.struct_size = kSize, .size = kPage, .build_id_size = 1})),
            "invalid argument: the build ID of region 0 is NULL");

  for (const size_t size : {0, 20, 4104}) {
    const std::string wrong = "invalid argument: struct_size is " + std::to_string(size) +
                              "; set it to the struct's sizeof";
    EXPECT_EQ(Outcome(SharedSymbolizer::Create({size})), wrong);
    EXPECT_EQ(Outcome(symbolizer_.OpenKernel({size})), wrong);
    EXPECT_EQ(Outcome(symbolizer_.OpenMappings({size})), wrong);
    EXPECT_EQ(Outcome(Describe({size})), wrong);
    EXPECT_EQ(Outcome(process.Unwind({size})), wrong);
  }

  // Of x86-64's registers, perf's 8th and 9th are the stack pointer and the program counter.
  sanesym_sample sample{.struct_size = sizeof sample, .machine = EM_X86_64};
  for (const uint64_t mask : {0x80, 0x100}) {
    sample.register_mask = mask;
    EXPECT_EQ(Outcome(process.Unwind(sample)),
              "invalid argument: the registers lack the program counter or the stack pointer");
  }
  sample.machine = EM_VAX;
  EXPECT_EQ(Outcome(process.Unwind(sample)),
            "not supported: stacks of this machine cannot be unwound");
}

TEST_F(Calls, ThatAKindOfSourceCannotAnswerSaySo) {
  const Source file = *symbolizer_.OpenFile(program_);
  const Source map = *symbolizer_.OpenFile(map_);
  const Source process = *symbolizer_.OpenProcess(0);
  const Source kernel = *symbolizer_.OpenKernel({sizeof(sanesym_kernel), kallsyms_.c_str()});
  for (const Source& source : {map, process, kernel}) {
    EXPECT_EQ(Outcome(source.Symbolize({1}, SANESYM_OFFSETS)),
              "not supported: only an ELF file has offsets");
  }
  for (const Source& source : {process, kernel}) {
    EXPECT_EQ(Outcome(source.SymbolizeAt(1, {1})),
              "not supported: only a file can be asked about another time");
    EXPECT_EQ(Outcome(source.GetBuildId()), "not supported: only a file has a build ID");
  }
  for (const Source& source : {file, kernel}) {
    EXPECT_EQ(Outcome(source.Normalize({1})),
              "not supported: only the addresses of a process can be normalized");
    EXPECT_EQ(Outcome(source.Unwind(Sized<sanesym_sample>())),
              "not supported: only the stack of a process can be unwound");
    EXPECT_TRUE(source.Preload());
  }
  EXPECT_EQ(kernel.ListSymbols().code(), SANESYM_UNSUPPORTED);
  EXPECT_EQ(*map.GetBuildId(), v1::BuildId());
}

TEST_F(Calls, TellAMissingFileFromAnUnusableOne) {
  for (const std::string& path : {program_ + "-not", program_ + "/below"}) {
    EXPECT_EQ(symbolizer_.OpenFile(path).code(), SANESYM_NOT_FOUND);
    EXPECT_EQ(v1::ReadBuildId(path).code(), SANESYM_NOT_FOUND);
    EXPECT_EQ(symbolizer_.OpenKernel({sizeof(sanesym_kernel), path.c_str()}).code(),
              SANESYM_NOT_FOUND);
    EXPECT_EQ(
        symbolizer_.OpenKernel({sizeof(sanesym_kernel), kallsyms_.c_str(), path.c_str()}).code(),
        SANESYM_NOT_FOUND);
  }
  const std::string missing = kallsyms_ + "-not";
  EXPECT_EQ(symbolizer_.OpenKernel({sizeof(sanesym_kernel), missing.c_str(), map_.c_str()}).code(),
            SANESYM_NOT_FOUND);
  EXPECT_EQ(symbolizer_.OpenBuildId({1, 2, 3}).code(), SANESYM_NOT_FOUND);
  EXPECT_EQ(symbolizer_.OpenFile("/dev/null").code(), SANESYM_UNUSABLE);
  EXPECT_EQ(symbolizer_.OpenBytes("\177ELF", 4).code(), SANESYM_UNUSABLE);
  EXPECT_EQ(v1::ReadBuildId(map_).code(), SANESYM_UNUSABLE);
  EXPECT_EQ(
      symbolizer_.OpenKernel({sizeof(sanesym_kernel), kallsyms_.c_str(), map_.c_str()}).code(),
      SANESYM_UNUSABLE);
  auto config = Sized<sanesym_config>();
  const std::string root = testing::TempDir() + "/calls";
  config.sysroot = root.c_str();
  EXPECT_EQ(SharedSymbolizer::Create(config)->OpenKernel().code(), SANESYM_NOT_FOUND);
}

TEST_F(Calls, TellAForbiddenFileFromAnUnusableOne) {
  const auto status_of = [&](mode_t type) {
    constexpr uid_t kNobody = 65534;
    const std::string name = "forbidden-" + std::to_string(type);
    if (chdir(std::filesystem::path(map_).parent_path().c_str()) != 0) return -1;
    unlink(name.c_str());
    if (mknod(name.c_str(), type, 0) != 0 || chmod(".", 0755) != 0 ||
        (getuid() == 0 && setuid(kNobody) != 0))
      return -1;
    return static_cast<int>(v1::ReadBuildId(name).code());
  };
  EXPECT_EXIT(_exit(status_of(S_IFREG)), testing::ExitedWithCode(SANESYM_PERMISSION_DENIED), "");
  EXPECT_EXIT(_exit(status_of(S_IFIFO)), testing::ExitedWithCode(SANESYM_UNUSABLE), "");
}

TEST_F(Calls, ThatFailKeepNoDescriptor) {
  const auto count = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = count();
  EXPECT_FALSE(v1::ReadBuildId(map_));
  EXPECT_EQ(count(), before);
}

TEST_F(Calls, ListEachKindOfSymbolAndItsOtherNames) {
  OutputElf elf;
  elf.Add({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kPage, {}, Buffer(64)});
  SymbolTableWriter table(elf.format);
  table.Add({"function", kPage, 8, STT_FUNC, STB_GLOBAL, 0, 1});
  table.Add({"__alias", kPage, 8, STT_FUNC, STB_WEAK, 0, 1});
  table.Add({"indirect", kPage + 8, 8, STT_GNU_IFUNC, STB_GLOBAL, 0, 1});
  table.Add({"variable", kPage + 16, 8, STT_OBJECT, STB_GLOBAL, 0, 1});
  table.Add({"untyped", kPage + 24, 8, STT_NOTYPE, STB_GLOBAL, 0, 1});
  elf.AddSymtab(std::move(table));
  const Buffer bytes = WriteElf(elf).value();
  const Source file = *symbolizer_.OpenBytes(bytes.data(), bytes.size());
  std::vector<sanesym_symbol_type> types;
  for (const sanesym_symbol* symbol : *file.ListSymbols()) types.push_back(symbol->type);
  EXPECT_EQ(types, (std::vector{SANESYM_FUNCTION, SANESYM_FUNCTION, SANESYM_INDIRECT_FUNCTION,
                                SANESYM_VARIABLE, SANESYM_UNTYPED}));
  const auto results = *file.Symbolize({kPage, kPage + 8}, SANESYM_ALIASES);
  ASSERT_NE(results[0]->notes, nullptr);
  ASSERT_EQ(results[0]->notes->aliases.count, 1U);
  EXPECT_EQ(View(results[0]->notes->aliases.items[0]), "__alias");
  EXPECT_EQ(results[1]->notes, nullptr);

  // Each keeps its own sentences while the next is explained.
  const auto explained = *file.Symbolize({kPage + 8, kPage + 16, 2 * kPage}, SANESYM_EXPLAIN);
  const auto sentences = [](const sanesym_result* result) {
    const sanesym_texts list = result->notes->explanation;
    std::string text;
    for (const sanesym_text sentence : std::span(list.items, list.count)) text += View(sentence);
    return text;
  };
  for (const sanesym_result* result : explained) {
    const std::string first = sentences(result);
    EXPECT_NE(first, "");
    EXPECT_EQ(first, sentences((*file.Symbolize({result->elf_address}, SANESYM_EXPLAIN))[0]));
  }
}

TEST_F(Calls, FindASymbolOnlyWhereItsOwnBytesAreMapped) {
  // One page of code, twice in a row.
  const uint64_t offset = (*symbolizer_.OpenFile(program_)->ListSymbols())[0]->file_offset;
  const sanesym_region region{sizeof region, 0x100000, kPage, offset, PROT_EXEC, program_.c_str()};
  std::array regions{region, region};
  regions[1].start += kPage;
  const Source process = *symbolizer_.OpenMappings({sizeof(sanesym_mappings), regions.data(), 2});
  EXPECT_EQ(process.Find({corpus::ManyFunctions::NameOf(0)})->size(), 2U);
  EXPECT_EQ(process.Find({corpus::ManyFunctions::NameOf(kPage / functions_.stride)})->size(), 0U);
}

TEST_F(Calls, AboutAFileThatWasCutGiveNoNames) {
  const Source file = *symbolizer_.OpenFile(program_);
  const auto image = v1::Symbolizer::Open(program_);
  std::filesystem::resize_file(program_, kPage);
  const auto results = *file.Symbolize({first_}, SANESYM_LINES);
  EXPECT_EQ(results[0]->reason, SANESYM_REASON_FILE_CHANGED);
  EXPECT_EQ(results[0]->lines_reason, SANESYM_REASON_NO_MODULE);
  const std::string changed = sanesym_reason_text(SANESYM_REASON_FILE_CHANGED);
  EXPECT_EQ(Outcome(file.ListSymbols()), "the input cannot be used: " + changed);
  EXPECT_EQ(Outcome(file.GetBuildId()), "the input cannot be used: " + changed);
  EXPECT_EQ(image->Lookup(v1::ElfAddress(first_)).reason, changed);
}

TEST_F(Calls, GiveTheReasonThatFitsTheMapping) {
  const std::array<sanesym_region, 3> regions{{
      {sizeof(sanesym_region), 0x1000, kPage, 0, PROT_EXEC},
      {sizeof(sanesym_region), 0x2000, kPage, 0, PROT_WRITE},
      {sizeof(sanesym_region), 0x3000, kPage, 0, PROT_EXEC, "/no/such/file"},
  }};
  const auto reasons = [&](const char* map) {
    const Source process = *symbolizer_.OpenMappings(
        {sizeof(sanesym_mappings), regions.data(), regions.size(), nullptr, map});
    const auto results = *process.Symbolize({0x1800, 0x2800, 0x3800, 0x4800}, SANESYM_LINES);
    EXPECT_EQ(results[3]->lines_reason, SANESYM_REASON_NO_MODULE);
    EXPECT_EQ((*process.Normalize({0x1800}))[0]->reason, SANESYM_REASON_ANONYMOUS);
    std::vector<sanesym_reason> found;
    for (const sanesym_result* result : results) found.push_back(result->reason);
    return found;
  };
  EXPECT_EQ(reasons(nullptr), (std::vector{SANESYM_REASON_NO_JIT_FILES, SANESYM_REASON_ANONYMOUS,
                                           SANESYM_REASON_NO_FILE, SANESYM_REASON_UNMAPPED}));
  EXPECT_EQ(reasons(map_.c_str())[0], SANESYM_REASON_NOT_IN_JIT_FILES);
}

TEST_F(Calls, OfTheSmallInterfaceAnswerAndFailAlike) {
  EXPECT_EQ(sanesym_open(nullptr, nullptr, &error_), nullptr);
  EXPECT_STREQ(error_.message, "no path was given");
  EXPECT_EQ(sanesym_open(map_.c_str(), nullptr, nullptr), nullptr);
  std::string error;
  EXPECT_FALSE(v1::Symbolizer::Open(map_, &error));
  EXPECT_TRUE(error.contains("not an ELF file")) << error;
  EXPECT_FALSE(v1::Symbolizer::Open(map_));

  const v1::Symbolizer image = v1::Symbolizer::Open(program_).value();
  const uint64_t offset = (*symbolizer_.OpenFile(program_)->ListSymbols())[0]->file_offset;
  const std::vector<v1::Match> matches =
      image.Lookup(std::vector{v1::FileOffset(offset + 1), v1::FileOffset(-kPage)});
  EXPECT_EQ(matches[0].name, corpus::ManyFunctions::NameOf(0));
  EXPECT_EQ(matches[0].start.value, first_);
  EXPECT_EQ(matches[0].address.value().value, first_ + 1);
  EXPECT_STREQ(matches[1].reason, sanesym_reason_text(SANESYM_REASON_OFFSET_NOT_LOADED));
  EXPECT_FALSE(matches[1].address);
  EXPECT_FALSE(image.FindBias({}));

  EXPECT_EQ(sanesym_demangle({"_Z1fv", 5}, nullptr, 0), 3U);
  EXPECT_EQ(v1::Demangle("_Z1fyy"), "f(unsigned long long, unsigned long long)");
}

// The numbers are part of the ABI: each group counts up from its first.
TEST(Texts, AreDistinctForEachStatusAndReason) {
  std::set<std::string_view> seen;
  for (int status = SANESYM_OK; status <= SANESYM_UNSUPPORTED; ++status)
    EXPECT_TRUE(seen.insert(sanesym_status_text(static_cast<sanesym_status>(status))).second);
  EXPECT_FALSE(seen.contains("unknown status"));
  EXPECT_STREQ(sanesym_status_text(static_cast<sanesym_status>(7)), "unknown status");

  for (const auto& [first, last] :
       {std::pair(SANESYM_REASON_NONE, SANESYM_REASON_OTHER),
        {SANESYM_REASON_GAP, SANESYM_REASON_OVERLAYS},
        {SANESYM_REASON_NEVER_LOADED, SANESYM_REASON_AMBIGUOUS_WITHOUT_CLOCK},
        {SANESYM_REASON_NO_FILE, SANESYM_REASON_JIT_FILE_MISSING},
        {SANESYM_REASON_UNMAPPED, SANESYM_REASON_NOT_IN_JIT_FILES},
        {SANESYM_REASON_NO_KERNEL_SYMBOLS, SANESYM_REASON_KALLSYMS_OF_ANOTHER_TIME},
        {SANESYM_REASON_LINES_NOT_ASKED, SANESYM_REASON_DAMAGED_DEBUG_DATA}}) {
    for (int reason = first; reason <= last; ++reason)
      EXPECT_TRUE(seen.insert(sanesym_reason_text(static_cast<sanesym_reason>(reason))).second);
  }
  EXPECT_FALSE(seen.contains("unknown reason"));
  EXPECT_STREQ(sanesym_reason_text(static_cast<sanesym_reason>(99)), "unknown reason");
}

}  // namespace
}  // namespace sanesym::props
