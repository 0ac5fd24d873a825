#include "corpus/stubs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "corpus/choices.h"

namespace sanesym::corpus {
namespace {

// The program's sections.
enum : uint8_t { kText, kStubs, kSlots, kRelocations };

// The loader's own slots. The table's header jumps through the last, which has no relocation.
constexpr size_t kReservedSlots = 3;

constexpr std::string_view kReordered = "plt-reordered", kIndirect = "plt-irelative",
                           kProtected = "plt-protected";

struct Site {
  const StubModel& model;
  uint64_t address;
  uint64_t slot;
  uint64_t first_slot;
};

void PutAmd64(const Site& site, ByteWriter& out) {
  if (site.model.protected_branches) out.Append(AsBytes("\xf3\x0f\x1e\xfa\xf2"));  // endbr64; bnd
  out.Append(AsBytes("\xff\x25"));  // jmp *slot(%rip)
  out.U32(site.slot - (site.address + out.size() + 4));
}

void PutIa32(const Site& site, ByteWriter& out) {
  if (site.model.protected_branches) out.Append(AsBytes("\xf3\x0f\x1e\xfb"));  // endbr32
  const bool from_ebx = site.model.position_independent;
  out.Append(AsBytes(from_ebx ? "\xff\xa3" : "\xff\x25"));  // jmp *slot(%ebx), or jmp *slot
  out.U32(site.slot - (from_ebx ? site.first_slot : 0));
}

void PutArm64(const Site& site, ByteWriter& out) {
  if (site.model.protected_branches) out.U32(0xd503245f);  // bti c
  const uint64_t pages = (site.slot >> 12) - ((site.address + out.size()) >> 12);
  const uint64_t offset = site.slot & 0xfff;
  out.U32(0x90000010 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);  // adrp x16, page
  out.U32(0xf9400211 | offset / 8 << 10);                                 // ldr x17, [x16, offset]
  out.U32(0x91000210 | offset << 10);                                     // add x16, x16, offset
  out.U32(0xd61f0220);                                                    // br x17
  if (site.model.protected_branches) out.U32(0xd503201f);                 // nop
}

void PutArm32(const Site& site, ByteWriter& out) {
  const uint64_t distance = site.slot - (site.address + 8);
  out.U32(0xe28fc600 | (distance >> 20 & 0xff));  // add ip, pc, #0xNN00000
  out.U32(0xe28cca00 | (distance >> 12 & 0xff));  // add ip, ip, #0xNN000
  out.U32(0xe5bcf000 | (distance & 0xfff));       // ldr pc, [ip, #0xNNN]!
}

void PutRiscV(const Site& site, ByteWriter& out) {
  const uint64_t distance = site.slot - site.address;
  const uint32_t load = site.model.target.format.is_64_bit ? 0xe3e03 : 0xe2e03;
  out.U32(0xe17 | ((distance + 0x800) & ~uint64_t{0xfff}));  // auipc t3, high
  out.U32(load | distance << 20);                            // ld or lw t3, low(t3)
  out.U32(0x000e0367);                                       // jalr t1, t3
  out.U32(0x00000013);                                       // nop
}

void PutS390x(const Site& site, ByteWriter& out) {
  out.U16(0xc010);  // larl %r1, slot
  out.U32((site.slot - site.address) / 2);
  out.Unsigned(0xe31010000004, 6);  // lg %r1, 0(%r1)
  out.U16(0x07f1);                  // br %r1
}

struct Abi {
  Target target;
  void (*put_stub)(const Site&, ByteWriter&);
  uint8_t stub_size;
  // 0 if stubs cannot be protected.
  uint8_t protected_stub_size;
  uint32_t jump_slot;
  uint32_t indirect;
  bool has_addends = true;
};

constexpr auto kAbis = std::to_array<Abi>({
    {kAmd64, PutAmd64, 16, 16, R_X86_64_JUMP_SLOT, R_X86_64_IRELATIVE},
    {kIa32, PutIa32, 16, 16, R_386_JMP_SLOT, R_386_IRELATIVE, false},
    {kArm64, PutArm64, 16, 24, R_AARCH64_JUMP_SLOT, R_AARCH64_IRELATIVE},
    {kArm32, PutArm32, 12, 0, R_ARM_JUMP_SLOT, R_ARM_IRELATIVE, false},
    {kRv32, PutRiscV, 16, 0, R_RISCV_JUMP_SLOT, R_RISCV_IRELATIVE},
    {kRv64, PutRiscV, 16, 0, R_RISCV_JUMP_SLOT, R_RISCV_IRELATIVE},
    {kS390x, PutS390x, 32, 0, R_390_JMP_SLOT, R_390_IRELATIVE},
});

class StubLinker {
 public:
  StubLinker(const StubModel& model, const Abi& abi)
      : model_(model),
        abi_(abi),
        format_(model.target.format),
        stub_size_(model.protected_branches ? abi.protected_stub_size : abi.stub_size) {}

