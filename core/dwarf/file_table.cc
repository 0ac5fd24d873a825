#include "core/dwarf/file_table.h"

#include <algorithm>
#include <cstring>

#include "core/base/limits.h"
#include "core/dwarf/unit.h"

namespace sanesym::dwarf {
namespace {

enum Content : uint16_t { kPathContent = 1, kDirectoryContent = 2, kLlvmSourceContent = 0x2001 };

std::string_view Bounded(const char* text) {
  if (text == nullptr) return {};
  return {text, strnlen(text, kMaxSourcePathBytes + 1)};
}

// The file may have been compiled on Windows.
bool IsAbsolute(std::string_view path) {
  return path.starts_with('/') || path.starts_with("\\\\") ||
         (path.size() > 2 && path[1] == ':' && (path[2] == '\\' || path[2] == '/'));
}

}  // namespace

FileTable::FileTable(const Unit& unit)
    : debug_file_(&unit.file()),
      compilation_directory_(unit.RawText(unit.root()[Field::kCompDir])) {
  const Value offset = unit.root()[Field::kStmtList];
  if (!offset) return;
  const ByteReader start = unit.file().ReaderAt(Section::kLine, offset.number);
  const std::optional<LineHeader> header = LineHeader::Read(start, unit.encoding());
  if (header && unit.budget().Spend(header->directories_and_files.size())) {
    ByteReader reader(header->directories_and_files, start.order());
    const bool sound = header->encoding.version < 5
                           ? ReadOldLists(reader)
                           : ReadList(reader, *header, unit, directories_) &&
                                 ReadList(reader, *header, unit, files_);
    if (sound) return;
  }
  files_.clear();
  unit.NoteDamage("list of source files");
}

bool FileTable::ReadOldLists(ByteReader reader) {
  directories_.push_back({.name = compilation_directory_});
  for (std::string_view name = reader.CString(); !name.empty(); name = reader.CString()) {
    directories_.push_back({.name = &name.front()});
  }
  files_.emplace_back();
  for (std::string_view name = reader.CString(); !name.empty(); name = reader.CString()) {
    files_.push_back({.name = &name.front(), .directory = reader.Uleb()});
    reader.Uleb();  // The file's time.
    reader.Uleb();  // Its size.
  }
  return reader.ok();
}

bool FileTable::ReadList(ByteReader& reader, const LineHeader& header, const Unit& unit,
                         std::vector<File>& list) {
  struct Column {
    uint64_t content;
    Form form;
  };
  std::vector<Column> columns(reader.U8());
  for (Column& column : columns) {
    column.content = reader.Uleb();
    column.form = DescribeForm(reader.Uleb(), header.encoding);
  }
  std::erase_if(columns, [](const Column& column) { return column.form.width == 0; });
  const uint64_t count = reader.Uleb();
  if (count > reader.remaining()) return false;
  list.resize(count);
  for (File& file : list) {
    for (const Column& column : columns) {
      const Value value = ReadValue(reader, column.form, header.encoding);
      if (!reader.ok()) return false;
      if (column.content == kDirectoryContent) file.directory = value.number;
      if (column.content != kPathContent && column.content != kLlvmSourceContent) continue;
      (column.content == kPathContent ? file.name : file.text) =
          value.meaning == Meaning::kInlineString
              ? &AsText(header.directories_and_files)[value.number]
              : unit.RawText(value);
    }
  }
  return reader.ok();
}

std::string_view FileTable::Path(uint64_t number) const {
  if (number >= files_.size() || number == kUnknown) return {};
  const File& file = files_[number];
  const std::string* path = __atomic_load_n(&file.path, __ATOMIC_ACQUIRE);
  if (path == nullptr) {
    path = &debug_file_->KeepPath(Join(file));
    __atomic_store_n(&file.path, path, __ATOMIC_RELEASE);
  }
  return *path;
}

SourceFile FileTable::Describe(std::string_view path) const {
  SourceFile described;
  if (!directories_.empty()) described.compilation_directory = Bounded(directories_[0].name);
  for (size_t number = 0; number < files_.size() && described.text.empty(); ++number) {
    if (files_[number].text != nullptr && Path(number) == path)
      described.text = files_[number].text;
  }
  return described;
}

std::string FileTable::Join(const File& file) const {
  const bool has_directory = file.directory < directories_.size();
  // Directory 0 is the compilation directory itself.
  const std::string_view parts[] = {
      Bounded(file.directory != 0 || !has_directory ? compilation_directory_ : nullptr),
      Bounded(has_directory ? directories_[file.directory].name : nullptr), Bounded(file.name)};
  const size_t length = parts[0].size() + parts[1].size() + parts[2].size();
  std::string path;
  if (parts[2].empty() || length > kMaxSourcePathBytes) return path;
  path.reserve(length + 2);
  for (const std::string_view part : parts) {
    if (IsAbsolute(part)) path.clear();
    if (!part.empty() && !path.empty() && !path.ends_with('/')) path += '/';
    path += part;
  }
  return path;
}

}  // namespace sanesym::dwarf
