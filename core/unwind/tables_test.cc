// Each operation of the unwind formats, with the result that its specification gives, and each
// instruction that an ABI recognizes. Compilers write only a few of them.
#include <dwarf.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/elf/writer.h"
#include "core/unwind/expression.h"
#include "core/unwind/limits.h"
#include "core/unwind/target.h"

namespace sanesym::unwind {
namespace {

using Value = std::optional<uint64_t>;

constexpr uint64_t Minus(uint64_t number) { return -number; }

// Register N holds 0x100 * N up to 40. Memory below 0x1000 holds its address plus the size read.
class Inputs final : public ExpressionInputs {
  Value DwarfRegister(uint64_t number) override { return number <= 40 ? 0x100 * number : Value(); }
  Value Memory(uint64_t address, size_t size) override {
    return address < 0x1000 ? address + size : Value();
  }
};

Value ValueOf(const Buffer& expression, uint8_t word = 8, Value pushed = {}) {
  Inputs inputs;
  return Evaluate(expression, {word}, pushed, inputs);
}

TEST(Expressions, GiveTheValueOfEachOperation) {
  const std::pair<Buffer, Value> cases[] = {
      {{DW_OP_lit0}, 0},
      {{DW_OP_lit31, DW_OP_nop}, 31},
      {{DW_OP_const1u, 0xfe}, 0xfe},
      {{DW_OP_const1s, 0xfe}, Minus(2)},
      {{DW_OP_const2u, 1, 0x80}, 0x8001},
      {{DW_OP_const2s, 0, 0xff}, Minus(0x100)},
      {{DW_OP_const4u, 1, 0, 0, 0x80}, 0x80000001},
      {{DW_OP_const8s, 1, 0, 0, 0, 0, 0, 0, 2}, 0x0200000000000001},
      {{DW_OP_constu, 0xff, 0x7f}, 0x3fff},
      {{DW_OP_consts, 0xff, 0x7e}, Minus(129)},
      {{DW_OP_breg0, 5}, 5},
      {{DW_OP_breg31, 0x7f}, 0x1eff},
      {{DW_OP_bregx, 40, 2}, 0x2802},
      {{DW_OP_lit16, DW_OP_deref}, 24},
      {{DW_OP_lit16, DW_OP_deref_size, 2}, 18},
      {{DW_OP_lit3, DW_OP_dup, DW_OP_mul}, 9},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_over}, 1},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2}, 1},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_drop}, 1},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_swap}, 1},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot}, 2},
      {{DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop}, 3},
      {{DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2}, 1},
      {{DW_OP_lit1, DW_OP_lit7, DW_OP_bra, 1, 0, DW_OP_lit2}, 1},
      {{DW_OP_lit1, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2}, 2},
      // Counts down from 3.
      {{DW_OP_lit3, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff}, 0},
      {{DW_OP_lit1, DW_OP_plus_uconst, 0x7f}, 128},
      {{DW_OP_lit5, DW_OP_neg}, Minus(5)},
      {{DW_OP_lit5, DW_OP_not}, Minus(6)},
      {{DW_OP_lit5, DW_OP_abs}, 5},
      {{DW_OP_lit5, DW_OP_neg, DW_OP_abs}, 5},
      // These have no value.
      {{}, {}},
      {{DW_OP_const2u, 1}, {}},
      {{DW_OP_bregx, 41, 0}, {}},
      {{DW_OP_deref}, {}},
      {{DW_OP_breg16, 0, DW_OP_deref}, {}},
      {{DW_OP_lit0, DW_OP_deref_size, 3}, {}},
      {{DW_OP_lit0, DW_OP_deref_size, 16}, {}},
      {{DW_OP_lit0, DW_OP_over}, {}},
      {{DW_OP_lit0, DW_OP_swap}, {}},
      {{DW_OP_lit0, DW_OP_plus}, {}},
      {{DW_OP_lit0, DW_OP_skip, 1, 0}, {}},
      {{DW_OP_lit0, DW_OP_skip, 0xfd, 0xff}, {}},
      {{DW_OP_lit0, DW_OP_lit0, DW_OP_call_frame_cfa}, {}},
  };
  for (const auto& [expression, value] : cases)
    EXPECT_EQ(ValueOf(expression), value) << ToHex(expression);
  EXPECT_EQ(ValueOf({DW_OP_lit1, DW_OP_minus}, 8, 10), 9U);
}

