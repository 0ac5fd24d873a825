#include "core/saved/sources.h"

#include <libdeflate.h>

#include <algorithm>
#include <initializer_list>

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

// Sections and names can share their bytes, so that reading each would take quadratic time.
class Allowance {
 public:
  explicit Allowance(const ElfFile& file) : left_(kReadsPerByte * file.bytes().size()) {}

  // The part, or nothing if that is more than is left.
  Bytes Take(Bytes part) {
    is_exceeded_ |= part.size() > left_;
    if (is_exceeded_) return {};
    left_ -= part.size();
    return part;
  }
  [[nodiscard]] bool is_exceeded() const { return is_exceeded_; }

 private:
  static constexpr uint64_t kReadsPerByte = 8;

  uint64_t left_;
  bool is_exceeded_ = false;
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

uint64_t DigestOfContents(const ElfFile& file, Allowance& allowance) {
  Digest digest;
  for (const ElfSection& section : file.sections()) {
    if (section.allocated()) digest.Add(allowance.Take(section.contents));
  }
  if (file.sections().empty()) digest.Add(file.bytes());
  return digest.value();
}

// `strip --strip-debug` and `objcopy` drop some symbols that name no bytes, and reorder the rest.
uint64_t DigestOfSymbols(const SymbolTable& table, Allowance& allowance) {
  const std::string_view names = AsText(table.strings);
  uint64_t sum = 0;
  ForEachRecord<Elf64_Sym>(*table.file, table.entries, [&](const Elf64_Sym& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || type == STT_FILE || type == STT_SECTION) return;
    if (allowance.is_exceeded()) return;
    const std::string_view name = names.substr(std::min<size_t>(symbol.st_name, names.size()));
    sum += Digest()
               .Add(allowance.Take(AsBytes(name.substr(0, name.find('\0')))))
               .Add({symbol.st_value, symbol.st_size, symbol.st_info})
               .value();
  });
  return sum;
}

}  // namespace

std::vector<Source> SourcesOf(const ElfFile& file, bool is_debug_file) {
  Allowance allowance(file);
  std::vector<Source> sources;
  if (!is_debug_file)
    sources = {{"layout", DigestOfLayout(file)}, {"contents", DigestOfContents(file, allowance)}};
  Damage reported_elsewhere;
  if (const std::optional<SymbolTable> table = FindSymtab(file, reported_elsewhere))
    sources.push_back({kSymbolsSource, DigestOfSymbols(*table, allowance)});
  for (const ElfSection& section : file.sections()) {
    if (!section.allocated() && !section.contents.empty() &&
        (section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_") ||
         section.name == ".gnu_debugdata")) {
      sources.push_back({section.name, Digest().Add(allowance.Take(section.contents)).value()});
    }
  }
  if (allowance.is_exceeded()) {
    // Then any change to the file counts as a change to each part.
    const uint64_t whole = Digest().Add(file.bytes()).value();
    for (Source& source : sources) source.digest = whole;
  }
  return sources;
}

}  // namespace sanesym::saved
