#include "core/unwind/rule.h"

#include <dwarf.h>

#include <algorithm>

#include "core/elf/dynamic.h"
#include "core/unwind/limits.h"

namespace sanesym::unwind {
namespace {

// The row of a function that has saved nothing.
Row LeafRow(const Abi& abi, uint32_t pushed) {
  Row row{.cfa_register = abi.stack_pointer,
          .cfa_offset = static_cast<int32_t>(pushed + abi.cfa_bias),
          .return_slot = abi.link_register};
  if (abi.link_register == kNoSlot) {
    row.cfa_offset += abi.word_size;
    row.return_slot = abi.program_counter;
    row.registers[row.return_slot] = {Recovery::kAtOffset, -abi.word_size};
  }
  return row;
}

Row SignalRow(const Abi& abi, const SignalReturn& signal) {
  Row row{.cfa_register = abi.stack_pointer,
          .return_slot = abi.program_counter,
          .is_signal_frame = true};
  for (int32_t offset = signal.context; const Slot slot : signal.registers) {
    if (slot != kNoSlot) row.registers[slot] = {Recovery::kAtOffset, offset};
    offset += abi.word_size;
  }
  return row;
}

// Fills in the rule's offsets. False if they cannot express the row.
bool Pack(const Abi& abi, const Row& row, Rule& rule) {
  if (!row.cfa_expression.empty() || row.cfa_register == kNoSlot || row.is_signal_frame ||
      row.registers[abi.stack_pointer].kind != Recovery::kSame) {
    return false;
  }
  for (const Recovery& saved : row.registers) {
    if (saved.kind == Recovery::kAtOffset)
      rule.lowest_saved = std::min(rule.lowest_saved, saved.number);
  }
  for (Slot slot = 0; slot < kSlots; ++slot) {
    const Recovery& saved = row.registers[slot];
    if (saved.kind == Recovery::kSame) continue;
    const int64_t distance = int64_t{saved.number} - rule.lowest_saved;
    if (saved.kind != Recovery::kAtOffset || rule.saved_count == rule.saved.size() ||
        distance % abi.word_size != 0 || distance / abi.word_size > UINT8_MAX) {
      return false;
    }
    rule.saved[rule.saved_count++] = {slot, static_cast<uint8_t>(distance / abi.word_size)};
  }
  return true;
}

// Whether the row has the caller's frame pointer and the return address in the shape of a record
// that the frame pointer points at.
bool ShowsRecord(const Abi& abi, const Row& row) {
  const FrameRecord& record = *abi.frame_record;
  const Recovery& pointer = row.registers[abi.frame_pointer];
  // gcc's way to realign a frame, in which it copies the return address.
  if (pointer.kind == Recovery::kAtExpression) {
    return std::ranges::equal(pointer.expression(), std::array{DW_OP_breg0 + abi.frame_pointer, 0});
  }
  const Recovery& returns = row.registers[row.return_slot];
  if (pointer.kind != Recovery::kAtOffset || returns.kind != Recovery::kAtOffset ||
      int64_t{returns.number} - pointer.number != abi.word_size) {
    return false;
  }
  if (row.cfa_register != abi.frame_pointer) return !record.ends_frame;
  return int64_t{row.cfa_offset} + pointer.number == record.saved_frame_pointer;
}

class RuleFinder {
 public:
  RuleFinder(const Target& target, const Code& code, FrameAddress frame)
      : abi_(*target.abi), target_(target), code_(code), at_call_(frame.is_return_address) {
    view_ = {code.jit_code, code.address.value, target.order};
    if (code.kind == Code::kFile) {
      file_ = &code.frames->file();
      symbol_ = code.frames->SymbolAt(code.address);
      if (const Segment* segment = file_->SegmentAt(code.address))
        view_ = {file_->BytesAt(segment->address), code.address - segment->address, target.order};
    }
    if (view_.position >= view_.bytes.size()) view_ = {};
    if (at_call_ && !view_.bytes.empty()) ++view_.position;
    if (symbol_) rule_.role = RoleOf(symbol_->name);
  }

