// x86-64 and i386. Symbols need no adjusting.
//
// A stub is `jmp *slot`. Before it may come `endbr`, mold's move of the stub's number into a
// register, and the `bnd` prefix. x86-64 addresses the slot from the next instruction; i386 by
// its absolute address, or in position-independent code from the table's base in %ebx.
#include "core/adjust/architecture.h"

namespace sanesym {
namespace {

constexpr uint32_t kStubSize = 16;
constexpr std::string_view kJump = "\xff\x25";
constexpr std::string_view kJumpFromEbx = "\xff\xa3";

class Code {
 public:
  explicit Code(Bytes bytes) : bytes_(bytes), reader_(bytes, std::endian::little) {}

  // Steps over the instruction if it is the next one.
  bool Accept(std::string_view opcode, size_t operand_size = 0) {
    if (!AsText(bytes_.subspan(reader_.position())).starts_with(opcode)) return false;
    reader_.Skip(opcode.size() + operand_size);
    return true;
  }

  std::optional<uint64_t> Displacement() {
    const uint64_t value = SignExtend(reader_.U32(), 32);
    return reader_.ok() ? std::optional(value) : std::nullopt;
  }

  [[nodiscard]] size_t position() const { return reader_.position(); }

 private:
  Bytes bytes_;
  ByteReader reader_;
};

std::optional<Stub> DecodeX86_64(const StubSite& site) {
  Code code(site.code);
  code.Accept("\xf3\x0f\x1e\xfa");  // endbr64
  code.Accept("\x41\xbb", 4);       // mov $number, %r11d
  code.Accept("\xf2");              // bnd
  if (!code.Accept(kJump)) return std::nullopt;
  return code.Displacement().transform([&](uint64_t distance) {
    return Stub{site.address.value + code.position() + distance, kStubSize};
  });
}

std::optional<Stub> DecodeI386(const StubSite& site) {
  Code code(site.code);
  code.Accept("\xf3\x0f\x1e\xfb");  // endbr32
  code.Accept("\xb9", 4);           // mov $number, %ecx
  const bool from_ebx = code.Accept(kJumpFromEbx);
  if (!from_ebx && !code.Accept(kJump)) return std::nullopt;
  return code.Displacement().transform(
      [&](uint64_t slot) { return Stub{slot, kStubSize, from_ebx}; });
}

}  // namespace

const Architecture kX86_64{
    .name = "x86-64",
    .stubs = {DecodeX86_64, 8, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
};

const Architecture kI386{
    .name = "i386",
    .stubs = {DecodeI386, 8, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
};

}  // namespace sanesym
