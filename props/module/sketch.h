// Small ELF files that a test spells out section by section, and ways to ask about them.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/elf/writer.h"
#include "core/file/output_directory.h"
#include "props/symbolized_image.h"

namespace sanesym::props {

using ElfModulePointer = std::shared_ptr<const ElfModule>;

inline constexpr uint64_t kCode = SHF_ALLOC | SHF_EXECINSTR;
inline constexpr ElfAddress kText(0x1000);

struct Sketch {
  // Its first section is code at kText.
  static Sketch Program(std::vector<OutputSymbol> symbols) {
    Sketch sketch{.symbols = std::move(symbols)};
    sketch.elf.Add({.name = ".text", .flags = kCode, .address = kText.value, .zeros = 0x100});
    return sketch;
  }

  void AddText(std::string name, std::string_view text, uint64_t flags = 0) {
    elf.Add({.name = std::move(name), .flags = flags, .contents = {text.begin(), text.end()}});
  }

  void AddBuildId(std::string_view id) {
    elf.Add({.name = ".note.gnu.build-id",
             .type = SHT_NOTE,
             .contents = EncodeNote(elf.format, "GNU", NT_GNU_BUILD_ID, AsBytes(id)),
             .alignment = 4});
  }

  // A small file is copied when it is opened, so only a larger one can change under its reader.
  void PadToBeMapped() { elf.Add({.name = ".padding", .zeros = 100'000}); }

  [[nodiscard]] Buffer Write() const {
    OutputElf whole = elf;
    SymbolTableWriter table(elf.format);
    for (const bool local : {true, false}) {
      for (const OutputSymbol& symbol : symbols) {
        if ((symbol.binding == STB_LOCAL) == local) table.Add(symbol);
      }
    }
    if (!symbols.empty()) whole.AddSymtab(std::move(table));
    for (OutputSection& section : whole.sections) {
      if (section.type == SHT_SYMTAB) section.type = table_type;
    }
    return WriteElf(whole).value();
  }

  OutputElf elf;
  std::vector<OutputSymbol> symbols;
  uint32_t table_type = SHT_SYMTAB;
};

inline OutputSymbol Function(std::string_view name, uint64_t offset = 0, uint64_t size = 16,
                             uint8_t binding = STB_GLOBAL) {
  return {name, kText.value + offset, size, STT_FUNC, binding, 0, 1};
}

inline OutputSymbol File(std::string_view name) {
  return {.name = name, .type = STT_FILE, .binding = STB_LOCAL, .reserved_index = SHN_ABS};
}

// It borrows the bytes.
inline ElfModulePointer ModuleOf(Bytes bytes, std::optional<int64_t> index_budget = {}) {
  return std::make_shared<const ElfModule>(Image::FromBytes(bytes, index_budget).value());
}

// The lists of an answer live until the next question.
class Asker {
 public:
  Answer operator()(const Module& module, ElfAddress address, const Query& query = {}) {
    Answer answer;
    lists_.Clear();
    module.Lookup({&address, 1}, query, lists_, {&answer, 1});
    return answer;
  }

 private:
  ListArena lists_;
};

class FolderTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  // A file that is there keeps its inode.
  std::string Put(const std::string& name, Bytes bytes) const {
    const std::filesystem::path path = folder_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    EXPECT_TRUE(WriteFile(folder_ + "/new", bytes));
    std::filesystem::copy_file(folder_ + "/new", path,
                               std::filesystem::copy_options::overwrite_existing);
    return path;
  }

  std::string folder_ = testing::TempDir() + "/modules" + std::to_string(getpid());
  ModuleCache cache_{{.debuginfod_cache = "", .build_id_cache = ""}};
  Asker ask_;
};

}  // namespace sanesym::props