TEST(Expressions, ComputeInTheWordsOfTheMachine) {
  struct Case {
    uint8_t left, operation, right;
    std::optional<int64_t> value;
  };
  constexpr uint8_t kMinus1 = 0xff;
  constexpr uint8_t kMinus8 = 0xf8;
  const Case cases[] = {
      {12, DW_OP_plus, 10, 22},     {10, DW_OP_minus, 12, -2},     {kMinus8, DW_OP_mul, 3, -24},
      {kMinus8, DW_OP_div, 3, -2},  {12, DW_OP_div, kMinus1, -12}, {12, DW_OP_div, 0, {}},
      {12, DW_OP_mod, 5, 2},        {12, DW_OP_mod, 0, {}},        {12, DW_OP_and, 10, 8},
      {12, DW_OP_or, 10, 14},       {12, DW_OP_xor, 10, 6},        {3, DW_OP_shl, 2, 12},
      {3, DW_OP_shl, 64, 0},        {12, DW_OP_shr, 2, 3},         {12, DW_OP_shr, 64, 0},
      {kMinus8, DW_OP_shra, 2, -2}, {kMinus8, DW_OP_shra, 64, -1}};
  for (const uint8_t word : {4, 8}) {
    const auto compute = [&](uint8_t left, uint8_t operation, uint8_t right) {
      return ValueOf({DW_OP_const1s, left, DW_OP_const1s, right, operation}, word);
    };
    const uint64_t ones = WordFormat{word}.max_address();
    for (const auto& [left, operation, right, value] : cases)
      EXPECT_EQ(compute(left, operation, right), value ? *value & ones : Value()) << +operation;
    EXPECT_EQ(compute(kMinus1, DW_OP_shr, 1), ones / 2);
    EXPECT_EQ(ValueOf({DW_OP_lit0, DW_OP_deref_size, 8}, word).has_value(), word == 8);
    for (const int left : {-1, 0, 1}) {
      for (const auto& [operation, holds] : {std::pair(DW_OP_eq, left == 0),
                                             {DW_OP_ne, left != 0},
                                             {DW_OP_lt, left < 0},
                                             {DW_OP_le, left <= 0},
                                             {DW_OP_gt, left > 0},
                                             {DW_OP_ge, left >= 0}})
        EXPECT_EQ(compute(left, operation, 0), holds ? 1U : 0U) << left << ' ' << operation;
    }
  }
}

TEST(Expressions, StopAtTheirLimits) {
  for (const auto& [limit, operation] :
       {std::pair(kMaxExpressionDepth - 1, DW_OP_dup), {kMaxExpressionSteps, DW_OP_nop}}) {
    EXPECT_EQ(ValueOf(Buffer(limit, operation), 8, 7), 7U);
    EXPECT_EQ(ValueOf(Buffer(limit + 1, operation), 8, 7), Value());
  }
}

// Such as "r7+8 r16=*-8": the CFA, then each register that has a rule. A star means "stored at".
std::string Show(const std::optional<Row>& row) {
  if (!row) return "none";
  std::string text = row->cfa_expression.empty()
                         ? fmt::format("r{}{:+}", row->cfa_register, row->cfa_offset)
                         : fmt::format("({})", ToHex(row->cfa_expression));
  for (Slot slot = 0; slot < kSlots; ++slot) {
    const Recovery& rule = row->registers[slot];
    if (rule.kind == Recovery::kSame) continue;
    const bool is_stored = rule.kind == Recovery::kAtOffset || rule.kind == Recovery::kAtExpression;
    text += fmt::format(" r{}={}", slot, is_stored ? "*" : "");
    text += rule.kind == Recovery::kUndefined    ? "?"
            : rule.kind == Recovery::kInRegister ? fmt::format("r{}", rule.number)
            : rule.code != nullptr               ? fmt::format("({})", ToHex(rule.expression()))
                                                 : fmt::format("{:+}", rule.number);
  }
  return text;
}

// At 0x1010, in a function that starts at 0x1000 and whose instructions have 4 bytes.
std::string RowOf(const Buffer& instructions, const Abi& abi = kX86_64Abi) {
  const Buffer common = {DW_CFA_def_cfa, 7, 8, DW_CFA_offset + 6, 1};
  const WordFormat format{abi.word_size};
  const FrameEntry entry{.code = {ElfAddress(0x1000), ElfAddress(0x1fff)},
                         .shift = 0x1000,
                         .common_instructions = {common, ElfAddress(), format},
                         .instructions = {instructions, ElfAddress(), format},
                         .code_alignment = 4,
                         .data_alignment = -8,
                         .return_column = 50,
                         .address_encoding = DW_EH_PE_udata2};
  return Show(RowAt(abi, entry, ElfAddress(0x1010)));
}

