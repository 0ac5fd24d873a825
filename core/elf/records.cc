#include "core/elf/records.h"

#include <libelf.h>

#include <cassert>
#include <cstring>

namespace sanesym {
namespace {

template <typename Record>
struct Format;

template <>
struct Format<Elf64_Ehdr> {
  using Narrow = Elf32_Ehdr;
  static constexpr Elf_Type kType = ELF_T_EHDR;
  static Elf64_Ehdr Widen(const Narrow& h) {
    Elf64_Ehdr wide{{},        h.e_type,      h.e_machine, h.e_version, h.e_entry,
                    h.e_phoff, h.e_shoff,     h.e_flags,   h.e_ehsize,  h.e_phentsize,
                    h.e_phnum, h.e_shentsize, h.e_shnum,   h.e_shstrndx};
    std::memcpy(wide.e_ident, h.e_ident, EI_NIDENT);
    return wide;
  }
};

template <>
struct Format<Elf64_Phdr> {
  using Narrow = Elf32_Phdr;
  static constexpr Elf_Type kType = ELF_T_PHDR;
  static Elf64_Phdr Widen(const Narrow& p) {
    return {p.p_type,  p.p_flags,  p.p_offset, p.p_vaddr,
            p.p_paddr, p.p_filesz, p.p_memsz,  p.p_align};
  }
};

template <>
struct Format<Elf64_Shdr> {
  using Narrow = Elf32_Shdr;
  static constexpr Elf_Type kType = ELF_T_SHDR;
  static Elf64_Shdr Widen(const Narrow& s) {
    return {s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
            s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
  }
};

template <>
struct Format<Elf64_Sym> {
  using Narrow = Elf32_Sym;
  static constexpr Elf_Type kType = ELF_T_SYM;
  static Elf64_Sym Widen(const Narrow& s) {
    return {s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
  }
};

template <>
struct Format<Elf64_Dyn> {
  using Narrow = Elf32_Dyn;
  static constexpr Elf_Type kType = ELF_T_DYN;
  static Elf64_Dyn Widen(const Narrow& d) { return {d.d_tag, {d.d_un.d_val}}; }
};

Elf64_Xword WidenInfo(Elf32_Word info) {
  return ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
}

template <>
struct Format<Elf64_Rel> {
  using Narrow = Elf32_Rel;
  static constexpr Elf_Type kType = ELF_T_REL;
  static Elf64_Rel Widen(const Narrow& r) { return {r.r_offset, WidenInfo(r.r_info)}; }
};

template <>
struct Format<Elf64_Rela> {
  using Narrow = Elf32_Rela;
  static constexpr Elf_Type kType = ELF_T_RELA;
  static Elf64_Rela Widen(const Narrow& r) { return {r.r_offset, WidenInfo(r.r_info), r.r_addend}; }
};

// Cannot fail: the type and byte order are valid and the size is a whole number of records.
void Translate(const ElfFile& file, Elf_Type type, Bytes stored, void* decoded) {
  [[maybe_unused]] static const unsigned initialised = elf_version(EV_CURRENT);
  const Elf_Data from{const_cast<uint8_t*>(stored.data()), type, EV_CURRENT, stored.size()};
  Elf_Data to{decoded, type, EV_CURRENT, stored.size()};
  const unsigned encoding = file.order() == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB;
  [[maybe_unused]] const Elf_Data* done =
      (file.is_64_bit() ? elf64_xlatetom : elf32_xlatetom)(&to, &from, encoding);
  assert(done != nullptr);
}

}  // namespace

template <typename Record>
size_t RecordSize(const ElfFile& file) {
  return file.is_64_bit() ? sizeof(Record) : sizeof(typename Format<Record>::Narrow);
}

template <typename Record>
void DecodeRecords(const ElfFile& file, Bytes table, std::span<Record> records) {
  using Narrow = Format<Record>::Narrow;
  if (records.empty()) return;
  const Bytes stored = table.first(records.size() * RecordSize<Record>(file));
  Translate(file, Format<Record>::kType, stored, records.data());
  if (file.is_64_bit()) return;
  // From the back, so that no wide record overwrites a narrow one that is still needed.
  for (size_t index = records.size(); index-- > 0;) {
    Narrow narrow;
    std::memcpy(&narrow, std::as_bytes(records).data() + index * sizeof narrow, sizeof narrow);
    records[index] = Format<Record>::Widen(narrow);
  }
}

#define SANESYM_RECORD(Record)                        \
  template size_t RecordSize<Record>(const ElfFile&); \
  template void DecodeRecords<Record>(const ElfFile&, Bytes, std::span<Record>)
SANESYM_RECORD(Elf64_Ehdr);
SANESYM_RECORD(Elf64_Phdr);
SANESYM_RECORD(Elf64_Shdr);
SANESYM_RECORD(Elf64_Sym);
SANESYM_RECORD(Elf64_Dyn);
SANESYM_RECORD(Elf64_Rel);
SANESYM_RECORD(Elf64_Rela);
#undef SANESYM_RECORD

}  // namespace sanesym
