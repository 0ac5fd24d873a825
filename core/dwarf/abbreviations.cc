#include "core/dwarf/abbreviations.h"

#include <algorithm>

#include "core/base/limits.h"

namespace sanesym::dwarf {
namespace {

// clang-format off
Role RoleOf(uint64_t tag) {
  switch (tag) {
    case 0x11:                              // compile_unit
    case 0x4a: return Role::kUnit;          // skeleton_unit
    case 0x3c: return Role::kPartialUnit;
    case 0x1e:                              // module
    case 0x39: return Role::kNamespace;
    case 0x2e: return Role::kFunction;      // subprogram
    case 0x1d: return Role::kInline;        // inlined_subroutine
    case 0x0b:                              // lexical_block
    case 0x22:                              // with_stmt
    case 0x25:                              // catch_block
    case 0x32:                              // try_block
    case 0x4108: return Role::kBlock;       // GNU_formal_parameter_pack
    case 0x05:                              // formal_parameter
    case 0x34: return Role::kVariable;
    case 0x0f:
    case 0x10:                              // reference_type
    case 0x42: return Role::kPointer;       // rvalue_reference_type
    case 0x1f: return Role::kMemberPointer;
    case 0x15: return Role::kFunctionType;  // subroutine_type
    case 0x04:                              // enumeration_type
    case 0x16:                              // typedef
    case 0x26:                              // const_type
    case 0x35:                              // volatile_type
    case 0x37:                              // restrict_type
    case 0x43:                              // template_alias
    case 0x47:                              // atomic_type
    case 0x4b: return Role::kTypeAlias;     // immutable_type
    case 0x01: return Role::kArray;
    case 0x21: return Role::kDimension;     // subrange_type
    default: return Role::kOther;
  }
}

constexpr uint64_t kSiblingAttribute = 0x01;

Field FieldOf(uint64_t attribute) {
  using enum Field;
  switch (attribute) {
    case 0x03: return kName;
    case 0x10: return kStmtList;
    case 0x11: return kLowPc;
    case 0x12: return kHighPc;
    case 0x13: return kLanguage;
    case 0x1b: return kCompDir;
    case 0x31: return kAbstractOrigin;
    case 0x3a: return kDeclFile;
    case 0x3b: return kDeclLine;
    case 0x47: return kSpecification;
    case 0x55: return kRanges;
    case 0x57: return kCallColumn;
    case 0x58: return kCallFile;
    case 0x59: return kCallLine;
    case 0x72: return kStrOffsetsBase;
    case 0x74: return kRngListsBase;
    // The second numbers are the vendor extensions that the standard ones came from.
    case 0x6e: case 0x2007: return kLinkageName;
    case 0x73: case 0x2133: return kAddrBase;
    case 0x76: case 0x2130: return kDwoName;
    case 0x2131: return kDwoId;
    case 0x2132: return kGnuRangesBase;
    case 0x2136: return kDiscriminator;
    default: return kIgnored;
  }
}

Field FieldForVariables(uint64_t attribute) {
  using enum Field;
  switch (attribute) {
    case 0x02: return kLocation;
    case 0x0b: return kByteSize;
    case 0x22: return kLowerBound;
    case 0x2e:                   // bit_stride
    case 0x51: return kStride;   // byte_stride
    case 0x2f: return kUpperBound;
    case 0x37: return kCount;
    case 0x40: return kFrameBase;
    case 0x49: return kType;
    case 0x8c: return kLocListsBase;
    case 0x3e03: return kTagOffset;  // LLVM_tag_offset
    default: return FieldOf(attribute);
  }
}
// clang-format on

bool MattersForLines(Role role) { return role >= Role::kUnit && role <= Role::kInline; }

}  // namespace

AbbreviationTable::AbbreviationTable(ByteReader reader, Encoding encoding, Purpose purpose,
                                     const Budget& budget)
    : encoding_(encoding) {
  constexpr size_t kUsualCount = 256;
  abbreviations_.reserve(kUsualCount);
  steps_.reserve(4 * kUsualCount);
  StandardForms forms;
  for (size_t code = 0; code < forms.size(); ++code) forms[code] = DescribeForm(code, encoding);
  for (uint64_t code = reader.Uleb(); code != 0; code = reader.Uleb()) {
    const size_t before = reader.remaining();
    const Abbreviation abbreviation = Compile(reader, purpose, forms);
    if (!reader.ok() || !budget.Spend(before - reader.remaining())) break;
    if (sparse_.empty() && code == dense_count_ + 1) {
      ++dense_count_;
    } else {
      sparse_.push_back({code, abbreviations_.size()});
    }
    abbreviations_.push_back(abbreviation);
  }
  std::ranges::sort(sparse_, {}, &SparseCode::code);
  abbreviations_.shrink_to_fit();
  steps_.shrink_to_fit();
}

Abbreviation AbbreviationTable::Compile(ByteReader& source, Purpose purpose,
                                        const StandardForms& forms) {
  // The copy stays in registers.
  ByteReader reader = source;
  Abbreviation result{.first_step = static_cast<uint32_t>(steps_.size())};
  result.role = RoleOf(reader.Uleb());
  result.has_children = reader.U8() != 0;
  const bool matters = MattersForLines(result.role);
  bool is_fixed = true;
  for (uint64_t count = 0;; ++count) {
    const uint64_t attribute = reader.Uleb();
    const uint64_t form_code = reader.Uleb();
    if (attribute == 0 && form_code == 0) break;
    if (count == kMaxDwarfAttributes) reader.Invalidate();
    const uint32_t implicit_value = form_code == kImplicitConstForm ? reader.Sleb() : 0;
    const Form form =
        form_code < forms.size() ? forms[form_code] : DescribeForm(form_code, encoding_);

    Field field = matters ? FieldOf(attribute) : Field::kIgnored;
    if (purpose == Purpose::kVariables) field = FieldForVariables(attribute);
    const bool is_sibling =
        attribute == kSiblingAttribute && form.meaning == Meaning::kUnitReference;
    is_fixed &= form.is_fixed() && !result.has_sibling && (!is_sibling || form.width == 4);
    if (is_sibling) {
      field = Field::kSibling;
      result.has_sibling = true;
    } else {
      result.size += form.width;
    }
    result.has_code |= field == Field::kHighPc || field == Field::kRanges;

    if (field == Field::kIgnored && form.is_fixed() && result.tail + form.width <= UINT8_MAX) {
      result.tail += form.width;
    } else {
      steps_.push_back({implicit_value, result.tail, field, form});
      result.tail = 0;
    }
  }
  if (!is_fixed) result.size = Abbreviation::kVariable;
  result.step_count = steps_.size() - result.first_step;
  source = reader;
  return result;
}

const Abbreviation* AbbreviationTable::FindSparse(uint64_t code) const {
  const auto found = std::ranges::lower_bound(sparse_, code, {}, &SparseCode::code);
  return found != sparse_.end() && found->code == code ? &abbreviations_[found->index] : nullptr;
}

}  // namespace sanesym::dwarf
