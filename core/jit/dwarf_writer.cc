#include "core/jit/dwarf_writer.h"

#include <dwarf.h>

#include <map>
#include <utility>
#include <vector>

#include "core/jit/dwarf_encoding.h"

namespace sanesym {
namespace {

constexpr uint16_t kDwarfVersion = 4;
constexpr uint8_t kUnitEntry = 1;
constexpr uint8_t kFunctionEntry = 2;

// An empty name would end the table of files.
std::string_view FileName(std::string_view file) { return file.empty() ? "??" : file; }

// The files of a line program, numbered from 1 as they appear.
class FileNumbers {
 public:
  uint32_t Get(std::string_view file) {
    // Most entries repeat the file, and many share its very bytes.
    if (last_number_ != 0 && last_.size() == file.size() &&
        (last_.data() == file.data() || last_ == file)) {
      last_ = file;
      return last_number_;
    }
    const auto [place, is_new] = numbers_.try_emplace(file, names_.size() + 1);
    if (is_new) names_.push_back(file);
    last_ = file;
    return last_number_ = place->second;
  }

  [[nodiscard]] std::span<const std::string_view> names() const { return names_; }

 private:
  std::map<std::string_view, uint32_t> numbers_;
  std::vector<std::string_view> names_;
  std::string_view last_;
  uint32_t last_number_ = 0;
};

Buffer LineProgram(const FunctionWithLines& function, ElfFormat format, FileNumbers& files) {
  ByteWriter out(format);
  PutSetAddress(format, function.start.value, out);
  uint64_t offset = 0;
  int64_t line = 1;
  uint32_t file = 1;
  const auto advance_to = [&](uint64_t next) {
    out.U8(DW_LNS_advance_pc);
    PutUleb(next - std::exchange(offset, next), out);
  };
  // Code before the first row has no line, just as code after a row of line 0.
  bool has_line = false;
  for (const SourceLine& next : function.lines) {
    if (next.line == 0 && !has_line) continue;
    const uint32_t next_file = next.line == 0 ? file : files.Get(next.file);
    if (has_line && next.line == line && next_file == file) continue;
    if (next_file != file) {
      out.U8(DW_LNS_set_file);
      PutUleb(file = next_file, out);
    }
    advance_to(next.offset);
    out.U8(DW_LNS_advance_line);
    PutSleb(next.line - std::exchange(line, next.line), out);
    out.U8(DW_LNS_copy);
    has_line = line != 0;
  }
  advance_to(function.size);
  PutBytes({0, 1, DW_LNE_end_sequence}, out);
  return std::move(out).Finish();
}

Buffer LineSection(ElfFormat format, const FileNumbers& files, Bytes program) {
  ByteWriter header(format);
  // Instructions of one byte, one operation each, all statements; then the base and range of the
  // special opcodes, which are not used.
  PutBytes({1, 1, 1, 0, 1}, header);
  PutStandardOpcodes(header);
  header.U8(0);  // No directories.
  for (const std::string_view file : files.names()) {
    header.CString(FileName(file));
    PutBytes({0, 0, 0}, header);  // No directory, time or size.
  }
  header.U8(0);

  ByteWriter body(format);
  body.U16(kDwarfVersion);
  body.Append(WithLength(format, std::move(header)));
  body.Append(program);
  return WithLength(format, std::move(body));
}

Buffer AbbreviationSection() {
  // clang-format off
  return {kUnitEntry, DW_TAG_compile_unit, DW_CHILDREN_yes,
          DW_AT_name, DW_FORM_string,
          DW_AT_low_pc, DW_FORM_addr,
          DW_AT_high_pc, DW_FORM_udata,
          DW_AT_stmt_list, DW_FORM_sec_offset,
          0, 0,
          kFunctionEntry, DW_TAG_subprogram, DW_CHILDREN_no,
          DW_AT_name, DW_FORM_string,
          DW_AT_low_pc, DW_FORM_addr,
          DW_AT_high_pc, DW_FORM_udata,
          0, 0,
          0};
  // clang-format on
}

Buffer InfoSection(const FunctionWithLines& function, ElfFormat format, std::string_view file) {
  ByteWriter body(format);
  const auto put_entry = [&](uint8_t abbreviation, std::string_view name) {
    body.U8(abbreviation);
    body.CString(name);
    body.Word(function.start.value);
    PutUleb(function.size, body);
  };
  body.U16(kDwarfVersion);
  body.U32(0);  // The offset of the abbreviations.
  body.U8(format.address_size());
  put_entry(kUnitEntry, file);
  body.U32(0);  // The offset of the line table.
  put_entry(kFunctionEntry, function.name);
  body.U8(0);
  return WithLength(format, std::move(body));
}

// elfutils finds a unit by this section alone.
Buffer AddressRangeSection(const FunctionWithLines& function, ElfFormat format) {
  ByteWriter body(format);
  body.U16(2);  // This section's version, in DWARF 2 to 5.
  body.U32(0);  // The offset of the unit.
  body.U8(format.address_size());
  body.U8(0);   // No segments.
  body.U32(0);  // Pads the header to a multiple of two addresses.
  for (const uint64_t word : {function.start.value, function.size, uint64_t{0}, uint64_t{0}})
    body.Word(word);
  return WithLength(format, std::move(body));
}

}  // namespace

void AddDwarf(const FunctionWithLines& function, OutputElf& elf) {
  FileNumbers files;
  const Buffer program = LineProgram(function, elf.format, files);
  const std::string_view unit_name = FileName(files.names().empty() ? "" : files.names().front());
  elf.Add({.name = ".debug_abbrev", .contents = AbbreviationSection()});
  elf.Add({.name = ".debug_info", .contents = InfoSection(function, elf.format, unit_name)});
  elf.Add({.name = ".debug_aranges", .contents = AddressRangeSection(function, elf.format)});
  elf.Add({.name = ".debug_line", .contents = LineSection(elf.format, files, program)});
}

}  // namespace sanesym
