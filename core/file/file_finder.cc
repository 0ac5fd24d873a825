#include "core/file/file_finder.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/file/identity.h"
#include "core/saved/cache.h"

namespace sanesym {
namespace {

SearchPath Below(const SearchPath& directory, std::string_view rest) {
  std::string_view top = directory.path;
  if (top.ends_with('/')) top.remove_suffix(1);
  return {fmt::format("{}{}{}", top, rest.starts_with('/') ? "" : "/", rest), directory.in_sysroot};
}

SearchPath Beside(const SearchPath& file, std::string_view rest) {
  return {fmt::format("{}{}", Directory(file.path), rest), file.in_sysroot};
}

// The order of debuginfod's own client.
std::string DefaultDebuginfodCache() {
  if (const char* path = secure_getenv("DEBUGINFOD_CACHE_PATH")) return path;
  const char* home = secure_getenv("HOME");
  std::string old_place = fmt::format("{}/.debuginfod_client_cache", home == nullptr ? "" : home);
  if (access(old_place.c_str(), F_OK) == 0) return old_place;
  if (const char* cache = secure_getenv("XDG_CACHE_HOME"))
    return fmt::format("{}/debuginfod_client", cache);
  return home == nullptr ? "" : fmt::format("{}/.cache/debuginfod_client", home);
}

std::string DefaultBuildIdCache() {
  if (const char* path = secure_getenv("PERF_BUILDID_DIR")) return path;
  const char* home = secure_getenv("HOME");
  return home == nullptr ? "" : fmt::format("{}/.debug", home);
}

// perf names a build ID with or without its padding. Linkers make IDs of these lengths.
std::vector<std::string> SpellingsOf(Bytes build_id) {
  std::vector<std::string> spellings;
  for (const size_t size : {build_id.size(), size_t{20}, size_t{16}, size_t{8}}) {
    std::vector<uint8_t> id(build_id.begin(), build_id.end());
    id.resize(size);
    if ((IsSameBuildId(build_id, id) || IsSameBuildId(id, build_id)) && !build_id.empty() &&
        std::ranges::find(spellings, ToHex(id)) == spellings.end()) {
      spellings.push_back(ToHex(id));
    }
  }
  return spellings;
}

bool CanBeFileName(Bytes build_id) { return !build_id.empty() && build_id.size() <= NAME_MAX / 2; }

std::string BuildIdPath(std::string_view hex) {
  return fmt::format(".build-id/{}/{}", hex.substr(0, 2), hex.substr(2));
}

void ReportRefusal(const FileSearch& search, const SearchPath& path, const Error& refusal) {
  if (!path.on_server || !search.on_download) return;
  const std::string failure = "the file was not used: " + refusal.message;
  search.on_download({.name = path.path, .is_over = true, .failure = failure});
}

std::vector<Extent> SectionExtents(const ElfFile& file) {
  std::vector<Extent> extents;
  for (const ElfSection& section : file.sections()) {
    if (section.extent) extents.push_back(*section.extent);
  }
  return extents;
}

Result<void> VerifyDebugFile(const ElfFile& ran, const std::optional<DebugLink>& link,
                             const ElfFile& debug) {
  const Bytes wanted = BuildId(ran);
  const Bytes found = BuildId(debug);
  if (debug.machine() != ran.machine() || debug.is_64_bit() != ran.is_64_bit() ||
      debug.order() != ran.order()) {
    return Fail("it is for another machine");
  }
  if (!wanted.empty() && !found.empty()) {
    if (!std::ranges::equal(wanted, found)) return Fail("its build ID differs");
  } else if (!link) {
    return Fail("it has no build ID");
  } else if (DebugLinkCrc(debug.bytes()) != link->crc) {
    return Fail("its checksum differs from the debug link's");
  }
  if (ran.type() == ET_REL && SectionExtents(ran) != SectionExtents(debug)) {
    return Fail("its sections differ");
  }
  return {};
}

}  // namespace

FileFinder::FileFinder(FileSearch search, FileWatch* watch)
    : search_(std::move(search)), watch_(watch) {
  // /proc/PID/root reads as a link to "/", wherever it leads.
  if (!search_.sysroot.empty() && !search_.sysroot.starts_with("/proc/")) {
    search_.sysroot = RealPath(search_.sysroot);
  }
  if (search_.sysroot == "/") search_.sysroot.clear();
  if (!search_.debuginfod_cache) search_.debuginfod_cache = DefaultDebuginfodCache();
  if (!search_.build_id_cache) search_.build_id_cache = DefaultBuildIdCache();
  for (const std::string& directory : search_.debug_dirs) roots_.push_back({directory});
  roots_.push_back({std::string(kSystemDebugDir), /*in_sysroot=*/true});
}

SearchPath FileFinder::Resolve(const std::string& path) const {
  std::string real = RealPath(path);
  if (!real.starts_with(search_.sysroot + "/")) return {std::move(real)};
  return {real.substr(search_.sysroot.size()), /*in_sysroot=*/true};
}

SearchPath FileFinder::Resolve(const SearchPath& path) const {
  const std::string root = path.in_sysroot ? search_.sysroot : "";
  const SearchPath real = Resolve(root + path.path);
  return real.in_sysroot || root.empty() ? real : path;
}

std::vector<SearchPath> FileFinder::ByBuildId(Bytes build_id) const {
  if (!CanBeFileName(build_id)) return {};
  const std::string hex = ToHex(build_id);
  std::vector<SearchPath> paths;
  paths.reserve(roots_.size() + 1);
  for (const SearchPath& root : roots_) paths.push_back(Below(root, BuildIdPath(hex) + ".debug"));
  if (!search_.debuginfod_cache->empty())
    paths.push_back(Below({*search_.debuginfod_cache}, hex + "/debuginfo"));
  return paths;
}

std::vector<SearchPath> FileFinder::ProgramsByBuildId(Bytes build_id, std::string_view name) const {
  if (!CanBeFileName(build_id)) return {};
  std::vector<SearchPath> paths = InPerfsCache(build_id, "elf");
  for (const std::string& hex : SpellingsOf(build_id)) {
    for (const SearchPath& root : roots_) {
      paths.push_back(Below(root, BuildIdPath(hex)));
      paths.push_back(Below(root, BuildIdPath(hex) + ".debug"));
    }
    // Fedora's packages link their programs here.
    paths.push_back({"/usr/lib/" + BuildIdPath(hex), /*in_sysroot=*/true});
    if (search_.debuginfod_cache->empty()) continue;
    for (const char* leaf : {"/executable", "/debuginfo"})
      paths.push_back(Below({*search_.debuginfod_cache}, hex + leaf));
  }
  std::ranges::move(InPerfsCache(build_id, "debug"), std::back_inserter(paths));
  for (const std::string& directory : search_.debug_dirs) {
    if (name.empty()) break;
    paths.push_back(Below({directory}, name));
    paths.push_back(Below({directory}, fmt::format("{}.debug", name)));
  }
  AddServer(build_id, ServedFile::kProgram, paths);
  for (const std::string& hex : SpellingsOf(build_id)) {
    if (std::string index = saved::PathInCache(hex); !index.empty())
      paths.push_back({std::move(index)});
  }
  return paths;
}

void FileFinder::AddServer(Bytes build_id, ServedFile kind, std::vector<SearchPath>& paths) const {
  if (!search_.debuginfod || !CanBeFileName(build_id)) return;
  for (const std::string& hex : SpellingsOf(build_id)) {
    paths.push_back({.path = hex + (kind == ServedFile::kProgram ? "/executable" : "/debuginfo"),
                     .on_server = true});
  }
}

std::vector<SearchPath> FileFinder::ByName(std::string_view named,
                                           const SearchPath& referrer) const {
  if (named.size() >= PATH_MAX) return {};
  std::vector<SearchPath> paths;
  if (named.starts_with('/')) {
    paths.push_back({std::string(named), /*in_sysroot=*/true});
  } else if (referrer.in_sysroot || search_.sysroot.empty()) {
    paths.push_back(Beside(referrer, named));
  }
  paths.push_back(Beside(referrer, BaseName(named)));
  for (const std::string& directory : search_.debug_dirs) {
    const std::string_view rest = named.substr(std::min(kSystemDebugDir.size(), named.size()));
    if (named.starts_with(kSystemDebugDir) && rest.starts_with('/') && !rest.contains("/../")) {
      paths.push_back(Below({directory}, rest));
    }
    paths.push_back(Below({directory}, BaseName(named)));
  }
  return paths;
}

std::vector<SearchPath> FileFinder::InPerfsCache(Bytes build_id, std::string_view leaf) const {
  std::vector<SearchPath> paths;
  if (search_.build_id_cache->empty()) return paths;
  for (const std::string& hex : SpellingsOf(build_id)) {
    paths.push_back({fmt::format("{}/{}/{}", *search_.build_id_cache, BuildIdPath(hex), leaf)});
  }
  return paths;
}

std::string FileFinder::EntryInPerfsCache(std::string_view path, Bytes build_id) const {
  if (search_.build_id_cache->empty() || path.contains("/../")) return {};
  for (const std::string& hex : SpellingsOf(build_id)) {
    std::string folder = fmt::format("{}{}/{}/", *search_.build_id_cache, path, hex);
    if (access(folder.c_str(), F_OK) == 0) return folder;
  }
  return {};
}

Result<MappedFile> FileFinder::Open(const SearchPath& path) const {
  return MappedFile::Open(path.path, path.in_sysroot ? search_.sysroot : path.root);
}

Result<OpenedElf> FileFinder::OpenElf(const SearchPath& path) const {
  if (path.on_server) {
    const Result<std::string> fetched = FetchFromDebuginfod(path.path, search_.on_download);
    SANESYM_TRY(fetched);
    Result<OpenedElf> opened = OpenElf({*fetched});
    if (!opened) ReportRefusal(search_, path, opened.error());
    return opened;
  }
  Result<MappedFile> file = Open(path);
  SANESYM_TRY(file);
  return ParseElf(std::move(*file), path);
}

std::string FileFinder::Spell(const SearchPath& path) const {
  if (path.on_server) return "debuginfod:" + path.path;
  return (path.in_sysroot ? search_.sysroot : path.root) + path.path;
}

std::optional<OpenedElf> FileFinder::OpenFirst(std::span<const SearchPath> paths,
                                               const Verifier& verify,
                                               std::vector<Attempt>& attempts) const {
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (std::find(paths.begin(), path, *path) != path) continue;
    Result<OpenedElf> opened = OpenElf(*path);
    const Result<void> verdict = opened ? verify(*opened) : std::unexpected(opened.error());
    attempts.push_back({Spell(*path), verdict ? "" : verdict.error().message, opened.has_value()});
    if (!verdict) {
      if (opened) ReportRefusal(search_, *path, verdict.error());
      continue;
    }
    if (watch_ != nullptr && !watch_->Add(opened->mapping)) {
      opened = ParseElf(opened->mapping.Copy(), opened->where);
      if (!opened) continue;
    }
    // Relative names inside the file count from where it really is, not from a link to it.
    opened->where = Resolve(opened->where);
    return std::move(*opened);
  }
  return std::nullopt;
}

