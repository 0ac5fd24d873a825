// A generated image with chosen fields corrupted. The input is kCorruptions records that each pick
// a table, an entry, a field and a change, and then the generator's choices.
#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "core/elf/elf_file.h"
#include "corpus/generator.h"
#include "corpus/link.h"
#include "fuzz/any_elf.h"
#include "fuzz/require.h"

namespace sanesym::fuzz {
namespace {

constexpr size_t kCorruptions = 5;
constexpr size_t kCorruptionBytes = 12;

// Entries of one kind, somewhere in the file.
struct Table {
  uint64_t offset = 0;
  uint64_t size = 0;
  // The sizes of an entry's fields, one digit each.
  std::string_view fields;
  // Damage in here must never cost the whole file.
  bool is_expendable = true;

  [[nodiscard]] uint64_t FieldOffset(size_t field) const {
    uint64_t total = 0;
    for (const char digit : fields.substr(0, field)) total += digit - '0';
    return total;
  }
  [[nodiscard]] uint64_t entry_size() const { return FieldOffset(fields.size()); }
  [[nodiscard]] uint64_t count() const { return size / entry_size(); }
};

std::string_view FieldsOf(const OutputSection& section, bool wide) {
  switch (section.type) {
    case SHT_SYMTAB:
    case SHT_DYNSYM:
      return wide ? "411288" : "444112";
    case SHT_STRTAB:
      return "1";
    case SHT_GNU_versym:
      return "2";
    case SHT_DYNAMIC:
    case SHT_REL:
    case SHT_RELA:
      return wide ? "8" : "4";
    default:
      return section.name == ".opd" ? "8" : "4";
  }
}

std::vector<Table> TablesOf(const corpus::Linked& linked) {
  const ElfFormat format = linked.elf.format;
  const bool wide = format.is_64_bit;
  const Result<ElfFile> file = ElfFile::Parse(linked.bytes);
  Require(file.has_value(), "a generated image opens");
  ByteReader header(linked.bytes, format.order);
  header.Seek(wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
  const uint64_t section_headers = header.Unsigned(format.address_size());

  std::vector<Table> tables = {
      {0, format.HeadersSize(0), wide ? "4111182248884222222" : "4111182244444222222", false},
      {format.HeadersSize(0),
       format.HeadersSize(file->program_headers().size()) - format.HeadersSize(0),
       wide ? "44888888" : "44444444", false},
      {section_headers, file->sections().size() * (wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)),
       wide ? "4488884488" : "4444444444", false},
  };
  for (size_t index = 0; index < linked.elf.sections.size(); ++index) {
    const OutputSection& section = linked.elf.sections[index];
    const std::optional<uint64_t> offset =
        file->sections().empty() ? section.offset : file->sections()[index].offset.value;
    if (offset && !section.contents.empty() && (section.flags & SHF_EXECINSTR) == 0) {
      tables.push_back({*offset, section.contents.size(), FieldsOf(section, wide)});
    }
  }
  std::erase_if(tables, [](const Table& table) { return table.count() == 0; });
  return tables;
}

class Corrupter {
 public:
  explicit Corrupter(const corpus::Linked& linked)
      : bytes_(linked.bytes), format_(linked.elf.format), tables_(TablesOf(linked)) {}

  void Apply(ByteReader& choices) {
    const Table& table = tables_[choices.U8() % tables_.size()];
    const uint8_t entry = choices.U8();
    const size_t field = choices.U8() % table.fields.size();
    const uint8_t change = choices.U8();
    const uint64_t number = choices.U64();
    const size_t size = table.fields[field] - '0';
    const auto place = [&](uint64_t index) {
      return table.offset + index % table.count() * table.entry_size();
    };
    const uint64_t at = place(entry) + table.FieldOffset(field);
    const uint64_t old = Read(at, size);
    const uint64_t neighbour = Read(place(number) + table.FieldOffset(field), size);
    const uint64_t little = SignExtend(number >> 8 & 0xff, 8);
    const std::array<uint64_t, 9> values = {
        old,
        number,
        old + little,
        little,
        little - old,
        bytes_.size() + little,
        neighbour + little,
        old ^ uint64_t{1} << number % (size * 8),
        (uint64_t{1} << number % (size * 8)) + little,
    };
    if (const size_t pick = change % (values.size() + 1); pick < values.size()) {
      Write(at, size, values[pick]);
    } else if (place(entry) != place(number)) {
      std::swap_ranges(&bytes_[place(entry)], &bytes_[place(entry)] + table.entry_size(),
                       &bytes_[place(number)]);
    }
    must_open_ &= table.is_expendable || change == 0;
  }

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] bool must_open() const { return must_open_; }

 private:
  [[nodiscard]] uint64_t Read(uint64_t at, size_t size) const {
    return ByteReader(bytes().subspan(at), format_.order).Unsigned(size);
  }

  void Write(uint64_t at, size_t size, uint64_t value) {
    ByteWriter encoded(format_);
    encoded.Unsigned(value, size);
    std::ranges::copy(std::move(encoded).Finish(), &bytes_[at]);
  }

  Buffer bytes_;
  ElfFormat format_;
  std::vector<Table> tables_;
  bool must_open_ = true;
};

void Check(Bytes input) {
  ByteReader reader(input, std::endian::little);
  const Bytes corruptions = reader.Take(kCorruptions * kCorruptionBytes);
  corpus::Model model = corpus::Generate(reader.Take(reader.remaining()));
  // 65,000 more sections would cost a hundred other inputs. A corrupted count reaches that code.
  model.notation.extended_section_numbers = false;
  const Result<corpus::Linked> linked = corpus::Link(std::move(model));
  Require(linked.has_value(), "a generated model links");

  Corrupter corrupter(*linked);
  for (ByteReader choices(corruptions, std::endian::little); !choices.empty();) {
    corrupter.Apply(choices);
  }
  const bool opened = CheckAnyElf(corrupter.bytes(), corruptions);
  Require(opened || !corrupter.must_open(), "a damaged table costs only itself");
}

}  // namespace
}  // namespace sanesym::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sanesym::fuzz::Check({data, size});
  return 0;
}
