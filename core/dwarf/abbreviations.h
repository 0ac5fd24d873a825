// Abbreviations, compiled into the fewest steps that read or skip an entry.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/bytes.h"
#include "core/dwarf/budget.h"
#include "core/dwarf/form.h"

namespace sanesym::dwarf {

// The tags that matter.
enum class Role : uint8_t {
  kOther,
  kUnit,
  kPartialUnit,
  kFunction,
  kInline,
  kNamespace,
  kBlock,
  kVariable,
  kPointer,
  kMemberPointer,
  kFunctionType,
  // A typedef, a qualifier or an enumeration: as large as the type that it names.
  kTypeAlias,
  kArray,
  kDimension,
};

// Lines need few attributes, and entries are skipped faster without the others.
enum class Purpose : uint8_t { kLines, kVariables };

// The attributes that matter.
enum class Field : uint8_t {
  kSibling,
  kName,
  kLinkageName,
  kLowPc,
  kHighPc,
  kRanges,
  kAbstractOrigin,
  kSpecification,
  kDeclFile,
  kDeclLine,
  kCallFile,
  kCallLine,
  kCallColumn,
  kDiscriminator,
  kStmtList,
  kCompDir,
  kLanguage,
  kStrOffsetsBase,
  kAddrBase,
  kRngListsBase,
  kGnuRangesBase,
  kDwoName,
  kDwoId,
  // These are read only for Purpose::kVariables.
  kLocation,
  kLocListsBase,
  kFrameBase,
  kTagOffset,
  kType,
  kByteSize,
  kStride,
  kCount,
  kLowerBound,
  kUpperBound,
  kIgnored,
};

// The attributes of one debugging information entry.
class Entry {
 public:
  Value operator[](Field field) const {
    const auto index = static_cast<size_t>(field);
    return meanings_[index] == Meaning::kAbsent ? Value()
                                                : Value{meanings_[index], numbers_[index]};
  }
  void Set(Field field, Value value) {
    meanings_[static_cast<size_t>(field)] = value.meaning;
    numbers_[static_cast<size_t>(field)] = value.number;
  }
  void Clear() { meanings_ = {}; }

 private:
  static constexpr size_t kCount = static_cast<size_t>(Field::kIgnored) + 1;
  std::array<Meaning, kCount> meanings_{};
  std::array<uint64_t, kCount> numbers_;
};

struct Abbreviation {
  static constexpr uint16_t kVariable = UINT16_MAX;

  uint32_t first_step;
  uint16_t step_count;
  // The size of the attributes without a closing four-byte sibling, if that is all there is to
  // know.
  uint16_t size;
  // The ignored bytes after the last step.
  uint8_t tail;
  Role role;
  bool has_children : 1;
  bool has_sibling : 1;
  bool has_code : 1;
};

class AbbreviationTable {
 public:
  // A damaged table keeps the abbreviations before the damage.
  AbbreviationTable(ByteReader reader, Encoding encoding, Purpose purpose, const Budget& budget);

  [[nodiscard]] const Abbreviation* Find(uint64_t code) const {
    return code - 1 < dense_count_ ? &abbreviations_[code - 1] : FindSparse(code);
  }

  // Reads the attributes that follow an entry's code.
  [[gnu::always_inline]] void Read(ByteReader& reader, const Abbreviation& abbreviation,
                                   Entry& entry) const {
    entry.Clear();
    for (const Step& step : StepsOf(abbreviation)) entry.Set(step.field, Take(reader, step));
    reader.Skip(abbreviation.tail);
  }

  // Skips them, and returns the position of the entry's sibling, or 0.
  [[gnu::always_inline]] uint64_t Skip(ByteReader& reader, const Abbreviation& abbreviation) const {
    if (abbreviation.size != Abbreviation::kVariable) {
      reader.Skip(abbreviation.size);
      return abbreviation.has_sibling ? reader.U32() : 0;
    }
    uint64_t sibling = 0;
    for (const Step& step : StepsOf(abbreviation)) {
      const Value value = Take(reader, step);
      if (step.field == Field::kSibling) sibling = value.number;
    }
    reader.Skip(abbreviation.tail);
    return sibling;
  }

 private:
  struct Step {
    uint32_t implicit_value;
    uint8_t ignored_bytes;  // Before the value.
    Field field;
    Form form;
  };
  struct SparseCode {
    uint64_t code;
    size_t index;
  };

  [[nodiscard]] std::span<const Step> StepsOf(const Abbreviation& abbreviation) const {
    return {steps_.data() + abbreviation.first_step, abbreviation.step_count};
  }
  [[gnu::always_inline]] Value Take(ByteReader& reader, const Step& step) const {
    reader.Skip(step.ignored_bytes);
    if (step.form.width == 0) return {step.form.meaning, step.implicit_value};
    return ReadValue(reader, step.form, encoding_);
  }
  // By their codes.
  using StandardForms = std::array<Form, 0x2d>;
  Abbreviation Compile(ByteReader& source, Purpose purpose, const StandardForms& forms);
  [[nodiscard]] const Abbreviation* FindSparse(uint64_t code) const;

  Encoding encoding_;
  // So many abbreviations have the codes 1, 2, 3 and so on. The rest are sorted in `sparse_`.
  size_t dense_count_ = 0;
  std::vector<Abbreviation> abbreviations_;
  std::vector<Step> steps_;
  std::vector<SparseCode> sparse_;
};

}  // namespace sanesym::dwarf
