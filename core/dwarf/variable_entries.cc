#include "core/dwarf/variable_entries.h"

#include <algorithm>
#include <array>

#include "core/base/checked.h"
#include "core/base/limits.h"

namespace sanesym::dwarf {
namespace {

std::optional<uint64_t> Constant(Value value) {
  return value.meaning == Meaning::kConstant ? std::optional(value.number) : std::nullopt;
}

// Ada, COBOL, Fortran, Julia, Modula, Pascal and PL/I count from 1 (DWARF 5, table 7.17).
uint64_t FirstIndex(const Unit& unit) {
  constexpr auto kFromOne =
      std::to_array<uint64_t>({0x03, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0d, 0x0e, 0x0f, 0x17,
                               0x1f, 0x22, 0x23, 0x2d, 0x2e, 0x2f});
  return std::ranges::binary_search(kFromOne, unit.root()[Field::kLanguage].number) ? 1 : 0;
}

// Unset if the program works it out as it runs.
std::optional<uint64_t> LengthOf(const Unit& unit, const Entry& dimension) {
  if (dimension[Field::kStride]) return std::nullopt;
  if (dimension[Field::kCount]) return Constant(dimension[Field::kCount]);
  const std::optional<uint64_t> last = Constant(dimension[Field::kUpperBound]);
  const std::optional<uint64_t> first =
      dimension[Field::kLowerBound] ? Constant(dimension[Field::kLowerBound]) : FirstIndex(unit);
  if (!first || !last) return std::nullopt;
  return std::max<int64_t>(static_cast<int64_t>(*last - *first + 1), 0);
}

}  // namespace

const Abbreviation* ReadVariableEntry(const Unit& unit, ByteReader& reader, Entry& entry) {
  const uint64_t code = reader.Uleb();
  if (code == 0) return nullptr;
  const AbbreviationTable& table = unit.variable_abbreviations();
  const Abbreviation* abbreviation = table.Find(code);
  if (abbreviation == nullptr) {
    reader.Invalidate();
  } else {
    table.Read(reader, *abbreviation, entry);
  }
  return reader.ok() ? abbreviation : nullptr;
}

const Abbreviation* VariableEntries::Read(Unit::Reference& place, Entry& entry) const {
  if (place.unit == nullptr || !budget_.Spend(1)) return nullptr;
  ByteReader reader = place.unit->ReaderAt(place.position);
  const size_t before = reader.remaining();
  const Abbreviation* abbreviation = ReadVariableEntry(*place.unit, reader, entry);
  budget_.Spend(before - reader.remaining() + (abbreviation ? abbreviation->step_count : 0));
  place = reader.ok() ? Unit::Reference{place.unit, reader.position()} : Unit::Reference();
  return abbreviation;
}

VariableEntries::Declaration VariableEntries::Declare(Unit::Reference variable) const {
  Declaration found;
  Variable& known = found.variable;
  Entry entry;
  for (uint64_t hops = 0; hops <= kMaxDwarfReferenceHops && Read(variable, entry); ++hops) {
    const Unit& unit = *variable.unit;
    if (known.name.empty()) known.name = unit.Text(entry[Field::kName]);
    if (known.file.empty()) known.file = unit.Path(entry[Field::kDeclFile]);
    if (known.line == 0) known.line = Constant(entry[Field::kDeclLine]).value_or(0);
    if (!known.tag_offset) known.tag_offset = Constant(entry[Field::kTagOffset]);
    if (found.linkage_name.empty()) found.linkage_name = unit.Text(entry[Field::kLinkageName]);
    if (found.type.unit == nullptr) found.type = unit.Follow(entry[Field::kType]);
    // A name that is too long is as costly as the longest.
    for (const Field field : {Field::kName, Field::kLinkageName}) {
      const std::string_view name = field == Field::kName ? known.name : found.linkage_name;
      const char* text = unit.RawText(entry[field]);
      if (name.empty() && text != nullptr && *text != '\0') budget_.Spend(kMaxNameBytes);
    }
    const Value origin = entry[Field::kAbstractOrigin];
    variable = unit.Follow(origin ? origin : entry[Field::kSpecification]);
  }
  budget_.Spend(known.name.size() + known.file.size() + found.linkage_name.size());
  return found;
}

std::optional<uint64_t> VariableEntries::ElementCount(Unit::Reference first_dimension) const {
  Unit::Reference next = first_dimension;
  std::optional<uint64_t> count;
  Entry entry;
  while (const Abbreviation* dimension = Read(next, entry)) {
    if (dimension->role != Role::kDimension || dimension->has_children) return std::nullopt;
    const std::optional<uint64_t> length = LengthOf(*next.unit, entry);
    count = length ? CheckedMultiply(count.value_or(1), *length) : std::nullopt;
    if (!count) return std::nullopt;
  }
  return next.unit != nullptr ? count : std::nullopt;
}

std::optional<uint64_t> VariableEntries::SizeOf(Unit::Reference type) const {
  // Templates pile up typedefs far deeper than declarations go.
  constexpr uint64_t kMaxHops = 4 * kMaxDwarfReferenceHops;
  std::optional<uint64_t> count = 1;
  Entry entry;
  for (uint64_t hops = 0; hops <= kMaxHops && count; ++hops) {
    const Abbreviation* abbreviation = Read(type, entry);
    if (abbreviation == nullptr) break;
    const auto times_count = [&](uint64_t size) { return CheckedMultiply(*count, size); };
    if (entry[Field::kByteSize]) return Constant(entry[Field::kByteSize]).and_then(times_count);
    const uint64_t address_size = type.unit->encoding().address_size;
    Unit::Reference inner = type.unit->Follow(entry[Field::kType]);
    switch (abbreviation->role) {
      case Role::kPointer:
        return times_count(address_size);
      case Role::kMemberPointer: {
        // One to a member function also says how to adjust `this`.
        const Abbreviation* member = Read(inner, entry);
        if (member == nullptr) return std::nullopt;
        return times_count(member->role == Role::kFunctionType ? 2 * address_size : address_size);
      }
      case Role::kArray:
        if (entry[Field::kStride] || !abbreviation->has_children) return std::nullopt;
        count = ElementCount(type).and_then(times_count);
        break;
      case Role::kTypeAlias:
        break;
      default:
        return std::nullopt;
    }
    type = inner;
  }
  return std::nullopt;
}

}  // namespace sanesym::dwarf
