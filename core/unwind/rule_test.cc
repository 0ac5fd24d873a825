// Which entry an address has, and which rule is made of it.
#include "core/unwind/rule.h"

#include <dwarf.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "core/base/text.h"
#include "core/unwind/limits.h"
#include "core/unwind/test_program.h"

namespace sanesym::unwind::test {
namespace {

constexpr uint64_t kEhFrame = 0x2000;
const Target kTarget{&kX86_64Abi, std::endian::little};

Buffer Join(std::initializer_list<Buffer> parts) {
  Buffer whole;
  for (const Buffer& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

// An .eh_frame with one common entry. The functions are leaves of x86-64.
class EhFrame {
 public:
  // Addresses have 8 bytes.
  explicit EhFrame(uint8_t encoding = DW_EH_PE_absptr, const std::string& augmentation = "zR") {
    out_.U32(11 + augmentation.size() + kX86.common_instructions.size());
    out_.U32(0);
    out_.U8(1);
    out_.CString(augmentation);
    out_.Append(Join({{1, 0x78, kRip, 1, encoding}, kX86.common_instructions}));
  }

  EhFrame Add(uint64_t start, uint64_t size, bool has_long_length = false) && {
    if (has_long_length) out_.U32(UINT32_MAX);
    out_.Unsigned(21, has_long_length ? 8 : 4);
    out_.U32(out_.size());
    out_.Word(start);
    out_.Word(size);
    out_.U8(0);
    return std::move(*this);
  }
  EhFrame AddTerminator() && {
    out_.U32(0);
    return std::move(*this);
  }
  Buffer Finish() && { return std::move(out_).Finish(); }

 private:
  ByteWriter out_{{}};
};

// The file has only these records, at kEhFrame.
class Entries {
 public:
  explicit Entries(EhFrame records, const Program::Edit& edit = {})
      : bytes_([&] {
          OutputElf elf;
          AddLoaded(elf, ".eh_frame", kEhFrame, std::move(records).Finish());
          if (edit) edit(elf);
          return WriteElf(elf).value();
        }()) {}

  // The start of the function, or 0.
  [[nodiscard]] uint64_t At(uint64_t address) const {
    const std::optional<FrameEntry> entry = frames_.EntryAt(ElfAddress(address));
    return entry ? entry->code.first.value : 0;
  }
  [[nodiscard]] std::optional<uint64_t> BoundaryAfter(uint64_t address) const {
    const std::optional<ElfAddress> boundary = frames_.NextBoundary(ElfAddress(address));
    return boundary ? std::optional(boundary->value) : std::nullopt;
  }

 private:
  Buffer bytes_;
  ElfFile file_ = ElfFile::Parse(bytes_).value();
  CallFrames frames_{file_, 0};
};

TEST(Entries, AreReadInEachFormThatLinkersLeave) {
  EXPECT_EQ(Entries(EhFrame().Add(0x100, 16, /*has_long_length=*/true)).At(0x10f), 0x100U);
  EXPECT_EQ(Entries(EhFrame().Add(0x100, 16)).At(0x110), 0U);
  EXPECT_EQ(Entries(EhFrame().AddTerminator().Add(0x100, 16)).At(0x100), 0x100U);
  for (const size_t letters : {16, 17}) {
    EhFrame records(DW_EH_PE_absptr, "zR" + std::string(letters - 2, 'B'));
    EXPECT_EQ(Entries(std::move(records).Add(0x100, 16)).At(0x100), letters == 16 ? 0x100U : 0U);
  }
  EXPECT_EQ(Entries(EhFrame().Add(0, 16)).BoundaryAfter(0), 16U);
  // A relative 0 is what remains of a discarded function.
  const uint64_t field = kEhFrame + EhFrame().Finish().size() + 8;
  EXPECT_EQ(Entries(EhFrame(DW_EH_PE_pcrel).Add(8, 16)).At(field + 8), field + 8);
  EXPECT_EQ(Entries(EhFrame(DW_EH_PE_pcrel).Add(0, 16)).At(field + 8), 0U);
  EXPECT_EQ(Entries(EhFrame(DW_EH_PE_datarel).Add(8, 16)).At(field + 8), 0U);
}

TEST(Entries, AreFoundByAHeaderWithoutATableUpToTheirTerminator) {
  for (const bool has_section_headers : {false, true}) {
    for (const uint8_t version : {1, 2}) {
      const auto edit = [&](OutputElf& elf) {
        elf.has_section_headers = has_section_headers;
        // Such a section has no address.
        elf.sections.back().flags = 0;
        elf.sections.back().address = 0;
        const Buffer header = {version, DW_EH_PE_udata2, DW_EH_PE_omit, DW_EH_PE_omit,
                               0,       kEhFrame >> 8};
        AddLoaded(elf, ".eh_frame_hdr", 0x3000, header, PT_GNU_EH_FRAME);
      };
      const Entries entries(EhFrame().Add(0x100, 16).AddTerminator().Add(0x200, 16), edit);
      EXPECT_EQ(entries.At(0x100), version == 1 ? 0x100U : 0U);
      EXPECT_EQ(entries.At(0x200), 0U);
    }
  }
}

TEST(Entries, EndWithTheirSection) {
  const auto hide_last = [](OutputElf& elf) {
    Buffer& records = elf.sections.back().contents;
    Buffer last(records.end() - 25, records.end());
    records.resize(records.size() - last.size());
    elf.Add({.name = ".rest", .offset = kEhFrame + records.size(), .contents = std::move(last)});
  };
  const Entries entries(EhFrame().Add(0x100, 16).Add(0x200, 16), hide_last);
  EXPECT_EQ(entries.At(0x100), 0x100U);
  EXPECT_EQ(entries.At(0x200), 0U);
}

TEST(Entries, GiveTheNextStartOrEndAsABoundary) {
  const Entries entries(EhFrame().Add(0x100, 16).Add(0x200, 17).Add(0x210, 8).Add(-16, 16));
  EXPECT_EQ(entries.BoundaryAfter(0xff), 0x100U);
  EXPECT_EQ(entries.BoundaryAfter(0x100), 0x110U);
  EXPECT_EQ(entries.BoundaryAfter(0x110), 0x200U);
  EXPECT_EQ(entries.BoundaryAfter(0x200), 0x210U);
  EXPECT_EQ(entries.BoundaryAfter(-8), std::nullopt);
}

TEST(Rules, TellWhatTheFramePointerIsToAFunction) {
  const Buffer pushed = {DW_CFA_def_cfa_offset, 16, DW_CFA_offset + kRbp, 2};
  const Buffer next = {DW_CFA_advance_loc + 0x21};
  const Buffer realigned = {DW_CFA_expression, kRbp, 2, DW_OP_breg6, 0};
  const Buffer computed = {DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref};
  const std::pair<Buffer, Rule::Link> cases[] = {
      {kLeaf, Rule::kUntouched},
      {kRecord, Rule::kOwnRecord},
      // Pushed: for good, to make room, and as the first half of a prologue.
      {pushed, Rule::kOtherUse},
      {Join({pushed, next, {DW_CFA_def_cfa_offset, 24}}), Rule::kOtherUse},
      {Join({pushed, next, {DW_CFA_high_user}}), Rule::kOtherUse},
      {Join({pushed, next, kRecord}), Rule::kUntouched},
      {Join({{DW_CFA_register, kRbp, kRbx}, next, kRecord}), Rule::kOtherUse},
      // Popped, which only the stack pointer can show.
      {Join({pushed, {DW_CFA_def_cfa_offset, 8}}), Rule::kUntouched},
      {Join({pushed, {DW_CFA_def_cfa, kRbx, 8}}), Rule::kOtherUse},
      // Nearly a record.
      {Join({kRecord, {DW_CFA_val_offset, kRip, 1}}), Rule::kOtherUse},
      {Join({kRecord, {DW_CFA_val_offset, kRbp, 2}}), Rule::kOtherUse},
      {Join({kRecord, {DW_CFA_def_cfa_offset, 24}}), Rule::kOtherUse},
      {{DW_CFA_def_cfa, kRbp, 24, DW_CFA_offset + kRbp, 3}, Rule::kOtherUse},
      {Join({realigned, computed}), Rule::kOwnRecord},
      {realigned, Rule::kUntouched},
      {Join({{DW_CFA_expression, kRbp, 2, DW_OP_breg6, 8}, computed}), Rule::kOtherUse},
  };
  for (const auto& [table, link] : cases)
    EXPECT_EQ(Program(kX86, {{"f", table}}).RuleAt(In(0)).link, link) << ToHex(table);
  // No call is in a prologue.
  EXPECT_EQ(Program(kX86, {{"f", Join({pushed, next, kRecord})}}).RuleAt(In(0), true).link,
            Rule::kOtherUse);
  EXPECT_EQ(Program(kX86, {{"f", pushed, {}, /*is_signal_frame=*/true}}).RuleAt(In(0)).link,
            Rule::kUntouched);
}

TEST(Rules, OfGoHaveARecordInEachFrame) {
  const auto as_go = [](OutputElf& elf) { elf.Add({.name = ".go.buildinfo", .contents = {0}}); };
  const Function framed{"f", Buffer{DW_CFA_def_cfa_offset, 32}};
  EXPECT_EQ(Program(kX86, {framed}).RuleAt(In(0)).link, Rule::kUntouched);
  EXPECT_EQ(Program(kX86, {framed}, 0, as_go).RuleAt(In(0)).link, Rule::kOwnRecord);
  EXPECT_EQ(Program(kX86, {{"f", kLeaf}}, 0, as_go).RuleAt(In(0)).link, Rule::kUntouched);
  EXPECT_EQ(Program(kRiscV, {{"f", {}, 32}}).RuleAt(In(0)).link, Rule::kUntouched);

  // In AArch64's prologue x29 is still the caller's, but not during a call before it.
  Program prologue(kAarch64,
                   {{.name = "f", .go_stack_use = 32, .code = {0, 0, 0, 0x94, 0xfd, 3, 0, 0x91}}});
  EXPECT_EQ(prologue.RuleAt(kText + 4).link, Rule::kUntouched);
  EXPECT_EQ(prologue.RuleAt(kText + 4, true).link, Rule::kOwnRecord);
  EXPECT_EQ(prologue.RuleAt(kText + 8).link, Rule::kOwnRecord);
}

TEST(Rules, WithoutATableSeeAPrologueOnceItHasRun) {
  // xor %eax,%eax; push %rbp; mov %rsp,%rbp
  const Function late{.name = "f", .code = {0x31, 0xc0, 0x55, 0x48, 0x89, 0xe5}};
  const Program x86(kX86, {late, {"g"}, {.code = late.code}});
  EXPECT_EQ(x86.RuleAt(kText).link, Rule::kUnknownUse);
  EXPECT_EQ(x86.RuleAt(In(0)).link, Rule::kOwnRecord);
  EXPECT_EQ(x86.RuleAt(In(1)).link, Rule::kUnknownUse);
  EXPECT_EQ(x86.RuleAt(In(2)).link, Rule::kUnknownUse);
  const Program aarch64(kAarch64, {{.name = "f", .code = {0xfd, 3, 0, 0x91}}});
  EXPECT_EQ(aarch64.RuleAt(kText).link, Rule::kUnknownUse);
  EXPECT_EQ(aarch64.RuleAt(kText + 4).link, Rule::kOwnRecord);
  EXPECT_EQ(aarch64.RuleAt(In(0), true).link, Rule::kOwnRecord);
}

TEST(Rules, OfEntryCodeHoldUpToTheNextFunction) {
  const auto edit = [](OutputElf& elf) {
    AddLoaded(elf, ".eh_frame", kEhFrame, EhFrame().Add(In(0), 1).Finish());
  };
  const Program before(kX86, {{}}, kText, edit);
  EXPECT_EQ(before.RuleAt(In(0) - 1).method, Rule::kEntryCode);
  EXPECT_EQ(before.RuleAt(In(0) + 1).method, Rule::kFramePointer);
  EXPECT_EQ(Program(kX86, {{}}, In(0), edit).RuleAt(In(0) + 1).method, Rule::kFramePointer);
}

TEST(Rules, OfEntryCodeAreForProgramsAndTheLoader) {
  for (const auto& [type, interpreter, tag, method] :
       {std::tuple(ET_EXEC, PT_NULL, DT_NEEDED, Rule::kEntryCode),
        {ET_DYN, PT_INTERP, DT_NEEDED, Rule::kEntryCode},
        {ET_DYN, PT_NULL, DT_SONAME, Rule::kEntryCode},
        {ET_DYN, PT_NULL, DT_NEEDED, Rule::kFramePointer}}) {
    const auto edit = [&](OutputElf& elf) {
      elf.type = type;
      Buffer dynamic(32);
      dynamic[0] = tag;
      dynamic[8] = 1;
      AddLoaded(elf, ".dynamic", 0x2000, dynamic, PT_DYNAMIC);
      elf.sections.back().type = SHT_DYNAMIC;
      AddLoaded(elf, ".interp", 0x3000, {'/', 0}, interpreter);
    };
    EXPECT_EQ(Program(kX86, {{}}, kText, edit).RuleAt(In(0)).method, method) << type << ' ' << tag;
  }
}

TEST(Rules, NeedACallBeforeAReturnAddressButForASignalFrame) {
  for (const bool is_signal_frame : {false, true}) {
    const Program program(kX86, {{"f", kLeaf, {}, is_signal_frame, Buffer(8, 0x90)}});
    EXPECT_EQ(program.RuleAt(kText + 8, true).method == Rule::kImpossible, !is_signal_frame);
  }
  // Nothing can be said of code that the file leaves out.
  const Program cut(kX86, {{"f", kLeaf, {}, false, Buffer(16, 0x90)}}, 0,
                    [](OutputElf& elf) { elf.program_headers[0].p_filesz = 8; });
  EXPECT_EQ(cut.RuleAt(kText + 8, true).method, Rule::kImpossible);
  EXPECT_EQ(cut.RuleAt(kText + 9, true).method, Rule::kOffsets);
}

TEST(Rules, OfStubsHoldOnlyInTheirSection) {
  for (const uint64_t flags : {SHF_ALLOC, 0}) {
    const Program program(kRiscV, {{}}, 0, [&](OutputElf& elf) {
      elf.sections[1].name = ".plt";
      elf.sections[1].flags = flags;
      elf.sections[1].contents.resize(16);
      elf.program_headers[0].p_filesz = 16;
    });
    EXPECT_EQ(program.RuleAt(kText + 12).method, flags != 0 ? Rule::kOffsets : Rule::kFramePointer);
    EXPECT_EQ(program.RuleAt(kText + 16).method, Rule::kFramePointer);
  }
}

Rule RuleOfJit(const Buffer& code, uint64_t offset, bool is_return_address, Bytes eh_frame = {}) {
  return FindRule(kTarget, Code::Jit(code, eh_frame, offset - (is_return_address ? 1 : 0)),
                  {RuntimeAddress(kText + offset), is_return_address});
}

TEST(Rules, KnowASignalReturnUpToItsSystemCall) {
  // nop; mov $15,%eax; syscall; nop
  const Buffer code = {0x90, 0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05, 0x90};
  for (uint64_t offset = 1; offset < code.size(); ++offset) {
    EXPECT_EQ(RuleOfJit(code, offset, false).is_signal_frame, offset == 1 || offset == 6) << offset;
    EXPECT_EQ(RuleOfJit(code, offset, true).is_signal_frame, offset == 1) << offset;
  }
}

TEST(Rules, OfJitCodeNeedNoCallAndTakeATableUpToALimit) {
  const Buffer code(16, 0x90);
  EXPECT_EQ(RuleOfJit(code, 8, true).method, Rule::kJitFramePointer);
  Buffer table = EhFrame().Add(0x100, code.size()).Finish();
  table.resize(kMaxJitUnwindBytes);
  EXPECT_EQ(RuleOfJit(code, 8, true, table).method, Rule::kOffsets);
  table.push_back(0);
  EXPECT_EQ(RuleOfJit(code, 8, true, table).method, Rule::kJitFramePointer);
}

TEST(Rules, OutliveTheirFile) {
  Buffer file = {1, 2, 3};
  Row row{.cfa_expression = Bytes(file).first(1)};
  row.registers[0] = {Recovery::kAtExpression, 1, &file[1]};
  row.registers[1] = {Recovery::kIsExpression, 1, &file[2]};
  const KeptRow kept(row);
  std::ranges::fill(file, 0);
  EXPECT_EQ(ToHex(kept.cfa_expression) + ToHex(kept.registers[0].expression()) +
                ToHex(kept.registers[1].expression()),
            "010203");
}

struct OneAnswer final : AddressSpace {
  [[nodiscard]] Code CodeAt(RuntimeAddress /*address*/) const override { return code; }
  [[nodiscard]] uint64_t generation() const override { return 1; }

  Code code;
};

TEST(Rules, AreNotRememberedForAddressesThatMayChange) {
  const Program program(kX86, {kRoot});
  const auto method_after = [](Code first, uint64_t address, uint64_t second_address) {
    RuleCache cache(4);
    OneAnswer space;
    space.code = first;
    cache.Find(kTarget, space, 1, {RuntimeAddress(address)});
    space.code = Code::UnknownFile();
    return cache.Find(kTarget, space, 1, {RuntimeAddress(second_address)}).method;
  };
  for (const uint64_t id : {0, 1}) {
    Code jit = Code::Jit();
    Code file = static_cast<const AddressSpace&>(program).CodeAt(RuntimeAddress(kText));
    jit.id = file.id = id;
    EXPECT_EQ(method_after(jit, kText, kText), Rule::kUnknown);
    EXPECT_EQ(method_after(file, kText | uint64_t{1} << 63, kText), Rule::kUnknown);
  }
}

}  // namespace
}  // namespace sanesym::unwind::test
