// A program as it really is, and apart from that, how a toolchain wrote it down.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/elf/writer.h"

namespace sanesym::corpus {

struct Target {
  const char* name = "x86-64";
  uint16_t machine = EM_X86_64;
  ElfFormat format;
  uint32_t flags = 0;
  // Instructions are multiples of this.
  uint8_t code_unit = 1;
  // ppc64 ELFv1.
  bool has_descriptors = false;
};

inline constexpr uint64_t kDescriptorSize = 24;

inline constexpr ElfFormat kLittle32{false, std::endian::little}, kBig32{false, std::endian::big},
    kLittle64{true, std::endian::little}, kBig64{true, std::endian::big};

inline constexpr Target kAmd64, kIa32{"i386", EM_386, kLittle32},
    kArm64{"AArch64", EM_AARCH64, kLittle64, 0, 4},
    kArm32{"ARM", EM_ARM, kLittle32, EF_ARM_EABI_VER5, 2},
    kMips32{"MIPS", EM_MIPS, kBig32, EF_MIPS_ARCH_32R2, 2},
    kMips64{"MIPS64", EM_MIPS, kLittle64, EF_MIPS_ARCH_64R2, 2},
    kPowerV1{"ppc64 ELFv1", EM_PPC64, kBig64, 1, 4, true},
    kPowerV2{"ppc64 ELFv2", EM_PPC64, kLittle64, 2, 4},
    kRv32{"RISC-V 32", EM_RISCV, kLittle32, 0, 2}, kRv64{"RISC-V 64", EM_RISCV, kLittle64, 0, 2},
    kS390x{"s390x", EM_S390, kBig64, 0, 2}, kArcV2{"ARCv2", EM_ARCV2, kLittle32, 0, 2};

enum class Contents : uint8_t { kCode, kConstants, kData, kZeros };

struct Section {
  std::string name;
  Contents contents = Contents::kCode;
  uint64_t size = 0;
  // At most a page.
  uint64_t alignment = 16;
  // If set, it has a segment of its own, this many pages after all that comes before.
  std::optional<uint64_t> pages_apart;
};

enum class Version : uint8_t { kNone, kDefault, kHidden };

struct Name {
  std::string text;
  // All but local names are exported.
  uint8_t binding = STB_GLOBAL;
  Version version = Version::kNone;
  // For a local alias that states less than the whole size.
  std::optional<uint64_t> size;
  // Known to be the one that people expect to see.
  bool preferred = false;
};

enum class InstructionSet : uint8_t { kUsual, kThumb, kMicroMips, kMips16 };
enum class StatedSize : uint8_t { kTrue, kZero, kPastSection };
// kAsData is for functions with a descriptor.
enum class StatedType : uint8_t { kTrue, kNone, kIndirect, kAsData };

// How the toolchain wrote down one entity.
struct Listing {
  bool has_symbols = true;
  StatedSize size = StatedSize::kTrue;
  StatedType type = StatedType::kTrue;
  // Functions that have an entry in .eh_frame must not overlap each other.
  bool has_unwind_entry = false;
  // ppc64 ELFv2: callers in the same file enter 8 bytes later.
  bool has_local_entry = false;
};

// A function if its section holds code, else a variable. No two have the same start.
struct Entity {
  [[nodiscard]] bool Covers(uint64_t place) const { return place - start < size; }

  std::vector<Name> names;
  size_t section = 0;
  // From the start of the section.
  uint64_t start = 0;
  uint64_t size = 0;
  InstructionSet instructions = InstructionSet::kUsual;
  Listing listing;
};

// kFlat puts all in one segment without the headers, as for a kernel or JIT code.
enum class Linker : uint8_t { kGnuLd, kGold, kLld, kMold, kFlat };

struct Program {
  Target target;
  Linker linker = Linker::kGnuLd;
  uint64_t page_size = 0x1000;
  // The first segment's address: a multiple of the page size, except with kFlat.
  uint64_t base = 0;
  // Instead of starting at `base`, it ends with the last byte of the address space.
  bool at_top = false;
  bool position_independent = false;
  // None is empty.
  std::vector<Section> sections;
  std::vector<Entity> entities;
};

// A symbol that is no function or variable, but whose value looks like a place in a section.
struct Mark {
  enum Kind : uint8_t {
    kLabel,
    kEndMarker,
    kMappingSymbol,
    kAssemblerLabel,
    kThreadLocal,
    kAbsolute,
    kCommon,
    kUndefined,
    kSourceFile,
    kSectionSymbol,
    kUnallocated,
    kUnnamed,
    // A defect: its section does not exist.
    kBadSection,
  };

  Kind kind = kLabel;
  std::string name;
  size_t section = 0;
  uint64_t place = 0;
};

enum class Tables : uint8_t { kSymtab, kBoth, kDynsym };
enum class Headers : uint8_t { kBoth, kNoProgramHeaders, kNoSectionHeaders };
enum class HashTable : uint8_t { kGnu, kSysv };
// kAbsolute has plain addresses and no .eh_frame_hdr.
enum class Unwind : uint8_t { kWithHeader, kWithoutHeader, kAbsolute };

struct Notation {
  [[nodiscard]] bool has_symtab() const { return tables != Tables::kDynsym; }
  [[nodiscard]] bool has_dynsym() const { return tables != Tables::kSymtab; }
  [[nodiscard]] bool has_section_headers() const { return headers != Headers::kNoSectionHeaders; }
  [[nodiscard]] bool has_program_headers() const { return headers != Headers::kNoProgramHeaders; }
  // Without section headers, only .eh_frame_hdr leads to .eh_frame.
  [[nodiscard]] bool shows_unwind_entries() const {
    return has_section_headers() || unwind == Unwind::kWithHeader;
  }

  Tables tables = Tables::kSymtab;
  // kNoProgramHeaders goes with Tables::kSymtab, and kNoSectionHeaders with Tables::kDynsym.
  Headers headers = Headers::kBoth;
  // Goes with Tables::kSymtab.
  bool extended_section_numbers = false;
  HashTable hash = HashTable::kGnu;
  Unwind unwind = Unwind::kWithHeader;
  // `foo` has its descriptor's size, and .symtab has `.foo` on the code.
  bool dot_symbols = false;
  // Descriptors are zeros until relocations fill them. Needs .dynsym.
  bool relocated_descriptors = false;
  // GNU ld leaves a MIPS function's ISA bit out of .symtab; lld sets it.
  bool mips_bit_in_symtab = false;
  // If not 0, shuffles the symbol tables.
  uint8_t table_order = 0;
  std::vector<Mark> marks;
};

struct Model {
  Program program;
  Notation notation;
};

// Whether the file has faults that other tools may complain of.
bool HasDefect(const Model& model);

// Several lines, for people.
std::string Describe(const Model& model);

}  // namespace sanesym::corpus
