#include "core/go/table.h"

#include <algorithm>
#include <ranges>

#include "core/base/limits.h"
#include "core/base/text.h"

namespace sanesym::go {
namespace {

constexpr uint32_t kAbsent = UINT32_MAX;
constexpr uint32_t kInlineRunsSlot = 2;
constexpr uint32_t kInlineTreeSlot = 3;

// Runs are pairs of varints: the change of the value, which starts at -1, and the length of the
// code that has it.
class Runs {
 public:
  Runs(const ModuleData& data, uint32_t start)
      : reader_(data.runs, data.order), instruction_size_(data.instruction_size) {
    // A start of 0 stands for no runs.
    start == 0 ? reader_.Invalidate() : reader_.Seek(start);
  }

  bool Next() {
    const auto change = static_cast<uint32_t>(reader_.Uleb());
    if (change == 0 && end_ != 0) return false;
    const auto length = static_cast<uint32_t>(reader_.Uleb());
    value_ += (change >> 1) ^ -(change & 1);
    end_ += uint64_t{length} * instruction_size_;
    return length != 0;
  }

  [[nodiscard]] int32_t value() const { return static_cast<int32_t>(value_); }
  [[nodiscard]] uint64_t end() const { return end_; }

 private:
  ByteReader reader_;
  uint8_t instruction_size_;
  uint32_t value_ = UINT32_MAX;
  uint64_t end_ = 0;
};

uint32_t ItemAt(Bytes items, std::endian order, uint64_t index) {
  ByteReader reader(items, order);
  reader.Seek(index * 4);
  const uint32_t item = reader.U32();
  return reader.ok() ? item : kAbsent;
}

void SetName(const ModuleData& data, uint32_t name, uint32_t first_line, Frame& frame) {
  frame.function = frame.name = StringAt(AsText(data.names), name, kMaxNameBytes);
  frame.declaration_line = first_line;
}

}  // namespace

// The runtime's `_func`.
struct Table::Record {
  ElfAddress start;
  // Up to the next function.
  uint32_t room;
  uint32_t name;
  uint32_t stack_runs;
  uint32_t file_runs;
  uint32_t line_runs;
  uint32_t inline_runs;
  uint32_t inline_tree;
  uint32_t first_unit_file;
  uint32_t first_line;
};

struct Table::InlinedCall {
  uint32_t name;
  uint32_t first_line;
  uint32_t call_offset;
};

uint32_t Table::OffsetOf(uint32_t function) const {
  return ItemAt(data_.functions, data_.order, uint64_t{function} * 2);
}

std::optional<Table::Record> Table::RecordOf(uint32_t function) const {
  const uint32_t offset = OffsetOf(function);
  const uint32_t next = OffsetOf(function + 1);
  const auto text = std::ranges::upper_bound(data_.text, offset, {}, &TextSection::end);
  if (text == data_.text.end() || offset < text->begin || next <= offset) return std::nullopt;
  Record record{.start = text->address + (offset - text->begin),
                .room = std::min(next, text->end) - offset};

  ByteReader reader(data_.functions, data_.order);
  reader.Seek(ItemAt(data_.functions, data_.order, uint64_t{function} * 2 + 1));
  if (reader.U32() != offset) return std::nullopt;
  record.name = reader.U32();
  reader.Skip(8);  // The size of the arguments, and the call of deferreturn.
  record.stack_runs = reader.U32();
  record.file_runs = reader.U32();
  record.line_runs = reader.U32();
  const uint64_t run_slots = reader.U32();
  record.first_unit_file = reader.U32();
  record.first_line = data_.has_start_lines ? reader.U32() : 0;
  reader.Skip(3);  // Its kind and flags.
  const uint64_t data_slots = reader.U8();
  const Bytes runs = reader.Take(run_slots * 4);
  record.inline_runs = run_slots > kInlineRunsSlot ? ItemAt(runs, data_.order, kInlineRunsSlot) : 0;
  record.inline_tree = ItemAt(reader.Take(data_slots * 4), data_.order, kInlineTreeSlot);
  return reader.ok() ? std::optional(record) : std::nullopt;
}

std::optional<Table::Record> Table::RecordAt(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(data_.text, address, {}, &TextSection::address);
  if (after == data_.text.begin()) return std::nullopt;
  const TextSection& text = after[-1];
  if (address - text.address >= text.end - text.begin) return std::nullopt;
  const uint32_t offset = text.begin + (address - text.address);
  const auto all = std::views::iota(0U, data_.function_count);
  const auto started = std::ranges::partition_point(
                           all, [&](uint32_t function) { return OffsetOf(function) <= offset; }) -
                       all.begin();
  const std::optional<Record> record = started == 0 ? std::nullopt : RecordOf(started - 1);
  return record && address - record->start < record->room ? record : std::nullopt;
}

void Table::ForEachRecord(auto visit) const {
  ElfAddress free;
  for (uint32_t function = 0; function < data_.function_count; ++function) {
    const std::optional<Record> record = RecordOf(function);
    // Keeping to the order also keeps the work linear in a damaged table.
    if (!record || record->start < free) continue;
    free = record->start + record->room;
    visit(*record);
  }
}

std::vector<Table::Function> Table::Functions() const {
  std::vector<Function> functions;
  functions.reserve(data_.function_count);
  ForEachRecord([&](const Record& record) {
    Runs runs(data_, record.stack_runs);
    while (runs.end() <= record.room && runs.Next()) {
    }
    const bool is_foreign = record.stack_runs == 0;
    const uint64_t size = is_foreign ? record.room : runs.end();
    if (size != 0 && size <= record.room)
      functions.push_back({record.name, {record.start, record.start + (size - 1)}, is_foreign});
  });
  return functions;
}

std::vector<uint64_t> Table::Boundaries() const {
  std::vector<uint64_t> addresses;
  ForEachRecord([&](const Record& record) {
    addresses.insert(addresses.end(), {record.start.value, record.start.value + record.room});
    for (const uint32_t start : {record.file_runs, record.line_runs, record.inline_runs}) {
      for (Runs runs(data_, start); runs.Next() && runs.end() < record.room;)
        addresses.push_back(record.start.value + runs.end());
    }
  });
  return addresses;
}

std::optional<int32_t> Table::ValueAt(uint32_t start, uint64_t offset) const {
  for (Runs runs(data_, start); runs.Next();) {
    if (offset < runs.end()) return runs.value();
  }
  return std::nullopt;
}

std::optional<uint32_t> Table::StackUseAt(ElfAddress address) const {
  const std::optional<Record> record = RecordAt(address);
  if (!record) return std::nullopt;
  const int32_t use = ValueAt(record->stack_runs, address - record->start).value_or(-1);
  return use < 0 ? std::nullopt : std::optional<uint32_t>(use);
}

std::optional<Frame> Table::PlaceAt(const Record& record, uint64_t offset) const {
  const int32_t file = ValueAt(record.file_runs, offset).value_or(-1);
  const int32_t line = ValueAt(record.line_runs, offset).value_or(-1);
  if (file < 0 || line < 0) return std::nullopt;
  const uint32_t path =
      ItemAt(data_.unit_files, data_.order, uint64_t{record.first_unit_file} + file);
  return Frame{.file = StringAt(AsText(data_.paths), path, kMaxSourcePathBytes),
               .line = static_cast<uint32_t>(line)};
}

// The runtime's `inlinedCall`.
std::optional<Table::InlinedCall> Table::CallOf(const Record& record, int32_t index) const {
  const uint64_t size = data_.has_start_lines ? 16 : 20;
  ByteReader reader(data_.function_data, data_.order);
  reader.Seek(record.inline_tree + size * index);
  reader.Skip(data_.has_start_lines ? 4 : 12);
  InlinedCall call{.name = reader.U32()};
  call.call_offset = reader.U32();
  call.first_line = data_.has_start_lines ? reader.U32() : 0;
  if (!reader.ok() || record.inline_tree == kAbsent || call.call_offset >= record.room)
    return std::nullopt;
  return call;
}

void Table::AddFrames(ElfAddress address, std::vector<Frame>& frames) const {
  constexpr size_t kMaxInlineDepth = 256;
  const std::optional<Record> record = RecordAt(address);
  if (!record) return;
  const size_t first = frames.size();
  uint64_t offset = address - record->start;
  for (int32_t inner = INT32_MAX; frames.size() - first <= kMaxInlineDepth;) {
    const std::optional<Frame> place = PlaceAt(*record, offset);
    if (!place) break;
    Frame& frame = frames.emplace_back(*place);
    const std::optional<int32_t> index =
        record->inline_runs == 0 ? -1 : ValueAt(record->inline_runs, offset);
    if (index == -1) {
      frame.start = record->start;
      return SetName(data_, record->name, record->first_line, frame);
    }
    // A caller comes before its callees in the tree.
    if (!index || *index < 0 || *index >= inner) break;
    const std::optional<InlinedCall> call = CallOf(*record, *index);
    if (!call) break;
    SetName(data_, call->name, call->first_line, frame);
    inner = *index;
    offset = call->call_offset;
  }
  // A part of the chain would pass for the whole.
  if (frames.size() == first) return;
  const Frame line{.file = frames[first].file, .line = frames[first].line};
  frames.resize(first);
  frames.push_back(line);
}

}  // namespace sanesym::go
