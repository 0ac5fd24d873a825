// Each step turns the registers of one frame into those of its caller. A saved register is noted by
// its address, and read only if a later step needs it. The stack pointer rises with each step, but
// for one out of a function that has no frame, so no stack makes a loop.
#include "core/unwind/unwinder.h"

#include <algorithm>

#include "core/unwind/expression.h"
#include "core/unwind/limits.h"

namespace sanesym::unwind {
namespace {

constexpr uint64_t Bit(Slot slot) { return uint64_t{1} << slot; }

class Walk final : ExpressionInputs {
 public:
  Walk(const Target& target, const AddressSpace& space, RuleCache& cache,
       const Registers& registers, Bytes copy, Stack& stack)
      : abi_(*target.abi),
        target_(target),
        space_(space),
        generation_(space.generation()),
        max_address_(target.word().max_address()),
        cache_(cache),
        copy_(copy),
        base_(registers.values[abi_.stack_pointer]),
        stack_(stack),
        frame_{RuntimeAddress(registers.values[abi_.program_counter])},
        floor_(base_),
        registers_(registers) {
    registers_.known &= ~Bit(abi_.program_counter);
  }

  void Run() && {
    std::vector<Frame>& frames = stack_.frames;
    const Rule* rule = &Find(frame_);
    for (;;) {
      Frame& frame = frames.emplace_back();
      frame.address = frame_.address;
      frame.is_return_address = frame_.is_return_address && !rule->is_signal_frame;
      if (left_stack_) return Stop(End::kOtherStack);
      if (frames.size() == kMaxFrames) return Stop(End::kBroken);
      const bool was_interrupted = rule->is_signal_frame || rule->role == Role::kInjected;
      const uint64_t old_floor = floor_;
      hides_caller_ = false;
      const std::optional<uint64_t> caller = Step(*rule);
      if (!caller) return;
      if (*caller == 0 && abi_.back_chain_return_offset && !was_interrupted)
        return Stop(End::kRoot);
      const bool may_stay = !frame_.is_return_address && !was_interrupted;
      if (!left_stack_ && (floor_ < old_floor || (floor_ == old_floor && !may_stay)))
        return Stop(End::kBroken);
      frame_ = {RuntimeAddress(*caller), !was_interrupted};
      rule = &FindUnsigned(frame_);
      if (rule->method == Rule::kImpossible) return Stop(End::kBroken);
      frame.hides_caller = hides_caller_;
    }
  }

 private:
  using Value = std::optional<uint64_t>;

  void Stop(End end) {
    stack_.end = end;
    stack_.bytes_needed = 0;
  }

  std::nullopt_t Fail(End end) {
    Stop(end);
    return std::nullopt;
  }

  const Rule& Find(FrameAddress frame) { return cache_.Find(target_, space_, generation_, frame); }

  // Takes off the address what is no part of it.
  const Rule& FindUnsigned(FrameAddress& frame) {
    const uint64_t whole = frame.address.value;
    const Rule* rule = nullptr;
    for (const uint64_t mask : abi_.address_masks) {
      frame.address = RuntimeAddress(whole & mask);
      rule = &Find(frame);
      if (rule->method != Rule::kImpossible) break;
    }
    return rule != nullptr ? *rule : Find(frame);
  }

  Value Memory(uint64_t address, size_t size) override {
    const uint64_t offset = (address & max_address_) - base_;
    if (Fits(offset, size, copy_.size())) [[likely]]
      return ByteReader(copy_.subspan(offset, size), target_.order).Unsigned(size);
    if (offset >= kMaxStackBytes) return Fail(End::kBroken);
    stack_.end = End::kCut;
    stack_.bytes_needed = offset + size;
    return std::nullopt;
  }

  Value Word(uint64_t address) { return Memory(address, abi_.word_size); }

  [[gnu::always_inline]] Value Get(Slot slot) {
    if (!registers_.Has(slot)) return Fail(End::kNoRule);
    return (in_memory_ & Bit(slot)) != 0 ? Word(registers_.values[slot]) : registers_.values[slot];
  }

  Value DwarfRegister(uint64_t number) override {
    const Slot slot = SlotOf(abi_, number);
    return slot == abi_.program_counter ? frame_.address.value : Get(slot);
  }

  void Set(Slot slot, uint64_t value) {
    registers_.Set(slot, value & max_address_);
    in_memory_ &= ~Bit(slot);
  }

  void SetSaved(Slot slot, uint64_t address) {
    registers_.Set(slot, address);
    in_memory_ |= Bit(slot);
  }

