// The one place that opens files which an input names.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/elf/elf_file.h"
#include "core/file/opened_elf.h"

namespace sanesym {

// Where to look for debug files. Nothing is ever downloaded.
struct DebugSearch {
  // The root of the system that the file came from. Paths inside inputs cannot leave it.
  std::string sysroot;
  // Searched before /usr/lib/debug, and laid out like it or flat.
  std::vector<std::string> debug_dirs;
  // Unset: where the environment tells debuginfod's client to keep it. Empty: none.
  std::optional<std::string> debuginfod_cache;
};

struct Attempt {
  std::string path;
  // Why the file was not used. Empty if it was.
  std::string refusal;
  // Whether an ELF file lies there at all.
  bool exists = false;
};

class DebugFinder {
 public:
  // Fails with the reason unless the file is the one that is wanted.
  using Verifier = std::function<Result<void>(const ElfFile&)>;

  explicit DebugFinder(DebugSearch search);

  // A path that the user gave, with its links resolved.
  [[nodiscard]] SearchPath Resolve(const std::string& path) const;

  // The same for a path of a search, as far as that stays under the sysroot.
  [[nodiscard]] SearchPath Resolve(const SearchPath& path) const;

  [[nodiscard]] std::vector<SearchPath> ByBuildId(Bytes build_id) const;
  // For a path that is written inside the file `referrer`, such as that of a .dwo or dwz file.
  [[nodiscard]] std::vector<SearchPath> ByName(std::string_view named,
                                               const SearchPath& referrer) const;

  // The first of the paths that is a regular ELF file and passes `verify`.
  std::optional<OpenedElf> OpenFirst(std::span<const SearchPath> paths, const Verifier& verify,
                                     std::vector<Attempt>& attempts) const;

  // By build ID, then by debug link. The build ID must match, or without one the link's checksum.
  std::optional<OpenedElf> FindDebugFile(const OpenedElf& ran,
                                         std::vector<Attempt>& attempts) const;

 private:
  DebugSearch search_;
  // The debug directories, then the system's.
  std::vector<SearchPath> roots_;
};

}  // namespace sanesym
