#include "core/process/file_cache.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/text.h"
#include "core/elf/identity.h"

namespace sanesym {
namespace {

constexpr size_t kPaddedBuildIdBytes = 20;

std::string DefaultBuildIdCache() {
  if (const char* path = std::getenv("PERF_BUILDID_DIR")) return path;
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : fmt::format("{}/.debug", home);
}

bool IsZero(uint8_t byte) { return byte == 0; }

}  // namespace

std::string_view WithoutDeleted(std::string_view path) {
  constexpr std::string_view kSuffix = " (deleted)";
  if (path.ends_with(kSuffix)) path.remove_suffix(kSuffix.size());
  return path;
}

bool IsSameBuildId(Bytes recorded, Bytes actual) {
  if (actual.empty() || recorded.size() != kPaddedBuildIdBytes) {
    return !actual.empty() && std::ranges::equal(recorded, actual);
  }
  const size_t common = std::min(actual.size(), recorded.size());
  return std::ranges::equal(recorded.first(common), actual.first(common)) &&
         std::ranges::all_of(recorded.subspan(common), IsZero);
}

Result<void> CheckIdentity(const FileIdentity& ran, const OpenedElf& found) {
  if (!ran.build_id.empty()) {
    if (IsSameBuildId(ran.build_id, BuildId(found.elf))) return {};
    return Fail("it is not the file that ran: its build ID differs");
  }
  if (ran.inode == 0) return {};
  const FileStatus& status = found.mapping.status();
  // On overlayfs and btrfs, stat gives a made-up device of major 0 that no mapping ever shows.
  const bool same_device =
      major(status.device) == 0 || status.device == makedev(ran.device_major, ran.device_minor);
  if (status.inode != ran.inode || !same_device) {
    return Fail("it is not the file that ran: its device or inode differs");
  }
  if (ran.generation != 0 && status.generation != 0 && ran.generation != status.generation) {
    return Fail("it is not the file that ran: its inode was reused");
  }
  if (!ran.doubt.empty()) return Fail("{}", ran.doubt);
  return {};
}

Bytes OwnVdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The kernel maps the whole file, which ends with its section headers.
  return {reinterpret_cast<const uint8_t*>(header),
          header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
}

void FileHunt::Try(const std::string& path, const std::string& root, const Verifier& verify) {
  if (!found()) Consider(root + path, OpenElf(path, root), verify);
}

void FileHunt::TryBytes(const std::string& label, Bytes bytes, const Verifier& verify) {
  if (found()) return;
  Consider(label, ParseElf(MappedFile::Own({bytes.begin(), bytes.end()}), {}), verify);
}

void FileHunt::TryForSymbols(const std::string& path, const Verifier& verify) {
  if (!file_ || file_->elf.FindSectionOfType(SHT_SYMTAB) != nullptr) return;
  Result<OpenedElf> fuller = OpenElf(path);
  if (fuller && fuller->elf.FindSectionOfType(SHT_SYMTAB) != nullptr)
    Consider(path, std::move(fuller), verify);
}

void FileHunt::Rename(SearchPath where) {
  if (file_) file_->where = std::move(where);
}

void FileHunt::Consider(std::string label, Result<OpenedElf> opened, const Verifier& verify) {
  const Result<void> verdict = opened ? verify(*opened) : std::unexpected(opened.error());
  attempts_.push_back(
      {std::move(label), verdict ? "" : verdict.error().message, opened.has_value()});
  if (verdict) {
    file_ = std::move(*opened);
  } else if (refusal_.empty() || (opened && !met_another_file_)) {
    // That another file lies there tells more than that some place is empty.
    refusal_ = fmt::format("{}: {}", attempts_.back().path, attempts_.back().refusal);
    met_another_file_ = opened.has_value();
  }
}

CachedFile::Outcome CachedFile::Open() const {
  FileHunt hunt;
  finder_(hunt);
  Outcome outcome{.attempts = std::move(hunt.attempts_)};
  if (!hunt.file_) {
    outcome.refusal = hunt.refusal_.empty() ? "the file was not found" : std::move(hunt.refusal_);
  } else if (const auto& loaded = cache_.Load(std::move(*hunt.file_))) {
    outcome.image = &(*loaded)->image;
    outcome.lines = &(*loaded)->lines;
  } else {
    outcome.refusal = fmt::format("{}: {}", path_, loaded.error().message);
  }
  return outcome;
}

FileCache::FileCache(FileSearch search) : search_(std::move(search)) {
  if (!search_.build_id_cache) search_.build_id_cache = DefaultBuildIdCache();
  if (search_.debug.sysroot == "/") search_.debug.sysroot.clear();
}

const CachedFile& FileCache::Get(FileIdentity identity) {
  identity.path.resize(WithoutDeleted(identity.path).size());
  if (std::ranges::all_of(identity.build_id, IsZero)) identity.build_id.clear();
  if (!identity.build_id.empty() || !search_.debug.sysroot.empty()) {
    identity = {std::move(identity.path), std::move(identity.build_id)};
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = by_identity_.try_emplace(std::move(identity));
  if (is_new) {
    const FileIdentity& key = entry->first;
    entry->second =
        &files_.emplace_back(*this, key.path, [this, &key](FileHunt& hunt) { Find(key, hunt); });
  }
  return *entry->second;
}

const CachedFile& FileCache::Add(std::string path, CachedFile::Finder finder) {
  const std::lock_guard lock(mutex_);
  return files_.emplace_back(*this, std::move(path), std::move(finder));
}

std::vector<std::string> FileCache::InBuildIdCache(Bytes build_id, std::string_view leaf) const {
  std::vector<std::string> paths;
  if (!search_.build_id_cache || search_.build_id_cache->empty()) return paths;
  // The entry is named by the ID with or without its padding. Linkers make IDs of these lengths.
  for (const size_t size : {build_id.size(), kPaddedBuildIdBytes, size_t{16}, size_t{8}}) {
    std::vector<uint8_t> id(build_id.begin(), build_id.end());
    id.resize(size);
    if (!IsSameBuildId(build_id, id) && !IsSameBuildId(id, build_id)) continue;
    const std::string hex = ToHex(id);
    std::string path = fmt::format("{}/.build-id/{}/{}/{}", *search_.build_id_cache,
                                   hex.substr(0, 2), hex.substr(2), leaf);
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
  }
  return paths;
}

void FileCache::Find(const FileIdentity& identity, FileHunt& hunt) const {
  const auto verify = [&](const OpenedElf& found) -> Result<void> {
    SANESYM_TRY(CheckIdentity(identity, found));
    if (found.elf.is_debug_only()) return Fail("it is only a debug file");
    return {};
  };
  const bool is_vdso = identity.path.starts_with("[vdso");
  if (is_vdso && identity.build_id.empty()) {
    return hunt.GiveUp("the build ID of the vDSO is not known");
  }
  if (is_vdso) {
    hunt.TryBytes("the running kernel's vDSO", OwnVdso(), verify);
  } else {
    hunt.Try(identity.path, search_.debug.sysroot, verify);
  }
  for (const std::string& path : InBuildIdCache(identity.build_id, is_vdso ? "vdso" : "elf")) {
    hunt.found() ? hunt.TryForSymbols(path, verify) : hunt.Try(path, {}, verify);
  }
  if (!is_vdso) hunt.Rename({identity.path, /*in_sysroot=*/true});
}

const Result<std::unique_ptr<FileCache::Loaded>>& FileCache::Load(OpenedElf file) {
  const FileStatus status = file.mapping.status();
  std::unique_lock lock(mutex_);
  const auto& slot = loaded_[{status, status.inode == 0 ? ++files_without_inode_ : 0}];
  lock.unlock();
  return slot.Get([&]() -> Result<std::unique_ptr<Loaded>> {
    Result<Image> image = Image::Open(std::move(file), {.debug = search_.debug});
    SANESYM_TRY(image);
    return std::make_unique<Loaded>(std::move(*image));
  });
}

}  // namespace sanesym
