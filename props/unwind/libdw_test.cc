// Holds the unwind rules of generated and real files to those of libdw. SANESYM_FILES may name
// other real files, with blanks between them.
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gtest/gtest.h>

#include <memory>
#include <sstream>

#include "core/module/image.h"
#include "core/unwind/call_frames.h"
#include "core/unwind/target.h"
#include "corpus/choices.h"
#include "corpus/unwind/stopped_program.h"

namespace sanesym::props {
namespace {

using unwind::Recovery;

// Both sides are put in these words. libdw gives no rule for a register as the ABI's default, which
// may be either "same" or "undefined".
constexpr std::string_view kNoRule = "none";
constexpr std::string_view kExpression = "expression";

std::string Describe(const Recovery& recovery) {
  switch (recovery.kind) {
    case Recovery::kSame:
    case Recovery::kUndefined:
      return std::string(kNoRule);
    case Recovery::kAtOffset:
      return fmt::format("at {}", recovery.number);
    case Recovery::kIsOffset:
      return fmt::format("is {}", recovery.number);
    case Recovery::kInRegister:
      return fmt::format("in {}", recovery.number);
    default:
      return std::string(kExpression);
  }
}

std::string DescribeRegister(const unwind::Abi& abi, Dwarf_Frame* frame, int column) {
  Dwarf_Op room[3];
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, column, room, &ops, &count) != 0) return "error";
  if (count == 0) return std::string(kNoRule);
  if (ops != room) return std::string(kExpression);
  if (ops[0].atom == DW_OP_regx) return fmt::format("in {}", SlotOf(abi, ops[0].number));
  const bool has_offset = count > 1 && ops[1].atom == DW_OP_plus_uconst;
  return fmt::format("{} {}", ops[count - 1].atom == DW_OP_stack_value ? "is" : "at",
                     has_offset ? static_cast<int32_t>(ops[1].number) : 0);
}

void CompareRow(const unwind::Abi& abi, const unwind::Row& row, Dwarf_Frame* frame) {
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(frame, &ops, &count), 0);
  ASSERT_EQ(row.cfa_expression.empty(), count == 1 && ops[0].atom == DW_OP_bregx);
  if (row.cfa_expression.empty()) {
    ASSERT_EQ(row.cfa_register, SlotOf(abi, ops[0].number));
    ASSERT_EQ(row.cfa_offset, static_cast<int32_t>(ops[0].number2));
  }
  Dwarf_Addr end = 0;
  bool is_signal_frame = false;
  dwarf_frame_info(frame, nullptr, &end, &is_signal_frame);
  ASSERT_EQ(row.last.value + 1, end);
  ASSERT_EQ(row.is_signal_frame, is_signal_frame);
  for (int column = 0; column <= abi.link_column.value_or(abi.numbered_registers); ++column) {
    const unwind::Slot slot = SlotOf(abi, column);
    if (slot == unwind::kNoSlot) continue;
    // libdw has a default of its own for the stack pointer, and for ARM's program counter.
    const bool has_default = slot == abi.stack_pointer || (abi.name == "ARM" && column == 15);
    if (has_default && row.registers[slot].kind == Recovery::kSame) continue;
    ASSERT_EQ(Describe(row.registers[slot]), DescribeRegister(abi, frame, column)) << column;
  }
}

// Both readers of one file.
class Readers {
 public:
  explicit Readers(Bytes bytes) : image_(Image::FromBytes(bytes).value()), copy_(AsText(bytes)) {}

  [[nodiscard]] const CallFrames& frames() const { return image_.call_frames(); }

  // Gives the last address of the row, if there is one.
  std::optional<ElfAddress> CompareAt(ElfAddress address) const {
    SCOPED_TRACE(fmt::format("at {:#x}", address.value));
    const ElfFile& file = frames().file();
    const unwind::Abi& abi =
        *unwind::Target::OfElf(file.machine(), file.is_64_bit(), file.order()).value().abi;
    Dwarf_Frame* frame = nullptr;
    const bool in_eh_frame = dwarf_cfi_addrframe(eh_frame_.get(), address.value, &frame) == 0;
    EXPECT_EQ(frames().FunctionAt(address).has_value(), in_eh_frame);
    const std::optional<unwind::FrameEntry> entry = frames().EntryAt(address);
    const auto row = entry ? RowAt(abi, *entry, address) : std::nullopt;
    // libdw believes the entries of discarded code, so it is asked only where we have a rule.
    if (row && !in_eh_frame) dwarf_cfi_addrframe(dwarf_getcfi(dwarf_.get()), address.value, &frame);
    EXPECT_EQ(row.has_value(), frame != nullptr);
    if (row && frame != nullptr) CompareRow(abi, *row, frame);
    std::free(frame);
    return row ? std::optional(row->last) : std::nullopt;
  }

 private:
  Image image_;
  // libelf writes to the memory that it is given.
  std::string copy_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{
      (elf_version(EV_CURRENT), elf_memory(copy_.data(), copy_.size())), elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{
      dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr), dwarf_end};
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{dwarf_getcfi_elf(elf_.get()),
                                                                 dwarf_cfi_end};
};

void CompareFile(const std::string& path, size_t most_rows) {
  SCOPED_TRACE(path);
  const MappedFile file = MappedFile::Open(path).value();
  const Readers readers(file.bytes());
  size_t rows = 0;
  std::optional<ElfAddress> address = readers.frames().NextBoundary(ElfAddress(0));
  while (address && rows < most_rows && !testing::Test::HasFailure()) {
    const std::optional<ElfAddress> last = readers.CompareAt(*address);
    rows += last.has_value();
    address = last ? *last + 1 : readers.frames().NextBoundary(*address);
  }
  fmt::print("{}: {} rows\n", path, rows);
  EXPECT_GT(rows, 0U);
}

TEST(Libdw, HasTheSameRowsInGeneratedPrograms) {
  using corpus::StoppedProgram;
  size_t rows = 0;
  for (uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const StoppedProgram program =
        corpus::GenerateStoppedProgram(corpus::StreamFromSeed(seed)).value();
    const Readers readers(program.elf);
    const ElfAddress end(StoppedProgram::kText +
                         program.names.size() * StoppedProgram::kFunctionBytes);
    for (ElfAddress address(StoppedProgram::kText); address < end && !HasFailure();) {
      const std::optional<ElfAddress> last = readers.CompareAt(address);
      rows += last.has_value();
      address = last ? *last + 1 : address + StoppedProgram::kFunctionBytes / 4;
    }
  }
  fmt::print("{} rows\n", rows);
  EXPECT_GT(rows, 5000U);
}

TEST(Libdw, HasTheSameRowsInRealFiles) {
  if (const char* named = std::getenv("SANESYM_FILES")) {
    std::istringstream paths(named);
    for (std::string path; paths >> path;) CompareFile(path, SIZE_MAX);
    return;
  }
  Dl_info libc{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
  CompareFile(libc.dli_fname, SIZE_MAX);
  CompareFile("/proc/self/exe", 5000);
}

}  // namespace
}  // namespace sanesym::props