TEST(Rows, FollowEachInstruction) {
  constexpr std::string_view kInitial = "r7+8 r6=*-8";
  const std::pair<Buffer, std::string_view> cases[] = {
      {{DW_CFA_nop, 0x2c, 0x2d, DW_CFA_GNU_args_size, 9}, kInitial},
      {{DW_CFA_advance_loc + 4, DW_CFA_same_value, 6}, "r7+8"},
      {{DW_CFA_advance_loc + 5, DW_CFA_same_value, 6}, kInitial},
      {{DW_CFA_advance_loc1, 4, DW_CFA_same_value, 6}, "r7+8"},
      {{DW_CFA_advance_loc2, 0, 1, DW_CFA_same_value, 6}, kInitial},
      {{DW_CFA_advance_loc4, 0, 0, 0, 1, DW_CFA_same_value, 6}, kInitial},
      {{DW_CFA_set_loc, 0x10, 0, DW_CFA_same_value, 6}, "r7+8"},
      {{DW_CFA_set_loc, 0x11, 0, DW_CFA_same_value, 6}, kInitial},
      {{DW_CFA_def_cfa, 3, 0x7f}, "r3+127 r6=*-8"},
      {{DW_CFA_def_cfa_sf, 3, 0x7e}, "r3+16 r6=*-8"},
      {{DW_CFA_def_cfa_register, 3}, "r3+8 r6=*-8"},
      {{DW_CFA_def_cfa_offset, 0x7f}, "r7+127 r6=*-8"},
      {{DW_CFA_def_cfa_offset_sf, 0x7d}, "r7+24 r6=*-8"},
      {{DW_CFA_def_cfa_expression, 1, 0x31}, "(31) r6=*-8"},
      {{DW_CFA_def_cfa_expression, 1, 0x31, DW_CFA_def_cfa, 7, 8}, kInitial},
      {{DW_CFA_offset + 6, 0x7f}, "r7+8 r6=*-1016"},
      {{DW_CFA_offset_extended, 6, 0x7f}, "r7+8 r6=*-1016"},
      {{DW_CFA_offset_extended_sf, 6, 0x7f}, "r7+8 r6=*+8"},
      {{DW_CFA_GNU_negative_offset_extended, 6, 2}, "r7+8 r6=*+16"},
      {{DW_CFA_val_offset, 6, 0x7f}, "r7+8 r6=-1016"},
      {{DW_CFA_val_offset_sf, 6, 0x7f}, "r7+8 r6=+8"},
      {{DW_CFA_undefined, 6}, "r7+8 r6=?"},
      {{DW_CFA_register, 6, 3}, "r7+8 r6=r3"},
      {{DW_CFA_expression, 6, 2, 0x31, 0x32}, "r7+8 r6=*(3132)"},
      {{DW_CFA_val_expression, 6, 1, 0x31}, "r7+8 r6=(31)"},
      {{DW_CFA_undefined, 6, DW_CFA_restore + 6}, kInitial},
      {{DW_CFA_undefined, 6, DW_CFA_restore_extended, 6}, kInitial},
      {{DW_CFA_remember_state, DW_CFA_def_cfa, 3, 0, DW_CFA_undefined, 6, DW_CFA_restore_state},
       kInitial},
      {{DW_CFA_remember_state, DW_CFA_undefined, 6, DW_CFA_remember_state, DW_CFA_restore_state,
        DW_CFA_restore_state},
       kInitial},
      // A register that is not followed, and a return column that is no register.
      {{DW_CFA_offset + 17, 2, DW_CFA_restore + 17}, kInitial},
      {{DW_CFA_offset + 50, 2}, "r7+8 r6=*-8 r33=*-16"},
      {{DW_CFA_restore_state}, "none"},
      {{DW_CFA_def_cfa_expression, 0}, "none"},
      {{DW_CFA_def_cfa, 7}, "none"},
      {{DW_CFA_high_user, 0}, "none"},
  };
  for (const auto& [instructions, row] : cases)
    EXPECT_EQ(RowOf(instructions), row) << ToHex(instructions);

  const Buffer unsigned_minus_8 = {DW_CFA_def_cfa_offset, 0xf8, 0xff, 0xff, 0xff, 0x0f};
  EXPECT_EQ(RowOf(unsigned_minus_8), "none");
  EXPECT_EQ(RowOf(unsigned_minus_8, kI386Abi), "r7-8 r6=*-8");
  for (const auto& [limit, instruction] : {std::pair(kMaxRememberedRows, DW_CFA_remember_state),
                                           {kMaxRowInstructions - 2, DW_CFA_nop}}) {
    EXPECT_EQ(RowOf(Buffer(limit, instruction)), kInitial);
    EXPECT_EQ(RowOf(Buffer(limit + 1, instruction)), "none");
  }
}

