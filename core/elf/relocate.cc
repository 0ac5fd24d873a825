#include "core/elf/relocate.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/elf/records.h"
#include "core/elf/symbol_table.h"

namespace sanesym {
namespace {

enum class Action : uint8_t {
  // For what no lookup reads, such as the offsets of thread-local variables.
  kSkip,
  kSet,
  kSetRelative,
  // Where the linker shortens code, each distance is a pair: add its end, subtract its start.
  kAdd,
  kSubtract,
};

constexpr uint8_t kLeb = 0;

struct Rule {
  uint16_t machine;
  uint16_t type;
  Action action;
  // The width of the field, or kLeb.
  uint8_t bits = 0;
};

// Not in the <elf.h> of glibc 2.36.
constexpr uint16_t kRiscVSetUleb128 = 60;
constexpr uint16_t kRiscVSubUleb128 = 61;
constexpr uint16_t kArc32Pcrel = 49;

using enum Action;

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr Rule kRules[] = {
    {EM_X86_64, R_X86_64_32, kSet, 32},
    {EM_X86_64, R_X86_64_32S, kSet, 32},
    {EM_X86_64, R_X86_64_64, kSet, 64},
    {EM_X86_64, R_X86_64_PC32, kSetRelative, 32},
    {EM_X86_64, R_X86_64_PC64, kSetRelative, 64},
    {EM_X86_64, R_X86_64_DTPOFF32, kSkip},
    {EM_X86_64, R_X86_64_DTPOFF64, kSkip},
    {EM_386, R_386_32, kSet, 32},
    {EM_386, R_386_PC32, kSetRelative, 32},
    {EM_386, R_386_TLS_LDO_32, kSkip},
    {EM_386, R_386_GOTOFF, kSkip},
    {EM_AARCH64, R_AARCH64_ABS32, kSet, 32},
    {EM_AARCH64, R_AARCH64_ABS64, kSet, 64},
    {EM_AARCH64, R_AARCH64_PREL32, kSetRelative, 32},
    {EM_AARCH64, R_AARCH64_PREL64, kSetRelative, 64},
    {EM_AARCH64, R_AARCH64_TLS_DTPREL, kSkip},
    {EM_ARM, R_ARM_ABS32, kSet, 32},
    {EM_ARM, R_ARM_REL32, kSetRelative, 32},
    {EM_ARM, R_ARM_TLS_LDO32, kSkip},
    {EM_PPC64, R_PPC64_ADDR32, kSet, 32},
    {EM_PPC64, R_PPC64_ADDR64, kSet, 64},
    {EM_PPC64, R_PPC64_REL32, kSetRelative, 32},
    {EM_PPC64, R_PPC64_REL64, kSetRelative, 64},
    {EM_PPC64, R_PPC64_DTPREL64, kSkip},
    {EM_PPC64, R_PPC64_TOC, kSkip},
    {EM_PPC, R_PPC_ADDR32, kSet, 32},
    {EM_PPC, R_PPC_REL32, kSetRelative, 32},
    {EM_PPC, R_PPC_DTPREL32, kSkip},
    {EM_SPARCV9, R_SPARC_32, kSet, 32},
    {EM_SPARCV9, R_SPARC_UA32, kSet, 32},
    {EM_SPARCV9, R_SPARC_64, kSet, 64},
    {EM_SPARCV9, R_SPARC_UA64, kSet, 64},
    {EM_SPARCV9, R_SPARC_DISP32, kSetRelative, 32},
    {EM_SPARCV9, R_SPARC_TLS_DTPOFF32, kSkip},
    {EM_SPARCV9, R_SPARC_TLS_DTPOFF64, kSkip},
    {EM_LOONGARCH, R_LARCH_32, kSet, 32},
    {EM_LOONGARCH, R_LARCH_64, kSet, 64},
    {EM_LOONGARCH, 99 /* R_LARCH_32_PCREL */, kSetRelative, 32},
    {EM_LOONGARCH, 105 /* R_LARCH_ADD6 */, kAdd, 6},
    {EM_LOONGARCH, R_LARCH_ADD8, kAdd, 8},
    {EM_LOONGARCH, R_LARCH_ADD16, kAdd, 16},
    {EM_LOONGARCH, R_LARCH_ADD32, kAdd, 32},
    {EM_LOONGARCH, R_LARCH_ADD64, kAdd, 64},
    {EM_LOONGARCH, 107 /* R_LARCH_ADD_ULEB128 */, kAdd, kLeb},
    {EM_LOONGARCH, 106 /* R_LARCH_SUB6 */, kSubtract, 6},
    {EM_LOONGARCH, R_LARCH_SUB8, kSubtract, 8},
    {EM_LOONGARCH, R_LARCH_SUB16, kSubtract, 16},
    {EM_LOONGARCH, R_LARCH_SUB32, kSubtract, 32},
    {EM_LOONGARCH, R_LARCH_SUB64, kSubtract, 64},
    {EM_LOONGARCH, 108 /* R_LARCH_SUB_ULEB128 */, kSubtract, kLeb},
    {EM_LOONGARCH, R_LARCH_TLS_DTPREL32, kSkip},
    {EM_LOONGARCH, R_LARCH_TLS_DTPREL64, kSkip},
    {EM_S390, R_390_32, kSet, 32},
    {EM_S390, R_390_64, kSet, 64},
    {EM_S390, R_390_PC32, kSetRelative, 32},
    {EM_S390, R_390_PC64, kSetRelative, 64},
    {EM_S390, R_390_TLS_LDO32, kSkip},
    {EM_S390, R_390_TLS_LDO64, kSkip},
    {EM_MIPS, R_MIPS_32, kSet, 32},
    {EM_MIPS, R_MIPS_64, kSet, 64},
    {EM_MIPS, 248 /* R_MIPS_PC32 */, kSetRelative, 32},
    {EM_MIPS, R_MIPS_TLS_DTPREL32, kSkip},
    {EM_MIPS, R_MIPS_TLS_DTPREL64, kSkip},
    {EM_ARCV2, R_ARC_32, kSet, 32},
    {EM_ARCV2, kArc32Pcrel, kSetRelative, 32},
    {EM_ARCV2, R_ARC_TLS_DTPOFF, kSkip},
    {EM_RISCV, R_RISCV_32, kSet, 32},
    {EM_RISCV, R_RISCV_64, kSet, 64},
    {EM_RISCV, R_RISCV_32_PCREL, kSetRelative, 32},
    {EM_RISCV, R_RISCV_SET6, kSet, 6},
    {EM_RISCV, R_RISCV_SET8, kSet, 8},
    {EM_RISCV, R_RISCV_SET16, kSet, 16},
    {EM_RISCV, R_RISCV_SET32, kSet, 32},
    {EM_RISCV, kRiscVSetUleb128, kSet, kLeb},
    {EM_RISCV, R_RISCV_ADD8, kAdd, 8},
    {EM_RISCV, R_RISCV_ADD16, kAdd, 16},
    {EM_RISCV, R_RISCV_ADD32, kAdd, 32},
    {EM_RISCV, R_RISCV_ADD64, kAdd, 64},
    {EM_RISCV, R_RISCV_SUB6, kSubtract, 6},
    {EM_RISCV, R_RISCV_SUB8, kSubtract, 8},
    {EM_RISCV, R_RISCV_SUB16, kSubtract, 16},
    {EM_RISCV, R_RISCV_SUB32, kSubtract, 32},
    {EM_RISCV, R_RISCV_SUB64, kSubtract, 64},
    {EM_RISCV, kRiscVSubUleb128, kSubtract, kLeb},
    {EM_RISCV, R_RISCV_RELAX, kSkip},
    {EM_RISCV, R_RISCV_TLS_DTPREL32, kSkip},
    {EM_RISCV, R_RISCV_TLS_DTPREL64, kSkip},
};

// A number inside a section. Writing it never changes its length.
class Field {
 public:
  // Unset if it does not fit in `rest`.
  static std::optional<Field> At(std::span<uint8_t> rest, uint8_t bits, std::endian order) {
    ByteReader reader(rest, order);
    const uint64_t value = bits == kLeb ? reader.Uleb() : reader.Unsigned((bits + 7) / 8);
    if (!reader.ok()) return std::nullopt;
    return Field(rest.first(reader.position()), bits, order, value);
  }

