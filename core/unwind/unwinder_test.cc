// Hand-made stacks, for the rules that neither the generator nor a C compiler writes.
#include "core/unwind/unwinder.h"

#include <dwarf.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/elf/writer.h"
#include "core/unwind/limits.h"

namespace sanesym::unwind {
namespace {

constexpr uint64_t kText = 0x1000;
constexpr uint64_t kFunctionBytes = 0x100;
constexpr uint64_t kStack = 0x70000;

// An address in the function of that number. All code is calls, so it can be a return address.
constexpr uint64_t In(uint64_t function) { return kText + function * kFunctionBytes + 0x20; }

struct Machine {
  const Abi& abi;
  uint16_t number;
  uint32_t call;
  uint8_t return_column;
  Buffer common_instructions;
};

const Machine kX86{
    kX86_64Abi, EM_X86_64, 0xe8e8e8e8, 16, {DW_CFA_def_cfa, 7, 8, DW_CFA_offset + 16, 1}};
const Machine kAarch64{kAarch64Abi, EM_AARCH64, 0x94000000, 30, {DW_CFA_def_cfa, 31, 0}};
const Machine kPpc64{kPpc64Abi, EM_PPC64, 0x48000001, 65, {DW_CFA_def_cfa, 1, 0}};

constexpr Slot kRbx = 3, kRbp = 6, kRsp = 7, kRip = 16, kX29 = 29, kX30 = 30;

struct Function {
  std::string_view name;
  // Its instructions in .debug_frame, where offsets count words downwards.
  std::optional<Buffer> table;
  std::optional<uint32_t> go_stack_use;
};

const Function kRoot{"runtime.goexit"};
const Buffer kLeaf = {DW_CFA_nop};
const Buffer kRecord = {DW_CFA_def_cfa, kRbp, 16, DW_CFA_offset + kRbp, 2};

class Program final : public AddressSpace {
 public:
  Program(const Machine& machine, std::vector<Function> functions, uint64_t entry = 0)
      : target_{&machine.abi, std::endian::little},
        functions_(std::move(functions)),
        bytes_(WriteCode(machine, entry)),
        tables_(WriteTables(machine)) {}

  // The stack pointer is kStack, and the program counter is in the first function.
  const Stack& Walk(const std::vector<uint64_t>& words, std::map<Slot, uint64_t> values = {}) {
    values.insert({{target_.abi->program_counter, In(0)}, {target_.abi->stack_pointer, kStack}});
    Registers registers;
    for (const auto& [slot, value] : values) registers.Set(slot, value);
    ByteWriter copy({});
    for (const uint64_t word : words) copy.Word(word);
    return unwinder_.Unwind(target_, *this, registers, std::move(copy).Finish());
  }
  std::string Unwind(const std::vector<uint64_t>& words, std::map<Slot, uint64_t> values = {}) {
    return Show(Walk(words, std::move(values)));
  }
  std::string Check(const std::vector<uint64_t>& chain) {
    return Show(unwinder_.CheckChain(target_, *this, chain));
  }
  bool IsOutermost(uint64_t address) {
    return unwinder_.IsOutermost(target_, *this, RuntimeAddress(address));
  }

 private:
  [[nodiscard]] Code CodeAt(RuntimeAddress address) const override {
    const bool is_code = address.value - kText < functions_.size() * kFunctionBytes;
    return is_code ? Code::InFile(frames_, ElfAddress(address.value)) : Code::NotCode();
  }
  [[nodiscard]] uint64_t generation() const override { return 1; }

  [[nodiscard]] const Function& At(uint64_t address) const {
    return functions_.at((address - kText) / kFunctionBytes);
  }

  // The numbers of the functions, with `?` where callers may be missing, and then the end.
  static std::string Show(const Stack& stack) {
    constexpr std::array kEnds = {"root", "startup", "cut", "other stack", "no rule", "broken"};
    std::string text;
    for (const Frame& frame : stack.frames) {
      text += fmt::format("{} {}", (frame.address.value - kText) / kFunctionBytes,
                          frame.hides_caller ? "? " : "");
    }
    return text + kEnds.at(static_cast<size_t>(stack.end));
  }

