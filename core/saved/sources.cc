#include "core/saved/sources.h"

#include <libdeflate.h>

#include <algorithm>
#include <initializer_list>

#include "core/base/work_budget.h"
#include "core/elf/records.h"
#include "core/elf/symbol_table.h"

namespace sanesym::saved {
namespace {

// These guard against accidents, not against someone who can write to the cache anyway.
class Digest {
 public:
  Digest& Add(std::initializer_list<uint64_t> numbers) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    for (const uint64_t number : numbers) {
      value_ = (value_ ^ number) * kGoldenRatio + 1;
      value_ ^= value_ >> 29;
    }
    return *this;
  }
  Digest& Add(Bytes bytes) {
    return Add({bytes.size(), bytes.empty() ? 0 : libdeflate_crc32(0, bytes.data(), bytes.size())});
  }

  [[nodiscard]] uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

uint64_t DigestOfLayout(const ElfFile& file) {
  Digest digest;
  digest.Add({file.is_64_bit(), file.order() == std::endian::big, file.type(), file.machine(),
              file.flags(), file.is_debug_only()});
  for (const Segment& segment : file.segments()) {
    digest.Add({segment.address.value, segment.memory_size, segment.offset.value, segment.file_size,
                segment.executable, segment.writable});
  }
  for (const ElfSection& section : file.sections()) {
    if (!section.allocated()) continue;
    digest.Add(AsBytes(section.name))
        .Add({section.type, section.flags, section.address.value, section.size});
  }
  return digest.value();
}

uint64_t DigestOfContents(const ElfFile& file, WorkBudget& budget) {
  Digest digest;
  for (const ElfSection& section : file.sections()) {
    if (section.allocated() && budget.Spend(section.contents.size())) digest.Add(section.contents);
  }
  if (file.sections().empty()) digest.Add(file.bytes());
  return digest.value();
}

// `strip --strip-debug` and `objcopy` drop some symbols that name no bytes, and reorder the rest.
uint64_t DigestOfSymbols(const SymbolTable& table, WorkBudget& budget) {
  const std::string_view names = AsText(table.strings);
  uint64_t sum = 0;
  ForEachRecord<Elf64_Sym>(*table.file, table.entries, [&](const Elf64_Sym& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || type == STT_FILE || type == STT_SECTION) return;
    if (budget.IsOverspent()) return;
    const std::string_view rest = names.substr(std::min<size_t>(symbol.st_name, names.size()));
    const Bytes name = AsBytes(rest.substr(0, rest.find('\0')));
    if (budget.Spend(name.size()))
      sum += Digest().Add(name).Add({symbol.st_value, symbol.st_size, symbol.st_info}).value();
  });
  return sum;
}

}  // namespace

std::vector<Source> SourcesOf(const ElfFile& file, bool is_debug_file) {
  // Sections and names can share their bytes, so that reading each would take quadratic time.
  constexpr int64_t kReadsPerByte = 8;
  WorkBudget budget(kReadsPerByte * std::ssize(file.bytes()));
  std::vector<Source> sources;
  if (!is_debug_file)
    sources = {{"layout", DigestOfLayout(file)}, {"contents", DigestOfContents(file, budget)}};
  Damage reported_elsewhere;
  if (const std::optional<SymbolTable> table = FindSymtab(file, reported_elsewhere))
    sources.push_back({kSymbolsSource, DigestOfSymbols(*table, budget)});
  for (const ElfSection& section : file.sections()) {
    if (!section.allocated() && !section.contents.empty() &&
        (section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_") ||
         section.name == ".gnu_debugdata")) {
      const Bytes contents = budget.Spend(section.contents.size()) ? section.contents : Bytes();
      sources.push_back({section.name, Digest().Add(contents).value()});
    }
  }
  if (budget.IsOverspent()) {
    // Some parts went unread, so any change to the file must count as a change to each part.
    const uint64_t whole = Digest().Add(file.bytes()).value();
    for (Source& source : sources) source.digest = whole;
  }
  return sources;
}

}  // namespace sanesym::saved
