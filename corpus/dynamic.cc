// .dynsym with its versions, either hash table, and .dynamic.
#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "corpus/link_steps.h"

namespace sanesym::corpus {
namespace {

using Symbols = std::span<const WrittenSymbol* const>;

constexpr uint32_t kBuckets = 3;
// The file's own name, then the hidden version and the default one.
constexpr std::array<std::string_view, 3> kVersionNames = {"generated", "V1", "V2"};
// By Version.
constexpr std::array<uint16_t, 3> kVersionIndexes = {VER_NDX_GLOBAL, 3, 0x8002};

uint32_t SysvHash(std::string_view name) {
  uint32_t hash = 0;
  for (const uint8_t letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

uint32_t GnuHash(std::string_view name) {
  uint32_t hash = 5381;
  for (const uint8_t letter : name) hash = hash * 33 + letter;
  return hash;
}

// .gnu.hash wants symbols in this order. The undefined ones get -1, and are left out of it.
int GnuBucket(const WrittenSymbol* symbol) {
  const bool undefined = symbol->entry.section == SHN_UNDEF && symbol->entry.reserved_index == 0;
  return undefined ? -1 : static_cast<int>(GnuHash(symbol->name) % kBuckets);
}

Buffer GnuHashTable(ElfFormat format, Symbols symbols) {
  const size_t unhashed = std::ranges::count(symbols, -1, GnuBucket);
  ByteWriter table(format);
  table.U32(kBuckets);
  table.U32(1 + unhashed);
  table.U32(1);  // Words in the Bloom filter, which lets everything pass.
  table.U32(6);
  table.Word(UINT64_MAX);
  for (int bucket = 0; std::cmp_less(bucket, kBuckets); ++bucket) {
    const auto first = std::ranges::find(symbols, bucket, GnuBucket);
    table.U32(first == symbols.end() ? 0 : 1 + (first - symbols.begin()));
  }
  for (size_t index = unhashed; index < symbols.size(); ++index) {
    const bool ends_chain =
        index + 1 == symbols.size() || GnuBucket(symbols[index + 1]) != GnuBucket(symbols[index]);
    table.U32((GnuHash(symbols[index]->name) & ~1U) | ends_chain);
  }
  return std::move(table).Finish();
}

Buffer SysvHashTable(ElfFormat format, size_t word_size, Symbols symbols) {
  std::vector<uint32_t> words(2 + kBuckets + 1 + symbols.size());
  words[0] = kBuckets;
  words[1] = 1 + symbols.size();
  for (uint32_t index = 1; index <= symbols.size(); ++index) {
    uint32_t& bucket = words[2 + SysvHash(symbols[index - 1]->name) % kBuckets];
    words[2 + kBuckets + index] = std::exchange(bucket, index);
  }
  ByteWriter table(format);
  for (const uint32_t word : words) table.Unsigned(word, word_size);
  return std::move(table).Finish();
}

Buffer VersionDefinitions(ElfFormat format, SymbolTableWriter& table) {
  ByteWriter out(format);
  for (size_t index = 1; index <= kVersionNames.size(); ++index) {
    out.U16(VER_DEF_CURRENT);
    out.U16(index == 1 ? VER_FLG_BASE : 0);
    out.U16(index);
    out.U16(1);  // One name follows.
    out.U32(SysvHash(kVersionNames[index - 1]));
    out.U32(sizeof(Elf64_Verdef));
    out.U32(index == kVersionNames.size() ? 0 : sizeof(Elf64_Verdef) + sizeof(Elf64_Verdaux));
    out.U32(table.AddString(kVersionNames[index - 1]));
    out.U32(0);
  }
  return std::move(out).Finish();
}

Buffer DynamicEntries(const Linked& linked) {
  ByteWriter out(linked.elf.format);
  const auto add = [&](uint64_t tag, uint64_t value) {
    out.Word(tag);
    out.Word(value);
  };
  const auto add_section = [&](const char* name, uint64_t address_tag, uint64_t size_tag = 0) {
    const uint32_t index = linked.IndexOf(name);
    if (index == 0) return false;
    add(address_tag, linked.elf.sections[index].address);
    if (size_tag != 0) add(size_tag, linked.elf.sections[index].size());
    return true;
  };
  add_section(".hash", DT_HASH);
  add_section(".gnu.hash", DT_GNU_HASH);
  add_section(".dynstr", DT_STRTAB, DT_STRSZ);
  add_section(".dynsym", DT_SYMTAB);
  add(DT_SYMENT, linked.elf.format.symbol_size());
  add_section(".gnu.version", DT_VERSYM);
  add_section(".gnu.version_d", DT_VERDEF);
  add(DT_VERDEFNUM, kVersionNames.size());
  if (add_section(".rela.dyn", DT_RELA, DT_RELASZ)) add(DT_RELAENT, sizeof(Elf64_Rela));
  add(DT_NULL, 0);
  return std::move(out).Finish();
}

}  // namespace

void FillDynamicTables(Linked& linked) {
  if (!linked.model.notation.has_dynsym()) return;
  const ElfFormat format = linked.elf.format;
  const bool gnu_hash = linked.model.notation.hash == HashTable::kGnu;
  std::vector<const WrittenSymbol*> symbols;
  for (const WrittenSymbol& symbol : linked.symbols) {
    if (symbol.dynamic) symbols.push_back(&symbol);
  }
  if (gnu_hash) {
    std::ranges::sort(symbols, {}, [](const WrittenSymbol* symbol) {
      return std::pair(GnuBucket(symbol), symbol);
    });
  }

  SymbolTableWriter table(format);
  ByteWriter versions(format);
  versions.U16(VER_NDX_LOCAL);
  for (const WrittenSymbol* symbol : symbols) {
    OutputSymbol entry = symbol->entry;
    entry.name = symbol->name;
    table.Add(entry);
    versions.U16(kVersionIndexes[static_cast<size_t>(symbol->version)]);
  }

  const auto fill = [&](const char* name, Buffer contents, const char* link, uint64_t entry_size,
                        uint32_t info = 0) {
    OutputSection& section = linked.elf.sections[linked.IndexOf(name)];
    section.contents = std::move(contents);
    section.link = link == nullptr ? 0 : linked.IndexOf(link);
    section.entry_size = entry_size;
    section.info = info;
  };
  fill(".gnu.version", std::move(versions).Finish(), ".dynsym", 2);
  fill(".gnu.version_d", VersionDefinitions(format, table), ".dynstr", 0, kVersionNames.size());
  fill(".dynsym", std::move(table.entries), ".dynstr", format.symbol_size(), table.local_count);
  fill(".dynstr", std::move(table.strings), nullptr, 0);
  if (gnu_hash) {
    fill(".gnu.hash", GnuHashTable(format, symbols), ".dynsym", 0);
  } else {
    const size_t word_size = linked.elf.machine == EM_S390 ? format.address_size() : 4;
    fill(".hash", SysvHashTable(format, word_size, symbols), ".dynsym", word_size);
  }
  fill(".dynamic", DynamicEntries(linked), ".dynstr", 2 * format.address_size());
}

}  // namespace sanesym::corpus
