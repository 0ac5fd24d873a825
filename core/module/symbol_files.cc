#include "core/module/symbol_files.h"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "core/adjust/architecture.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/elf/records.h"
#include "core/elf/symbol_table.h"

namespace sanesym {
namespace {

constexpr uint32_t kMaxScans = 4;
constexpr size_t kLongestUsualFile = 128;
// More symbols than this at one address, or made to collide, are left without a file.
constexpr size_t kMaxProbes = 64;

size_t SlotOf(uint64_t start, size_t probe, size_t slot_count) {
  return ((start * kGoldenRatio >> 32) + probe) & (slot_count - 1);
}

// Folded code may have one name from several files.
class Agreement {
 public:
  void Add(std::string_view file) { file_ = !file_ || *file_ == file ? file : std::string_view(); }
  [[nodiscard]] std::string_view file() const { return file_.value_or(std::string_view()); }

 private:
  std::optional<std::string_view> file_;
};

}  // namespace

std::optional<SymbolTable> FullTableOf(const Image& image) {
  for (const OpenedElf* file : {&image.file(), image.debug_file()}) {
    Damage reported_elsewhere;
    auto table = file == nullptr ? std::nullopt : FindSymtab(file->elf, reported_elsewhere);
    if (!table) continue;
    if (file != &image.file()) table->shift = PrelinkShift(image.file().elf, file->elf);
    return table;
  }
  return std::nullopt;
}

void SymbolFiles::Scan(Table& table, const auto& visit) const {
  constexpr size_t kLongestFile = 4096;
  const std::optional<SymbolTable> symbols = FullTableOf(image_);
  if (!symbols) return;
  const ElfFile& file = *symbols->file;
  table.strings = AsText(symbols->strings);
  const std::vector<uint64_t> placed =
      file.type() == ET_REL ? SymbolAddresses(*symbols, 0) : std::vector<uint64_t>();
  const uint64_t isa_bit = ArchitectureOf(file).isa_bit;
  // The section's header counts the local symbols, which come first.
  const size_t count = std::min<size_t>(file.FindSectionOfType(SHT_SYMTAB)->info, symbols->size());
  size_t index = 0;
  const auto take = [&](const Elf64_Sym& symbol) {
    const uint64_t value = placed.empty() ? symbol.st_value : placed[index++];
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FILE) {
      table.files.push_back(StringAt(table.strings, symbol.st_name, kLongestFile));
    } else if (!table.files.back().empty() && ELF64_ST_BIND(symbol.st_info) == STB_LOCAL &&
               // A hidden symbol was global, and linkers put it after any file's.
               ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT) {
      const uint64_t start = type == STT_FUNC ? value & ~isa_bit : value;
      visit(Local{start + symbols->shift, symbol.st_name,
                  static_cast<uint32_t>(table.files.size() - 1)});
    }
  };
  ForEachRecord<Elf64_Sym>(file, symbols->entries.first(count * RecordSize<Elf64_Sym>(file)), take);
  // gold puts all that a version script made local after the last file's symbols, with no mark.
  if (IsLinkedByGold(file)) table.files.back() = {};
}

bool SymbolFiles::NamesItsAddress(const Local& local, const Table& table) const {
  const std::optional<Symbol> symbol = image_.symbols().Find(ElfAddress(local.start));
  return symbol && symbol->start.value == local.start &&
         symbol->name() == StringAt(table.strings, local.name, kMaxNameBytes);
}

std::string_view SymbolFiles::ByScanning(ElfAddress start, const Module& owner) const {
  Table table;
  Scan(table, [&](const Local& local) {
    if (local.start == start.value && table.slots.size() < kMaxProbes) table.slots.push_back(local);
  });
  Agreement agreement;
  for (const Local& local : table.slots) {
    if (NamesItsAddress(local, table)) agreement.Add(table.files[local.file]);
  }
  const std::string_view file = owner.text().Keep(agreement.file(), /*demangle=*/false);
  return owner.HasChanged(ChangeCheck::kAfterReading) ? std::string_view() : file;
}

SymbolFiles::Table SymbolFiles::Build(const Module& owner) const {
  Table table;
  BigVector<Local> locals;
  Scan(table, [&](const Local& local) { locals.push_back(local); });
  table.slots.assign(std::bit_ceil(locals.size() * 2), Local{});
  table.verdicts = std::vector<std::atomic<Verdict>>(table.slots.size());
  for (const Local& local : locals) {
    for (size_t probe = 0; probe < kMaxProbes; ++probe) {
      Local& slot = table.slots[SlotOf(local.start, probe, table.slots.size())];
      if (slot.file != 0) continue;
      slot = local;
      break;
    }
  }
  // Names may share their bytes, so their copies could outgrow the file.
  size_t room = table.strings.size();
  for (std::string_view& file : table.files) {
    if (file.size() > kLongestUsualFile && file.size() > room) file = {};
    room -= std::min(room, file.size());
    file = owner.text().Keep(file, /*demangle=*/false);
  }
  if (owner.HasChanged(ChangeCheck::kAfterReading)) std::ranges::fill(table.files, "");
  return table;
}

std::string_view SymbolFiles::At(ElfAddress start, const Module& owner) const {
  if (scans_.load(std::memory_order_relaxed) < kMaxScans) {
    scans_.fetch_add(1, std::memory_order_relaxed);
    return ByScanning(start, owner);
  }
  const Table& table = table_.Get([&] { return Build(owner); });
  Agreement agreement;
  for (size_t probe = 0; probe < kMaxProbes; ++probe) {
    const size_t slot = SlotOf(start.value, probe, table.slots.size());
    const Local& local = table.slots[slot];
    if (local.file == 0) break;
    if (local.start != start.value) continue;
    std::atomic<Verdict>& verdict = table.verdicts[slot];
    if (verdict == kNotCompared) {
      const bool is_same =
          NamesItsAddress(local, table) && !owner.HasChanged(ChangeCheck::kAfterReading);
      verdict = is_same ? kSameName : kOtherName;
    }
    if (verdict == kSameName) agreement.Add(table.files[local.file]);
  }
  return agreement.file();
}

}  // namespace sanesym