  void Forget(Slot slot) { registers_.known &= ~Bit(slot); }

  void SetFromFrame(Slot slot, uint64_t address) {
    if (address >= floor_) [[likely]]
      return SetSaved(slot, address);
    // An epilogue has popped it, though the table goes on saying where it was.
    if (abi_.saves_below_stack_pointer) Forget(slot);
  }

  void SetStackPointer(uint64_t value) {
    Set(abi_.stack_pointer, value);
    floor_ = value & max_address_;
  }

  // The call overwrote whatever the caller had in this register.
  [[gnu::always_inline]] Value TakeReturnAddress(Slot slot) {
    const Value address = Get(slot);
    Forget(slot);
    return address;
  }

  // Returns the caller's program counter. If there is none, the stack's end says why.
  Value Step(const Rule& rule) {
    switch (rule.method) {
      case Rule::kOffsets:
        return rule.is_approximate ? StepApproximately(rule) : StepByOffsets(rule);
      case Rule::kRow:
        return rule.is_approximate ? Fail(End::kNoRule) : StepByRow(*rule.row);
      case Rule::kEntryCode:
        if (const Value pointer = Get(abi_.frame_pointer); !pointer || *pointer == 0)
          return pointer ? Fail(End::kRoot) : std::nullopt;
        [[fallthrough]];
      case Rule::kFramePointer:
      case Rule::kJitFramePointer:
        return StepWithoutTable(rule.method == Rule::kJitFramePointer,
                                rule.link == Rule::kOwnRecord);
      case Rule::kRoot:
        return Fail(End::kRoot);
      case Rule::kOtherStack:
        return Fail(End::kOtherStack);
      case Rule::kUnknown:
      case Rule::kImpossible:
        break;
    }
    return Fail(End::kNoRule);
  }

  [[nodiscard]] uint64_t OffsetOf(const Rule& rule, Rule::Saved saved) const {
    return int64_t{rule.lowest_saved} + saved.position * abi_.word_size;
  }

  [[gnu::always_inline]] Value StepByOffsets(const Rule& rule) {
    const bool has_base = registers_.Has(rule.cfa_register);
    const Value base = has_base ? Get(rule.cfa_register) : CfaWithoutItsRegister(rule);
    if (!base) return std::nullopt;
    const uint64_t cfa = *base + (has_base ? rule.cfa_offset : 0);
    for (const Rule::Saved saved : std::span(rule.saved).first(rule.saved_count))
      SetFromFrame(saved.slot, cfa + OffsetOf(rule, saved));
    SetStackPointer(cfa - abi_.cfa_bias);
    return TakeReturnAddress(rule.return_slot);
  }

  // A step without a table loses registers: on AArch64 even the stack pointer.
  Value CfaWithoutItsRegister(const Rule& rule) {
    if (abi_.back_chain_return_offset) {
      const Value stack_pointer = Get(abi_.stack_pointer);
      return stack_pointer ? Word(*stack_pointer) : std::nullopt;
    }
    for (const Rule::Saved saved : std::span(rule.saved).first(rule.saved_count)) {
      if (saved.slot != abi_.frame_pointer || rule.link != Rule::kOwnRecord) continue;
      const Value pointer = Get(abi_.frame_pointer);
      if (!pointer) return std::nullopt;
      return *pointer + abi_.frame_record->saved_frame_pointer - OffsetOf(rule, saved);
    }
    return Fail(End::kNoRule);
  }

  Value Compute(Bytes expression, Value pushed) {
    Stop(End::kNoRule);
    return Evaluate(expression, target_.word(), pushed, *this);
  }