  // A stub is a function without a symbol. The header comes first, and is no function.
  [[nodiscard]] Model Plan() const {
    const size_t count = model_.slots.size();
    const size_t word = format_.address_size();
    Model plan{{.target = model_.target,
                .linker = model_.linker,
                .base = model_.base,
                .position_independent = model_.position_independent,
                .sections = {{".text", Contents::kCode, 0x20},
                             {".plt", Contents::kCode, (1 + count) * stub_size_},
                             {".got.plt", Contents::kData, (kReservedSlots + count) * word, word},
                             {abi_.has_addends ? ".rela.plt" : ".rel.plt", Contents::kConstants,
                              count * RelocationSize(), word}},
                .entities = {{{{"chosen"}}, kText, 0, 0x10, {}, {.type = StatedType::kIndirect}},
                             {{{"caller"}}, kText, 0x10, 0x10}}},
               {.tables = Tables::kBoth, .hash = HashTable::kSysv}};
    for (size_t stub = 0; stub < count; ++stub) {
      const std::string callee = CalleeOf(model_.slots[stub]);
      plan.program.entities.push_back({.names = {{callee + "@plt"}},
                                       .section = kStubs,
                                       .start = (1 + stub) * stub_size_,
                                       .size = stub_size_,
                                       .listing = {.has_symbols = false}});
      if (model_.slots[stub] == model_.indirect_slot) continue;
      plan.notation.marks.push_back({Mark::kUndefined, callee});
    }
    return plan;
  }

  void Fill(Linked& linked) const {
    const auto fill = [&](size_t index, ByteWriter contents) -> OutputSection& {
      OutputSection& section = linked.elf.sections[linked.section_indexes[index]];
      section.zeros -= contents.size();
      section.contents = std::move(contents).Finish();
      return section;
    };
    ByteWriter stubs(format_);
    PutStub(linked, kReservedSlots - 1, stubs);
    for (const size_t slot : model_.slots) PutStub(linked, kReservedSlots + slot, stubs);
    // lld and mold leave the size of an entry unstated.
    const bool states_size = model_.linker == Linker::kGnuLd || model_.linker == Linker::kGold;
    fill(kStubs, std::move(stubs)).entry_size = states_size ? stub_size_ : 0;

    ByteWriter slots(format_);
    ByteWriter relocations(format_);
    for (size_t slot = 0; slot < kReservedSlots; ++slot) slots.Word(0);
    for (size_t slot = 0; slot < model_.slots.size(); ++slot) {
      const bool indirect = slot == model_.indirect_slot;
      const uint64_t resolver = indirect ? linked.AddressOf(kText, 0) : 0;
      const uint64_t symbol = indirect ? 0 : DynamicIndexOf(linked, CalleeOf(slot));
      relocations.Word(linked.AddressOf(kSlots, slots.size()));
      relocations.Word(symbol << (format_.is_64_bit ? 32 : 8) |
                       (indirect ? abi_.indirect : abi_.jump_slot));
      if (abi_.has_addends) relocations.Word(resolver);
      slots.Word(abi_.has_addends ? 0 : resolver);
    }
    fill(kSlots, std::move(slots));
    OutputSection& table = fill(kRelocations, std::move(relocations));
    table.type = abi_.has_addends ? SHT_RELA : SHT_REL;
    table.link = linked.IndexOf(".dynsym");
    table.entry_size = RelocationSize();
  }

