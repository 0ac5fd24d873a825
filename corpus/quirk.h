// The things that make symbolizers go wrong, as far as the generator knows them.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace sanesym::corpus {

enum class Quirk : uint8_t {
  // Of a whole file.
  kGnuLd,
  kGold,
  kLld,
  kMold,
  kFlat,
  k32Bit,
  kBigEndian,
  kSeveralCodeSegments,
  kSharedPage,
  kTextAtZero,
  kPrelinked,
  kTopOf32Bits,
  kTopOf64Bits,
  kNoProgramHeaders,
  kNoSectionHeaders,
  kExtendedSectionNumbers,
  kSymtabOnly,
  kBothTables,
  kDynsymOnly,
  kGnuHashOnly,
  kSysvHashOnly,
  // Of one place.
  kZeroFilled,
  kAfterLargeBss,
  kGap,
  kStripped,
  kAlias,
  kSmallerAlias,
  kVersioned,
  kUntyped,
  kZeroSize,
  kSizePastSection,
  kEhFrame,
  kEhFrameHeader,
  kNested,
  kAfterNested,
  kPartialOverlap,
  kLabel,
  kEndMarker,
  kMappingSymbol,
  kAssemblerLabel,
  kNotAnAddress,
  kBadSymbol,
  kThumb,
  kMicroMips,
  kMips16,
  kOddData,
  kLocalEntry,
  kDescriptor,
  kDotSymbol,
  kRelocatedDescriptor,
  kUnder24Bytes,
  kExactly24Bytes,
  kOver24Bytes,
};
inline constexpr size_t kQuirkCount = static_cast<size_t>(Quirk::kOver24Bytes) + 1;

std::string_view NameOf(Quirk quirk);

class Quirks {
 public:
  void Add(Quirk quirk, bool applies = true) {
    if (applies) bits_.set(static_cast<size_t>(quirk));
  }
  void Add(Quirks others) { bits_ |= others.bits_; }
  [[nodiscard]] bool Has(Quirk quirk) const { return bits_.test(static_cast<size_t>(quirk)); }
  [[nodiscard]] std::vector<Quirk> List() const;

 private:
  std::bitset<kQuirkCount> bits_;
};

}  // namespace sanesym::corpus