  Value StepByRow(const Row& row) {
    Value cfa = row.cfa_expression.empty() ? Get(row.cfa_register)
                                           : Compute(row.cfa_expression, std::nullopt);
    if (!cfa) return std::nullopt;
    if (row.cfa_expression.empty()) *cfa += row.cfa_offset;
    // Each recovery reads the callee's registers, so none is changed before all are read.
    std::array<Value, kSlots> found;
    const uint64_t was_in_memory = in_memory_;
    for (Slot slot = 0; slot < kSlots; ++slot) {
      if (row.registers[slot].kind == Recovery::kSame) continue;
      found[slot] = Locate(row.registers[slot], *cfa);
      if (!found[slot] && (slot == row.return_slot || slot == abi_.stack_pointer))
        return std::nullopt;
    }
    for (Slot slot = 0; slot < kSlots; ++slot) {
      const Recovery& recovery = row.registers[slot];
      if (recovery.kind == Recovery::kSame) continue;
      if (!found[slot]) {
        Forget(slot);
      } else if (recovery.kind == Recovery::kAtOffset) {
        SetFromFrame(slot, *found[slot]);
      } else if (recovery.kind == Recovery::kAtExpression) {
        if (!IsStaleRealignment(row, *found[slot], *cfa)) SetSaved(slot, *found[slot]);
      } else if (recovery.kind == Recovery::kInRegister &&
                 (was_in_memory & Bit(recovery.number)) != 0) {
        SetSaved(slot, *found[slot]);
      } else {
        Set(slot, *found[slot]);
      }
    }
    const bool is_stated = row.registers[abi_.stack_pointer].kind != Recovery::kSame;
    const Value stack_pointer = is_stated ? Get(abi_.stack_pointer) : *cfa - abi_.cfa_bias;
    if (!stack_pointer) return std::nullopt;
    // The kernel's frame for a signal is far smaller than this.
    constexpr uint64_t kLargestSignalFrame = 1 << 16;
    left_stack_ = row.is_signal_frame && *stack_pointer - floor_ > kLargestSignalFrame;
    SetStackPointer(*stack_pointer);
    return TakeReturnAddress(row.return_slot);
  }

  // In the epilogue of a realigned frame, gcc goes on locating registers by the frame pointer
  // after it has restored them and the pointer. The place is then outside the frame.
  [[nodiscard]] bool IsStaleRealignment(const Row& row, uint64_t address, uint64_t cfa) const {
    return !frame_.is_return_address && !row.is_signal_frame && row.cfa_expression.empty() &&
           (address < floor_ || address >= cfa - abi_.word_size);
  }

  // The value or its address, as the kind says.
  Value Locate(const Recovery& recovery, uint64_t cfa) {
    switch (recovery.kind) {
      case Recovery::kAtOffset:
      case Recovery::kIsOffset:
        return cfa + recovery.number;
      case Recovery::kInRegister:
        if (!registers_.Has(recovery.number)) break;
        return registers_.values[recovery.number];
      case Recovery::kAtExpression:
      case Recovery::kIsExpression:
        return Compute(recovery.expression(), cfa);
      case Recovery::kSame:
      case Recovery::kUndefined:
        break;
    }
    return Fail(End::kNoRule);
  }

  // The table may not hold yet. It does if the function has made a call, or has saved the link
  // register where the table says. If not, the link register still has the caller.
  Value StepApproximately(const Rule& rule) {
    const Value link = Get(abi_.link_register);
    if (!link) return std::nullopt;
    const uint64_t floor = floor_;
    const Value saved = StepByOffsets(rule);
    if (!saved || saved == link || IsInThisFunction(*link)) return saved;
    if (!HasSymbol()) return Fail(End::kNoRule);
    registers_.known = 0;
    floor_ = floor;
    return link;
  }

  [[nodiscard]] std::optional<ElfAddress> FunctionStart(const Code& code) const {
    const auto symbol = code.frames != nullptr ? code.frames->SymbolAt(code.address) : std::nullopt;
    return symbol ? std::optional(symbol->start) : std::nullopt;
  }

  [[nodiscard]] bool HasSymbol() const {
    return FunctionStart(space_.CodeAt(frame_.address)).has_value();
  }

  [[nodiscard]] bool IsInThisFunction(uint64_t return_address) const {
    const Code here = space_.CodeAt(frame_.address);
    const Code there = space_.CodeAt(RuntimeAddress(return_address - 2));
    const std::optional<ElfAddress> start = FunctionStart(here);
    return start && here.frames == there.frames && start == FunctionStart(there);
  }

  Rule::Method MethodAtReturn(uint64_t address) {
    FrameAddress frame{RuntimeAddress(address), true};
    return FindUnsigned(frame).method;
  }

  // The addresses of the two words that lead to the caller.
  struct Record {
    uint64_t saved_frame_pointer;
    uint64_t return_address;
    uint64_t end;
  };

