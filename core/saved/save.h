// Makes a saved index, by asking a module at each address where its answer can change. So the rules
// are applied in one place only, and the index says what the module said.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/big_vector.h"
#include "core/base/bytes.h"
#include "core/base/result.h"
#include "core/file/file_finder.h"
#include "core/module/elf_module.h"

namespace sanesym::saved {

// What `sanesym index` shows of one.
struct Summary {
  std::vector<uint8_t> build_id;
  std::string writer;
  // Of the file that it was made from. Known only in the cache.
  std::string path;
  bool is_debug_only = false;
  bool has_symbol_table = false;
  bool has_debug_data = false;
  bool has_damaged_debug_data = false;
  // A .dwo, .dwp or dwz file was not found.
  bool lacks_files = false;
};

Result<Summary> Summarize(Bytes index);

// Checks every page.
Result<void> Verify(Bytes index);

enum class Purpose : uint8_t {
  // The same input gives the same bytes.
  kAnywhere,
  // It also tells which files were read, so that they need not be compared again.
  kCache,
};

// The module must not be one that answers from an index.
Result<BigVector<uint8_t>> Save(const ElfModule& module, Purpose purpose);

// Opens an ELF file and its debug data, whatever the cache holds. The error does not repeat the
// path.
Result<std::unique_ptr<const ElfModule>> OpenOriginal(OpenedElf file, const FileSearch& search);

// Whether the path leads to the module's file or to its debug file.
bool IsInputOf(const ElfModule& module, const std::string& path);

}  // namespace sanesym::saved