  [[nodiscard]] uint64_t value() const { return value_; }

  void Write(uint64_t value) const {
    // The two bits above are the opcode DW_CFA_advance_loc.
    if (bits_ == 6) value = (value_ & 0xc0) | (value & 0x3f);
    const size_t last = bytes_.size() - 1;
    for (size_t index = 0; index <= last; ++index, value >>= bits_ == kLeb ? 7 : 8) {
      if (bits_ == kLeb) {
        bytes_[index] = (value & 0x7f) | (index == last ? 0 : 0x80);
      } else {
        bytes_[order_ == std::endian::little ? index : last - index] = value;
      }
    }
  }

 private:
  Field(std::span<uint8_t> bytes, uint8_t bits, std::endian order, uint64_t value)
      : bytes_(bytes), bits_(bits), order_(order), value_(value) {}

  std::span<uint8_t> bytes_;
  uint8_t bits_;
  std::endian order_;
  uint64_t value_;
};

class Relocator {
 public:
  Relocator(const SymbolTable& symbols, ElfAddress address, std::span<uint8_t> contents)
      : file_(*symbols.file),
        symbols_(SymbolAddresses(symbols)),
        address_(address),
        contents_(contents) {
    uint16_t machine = file_.machine();
    if (machine == EM_ARC_COMPACT) machine = EM_ARCV2;
    if (machine == EM_SPARC || machine == EM_SPARC32PLUS) machine = EM_SPARCV9;
    for (const Rule& rule : kRules) {
      if (rule.machine == machine) rules_.push_back(rule);
    }
  }

