#include "core/perf/identity.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "core/elf/identity.h"

namespace sanesym::perf {
namespace {

bool IsThisHost(const Recording& recording) {
  utsname machine{};
  return uname(&machine) == 0 && recording.host == machine.nodename;
}

// For a stream, which has no build IDs. A release alone may be that of many builds.
bool IsThisKernel(const Recording& recording) {
  utsname machine{};
  return IsThisHost(recording) && uname(&machine) == 0 &&
         recording.kernel_release == machine.release;
}

bool IsSameInode(uint64_t inode, uint64_t generation, const Mapped& mapped) {
  return inode == mapped.inode &&
         (generation == 0 || mapped.generation == 0 || generation == mapped.generation);
}

std::vector<uint8_t> BuildIdOf(const Recording& recording, std::string_view path) {
  const auto found = recording.build_ids.find(path);
  return found == recording.build_ids.end() ? std::vector<uint8_t>() : found->second;
}

}  // namespace

bool IsAnotherFile(const Mapped& mapped, const FileStatus& status) {
  return mapped.inode != 0 && status.device == makedev(mapped.major, mapped.minor) &&
         !IsSameInode(status.inode, status.generation, mapped);
}

Identities::Identities(const Recording& recording, std::span<const Step> steps,
                       std::optional<int64_t> ended)
    : recording_(recording) {
  if (IsThisHost(recording)) ended_ = ended;
  if (recording.build_ids.empty() && IsThisKernel(recording)) {
    if (const Result<ElfFile> vdso = ElfFile::Parse(OwnVdso()))
      vdso_build_id_.assign(BuildId(*vdso).begin(), BuildId(*vdso).end());
  }
  for (const Step& step : steps) {
    const Mapped* mapped = std::get_if<Mapped>(&step.what);
    if (mapped != nullptr && recording.build_ids.contains(mapped->path))
      paths_[mapped->path].last = mapped;
  }
}

bool Identities::WasReplacedWhileRecording(const Mapped& mapped) const {
  // perf links the file into its cache just before it ends, often within one tick of the clock.
  struct stat status{};
  if (!ended_ || stat(mapped.path.c_str(), &status) != 0 ||
      status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec > *ended_) {
    return false;
  }
  const Result<MappedFile> file = MappedFile::Open(mapped.path);
  if (!file || !IsAnotherFile(mapped, file->status())) return false;
  const Result<ElfFile> elf = ElfFile::Parse(file->bytes());
  return elf && IsSameBuildId(BuildIdOf(recording_, mapped.path), BuildId(*elf));
}

FileIdentity Identities::Of(const Mapped& mapped) {
  FileIdentity identity{mapped.path,  mapped.build_id, mapped.major,
                        mapped.minor, mapped.inode,    mapped.generation};
  // A 32-bit process has another vDSO.
  if (identity.build_id.empty() && mapped.path == "[vdso]" &&
      mapped.mapping.start.value > UINT32_MAX)
    identity.build_id = vdso_build_id_;
  const auto found = paths_.find(mapped.path);
  if (!identity.build_id.empty() || found == paths_.end()) return identity;
  PathFacts& facts = found->second;
  if (!facts.replaced) facts.replaced = WasReplacedWhileRecording(*facts.last);
  if (!*facts.replaced && IsSameInode(facts.last->inode, facts.last->generation, mapped))
    identity.build_id = BuildIdOf(recording_, mapped.path);
  return identity;
}

KernelDescription DescribeKernel(const Recording& recording, std::span<const Step> steps) {
  KernelDescription kernel{recording.kernel_release, BuildIdOf(recording, kKernelPath)};
  for (const Step& step : steps) {
    const Mapped* mapped = std::get_if<Mapped>(&step.what);
    if (mapped == nullptr || mapped->mode != Mode::kKernel) continue;
    const std::string& path = mapped->path;
    const Mapping& mapping = mapped->mapping;
    if (path.starts_with(kKernelPath)) {
      if (!mapped->build_id.empty()) kernel.build_id = mapped->build_id;
      // With addresses hidden from it, perf claims nothing or everything from 0. On s390x, though,
      // the text does lie at 0.
      const bool hidden = mapping.offset.value == 0 && mapping.size - 1 >= uint64_t{1} << 62;
      if (hidden || path.size() == kKernelPath.size()) continue;
      kernel.anchor = path.substr(kKernelPath.size());
      kernel.anchor_address = RuntimeAddress(mapping.offset.value);
    } else if (path.starts_with('/') || (path.starts_with('[') && path.ends_with(']'))) {
      const bool has_file = path.starts_with('/');
      kernel.modules.push_back(
          {has_file ? "" : path.substr(1, path.size() - 2), has_file ? path : "",
           mapped->build_id.empty() ? BuildIdOf(recording, path) : mapped->build_id, mapping.start,
           mapping.size});
    }
  }
  return kernel;
}

}  // namespace sanesym::perf