// .ARM.exidx has one entry, for the code from 0x1000 on. `table` follows it and ends the file.
std::optional<Row> ArmRow(uint32_t entry, const std::vector<uint32_t>& table = {},
                          uint64_t address = 0x1000) {
  constexpr uint64_t kIndex = 0x100;
  OutputElf elf{.format = {.is_64_bit = false}, .machine = EM_ARM};
  ByteWriter words(elf.format);
  words.U32(0x1001 - kIndex);
  words.U32(entry);
  for (const uint32_t word : table) words.U32(word);
  elf.program_headers = {{PT_LOAD, PF_R, kIndex, kIndex, kIndex, words.size(), words.size(), 4},
                         {PT_ARM_EXIDX, PF_R, kIndex, kIndex, kIndex, 8, 8, 4}};
  elf.Add({.name = ".ARM.exidx",
           .flags = SHF_ALLOC,
           .address = kIndex,
           .offset = kIndex,
           .contents = std::move(words).Finish()});
  const Buffer bytes = WriteElf(elf).value();
  return kArmAbi.row_at_call(ElfFile::Parse(bytes).value(), ElfAddress(address));
}

TEST(ArmIndex, FollowsEachOperation) {
  const std::pair<uint32_t, std::string_view> cases[] = {
      {0xb03f3f, "r13+0"},
      {0x003fb0, "r13+260"},
      {0x3f407f, "r13-4"},
      {0x8401b0, "r13+8 r4=*-8 r14=*-4"},
      {0x0197a8, "r7+8 r4=*-8 r14=*-4"},
      {0xa201b0, "r13+20 r4=*-20 r5=*-16 r6=*-12"},
      {0xb109b0, "r13+8 r0=*-8 r3=*-4"},
      {0xb28101, "r13+1032"},
      {0xb381b0, "r13+20"},
      {0xb9b0b0, "r13+20"},
      {0xc801b0, "r13+16"},
      {0xc98fb0, "r13+128"},
      {0xd7b0b0, "r13+64"},
      // A refusal, spare codes, an operand that is cut, and a new base after a pop.
      {0x8000b0, "none"},
      {0xb100b0, "none"},
      {0xffb0b0, "none"},
      {0x0000b3, "none"},
      {0xa897b0, "none"},
  };
  for (const auto& [operations, row] : cases)
    EXPECT_EQ(Show(ArmRow(0x80000000 | operations)), row) << std::hex << operations;
  EXPECT_EQ(ArmRow(0x808400b0)->return_slot, 14);
  EXPECT_EQ(ArmRow(0x808800b0)->return_slot, 15);
}

TEST(ArmIndex, LeadsToEachKindOfEntry) {
  constexpr uint32_t kInTable = 4;
  constexpr uint32_t kPersonality = 0x200;
  EXPECT_EQ(Show(ArmRow(kInTable, {0x80000102})), "r13+24");
  EXPECT_EQ(Show(ArmRow(kInTable, {0x81010001, 0x02030405})), "r13+84");
  EXPECT_EQ(Show(ArmRow(kInTable, {kPersonality, 0x01000102, 0x030405b0})), "r13+84");
  EXPECT_EQ(Show(ArmRow(kInTable, {0x81020001, 0x02030405})), "none");
  EXPECT_EQ(Show(ArmRow(/*EXIDX_CANTUNWIND*/ 1, {0, 0, 0})), "none");
  EXPECT_EQ(Show(ArmRow(0x80b0b0b0, {}, 0xfff)), "none");
}

// The text is hexadecimal bytes and blanks, with a `|` at the place.
template <typename Result>
Result Ask(Result (*question)(CodeView), std::string_view text,
           std::endian order = std::endian::little) {
  Buffer bytes;
  size_t position = 0;
  for (; !text.empty(); text.remove_prefix(text[0] == '|' || text[0] == ' ' ? 1 : 2)) {
    if (text[0] == '|') position = bytes.size();
    if (text[0] != '|' && text[0] != ' ')
      bytes.push_back(WordAsNumber<uint8_t>(text.substr(0, 2), 16).value());
  }
  return question({bytes, position, order});
}