  // Without an addend, the field holds it.
  Result<void> Apply(uint64_t offset, uint64_t info, std::optional<uint64_t> addend) const {
    // 64-bit MIPS stores a 32-bit symbol and then four bytes, of which the last is the type.
    if (file_.machine() == EM_MIPS && file_.is_64_bit() && file_.order() == std::endian::little) {
      info = ELF64_R_INFO(info & UINT32_MAX, std::byteswap(static_cast<uint32_t>(info >> 32)));
    }
    const uint32_t type = ELF64_R_TYPE(info);
    if (type == 0) return {};
    const auto rule = std::ranges::find(rules_, type, &Rule::type);
    if (rule == rules_.end()) return Fail("relocation type {} is unknown for this machine", type);
    if (rule->action == kSkip) return {};
    if (ELF64_R_SYM(info) >= symbols_.size()) return Fail("a relocation names no symbol");
    const std::optional<Field> field =
        Field::At(contents_.subspan(std::min(offset, contents_.size())), rule->bits, file_.order());
    if (!field) return Fail("a relocation lies outside the section");

    uint64_t value = symbols_[ELF64_R_SYM(info)] + addend.value_or(field->value());
    if (rule->action == kSetRelative) value -= address_.value + offset;
    if (rule->action == kAdd) value += field->value();
    if (rule->action == kSubtract) value = field->value() - value;
    field->Write(value);
    return {};
  }

 private:
  const ElfFile& file_;
  std::vector<uint64_t> symbols_;
  ElfAddress address_;
  std::span<uint8_t> contents_;
  std::vector<Rule> rules_;
};

const ElfSection* FindRelocations(const ElfFile& file, const ElfSection& target) {
  const size_t index = &target - file.sections().data();
  for (const ElfSection& section : file.sections()) {
    if ((section.type == SHT_RELA || section.type == SHT_REL) && section.info == index) {
      return &section;
    }
  }
  return nullptr;
}

}  // namespace

bool HasRelocations(const ElfFile& file, const ElfSection& section) {
  return FindRelocations(file, section) != nullptr;
}

Result<void> Relocate(const ElfFile& file, const ElfSection& section, std::span<uint8_t> contents) {
  const ElfSection* table = FindRelocations(file, section);
  if (table == nullptr || contents.empty()) return {};
  Damage reported_elsewhere;
  const std::optional<SymbolTable> symbols = FindSymtab(file, reported_elsewhere);
  if (!symbols || table->contents.size() != table->size || (table->flags & SHF_COMPRESSED) != 0) {
    return Fail("its relocations cannot be read");
  }
  const Relocator relocator(*symbols, section.address, contents);
  Result<void> result;
  if (table->type == SHT_RELA) {
    ForEachRecord<Elf64_Rela>(file, table->contents, [&](const Elf64_Rela& entry) {
      if (result) result = relocator.Apply(entry.r_offset, entry.r_info, entry.r_addend);
    });
  } else {
    ForEachRecord<Elf64_Rel>(file, table->contents, [&](const Elf64_Rel& entry) {
      if (result) result = relocator.Apply(entry.r_offset, entry.r_info, std::nullopt);
    });
  }
  return result;
}

}  // namespace sanesym