  Rule Find() && {
    if (const SignalReturn* signal = FindSignalReturn()) {
      Use(SignalRow(abi_, *signal));
    } else if (rule_.role == Role::kRoot || (rule_.role == Role::kRootOfCallees && at_call_)) {
      rule_.method = Rule::kRoot;
    } else {
      if (const std::optional<FrameEntry> entry = FindEntry()) {
        UseEntry(*entry);
      } else if (const std::optional<uint32_t> bytes = FindGoStackUse()) {
        UseGoFrame(*bytes);
      } else {
        DoWithoutEntry();
      }
      if (rule_.role == Role::kSwitchesStack || rule_.role == Role::kRootOfCallees)
        rule_.method = Rule::kOtherStack;
      // JIT compilers redirect return addresses, to leave code that has become wrong.
      if (at_call_ && file_ != nullptr && !view_.bytes.empty() && !rule_.is_signal_frame &&
          !abi_.follows_call(view_)) {
        rule_.method = Rule::kImpossible;
      }
    }
    return std::move(rule_);
  }

 private:
  [[nodiscard]] const SignalReturn* FindSignalReturn() const {
    for (const SignalReturn& signal : abi_.signal_returns) {
      if (view_.Has(0, signal.code) || (!at_call_ && view_.Has(-signal.system_call, signal.code)))
        return &signal;
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<FrameEntry> FindEntry() const {
    if (file_ != nullptr) return code_.frames->EntryAt(code_.address);
    if (code_.eh_frame.empty() || code_.eh_frame.size() > kMaxJitUnwindBytes) return std::nullopt;
    return FrameTable::OfJitCode(code_.eh_frame, target_.word(), code_.jit_code.size())
        .EntryAt(code_.address);
  }

  void UseEntry(const FrameEntry& entry) {
    std::optional<Row> row = RowAt(abi_, entry, code_.address);
    if (!row) return;
    if (row->registers[row->return_slot].kind == Recovery::kUndefined) {
      rule_.method = rule_.role == Role::kSignalHandler ? Rule::kOtherStack : Rule::kRoot;
      return;
    }
    // Go states the usual rule for the stack pointer, and s390x saves it like any other register.
    Recovery& stack_pointer = row->registers[abi_.stack_pointer];
    if ((stack_pointer.kind == Recovery::kIsOffset && stack_pointer.number == 0) ||
        (abi_.cfa_bias != 0 && !row->is_signal_frame)) {
      stack_pointer = {};
    }
    Use(*row);
    if (abi_.frame_record && !row->is_signal_frame) rule_.link = LinkOf(entry, *row);
  }

  [[nodiscard]] std::optional<uint32_t> FindGoStackUse() const {
    constexpr uint32_t kLargestGoFrame = 1 << 30;
    const auto bytes = file_ != nullptr ? code_.frames->GoStackUseAt(code_.address) : std::nullopt;
    return bytes <= kLargestGoFrame ? bytes : std::nullopt;
  }

  // With a link register, a function that has a frame keeps its return address at the bottom.
  void UseGoFrame(uint32_t bytes) {
    Row row = LeafRow(abi_, bytes);
    if (abi_.link_register != kNoSlot && bytes != 0)
      row.registers[abi_.link_register] = {Recovery::kAtOffset, -row.cfa_offset};
    Use(row);
    if (abi_.frame_record) rule_.link = LinkOfGo(row);
    if (abi_.link_register != kNoSlot && rule_.role == Role::kSignalHandler)
      rule_.method = Rule::kOtherStack;
  }

  // Leaves the link as that of a function that does not touch the frame pointer.
  void Use(const Row& row) {
    rule_.link = Rule::kUntouched;
    rule_.is_signal_frame = row.is_signal_frame;
    rule_.cfa_register = row.cfa_register;
    rule_.cfa_offset = row.cfa_offset;
    rule_.return_slot = row.return_slot;
    rule_.method = Pack(abi_, row, rule_) ? Rule::kOffsets : Rule::kRow;
    if (rule_.method == Rule::kRow) rule_.row = std::make_unique<KeptRow>(row);
  }

  [[nodiscard]] Rule::Link OwnRecordUnlessBeside() const {
    return !at_call_ && abi_.is_beside_frame != nullptr && abi_.is_beside_frame(view_)
               ? Rule::kUntouched
               : Rule::kOwnRecord;
  }

  // Go's tables leave the frame pointer out. Each function that has a frame keeps one.
  [[nodiscard]] Rule::Link LinkOfGo(const Row& row) const {
    const bool has_frame = row.cfa_offset != LeafRow(abi_, 0).cfa_offset;
    return has_frame && abi_.is_beside_frame != nullptr ? OwnRecordUnlessBeside()
                                                        : Rule::kUntouched;
  }

  [[nodiscard]] Rule::Link LinkOf(const FrameEntry& entry, const Row& row) const {
    const Recovery& pointer = row.registers[abi_.frame_pointer];
    if (pointer.kind == Recovery::kSame) {
      const bool is_go = entry.in_debug_frame && file_->FindSection(".go.buildinfo") != nullptr;
      return is_go ? LinkOfGo(row) : Rule::kUntouched;
    }
    if (ShowsRecord(abi_, row)) {
      if (!abi_.frame_record->ends_frame) return OwnRecordUnlessBeside();
      // gcc keeps the rule of a realigned frame after `leave`, so only the body is certain.
      const bool is_realigned = pointer.kind == Recovery::kAtExpression;
      return is_realigned && row.cfa_expression.empty() ? Rule::kUntouched : Rule::kOwnRecord;
    }
    if (at_call_ || pointer.kind != Recovery::kAtOffset) return Rule::kOtherUse;
    const bool is_popped =
        row.cfa_register == abi_.stack_pointer && int64_t{row.cfa_offset} + pointer.number < 0;
    if (is_popped) return Rule::kUntouched;
    if (row.last == entry.code.last) return Rule::kOtherUse;
    const std::optional<Row> next = RowAt(abi_, entry, row.last + 1);
    const bool is_prologue = next && ShowsRecord(abi_, *next);
    return is_prologue ? Rule::kUntouched : Rule::kOtherUse;
  }

  void DoWithoutEntry() {
    if (const std::optional<uint32_t> pushed = at_call_ ? std::nullopt : PushedByFramelessCode())
      return Use(LeafRow(abi_, *pushed));
    if (file_ == nullptr) {
      rule_.method = Rule::kJitFramePointer;
      return;
    }
    if (abi_.row_at_call != nullptr) {
      if (const std::optional<Row> row = abi_.row_at_call(*file_, code_.address)) {
        rule_.is_approximate = !at_call_;
        return Use(*row);
      }
    }
    rule_.method = IsEntryCode() ? Rule::kEntryCode : Rule::kFramePointer;
    if (HasSetFramePointer()) rule_.link = Rule::kOwnRecord;
  }

  [[nodiscard]] std::optional<uint32_t> PushedByFramelessCode() const {
    if (const ElfSection* stubs = StubSection()) {
      if (abi_.pushed_by_stub == nullptr) return 0;
      return abi_.pushed_by_stub({stubs->contents, code_.address - stubs->address, target_.order});
    }
    return abi_.pushed_without_frame != nullptr ? abi_.pushed_without_frame(view_) : std::nullopt;
  }

  [[nodiscard]] const ElfSection* StubSection() const {
    if (file_ == nullptr) return nullptr;
    for (const std::string_view name : kStubSections) {
      const ElfSection* section = file_->FindSection(name);
      if (section != nullptr && section->extent && section->extent->Contains(code_.address))
        return section;
    }
    return nullptr;
  }

  // The entry code of ld.so, and of some C libraries, has no table and often no symbol.
  [[nodiscard]] bool IsEntryCode() const {
    constexpr uint64_t kLongestEntryCode = 128;
    const ElfAddress entry(file_->entry() &
                           (abi_.address_masks.empty() ? UINT64_MAX : abi_.address_masks[0]));
    if (entry.value == 0 || code_.address - entry >= kLongestEntryCode) return false;
    if (symbol_ && symbol_->start != entry && !symbol_->name.starts_with("_dl_start")) return false;
    const std::optional<ElfAddress> boundary = code_.frames->NextBoundary(entry);
    if (boundary && *boundary <= code_.address) return false;
    // Old linkers give a library an entry point too.
    return file_->type() == ET_EXEC || file_->FindProgramHeader(PT_INTERP) != nullptr ||
           !DynamicTable(*file_).Value(DT_NEEDED);
  }

  // Whether the function has done so somewhere before this address.
  [[nodiscard]] bool HasSetFramePointer() const {
    constexpr uint64_t kLongestWayToPrologue = 256;
    if (!symbol_ || abi_.sets_frame_pointer == nullptr) return false;
    const uint64_t offset = code_.address - symbol_->start;
    if (offset > view_.position) return false;
    const size_t start = view_.position - offset - (at_call_ ? 1 : 0);
    for (uint64_t at = 0; at < std::min(offset, kLongestWayToPrologue); ++at) {
      if (abi_.sets_frame_pointer({view_.bytes, start + at, target_.order})) return true;
    }
    return false;
  }

  const Abi& abi_;
  const Target& target_;
  const Code& code_;
  bool at_call_;
  // Null for JIT code.
  const ElfFile* file_ = nullptr;
  std::optional<CallFrames::Function> symbol_;
  // At the frame's address. Empty if the code is not at hand.
  CodeView view_;
  Rule rule_;
};

}  // namespace

KeptRow::KeptRow(const Row& row) : Row(row) {
  const auto has_expression = [](const Recovery& recovery) {
    return recovery.kind == Recovery::kAtExpression || recovery.kind == Recovery::kIsExpression;
  };
  size_t size = cfa_expression.size();
  for (const Recovery& recovery : registers) size += has_expression(recovery) ? recovery.number : 0;
  expressions.reserve(size);
  const auto keep = [&](Bytes bytes) {
    expressions.insert(expressions.end(), bytes.begin(), bytes.end());
    return Bytes(expressions).last(bytes.size());
  };
  cfa_expression = keep(cfa_expression);
  for (Recovery& recovery : registers) {
    if (has_expression(recovery)) recovery.code = keep(recovery.expression()).data();
  }
}

Rule FindRule(const Target& target, const Code& code, FrameAddress frame) {
  if (code.kind == Code::kNotCode) return {{.method = Rule::kImpossible}};
  if (code.kind == Code::kUnknownFile) return {{.method = Rule::kUnknown}};
  return RuleFinder(target, code, frame).Find();
}

// A rule is stored under its runtime address, which is quick to look up, and under its place in its
// code, which holds for all processes and outlasts their changes.
const Rule& RuleCache::Add(Key key, const Target& target, const AddressSpace& space,
                           FrameAddress frame) {
  const Code code = space.CodeAt(frame.lookup_address());
  const bool stays = code.kind == Code::kFile && IsCacheable(frame);
  if (code.id == 0 || static_cast<int64_t>(code.address.value) < 0) {
    Rule rule = FindRule(target, code, frame);
    return stays ? Store(key, std::move(rule)) : uncached_ = std::move(rule);
  }
  const Key in_code{code.address.value * 2 + (frame.is_return_address ? 1 : 0),
                    code.id | uint64_t{1} << 63};
  const Rule* rule = Lookup(in_code);
  if (rule == nullptr) rule = &Store(in_code, FindRule(target, code, frame));
  if (!stays) return *rule;
  const Row* row = rule->row.get();
  return Store(key, {*rule, row != nullptr ? std::make_unique<KeptRow>(*row) : nullptr});
}

const Rule& RuleCache::Store(Key key, Rule rule) {
  const size_t home = HomeOf(key);
  size_t way = 0;
  while (way < kWays && entries_[home ^ way].key != Key()) ++way;
  Entry& entry = entries_[home ^ (way < kWays ? way : evictions_++ % kWays)];
  entry = {key, std::move(rule)};
  return entry.rule;
}

}  // namespace sanesym::unwind
