#include "core/dwarf/functions.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"

namespace sanesym::dwarf {
namespace {

// Takes each fact from the first entry that has it, along abstract origins and specifications.
void AddDeclaration(const Unit* unit, Entry& entry, Frame& frame) {
  for (uint64_t hops = 0; hops <= kMaxDwarfReferenceHops; ++hops) {
    if (frame.name.empty()) frame.name = unit->Text(entry[Field::kName]);
    if (frame.function.empty()) frame.function = unit->Text(entry[Field::kLinkageName]);
    if (frame.declaration_line == 0) frame.declaration_line = entry[Field::kDeclLine].number;
    if (frame.declaration_file.empty())
      frame.declaration_file = unit->Path(entry[Field::kDeclFile]);

    const Value origin = entry[Field::kAbstractOrigin];
    const Unit::Reference next = unit->Follow(origin ? origin : entry[Field::kSpecification]);
    unit = next.unit;
    if (unit == nullptr) break;
    ByteReader reader = unit->ReaderAt(next.position);
    if (unit->ReadEntry(reader, entry) == nullptr) break;
  }
  if (frame.function.empty()) frame.function = frame.name;
}

// Moves to the sibling if that is a step forward.
[[gnu::always_inline]] inline bool SkipChildren(ByteReader& reader, uint64_t sibling) {
  if (sibling <= reader.position()) return false;
  reader.Seek(sibling);
  return true;
}

}  // namespace

const Frame& Scope::Describe(const Unit& unit) const {
  return frame_.Get([&] {
    Frame frame;
    Entry entry;
    ByteReader reader = unit.ReaderAt(position_);
    if (unit.ReadEntry(reader, entry) == nullptr) return frame;
    frame.file = unit.Path(entry[Field::kCallFile]);
    frame.line = entry[Field::kCallLine].number;
    frame.column = entry[Field::kCallColumn].number;
    frame.discriminator = entry[Field::kDiscriminator].number;
    if (const std::optional<uint64_t> low = unit.Address(entry[Field::kLowPc])) {
      frame.start = ElfAddress(unit.file().code().WithoutMode(*low));
    }
    AddDeclaration(&unit, entry, frame);
    return frame;
  });
}

Function::Calls Function::ReadCalls(const Unit& unit) const {
  // The caller of entries in a nested function, which is a Function of its own.
  constexpr uint32_t kForeign = UINT32_MAX;
  if (!unit.budget().Spend(0)) {
    unit.NoteDamage("inlined calls");
    return {};
  }
  const AbbreviationTable& abbreviations = unit.abbreviations();
  Calls calls;
  std::vector<Interval> ranges;
  std::vector<uint32_t> callers;
  Entry entry;
  ByteReader reader = unit.ReaderAt(scope_.position_);
  size_t reached = 0;
  uint64_t stated_end = 0;
  do {
    reached = reader.position();
    const uint64_t code = reader.Uleb();
    if (code == 0 && !callers.empty()) {
      callers.pop_back();
      continue;
    }
    const Abbreviation* abbreviation = abbreviations.Find(code);
    if (abbreviation == nullptr || callers.size() > kMaxDwarfNesting) {
      reader.Invalidate();
      break;
    }
    const Role role = abbreviation->role;
    uint32_t caller = callers.empty() ? 0 : callers.back();
    if (role == Role::kInline && caller != kForeign) {
      abbreviations.Read(reader, *abbreviation, entry);
      calls.scopes.emplace_back(reached, caller);
      caller = calls.scopes.size();
      if (!reader.ok() || !unit.AddRanges(entry, caller, ranges)) reader.Invalidate();
    } else {
      const uint64_t sibling = abbreviations.Skip(reader, *abbreviation);
      if (callers.empty()) stated_end = sibling;
      if (abbreviation->has_children && role != Role::kBlock && !callers.empty()) {
        if (SkipChildren(reader, sibling)) continue;
        if (role == Role::kFunction) caller = kForeign;
      }
    }
    if (abbreviation->has_children) callers.push_back(caller);
  } while (!callers.empty() && reader.ok());

  calls.bytes_read = reached - scope_.position_;
  // Entries that were overwritten with zeros end the function early.
  if (!reader.ok() || reader.position() < stated_end) {
    unit.NoteDamage("inlined calls");
    return {.bytes_read = calls.bytes_read};
  }
  calls.scopes.shrink_to_fit();
  calls.index = IntervalIndex(std::move(ranges));
  calls.sound = true;
  return calls;
}

const Function::Calls& Function::CallsOf(const Unit& unit) const {
  return calls_.Get([&] { return ReadCalls(unit); },
                    [&](const Calls& kept) { unit.budget().Spend(kept.bytes_read); });
}

void Function::AddFrames(const Unit& unit, uint64_t address, std::vector<Frame>& frames) const {
  const Calls& calls = CallsOf(unit);
  if (!calls.sound) return;
  // An entry comes after that of its caller.
  uint32_t number = 0;
  calls.index.ForEachAt(address, [&](const Interval& range) {
    number = std::max(number, range.owner);
    return true;
  });

  for (const Frame* callee = nullptr;;) {
    const Scope& scope = number == 0 ? scope_ : calls.scopes[number - 1];
    const Frame& described = scope.Describe(unit);
    Frame& frame = frames.emplace_back(described);
    if (callee != nullptr) {
      frame.file = callee->file;
      frame.line = callee->line;
      frame.column = callee->column;
      frame.discriminator = callee->discriminator;
    }
    if (number == 0) return;
    callee = &described;
    number = scope.caller_;
  }
}

FunctionTable::FunctionTable(const Unit& unit, Depth depth) {
  std::vector<Interval> ranges;
  is_sound_ = Scan(unit, depth, ranges);
  if (is_sound_) {
    index_ = IntervalIndex(std::move(ranges));
  } else {
    unit.NoteDamage("entries");
  }
}

void FunctionTable::AddBoundaries(const Unit& unit, const FunctionTable* done,
                                  std::vector<uint64_t>& out) const {
  if (!is_sound_) return;
  index_.AddBoundaries(out);
  for (const Function& function : functions_) {
    if (done == nullptr ||
        !std::ranges::binary_search(done->functions_, function.position(), {}, &Function::position))
      function.CallsOf(unit).index.AddBoundaries(out);
  }
}

bool FunctionTable::Scan(const Unit& unit, Depth depth, std::vector<Interval>& ranges) {
  const AbbreviationTable& abbreviations = unit.abbreviations();
  Entry entry;
  ByteReader reader = unit.ReaderAt(unit.first_child());
  size_t open_entries = 1;
  while (!reader.empty() && open_entries != 0) {
    const size_t position = reader.position();
    const uint64_t code = reader.Uleb();
    if (code == 0) {
      --open_entries;
      continue;
    }
    const Abbreviation* abbreviation = abbreviations.Find(code);
    if (abbreviation == nullptr) return false;

    uint64_t sibling = 0;
    if (abbreviation->has_code && abbreviation->role == Role::kFunction) {
      abbreviations.Read(reader, *abbreviation, entry);
      const size_t known = ranges.size();
      if (!reader.ok() || !unit.AddRanges(entry, functions_.size(), ranges)) return false;
      if (ranges.size() != known) functions_.emplace_back(position);
      has_discarded_code_ |= ranges.size() == known || ranges.back().begin == 1;
      sibling = entry[Field::kSibling].number;
    } else {
      sibling = abbreviations.Skip(reader, *abbreviation);
    }
    if (depth == Depth::kOutermost && abbreviation->role != Role::kNamespace &&
        SkipChildren(reader, sibling)) {
      is_complete_ = false;
    } else if (abbreviation->has_children) {
      ++open_entries;
    }
  }
  // More than padding after the last entry means that zeros have replaced some.
  constexpr size_t kLargestAlignment = 8;
  return reader.ok() && reader.remaining() < kLargestAlignment;
}

}  // namespace sanesym::dwarf
