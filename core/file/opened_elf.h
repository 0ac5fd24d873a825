#pragma once

#include <string>

#include "core/base/result.h"
#include "core/elf/elf_file.h"
#include "core/file/mapped_file.h"

namespace sanesym {

struct SearchPath {
  std::string path;
  // Whether the path is taken under the sysroot.
  bool in_sysroot = false;
  // Otherwise, a directory that it is taken under and cannot leave, such as a container's root.
  std::string root;
  // Whether it is a file of debuginfod's, which opening it downloads.
  bool on_server = false;
  friend bool operator==(const SearchPath&, const SearchPath&) = default;
};

struct OpenedElf {
  SearchPath where;
  MappedFile mapping;
  ElfFile elf;
  // The path that the user gave, which may be a link to `where`. Empty for any other file.
  std::string given_path;
};

// Takes a file that is compressed as a whole too, as kernel modules are.
Result<OpenedElf> ParseElf(MappedFile file, SearchPath where);
// See MappedFile::Open.
Result<OpenedElf> OpenElf(const std::string& path);

}  // namespace sanesym