 private:
  [[nodiscard]] size_t RelocationSize() const {
    return (abi_.has_addends ? 3 : 2) * format_.address_size();
  }

  [[nodiscard]] std::string CalleeOf(size_t slot) const {
    return slot == model_.indirect_slot ? "chosen" : fmt::format("import{}", slot);
  }

  // With .hash, .dynsym keeps the order of the list.
  static uint64_t DynamicIndexOf(const Linked& linked, std::string_view name) {
    uint64_t index = 0;
    for (const WrittenSymbol& symbol : linked.symbols) {
      index += symbol.dynamic;
      if (symbol.dynamic && symbol.name == name) break;
    }
    return index;
  }

  void PutStub(const Linked& linked, size_t slot, ByteWriter& table) const {
    ByteWriter stub(format_);
    abi_.put_stub(
        {model_, linked.AddressOf(kStubs, table.size()),
         linked.AddressOf(kSlots, slot * format_.address_size()), linked.AddressOf(kSlots, 0)},
        stub);
    stub.Align(stub_size_);
    table.Append(std::move(stub).Finish());
  }

  const StubModel& model_;
  const Abi& abi_;
  ElfFormat format_;
  uint64_t stub_size_;
};

std::string QuirkOf(const Target& target) { return fmt::format("plt-{}", target.name); }

}  // namespace

StubModel GenerateStubModel(Bytes stream) {
  Choices choices(stream);
  choices.NextRecord();
  const Abi& abi = kAbis[choices.Below(kAbis.size())];
  StubModel model{.target = abi.target,
                  .linker = static_cast<Linker>(choices.Below(5)),
                  .base = choices.Among<uint64_t>({0, 0x400000, 0x7ffff000, 0xc0000000}),
                  .position_independent = choices.OneIn(2),
                  .protected_branches = choices.OneIn(2) && abi.protected_stub_size != 0,
                  .slots = {0},
                  .indirect_slot = choices.Below(16)};
  while (choices.NextRecord()) {
    const size_t count = model.slots.size();
    model.slots.insert(model.slots.end() - choices.Below(count + 1), count);
  }
  return model;
}

Result<ImageWithStubs> MakeImageWithStubs(const StubModel& model) {
  const auto abi = std::ranges::find(kAbis, model.target.machine,
                                     [](const Abi& known) { return known.target.machine; });
  if (abi == kAbis.end()) return Fail("there are no stubs for {}", model.target.name);
  const StubLinker linker(model, *abi);
  Result<Linked> linked = Link(linker.Plan());
  SANESYM_TRY(linked);
  linker.Fill(*linked);
  Result<Buffer> bytes = WriteElf(linked->elf);
  SANESYM_TRY(bytes);
  linked->bytes = std::move(*bytes);

  std::vector<Probe> probes = Probes(*linked);
  for (Probe& probe : probes) {
    for (const Entity& stub : linked->model.program.entities) {
      const ElfAddress start(linked->AddressOf(stub.section, stub.start));
      if (stub.section != kStubs || probe.address - start >= stub.size) continue;
      probe.required_names = probe.true_names;
      probe.start = start;
      probe.size = stub.size;
    }
  }
  return ImageWithStubs{std::move(*linked), std::move(probes)};
}

std::vector<std::string> QuirksOf(const StubModel& model) {
  std::vector<std::string> names = {QuirkOf(model.target)};
  if (!std::ranges::is_sorted(model.slots)) names.emplace_back(kReordered);
  if (model.indirect_slot < model.slots.size()) names.emplace_back(kIndirect);
  if (model.protected_branches) names.emplace_back(kProtected);
  return names;
}

std::vector<std::string> StubQuirks() {
  std::vector<std::string> names;
  for (const std::string_view name : {kReordered, kIndirect, kProtected}) names.emplace_back(name);
  for (const Abi& abi : kAbis) names.push_back(QuirkOf(abi.target));
  return names;
}

}  // namespace sanesym::corpus