void ExpectOnly(bool (*question)(CodeView), const std::vector<std::string_view>& yes,
                const std::vector<std::string_view>& no, std::endian order = std::endian::little) {
  for (const std::string_view text : yes) EXPECT_TRUE(Ask(question, text, order)) << text;
  for (const std::string_view text : no) EXPECT_FALSE(Ask(question, text, order)) << text;
}

// Each call is followed by the jumps and returns that look most like them.
TEST(Instructions, ThatCallAreToldFromThoseThatJump) {
  ExpectOnly(kX86_64Abi.follows_call,
             {"e800000000|", "ffd0|", "ff10|", "ff5008|", "ff1424|", "ff542408|", "ff1500000000|",
              "ff9000010000|", "ff14c500000000|", "ff942400010000|"},
             {"|", "e900000000|", "ffe0|", "ffd0 90|", "ff15|", "ff2500000000|"});
  ExpectOnly(kAarch64Abi.follows_call, {"01000094|", "20003fd6|", "22083fd7|", "3f083fd6|"},
             {"01000014|", "20001fd6|", "c0035fd6|"});
  ExpectOnly(kArmAbi.follows_call, {"000000eb|", "000000fa|", "33ff2fe1|", "00f000f8|", "9847|"},
             {"000000ea|", "13ff2fe1|", "00f000b8|", "1847|"});
  ExpectOnly(kRiscV64Abi.follows_call, {"ef000001|", "e7800700|", "8297|"},
             {"6f000001|", "67800000|", "8287|", "0525|"});
  ExpectOnly(kRiscV32Abi.follows_call, {"ef000001|", "8297|", "0525|"}, {"6f000001|", "05a5|"});
  ExpectOnly(kS390xAbi.follows_call, {"c0e500000010|", "a7e50010|", "4de01000|", "0de1|"},
             {"c0f400000010|", "a7f40010|", "07fe|"});
  ExpectOnly(kPpc64Abi.follows_call, {"48000011|", "429f0005|", "4e800421|"},
             {"48000010|", "4e800020|", "38600001|"}, std::endian::big);
  ExpectOnly(kPpc64Abi.follows_call, {"11000048|"}, {"48000011|"});
}

TEST(Instructions, ThatSetUpAFrameAreKnown) {
  // The last two are Go's, with displacements of 8 and of 32 bits.
  ExpectOnly(kX86_64Abi.sets_frame_pointer,
             {"55|4889e5", "55|488bec", "48896c2410|488d6c2410", "4889ac2400010000|488dac24"},
             {"53|4889e5", "55|53", "55|4989e5", "55|4889e3", "48896c2410|488d5c2410",
              "48895c2410|488d6c24"});
  ExpectOnly(kI386Abi.sets_frame_pointer, {"55|89e5", "55|8bec"}, {"55|89e3", "|89e5"});
  ExpectOnly(kX86_64Abi.is_beside_frame,
             {"55|4889e5", "|48896c2410", "|4889ac24", "488b6c2410|", "488bac2400010000|"},
             {"|48895c2410", "488b5c2410|", "|488b6c2410"});
  ExpectOnly(kAarch64Abi.sets_frame_pointer, {"|fd030091", "|fd430091", "|fd2300d1"},
             {"|e0030091", "|1d000091"});
  ExpectOnly(kAarch64Abi.is_beside_frame, {"|fd030091", "|f30b00f9 fd030091"},
             {"|01000094 fd030091", "fd030091|"});
  // A prologue has at most 24 instructions.
  const std::string before(23 * 8, '0');
  ExpectOnly(kAarch64Abi.is_beside_frame, {"|" + before + "fd030091"},
             {"|00000000" + before + "fd030091"});
}

