// Hand-made stacks, for the rules that neither the generator nor a C compiler writes.
#include "core/unwind/unwinder.h"

#include <dwarf.h>
#include <gtest/gtest.h>

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "core/unwind/limits.h"
#include "core/unwind/test_program.h"

namespace sanesym::unwind::test {
namespace {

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

TEST(Registers, ThatNoRuleRecoversEndTheStack) {
  EXPECT_EQ(WithTables({DW_CFA_same_value, kRip}).Unwind({In(2)}), "0 no rule");
  EXPECT_EQ(
      WithTables({DW_CFA_val_expression, kRsp, 3, DW_OP_breg7, 8, DW_OP_deref}).Unwind({In(2)}),
      "0 cut");
  EXPECT_EQ(
      WithTables({DW_CFA_val_expression, kRip, 3, DW_OP_breg7, 8, DW_OP_deref}).Unwind({In(2)}),
      "0 cut");
  // A function without a table may have changed any of them.
  Program x86(kX86, {{"f"}, {"g", Buffer{DW_CFA_register, kRip, kRbx}}, kRoot});
  EXPECT_EQ(x86.Unwind({0, In(1)}, {{kRbp, kStack}, {kRbx, In(2)}}), "0 1 no rule");
  Program ppc64(kPpc64, {{"f", Buffer{DW_CFA_def_cfa_register, 40}}, kRoot});
  EXPECT_EQ(ppc64.Unwind({kStack + 32}, {{kLinkSlot, In(1)}}), "0 no rule");
}

// On AArch64 a record does not show where its frame ends.
TEST(Registers, LostStackPointerIsFoundOnlyByARecord) {
  const auto unwind = [](uint8_t depth_of_link) {
    const Buffer table = {DW_CFA_def_cfa_offset, 32,           DW_CFA_offset + kX29, 4,
                          DW_CFA_offset + kX30,  depth_of_link};
    return Program(kAarch64, {{"f"}, {"g", table}, kRoot})
        .Unwind({kStack + 16, In(1), 0, In(2), In(2), 0}, {{kX29, kStack}, {kX30, In(0)}});
  };
  EXPECT_EQ(unwind(3), "0 1 2 root");
  EXPECT_EQ(unwind(2), "0 1 no rule");
}

// gcc's table for a realigned frame outlasts the frame. Here %rbp is stored at %rbx, and the next
// function returns by %rbp: to 2 if it was read from there, and to 3 if it was left alone.
TEST(Registers, AreNotReadFromOutsideARealignedFrame) {
  const Buffer by_offset = {DW_CFA_def_cfa_offset, 24, DW_CFA_expression, kRbp, 2, DW_OP_breg3, 0};
  Buffer by_expression = by_offset;
  by_expression.insert(by_expression.end(), {DW_CFA_def_cfa_expression, 2, DW_OP_breg7, 24});
  const auto unwind = [](const Function& first, uint64_t place) {
    return Program(kX86, {first, {"g", Buffer{DW_CFA_register, kRip, kRbp}}, kRoot, kRoot})
        .Unwind({In(2), In(2), In(1), In(2)}, {{kRbx, place}, {kRbp, In(3)}});
  };
  EXPECT_EQ(unwind({"f", by_offset}, kStack - 8), "0 1 3 root");
  EXPECT_EQ(unwind({"f", by_offset}, kStack), "0 1 2 root");
  EXPECT_EQ(unwind({"f", by_offset}, kStack + 8), "0 1 2 root");
  EXPECT_EQ(unwind({"f", by_offset}, kStack + 16), "0 1 3 root");
  EXPECT_EQ(unwind({"f", by_expression}, kStack + 24), "0 1 2 root");
  EXPECT_EQ(unwind({"f", by_offset, {}, /*is_signal_frame=*/true}, kStack + 24), "0 1 2 root");
}

TEST(Registers, OfS390xHaveASavedStackPointerOnlyInASignalFrame) {
  const Buffer saves = {DW_CFA_def_cfa_offset, 176, 1, DW_CFA_offset + 14, 22,
                        DW_CFA_offset + 15,    21};
  const std::vector<uint64_t> words = {In(1), kStack + (1 << 20), In(2), 0};
  for (const bool is_signal_frame : {false, true}) {
    Program program(kS390x, {{"f", saves, {}, is_signal_frame}, {"g", saves}, kRoot});
    EXPECT_EQ(program.Unwind(words), is_signal_frame ? "0 1 other stack" : "0 1 2 root");
  }
}

TEST(Stacks, EndWhereASignalCameOnAnotherStack) {
  const auto unwind = [](uint64_t interrupted, bool is_signal_frame = true) {
    const Buffer context = {DW_CFA_def_cfa_offset, 16, DW_CFA_offset + kRsp, 2};
    return Program(kX86, {{"f", context, {}, is_signal_frame}, kRoot}).Unwind({interrupted, In(1)});
  };
  EXPECT_EQ(unwind(kStack + 0x10000), "0 1 root");
  EXPECT_EQ(unwind(kStack + 0x10001), "0 1 other stack");
  EXPECT_EQ(unwind(kStack - 8), "0 1 other stack");
  EXPECT_EQ(unwind(kStack), "0 broken");
  EXPECT_EQ(unwind(kStack + 0x10001, /*is_signal_frame=*/false), "0 1 root");
}

TEST(Stacks, AskForMoreBytesOnlyIfTheyAreCut) {
  // The unknown %rbx does not matter.
  Program program = WithTables({DW_CFA_val_expression, kRbx, 3, DW_OP_breg7, 32, DW_OP_deref});
  const Target target{&kX86_64Abi, std::endian::little};
  EXPECT_EQ(program.Walk({In(2)}).bytes_needed, 0U);
  EXPECT_EQ(program.Walk({In(1)}).bytes_needed, 16U);
  EXPECT_EQ(program.unwinder().CheckChain(target, program, {}).bytes_needed, 0U);
  EXPECT_EQ(program.Walk({In(1)}).end, End::kCut);
  const Stack& without_registers = program.unwinder().Unwind(target, program, {}, {});
  EXPECT_TRUE(without_registers.frames.empty());
  EXPECT_EQ(without_registers.end, End::kNoRule);
  EXPECT_EQ(without_registers.bytes_needed, 0U);
}

// .ARM.exidx says that all functions have pushed r4 and r14, which is sure only at calls.
TEST(Stacks, OfArmBelieveTheIndexUnlessTheLinkRegisterContradictsIt) {
  constexpr Slot kR14 = 14;
  const auto unwind = [](std::string_view name, std::map<Slot, uint64_t> values) {
    const auto add_index = [](OutputElf& elf) {
      ByteWriter index(elf.format);
      index.U32((kText - 0x2000) & INT32_MAX);
      index.U32(0x80a8b0b0);
      AddLoaded(elf, ".ARM.exidx", 0x2000, std::move(index).Finish(), PT_ARM_EXIDX);
    };
    return Program(kArm, {{name}, {"g"}, kRoot, kRoot}, 0, add_index)
        .Unwind({0, In(1), 0, In(2)}, std::move(values));
  };
  EXPECT_EQ(unwind("f", {{kR14, In(1)}}), "0 1 2 root");
  EXPECT_EQ(unwind("", {{kR14, In(1)}}), "0 1 2 root");
  EXPECT_EQ(unwind("f", {{kR14, In(0)}}), "0 1 2 root");
  EXPECT_EQ(unwind("f", {{kR14, In(3)}}), "0 3 root");
  // The stack pointer is then in doubt.
  EXPECT_EQ(unwind("f", {{kR14, In(1) + 4}}), "0 1 no rule");
  EXPECT_EQ(unwind("", {{kR14, In(3)}}), "0 no rule");
  EXPECT_EQ(unwind("f", {}), "0 no rule");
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
  // A signal came after a jump to 0.
  EXPECT_EQ(
      Program(kPpc64, {{"f", frame, {}, /*is_signal_frame=*/true}}).Unwind({0, 0, 0, 0, 0, 0, 0}),
      "0 broken");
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
  EXPECT_EQ(Program(kX86, {{"f", {}, kMaxStackBytes - 1}}).Unwind({}), "0 cut");
  EXPECT_EQ(Program(kX86, {{"f", {}, kMaxStackBytes}}).Unwind({}), "0 broken");
  EXPECT_EQ(Program(kX86, {{"f", {}, 1 << 30}}).Unwind({}), "0 broken");
  EXPECT_EQ(Program(kX86, {{"f", {}, (1 << 30) + 1}}).Unwind({}), "0 no rule");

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

TEST(Stacks, WithoutTablesDoubtOnlyWordsThatMayBeReturnAddresses) {
  const Function with_prologue{.name = "f", .code = {0x55, 0x48, 0x89, 0xe5}};
  // `words` lie under the record.
  const auto unwind = [](const Function& first, std::vector<uint64_t> words,
                         uint64_t top = kStack) {
    const uint64_t record = top + 8 * words.size();
    words.insert(words.end(), {In(1), In(1), In(2)});
    return Program(kX86, {first, {"g", kLeaf}, kRoot}).Unwind(words, {{kRsp, top}, {kRbp, record}});
  };
  EXPECT_EQ(unwind({"f"}, {}), "0 1 2 root");
  EXPECT_EQ(unwind({"f"}, {0, 0, In(1)}), "0 ? 1 2 root");
  EXPECT_EQ(unwind(with_prologue, {0, In(1)}), "0 ? 1 2 root");
  EXPECT_EQ(unwind(with_prologue, {0, 0, In(1)}), "0 1 2 root");
  // A stack may be executable.
  EXPECT_EQ(unwind({"f"}, {In(1)}, In(1) - 24), "0 1 2 root");
  EXPECT_EQ(unwind({"f"}, {In(1)}, In(1) - 32), "0 ? 1 2 root");
  EXPECT_EQ(Program(kX86, {{"f"}, kRoot}).Unwind({0, 0}, {{kRbp, kStack}}), "0 broken");
  EXPECT_EQ(Program(kX86, {{"f"}, kRoot}).Unwind({In(1)}, {{kRbp, kStack - 8}}), "0 no rule");
  // At a call, a prologue is proof.
  Program calling(kX86, {{"leaf", kLeaf}, with_prologue, kRoot});
  EXPECT_EQ(calling.Unwind({In(1), In(2), 0, In(2)}, {{kRbp, kStack + 16}}), "0 1 2 root");

  // A back chain is always the function's own.
  Program ppc64(kPpc64, {{"leaf", kLeaf}, {"f"}, kRoot});
  EXPECT_EQ(ppc64.Unwind({kStack + 16, In(1), 0, 0, In(2)}, {{kLinkSlot, In(1)}}), "0 1 2 root");
  EXPECT_EQ(ppc64.Unwind({kStack + 16, In(1), 0, 0, 0}, {{kLinkSlot, In(1)}}), "0 1 root");
}

TEST(Stacks, WithoutTablesReturnByTheLinkRegisterToCodeThatHasOne) {
  const Buffer record = {DW_CFA_def_cfa,       kX29, 16, DW_CFA_offset + kX29, 2,
                         DW_CFA_offset + kX30, 1};
  Buffer unusual = record;
  unusual.insert(unusual.end(), {DW_CFA_undefined, 19});
  for (const Buffer& table : {record, unusual}) {
    Program program(kAarch64, {{"f"}, {"g", table}, kRoot});
    EXPECT_EQ(program.Unwind({0, In(2)}, {{kX29, kStack}, {kX30, In(1)}}), "0 1 2 root");
    EXPECT_EQ(program.Unwind({}, {{kX29, 0}, {kX30, In(2)}}), "0 2 root");
    EXPECT_EQ(program.Unwind({}, {{kX29, kStack}, {kX30, In(2)}}), "0 cut");
  }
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
  EXPECT_EQ(x86.Check({In(6), In(1)}), "6 1 cut");
  for (uint64_t number = 0; number < 6; ++number)
    EXPECT_EQ(x86.IsOutermost(In(number)), number >= 3) << number;

  EXPECT_EQ(WithTables(kRecord).Check({In(0), In(1)}), "0 1 no rule");
  EXPECT_EQ(WithTables(kRecord).Check({In(0), In(1), In(2)}), "0 1 ? 2 root");

  Program ppc64(kPpc64, {{"f"}, {"start_thread"}, kRoot});
  EXPECT_EQ(ppc64.Check({In(0), In(0)}), "0 0 no rule");
  EXPECT_EQ(ppc64.Check({In(0), In(1)}), "0 1 startup");
  EXPECT_EQ(ppc64.Check({In(0), In(1), In(2)}), "0 1 2 root");
}

}  // namespace
}  // namespace sanesym::unwind::test
