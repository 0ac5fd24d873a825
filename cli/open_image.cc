#include "cli/open_image.h"

#include <sys/stat.h>

#include <algorithm>

#include "cli/io/input.h"

namespace sanesym::cli {
namespace {

Result<void> CheckDirectory(std::string_view option, const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return {};
  return Fail("{} {}: not a directory", option, path);
}

}  // namespace

Extent FocusOn(std::span<const std::string> arguments,
               std::optional<uint64_t> (*parse)(std::string_view)) {
  const std::vector<std::string> lines =
      arguments.empty() ? PeekAtWholeInput() : std::vector<std::string>();
  const std::span<const std::string> typed_addresses = arguments.empty() ? lines : arguments;
  Extent focus{kAllAddresses.last, kAllAddresses.first};
  for (const std::string& typed : typed_addresses) {
    const std::optional<uint64_t> address = parse(typed);
    if (!address) return kAllAddresses;
    focus = {std::min(focus.first, ElfAddress(*address)),
             std::max(focus.last, ElfAddress(*address))};
  }
  return typed_addresses.empty() ? kAllAddresses : focus;
}

void AddDebugSearch(Arguments& arguments, DebugSearch& search) {
  arguments.List("--debug-dir,--debug-file-directory DIR", search.debug_dirs,
                 "Also look for debug files in this directory");
  arguments.Value("--sysroot DIR", search.sysroot,
                  "The root directory of the system that the input came from");
}

Result<void> CheckDirectories(const DebugSearch& search) {
  if (!search.sysroot.empty()) SANESYM_TRY(CheckDirectory("--sysroot", search.sysroot));
  for (const std::string& directory : search.debug_dirs) {
    SANESYM_TRY(CheckDirectory("--debug-dir", directory));
  }
  return {};
}

Result<Image> OpenImage(const std::string& path, const OpenOptions& options) {
  SANESYM_TRY(CheckDirectories(options.debug));
  Result<Image> image = Image::Open(path, options);
  if (!image) return Fail("{}: {}", path, image.error().message);
  return image;
}

}  // namespace sanesym::cli