void FileFinder::AddLinkedPaths(const SearchPath& file, std::string_view name,
                                std::vector<SearchPath>& paths) const {
  paths.push_back(Beside(file, name));
  paths.push_back(Beside(file, fmt::format(".debug/{}", name)));
  for (const SearchPath& root : roots_) {
    paths.push_back(Below(root, Beside(file, name).path));
    paths.push_back(Below(root, name));
  }
}

std::optional<OpenedElf> FileFinder::FindDebugFile(const OpenedElf& ran,
                                                   std::vector<Attempt>& attempts) const {
  const std::optional<DebugLink> link = ReadDebugLink(ran.elf);
  const Bytes build_id = BuildId(ran.elf);
  std::vector<SearchPath> paths = ByBuildId(build_id);
  if (!ran.where.path.empty() && (link || !build_id.empty())) {
    std::vector<SearchPath> places{ran.where};
    // The user may have named a symbolic link, or gone through one.
    if (std::error_code error; !ran.given_path.empty()) {
      const std::string given = std::filesystem::absolute(ran.given_path, error).lexically_normal();
      if (given != Spell(ran.where)) places.push_back({given});
    }
    for (const SearchPath& place : places) {
      const std::string_view name = BaseName(place.path);
      AddLinkedPaths(place, link ? std::string(BaseName(link->name)) : std::string(name) + ".debug",
                     paths);
      // A copy from before it was stripped, as Android's builds keep one.
      for (const std::string& directory : search_.debug_dirs) {
        if (!build_id.empty()) paths.push_back(Below({directory}, name));
      }
    }
    std::erase(paths, ran.where);
  }
  std::ranges::move(InPerfsCache(build_id, "debug"), std::back_inserter(paths));
  AddServer(build_id, ServedFile::kDebugFile, paths);
  // A file with symbols alone is taken only if none has DWARF.
  bool would_add_symbols = false;
  const auto open_first = [&](bool needs_dwarf) {
    return OpenFirst(
        paths,
        [&](const OpenedElf& found) -> Result<void> {
          const ElfFile& debug = found.elf;
          SANESYM_TRY(VerifyDebugFile(ran.elf, link, debug));
          const bool adds_symbols = HasSymtab(debug) && !HasSymtab(ran.elf);
          would_add_symbols |= adds_symbols;
          if (needs_dwarf ? HasDwarf(debug) : adds_symbols) return {};
          return Fail("it has no {}", needs_dwarf ? "DWARF" : "symbols to add");
        },
        attempts);
  };
  std::optional<OpenedElf> found = open_first(/*needs_dwarf=*/true);
  if (found || !would_add_symbols) return found;
  return open_first(/*needs_dwarf=*/false);
}

}  // namespace sanesym