  std::optional<Record> FindRecord() {
    if (abi_.back_chain_return_offset) {
      const Value stack_pointer = Get(abi_.stack_pointer);
      const Value chain = stack_pointer ? Word(*stack_pointer) : std::nullopt;
      if (!chain) return std::nullopt;
      return Record{*stack_pointer, *chain + *abi_.back_chain_return_offset, *chain};
    }
    if (!abi_.frame_record) return Fail(End::kNoRule);
    const Value pointer = Get(abi_.frame_pointer);
    if (!pointer) return std::nullopt;
    const FrameRecord& shape = *abi_.frame_record;
    const Record record{*pointer + shape.saved_frame_pointer, *pointer + shape.return_address,
                        *pointer + shape.end};
    if (*pointer % abi_.word_size != 0 || record.saved_frame_pointer - floor_ >= kMaxStackBytes)
      return Fail(End::kNoRule);
    return record;
  }

  // If the record belongs to a function further up, the return address into that function lies
  // on the stack below it. So might an old one, which makes this a doubt and no proof.
  bool MayHideFrames(const Record& record, uint64_t most_words) {
    constexpr uint64_t kMostWords = 512;
    const uint64_t words = (record.saved_frame_pointer - floor_) / abi_.word_size;
    if (std::min(words, most_words) > kMostWords) return true;
    for (uint64_t index = 0; index < std::min(words, most_words); ++index) {
      const uint64_t word = Word(floor_ + index * abi_.word_size).value_or(0);
      const bool points_into_stack = word - base_ < copy_.size();
      if (word != 0 && !points_into_stack && MethodAtReturn(word) != Rule::kImpossible) return true;
    }
    return false;
  }

  // It looks up other rules, so it takes what it needs of its own by value.
  Value StepWithoutTable(bool is_jit, bool has_own_record) {
    const std::optional<Record> record = FindRecord();
    const Value saved = record ? Word(record->return_address) : std::nullopt;
    if (!saved && stack_.end == End::kCut) return std::nullopt;
    const bool at_call = frame_.is_return_address;
    if (!at_call && abi_.link_register != kNoSlot) {
      const Value link = Get(abi_.link_register);
      if (!link) return std::nullopt;
      // After a call of its own the link register points into this code, which has no table.
      const Rule::Method method = MethodAtReturn(*link);
      const bool is_caller =
          method == Rule::kOffsets || method == Rule::kRow || method == Rule::kRoot;
      if (saved != link && is_caller) {
        registers_.known &= abi_.frame_record ? Bit(abi_.frame_pointer) : 0;
        return link;
      }
      hides_caller_ = saved != link && !IsInThisFunction(*link);
    } else if (saved && abi_.frame_record && !(at_call && (is_jit || has_own_record))) {
      // In a prologue or an epilogue, the return address is one of the top two words.
      hides_caller_ = MayHideFrames(*record, is_jit || has_own_record ? 2 : UINT64_MAX);
    }
    if (!saved || (*saved == 0 && hides_caller_)) return Fail(End::kNoRule);
    registers_.known = 0;
    SetStackPointer(record->end);
    if (abi_.frame_record) {
      SetSaved(abi_.frame_pointer, record->saved_frame_pointer);
      if (!abi_.frame_record->ends_frame) Forget(abi_.stack_pointer);
    }
    return saved;
  }

  const Abi& abi_;
  const Target& target_;
  const AddressSpace& space_;
  const uint64_t generation_;
  const uint64_t max_address_;
  RuleCache& cache_;
  const Bytes copy_;
  // The address of the copy.
  const uint64_t base_;
  Stack& stack_;

  FrameAddress frame_;
  // The stack pointer or, if that is unknown, the least that it can be.
  uint64_t floor_;
  Registers registers_;
  // The slots that have the address of their value.
  uint64_t in_memory_ = 0;
  bool hides_caller_ = false;
  bool left_stack_ = false;
};

}  // namespace

std::string_view Describe(End end) {
  switch (end) {
    case End::kRoot:
      return "it reaches its root";
    case End::kStartup:
      return "it reaches the start-up code of the C library";
    case End::kCut:
      return "only a part of the stack was recorded";
    case End::kOtherStack:
      return "the caller is on another stack";
    case End::kNoRule:
      return "the code has no unwind table or frame pointer that can be used";
    case End::kBroken:
      return "the next frame is impossible";
  }
  return {};
}

const Stack& Unwinder::Unwind(const Target& target, const AddressSpace& space,
                              const Registers& registers, Bytes copy) {
  stack_.frames.clear();
  stack_.end = End::kNoRule;
  stack_.bytes_needed = 0;
  if (registers.Has(target.abi->program_counter)) {
    const bool has_stack = registers.Has(target.abi->stack_pointer);
    Walk(target, space, cache_, registers, has_stack ? copy : Bytes(), stack_).Run();
  }
  return stack_;
}

}  // namespace sanesym::unwind