TEST(Instructions, WithoutATableShowWhatIsPushed) {
  struct Case {
    std::optional<uint32_t> (*question)(CodeView);
    std::string_view code;
    std::optional<uint32_t> bytes;
  };
  const Case cases[] = {
      {kX86_64Abi.pushed_without_frame, "|c3", 0},
      {kX86_64Abi.pushed_without_frame, "|c20800", 0},
      {kX86_64Abi.pushed_without_frame, "|55 4889e5", 0},
      {kX86_64Abi.pushed_without_frame, "55|4889e5", 8},
      {kX86_64Abi.pushed_without_frame, "55|53", {}},
      {kX86_64Abi.pushed_without_frame, "|55 53", {}},
      {kI386Abi.pushed_without_frame, "|55 89e5", 0},
      {kI386Abi.pushed_without_frame, "55|89e5", 4},
      {kAarch64Abi.pushed_without_frame, "|c0035fd6", 0},
      {kAarch64Abi.pushed_without_frame, "|1f2003d5", {}},
      // A lazy stub, the table's header, and stubs with endbr64 from GNU ld and from mold.
      {kX86_64Abi.pushed_by_stub, "|ff2500000000", 0},
      {kX86_64Abi.pushed_by_stub, "ff2500000000|6800000000", 0},
      {kX86_64Abi.pushed_by_stub, "ff2500000000 6800000000|e9", 8},
      {kX86_64Abi.pushed_by_stub, "|ff3500000000", 8},
      {kX86_64Abi.pushed_by_stub, "ff3500000000|ff25", 16},
      {kX86_64Abi.pushed_by_stub, "f30f1efa 6800000000 f2|e9", 8},
      {kX86_64Abi.pushed_by_stub, "f30f1efa 41bb00000000|ff25", 0},
      {kX86_64Abi.pushed_by_stub, "f30f1efa 4153 ff3500000000|ff25", 16},
      {kX86_64Abi.pushed_by_stub, "ff2500000000 6690|ff25", 0},
      {kX86_64Abi.pushed_by_stub, "ff25|00000000", {}},
      {kX86_64Abi.pushed_by_stub, "90|ff25", {}},
      {kI386Abi.pushed_by_stub, "ffb300000000|ffa3", 8},
      {kI386Abi.pushed_by_stub, "ffa300000000 6800000000|e9", 4},
      {kAarch64Abi.pushed_by_stub, "|f07bbfa9", 0},
      {kAarch64Abi.pushed_by_stub, "f07bbfa9 10000090|", 16},
      {kAarch64Abi.pushed_by_stub, "f07bbfa9 20021fd6 10000090|", 0},
      // The header has 8 instructions.
      {kAarch64Abi.pushed_by_stub, "f07bbfa9 000000000000000000000000 000000000000000000000000|",
       16},
      {kAarch64Abi.pushed_by_stub,
       "f07bbfa9 0000000000000000000000000000 0000000000000000000000000000|", 0},
      {kArmAbi.pushed_by_stub, "|04e02de5", 0},
      {kArmAbi.pushed_by_stub, "04e02de5|", {}},
      {kArmAbi.pushed_by_stub, "04e02de5 04e09fe5 0ee08fe0|", {}},
      {kArmAbi.pushed_by_stub, "04e02de5 04e09fe5 0ee08fe0 08f0bee5 00000000|", 0},
  };
  for (const auto& [question, code, bytes] : cases) EXPECT_EQ(Ask(question, code), bytes) << code;
}

TEST(Targets, FollowTheKernelAndTheWidthOfTheProcess) {
  const auto abi = [](std::string_view uname, uint64_t width) -> const Abi* {
    const std::optional<Target> target = Target::OfPerf(uname, width, std::endian::little);
    return target ? target->abi : nullptr;
  };
  const std::pair<std::string_view, std::array<const Abi*, 2>> cases[] = {
      {"x86_64", {&kI386Abi, &kX86_64Abi}},      {"i686", {&kI386Abi, &kX86_64Abi}},
      {"aarch64_be", {&kArmAbi, &kAarch64Abi}},  {"armv7l", {&kArmAbi, &kAarch64Abi}},
      {"riscv64", {&kRiscV32Abi, &kRiscV64Abi}}, {"ppc64le", {nullptr, &kPpc64Abi}},
      {"s390x", {nullptr, &kS390xAbi}},          {"ia64", {}}};
  for (const auto& [uname, abis] : cases) {
    EXPECT_EQ((std::array{abi(uname, 1), abi(uname, 2)}), abis) << uname;
    EXPECT_EQ(abi(uname, 0), nullptr);
  }
  // perf's first three are ax, bx and cx, and i386 has no 21st.
  const Target target{&kI386Abi, std::endian::little};
  EXPECT_EQ(Registers::OfPerf(target, 0b111, Buffer(16)).known, 0b1001U);
  EXPECT_EQ(Registers::OfPerf(target, 1 << 20 | 1, Buffer(16)).known, 1U);
  Abi with_two = kI386Abi;
  with_two.perf_registers = with_two.perf_registers.first(2);
  EXPECT_EQ(Registers::OfPerf({&with_two, target.order}, 0b111, Buffer(24)).known, 0b1001U);
}

}  // namespace
}  // namespace sanesym::unwind
