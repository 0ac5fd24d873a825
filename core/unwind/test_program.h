// For tests: a file of hand-made functions, in a process that has mapped nothing else.
#pragma once

#include <dwarf.h>
#include <fmt/core.h>

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/elf/writer.h"
#include "core/unwind/unwinder.h"

namespace sanesym::unwind::test {

inline constexpr uint64_t kText = 0x1000;
inline constexpr uint64_t kFunctionBytes = 0x100;
inline constexpr uint64_t kStack = 0x70000;

// An address in the function of that number. All code is calls, so it can be a return address.
constexpr uint64_t In(uint64_t function) { return kText + function * kFunctionBytes + 0x20; }

struct Machine {
  const Abi& abi;
  uint16_t number;
  uint32_t call;
  uint8_t return_column;
  Buffer common_instructions;
};

inline const Machine kX86{
    kX86_64Abi, EM_X86_64, 0xe8e8e8e8, 16, {DW_CFA_def_cfa, 7, 8, DW_CFA_offset + 16, 1}};
inline const Machine kAarch64{kAarch64Abi, EM_AARCH64, 0x94000000, 30, {DW_CFA_def_cfa, 31, 0}};
inline const Machine kPpc64{kPpc64Abi, EM_PPC64, 0x48000001, 65, {DW_CFA_def_cfa, 1, 0}};
inline const Machine kArm{kArmAbi, EM_ARM, 0xeb000000, 14, {DW_CFA_def_cfa, 13, 0}};
inline const Machine kRiscV{kRiscV64Abi, EM_RISCV, 0x010000ef, 1, {DW_CFA_def_cfa, 2, 0}};
inline const Machine kS390x{kS390xAbi, EM_S390, 0x0d0d0d0d, 14, {DW_CFA_def_cfa, 15, 0xa0, 1}};

inline constexpr Slot kRbx = 3, kRbp = 6, kRsp = 7, kRip = 16, kX29 = 29, kX30 = 30;

struct Function {
  std::string_view name;
  // Its instructions in .debug_frame, where offsets count words downwards.
  std::optional<Buffer> table;
  std::optional<uint32_t> go_stack_use;
  bool is_signal_frame = false;
  // Its first bytes, in place of calls.
  Buffer code;
};

inline const Function kRoot{"runtime.goexit"};
inline const Buffer kLeaf = {DW_CFA_nop};
inline const Buffer kRecord = {DW_CFA_def_cfa, kRbp, 16, DW_CFA_offset + kRbp, 2};

// Adds a section that is loaded where it lies in the file, and perhaps a header that points at it.
inline void AddLoaded(OutputElf& elf, std::string name, uint64_t place, Buffer contents,
                      uint32_t header = PT_NULL) {
  const uint64_t size = contents.size();
  for (const uint32_t type : {uint32_t{PT_LOAD}, header})
    elf.program_headers.push_back({type, PF_R, place, place, place, size, size, 4});
  elf.Add({std::move(name), SHT_PROGBITS, SHF_ALLOC, place, place, std::move(contents)});
}

class Program final : public AddressSpace {
 public:
  using Edit = std::function<void(OutputElf&)>;

  Program(const Machine& machine, std::vector<Function> functions, uint64_t entry = 0,
          const Edit& edit = {})
      : target_{&machine.abi, std::endian::little},
        functions_(std::move(functions)),
        bytes_(WriteCode(machine, entry, edit)),
        tables_(WriteTables(machine)) {}

  // The stack pointer is kStack, and the program counter is in the first function.
  const Stack& Walk(const std::vector<uint64_t>& words, std::map<Slot, uint64_t> values = {}) {
    values.insert({{target_.abi->program_counter, In(0)}, {target_.abi->stack_pointer, kStack}});
    Registers registers;
    for (const auto& [slot, value] : values) registers.Set(slot, value);
    ByteWriter copy(format());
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
  [[nodiscard]] Rule RuleAt(uint64_t address, bool is_return_address = false) const {
    const FrameAddress frame{RuntimeAddress(address), is_return_address};
    return FindRule(target_, CodeAt(frame.lookup_address()), frame);
  }
  Unwinder& unwinder() { return unwinder_; }

 private:
  [[nodiscard]] ElfFormat format() const { return {.is_64_bit = target_.abi->word_size == 8}; }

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

  [[nodiscard]] Buffer WriteCode(const Machine& machine, uint64_t entry, const Edit& edit) const {
    ByteWriter code({});
    for (const Function& function : functions_) {
      code.Append(function.code);
      code.Align(4);
      do code.U32(machine.call);
      while (code.size() % kFunctionBytes != 0);
    }
    const uint64_t size = code.size();
    OutputElf elf{.format = format(),
                  .machine = machine.number,
                  .entry = entry,
                  .program_headers = {{PT_LOAD, PF_R | PF_X, kText, kText, kText, size, size, 4}}};
    elf.Add(
        {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kText, kText, std::move(code).Finish()});
    if (edit) edit(elf);
    return WriteElf(elf).value();
  }

  [[nodiscard]] Buffer WriteTables(const Machine& machine) const {
    ByteWriter out(format());
    for (size_t i = 0; i < functions_.size(); ++i) {
      if (!functions_[i].table) continue;
      const size_t common = out.size();
      const std::string_view augmentation = functions_[i].is_signal_frame ? "S" : "";
      out.U32(9 + augmentation.size() + machine.common_instructions.size());
      out.U32(UINT32_MAX);
      out.U8(/*version*/ 1);
      out.CString(augmentation);
      out.Append(Buffer{/*code factor*/ 1, /*-8*/ 0x78, machine.return_column});
      out.Append(machine.common_instructions);
      out.U32(4 + 2 * format().address_size() + functions_[i].table->size());
      out.U32(common);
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

}  // namespace sanesym::unwind::test