  [[nodiscard]] Buffer WriteCode(const Machine& machine, uint64_t entry) const {
    const uint64_t size = functions_.size() * kFunctionBytes;
    ByteWriter code({});
    while (code.size() < size) code.U32(machine.call);
    OutputElf elf{.machine = machine.number,
                  .entry = entry,
                  .program_headers = {{PT_LOAD, PF_R | PF_X, kText, kText, kText, size, size, 4}}};
    elf.Add(
        {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kText, kText, std::move(code).Finish()});
    return WriteElf(elf).value();
  }

  [[nodiscard]] Buffer WriteTables(const Machine& machine) const {
    ByteWriter out({});
    out.U32(9 + machine.common_instructions.size());
    out.U32(UINT32_MAX);
    out.Append(Buffer{/*version*/ 1, 0, /*code factor*/ 1, /*-8*/ 0x78, machine.return_column});
    out.Append(machine.common_instructions);
    for (size_t i = 0; i < functions_.size(); ++i) {
      if (!functions_[i].table) continue;
      out.U32(20 + functions_[i].table->size());
      out.U32(0);
      out.Word(kText + i * kFunctionBytes);
      out.Word(kFunctionBytes);
      out.Append(*functions_[i].table);
    }
    return std::move(out).Finish();
  }

  Target target_;
  std::vector<Function> functions_;
  Buffer bytes_;
  Buffer tables_;
  ElfFile file_ = ElfFile::Parse(bytes_).value();
  CallFrames frames_{file_,
                     0,
                     {[this] { return CallFrames::DebugFrame{tables_}; },
                      [this](ElfAddress address) -> std::optional<CallFrames::Function> {
                        if (At(address.value).name.empty()) return std::nullopt;
                        const ElfAddress start(address.value & -kFunctionBytes);
                        return {{At(address.value).name, start}};
                      },
                      [this](ElfAddress address) { return At(address.value).go_stack_use; }}};
  Unwinder unwinder_{RuleCache(6)};
};

Program WithTables(const Buffer& first, const Buffer& second = kLeaf) {
  return {kX86, {{"first", first}, {"second", second}, kRoot}};
}

TEST(Registers, AreRecoveredFromOtherRegisters) {
  const Buffer returns_by_rbx = {DW_CFA_register, kRip, kRbx};
  EXPECT_EQ(WithTables(returns_by_rbx).Unwind({0, In(2)}, {{kRbx, In(1)}}), "0 1 2 root");
  EXPECT_EQ(WithTables(returns_by_rbx).Unwind({In(2)}), "0 no rule");
  EXPECT_EQ(WithTables({DW_CFA_def_cfa_offset, 16, DW_CFA_offset + kRbx, 2}, returns_by_rbx)
                .Unwind({In(2), In(1)}, {{kRbx, 0}}),
            "0 1 2 root");
  // Each rule reads the values from before the step.
  EXPECT_EQ(WithTables({DW_CFA_register, kRbx, kRbp, DW_CFA_register, kRbp, kRbx}, kRecord)
                .Unwind({In(1), 0, In(2)}, {{kRbx, kStack + 8}, {kRbp, 0}}),
            "0 1 2 root");
}

TEST(Registers, AreRecoveredAsSumsAndByExpressions) {
  const std::vector<uint64_t> words = {In(1), 0, In(2)};
  for (const Buffer& table : {Buffer{DW_CFA_val_offset, kRbp, 0},
                              {DW_CFA_val_expression, kRbp, 1, DW_OP_nop},
                              {DW_CFA_val_expression, kRbp, 2, DW_OP_breg7, 8}})
    EXPECT_EQ(WithTables(table, kRecord).Unwind(words, {{kRbp, 0}}), "0 1 2 root");
  for (const Buffer& table :
       {Buffer{DW_CFA_undefined, kRbp}, {DW_CFA_val_expression, kRbp, 2, DW_OP_breg3, 0}})
    EXPECT_EQ(WithTables(table, kRecord).Unwind(words, {{kRbp, kStack + 8}}), "0 1 no rule");
  EXPECT_EQ(WithTables({DW_CFA_val_offset_sf, kRsp, 0x7f}).Unwind(words), "0 1 2 root");
  EXPECT_EQ(WithTables({DW_CFA_val_offset, kRsp, 0}).Unwind({In(1), In(2)}), "0 1 2 root");
  EXPECT_EQ(WithTables({DW_CFA_undefined, kRsp}).Unwind(words), "0 no rule");
  EXPECT_EQ(WithTables({DW_CFA_def_cfa_register, 40}).Unwind(words), "0 no rule");
  EXPECT_EQ(WithTables({DW_CFA_high_user}).Unwind(words), "0 no rule");
  EXPECT_EQ(WithTables({DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 24, DW_OP_deref}).Unwind(words),
            "0 cut");
}

// A compact rule has room for few registers, and only for those that lie close together.
TEST(Registers, AreRecoveredHoweverManyAndFarApart) {
  for (const uint64_t distance : {255, 256}) {
    const auto depth = static_cast<uint8_t>(distance + 1);
    Program program = WithTables({DW_CFA_def_cfa_offset, static_cast<uint8_t>(0x80 | depth * 8), 16,
                                  DW_CFA_offset + kRbx, static_cast<uint8_t>(0x80 | depth), 2},
                                 {DW_CFA_register, kRip, kRbx});
    std::vector<uint64_t> words(distance + 1);
    words.front() = In(2);
    words.back() = In(1);
    EXPECT_EQ(program.Unwind(words), "0 1 2 root");
  }
  Buffer saves_all = {DW_CFA_def_cfa, 31, 0x80, 2};
  for (uint8_t slot = 0; slot <= kX30; ++slot) {
    saves_all.push_back(DW_CFA_offset + slot);
    saves_all.push_back(32 - slot);
  }
  std::vector<uint64_t> words(32);
  words[kX30] = In(1);
  EXPECT_EQ(Program(kAarch64, {{"all", saves_all}, kRoot}).Unwind(words), "0 1 root");
}

TEST(Stacks, MustMoveUpAndEnd) {
  const Buffer stays = {DW_CFA_def_cfa_offset, 0, DW_CFA_offset + kRip, 0};
  EXPECT_EQ(WithTables(stays).Unwind({In(2)}), "0 2 root");
  EXPECT_EQ(WithTables(kLeaf, stays).Unwind({In(1), In(2)}), "0 1 broken");
  EXPECT_EQ(WithTables({DW_CFA_val_offset, kRsp, 2}).Unwind({In(2)}), "0 broken");
  Program recursive = WithTables(kLeaf);
  const Stack& deep = recursive.Walk(std::vector(kMaxFrames + 1, In(1)));
  EXPECT_EQ(deep.frames.size(), kMaxFrames);
  EXPECT_EQ(deep.end, End::kBroken);
}

TEST(Stacks, OfPpc64EndWithAReturnAddressOfZero) {
  const Buffer frame = {DW_CFA_def_cfa_offset, 32, DW_CFA_offset_extended_sf, 65, 0x7e};
  Program program(kPpc64, {{"leaf", kLeaf}, {"start", frame}});
  EXPECT_EQ(program.Unwind({kStack + 32, 0, 0, 0, 0, 0, 0}, {{kLinkSlot, In(1)}}), "0 1 root");
}

TEST(Stacks, OfGoEndWhereItsRuntimeSwitchesThem) {
  const auto unwind = [](std::string_view first, std::string_view second) {
    return Program(kX86, {{first, {}, 0}, {second, {}, 8}, kRoot}).Unwind({In(1), 0, In(2)});
  };
  EXPECT_EQ(unwind("f", "g"), "0 1 2 root");
  EXPECT_EQ(unwind("f", "runtime.systemstack.abi0"), "0 1 other stack");
  EXPECT_EQ(unwind("f", "runtime.mcall"), "0 1 root");
  EXPECT_EQ(unwind("runtime.mcall", "g"), "0 other stack");
  EXPECT_EQ(Program(kX86, {{"runtime.sigtramp", Buffer{DW_CFA_undefined, kRip}}}).Unwind({}),
            "0 other stack");
  EXPECT_EQ(Program(kX86, {{"f", {}, (1 << 30) + 8}}).Unwind({}), "0 no rule");

  const auto with_link = [](std::string_view second) {
    return Program(kAarch64, {{"f", {}, 0}, {second, {}, 16}, kRoot})
        .Unwind({In(2), 0}, {{kX30, In(1)}});
  };
  EXPECT_EQ(with_link("g"), "0 1 2 root");
  EXPECT_EQ(with_link("runtime.sigtramp"), "0 1 other stack");
}

TEST(Stacks, EndInEntryCodeThatHasClearedTheFramePointer) {
  const auto unwind = [](std::string_view name, uint64_t entry, std::map<Slot, uint64_t> values) {
    return Program(kX86, {{name}, kRoot}, entry).Unwind({0, In(1)}, std::move(values));
  };
  EXPECT_EQ(unwind("_start", kText, {{kRbp, 0}}), "0 root");
  EXPECT_EQ(unwind("", kText + 4, {{kRbp, 0}}), "0 root");
  EXPECT_EQ(unwind("_dl_start_user", kText - 8, {{kRbp, 0}}), "0 root");
  EXPECT_EQ(unwind("_start", kText, {{kRbp, kStack}}), "0 1 root");
  EXPECT_EQ(unwind("_start", kText, {}), "0 no rule");
  EXPECT_EQ(unwind("other", kText - 8, {{kRbp, 0}}), "0 no rule");
  EXPECT_EQ(unwind("", In(0) - 127, {{kRbp, 0}}), "0 root");
  EXPECT_EQ(unwind("", In(0) - 128, {{kRbp, 0}}), "0 no rule");
}

TEST(Stacks, WithoutTablesSayWhereCallersMayBeMissing) {
  const auto with_gap = [](size_t gap) {
    std::vector<uint64_t> words(gap + 1);
    words.push_back(In(1));
    return Program(kX86, {{"f"}, kRoot}).Unwind(words, {{kRbp, kStack + 8 * gap}});
  };
  EXPECT_EQ(with_gap(512), "0 1 root");
  EXPECT_EQ(with_gap(513), "0 ? 1 root");
  EXPECT_EQ(Program(kX86, {{"f"}, kRoot}).Unwind({In(1), 0, 0}, {{kRbp, kStack + 8}}), "0 no rule");

  Program linked(kAarch64, {{"f"}, {"g"}, kRoot});
  EXPECT_EQ(linked.Unwind({0, In(2)}, {{kX29, kStack}, {kX30, In(0)}}), "0 2 root");
  EXPECT_EQ(linked.Unwind({0, In(2)}, {{kX29, kStack}, {kX30, In(1)}}), "0 ? 2 root");
  EXPECT_EQ(linked.Unwind({0, In(2)}, {{kX29, kStack}}), "0 no rule");
}

TEST(Chains, EndAsTheirLastFunctionShows) {
  const Buffer uses_rbp = {DW_CFA_def_cfa_offset, 16, DW_CFA_offset + kRbp, 2};
  Program x86(kX86,
              {{"f", kRecord},
               {"main", kRecord},
               {"", uses_rbp},
               {"start_thread", kRecord},
               {"_start"},
               kRoot},
              kText + 4 * kFunctionBytes);
  EXPECT_EQ(x86.Check({}), "cut");
  EXPECT_EQ(x86.Check({In(0), In(1)}), "0 1 cut");
  EXPECT_EQ(x86.Check({In(0), In(2), In(1)}), "0 2 no rule");
  EXPECT_EQ(x86.Check({In(0), In(1), In(2), In(0)}), "0 1 2 startup");
  EXPECT_EQ(x86.Check({In(1), In(1)}), "1 1 cut");
  EXPECT_EQ(x86.Check({In(0), In(3)}), "0 3 startup");
  EXPECT_EQ(x86.Check({In(0), In(3), In(4)}), "0 3 4 root");
  EXPECT_EQ(x86.Check({In(0), In(4), In(0)}), "0 4 0 cut");
  EXPECT_EQ(x86.Check({In(0), kStack}), "0 broken");
  for (uint64_t number = 0; number < 6; ++number)
    EXPECT_EQ(x86.IsOutermost(In(number)), number >= 3) << number;

  Program ppc64(kPpc64, {{"f"}, {"start_thread"}, kRoot});
  EXPECT_EQ(ppc64.Check({In(0), In(0)}), "0 0 no rule");
  EXPECT_EQ(ppc64.Check({In(0), In(1)}), "0 1 startup");
  EXPECT_EQ(ppc64.Check({In(0), In(1), In(2)}), "0 1 2 root");
}

}  // namespace
}  // namespace sanesym::unwind
