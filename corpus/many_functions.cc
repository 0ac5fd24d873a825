#include "corpus/many_functions.h"

#include <numeric>
#include <utility>
#include <vector>

#include "corpus/choices.h"

namespace sanesym::corpus {
namespace {

constexpr uint64_t kPage = 0x1000;
constexpr ElfAddress kTextStart(0x401000);

}  // namespace

Extent ManyFunctions::text() const {
  const uint64_t strides = overlap == Overlap::kNone || overlap == Overlap::kSameStart ? 1 : 2;
  return {kTextStart, kTextStart + (strides * count * stride - 1)};
}

Extent ManyFunctions::ExtentOf(uint64_t index) const {
  const ElfAddress start = kTextStart + index * stride;
  switch (overlap) {
    case Overlap::kNone:
      return {start, start + (stride - 1)};
    case Overlap::kNested:
      return {start, text().last - index * stride};
    case Overlap::kStaggered:
      return {start, start + (count * stride - 1)};
    case Overlap::kSameStart:
      return {kTextStart, start + (stride - 1)};
  }
  std::unreachable();
}

std::string ManyFunctions::NameOf(uint64_t index) { return "fn" + std::to_string(index); }

Result<Buffer> ManyFunctions::Write() const {
  const uint64_t size = text().size();
  OutputElf elf;
  elf.program_headers.push_back(
      {PT_LOAD, PF_R | PF_X, kPage, kTextStart.value, kTextStart.value, size, size, kPage});
  const uint32_t section = elf.Add({.name = ".text",
                                    .flags = SHF_ALLOC | SHF_EXECINSTR,
                                    .address = kTextStart.value,
                                    .offset = kPage,
                                    .zeros = size});
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  uint64_t state = 0;
  for (uint64_t left = count; shuffled && left > 1; --left) {
    std::swap(order[left - 1], order[NextRandom(state) % left]);
  }
  SymbolTableWriter table(elf.format);
  table.entries.reserve((count + 1) * elf.format.symbol_size());
  for (const uint32_t index : order) {
    const Extent extent = ExtentOf(index);
    table.Add({.name = NameOf(index),
               .value = extent.first.value,
               .size = extent.size(),
               .section = section});
  }
  elf.AddSymtab(std::move(table));
  return WriteElf(elf);
}

}  // namespace sanesym::corpus
