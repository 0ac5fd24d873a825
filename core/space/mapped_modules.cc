#include "core/space/mapped_modules.h"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/file/archive.h"
#include "core/module/header_module.h"

namespace sanesym {
namespace {

std::vector<SearchPath> PlacesOf(const FileIdentity& ran, const LivePaths& live) {
  std::vector<SearchPath> paths;
  paths.reserve(live.paths.size());
  for (const std::string& path : live.paths) paths.push_back({path});
  if (paths.empty()) paths.push_back({ran.path, /*in_sysroot=*/true});
  return paths;
}

Result<std::shared_ptr<const JitModule>> OpenJitFile(ModuleKind kind,
                                                     const Result<MappedFile>& file) {
  SANESYM_TRY(file);
  if (kind == ModuleKind::kJitDump) return JitDumpModule::Open(*file);
  return PerfMapModule::Open(*file);
}

}  // namespace

Bytes OwnVdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The kernel maps the whole file, which ends with its section headers.
  return {reinterpret_cast<const uint8_t*>(header),
          header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
}

FoundModule MappedModules::Load(std::string_view name, Result<OpenedElf> file,
                                const std::string& root) const {
  if (file && depth_ == Depth::kHeaders) {
    const std::lock_guard lock(mutex_);
    return headers_.emplace_back(std::make_shared<const HeaderModule>(*file));
  }
  FileSearch search = finder().search();
  if (search.sysroot.empty() && !root.empty()) {
    search.sysroot = root;
    search.debug_dirs.emplace_back(kSystemDebugDir);
  }
  return OrRefusal(file ? cache_.LoadElf(std::move(*file), search) : std::unexpected(file.error()),
                   name);
}

FoundModule MappedModules::FindFile(const FileIdentity& ran, const LivePaths& live,
                                    std::vector<Attempt>& attempts) const {
  const auto verify = [&](const OpenedElf& found) { return CheckIsProgram(ran, found); };
  const bool is_vdso = ran.path.starts_with("[vdso");
  std::optional<OpenedElf> file;
  if (!is_vdso) {
    file = finder().OpenFirst(PlacesOf(ran, live), verify, attempts);
  } else if (ran.build_id.empty()) {
    return std::unexpected(Refusal(Miss::kNoFile, "the build ID of the vDSO is not known"));
  } else {
    Result<OpenedElf> own = ParseElf(MappedFile::Own({OwnVdso().begin(), OwnVdso().end()}), {});
    const Result<void> verdict = own ? verify(*own) : std::unexpected(own.error());
    attempts.push_back({"the running kernel's vDSO", verdict ? "" : verdict.error().message, true});
    if (verdict) file = std::move(*own);
  }
  if (!file || !HasSymtab(file->elf)) {
    // perf may have kept the file from before it was stripped.
    std::optional<OpenedElf> kept = finder().OpenFirst(
        finder().InPerfsCache(ran.build_id, is_vdso ? "vdso" : "elf"),
        [&](const OpenedElf& found) -> Result<void> {
          if (file && !HasSymtab(found.elf)) return Fail("it is stripped too");
          return verify(found);
        },
        attempts);
    if (kept) file = std::move(kept);
  }
  if (!file) {
    file = finder().OpenFirst(finder().ProgramsByBuildId(ran.build_id, BaseName(ran.path)), verify,
                              attempts);
  }
  if (!file) {
    Refusal refusal = Refusal::After(attempts);
    if (!ran.build_id.empty() && finder().CouldDownload()) refusal.reason += "; try --debuginfod";
    return std::unexpected(std::move(refusal));
  }
  // Its debug link counts from the path that it ran under.
  if (!is_vdso) file->where = {ran.path, /*in_sysroot=*/true};
  return Load(ran.path, std::move(*file), live.root);
}

std::vector<ModuleHandle::Member> MappedModules::FindMembers(const FileIdentity& ran,
                                                             const LivePaths& live) {
  for (const SearchPath& place : PlacesOf(ran, live)) {
    const Result<MappedFile> archive = finder().Open(place);
    if (!archive || !IsZip(archive->bytes()) || !CheckInode(ran, archive->status())) continue;
    std::vector<ModuleHandle::Member> members;
    for (const auto& [name, offset, size] :
         ListStoredElfFiles(archive->bytes()).value_or(std::vector<StoredMember>())) {
      const std::string suffix = fmt::format("{}{}", kMemberSeparator, name);
      FileIdentity member = ran;
      member.path += suffix;
      LivePaths inside = live;
      for (std::string& path : inside.paths) path += suffix;
      members.push_back({&OfFile(std::move(member), std::move(inside)), offset, size});
    }
    return members;
  }
  return {};
}

const ModuleHandle& MappedModules::OfFile(FileIdentity ran, LivePaths live) {
  const bool was_deleted = WithoutDeleted(ran.path) != ran.path;
  ran.path.resize(WithoutDeleted(ran.path).size());
  const std::lock_guard lock(mutex_);
  if (const auto known = files_.find(ran); known != files_.end()) return known->second;
  auto find_members = [this, ran, live] { return FindMembers(ran, live); };
  auto find = [this, ran, was_deleted, live = std::move(live)](std::vector<Attempt>& attempts) {
    FoundModule found = FindFile(ran, live, attempts);
    if (!found && was_deleted && !live.paths.empty()) {
      found.error().reason =
          "the file was deleted or replaced; only root can still read it, if it is ELF";
    }
    return found;
  };
  return files_.try_emplace(ran, ran.path, cache_, std::move(find), std::move(find_members))
      .first->second;
}

const ModuleHandle& MappedModules::OfBytes(std::string name, MappedFile elf) {
  auto find = [this, name, elf = std::move(elf)](std::vector<Attempt>& /*attempts*/) {
    return Load(name, ParseElf(elf, {}), {});
  };
  const std::lock_guard lock(mutex_);
  return others_.emplace_back(std::move(name), cache_, std::move(find));
}

const ModuleHandle& MappedModules::OfJitFile(std::string name, ModuleKind kind,
                                             std::vector<SearchPath> paths, JitVerifier verify) {
  auto find = [this, kind, paths = std::move(paths),
               verify = std::move(verify)](std::vector<Attempt>& attempts) -> FoundModule {
    for (const SearchPath& path : paths) {
      const auto module = OpenJitFile(kind, finder().Open(path));
      const std::string refusal = module ? verify(**module).value_or("") : module.error().message;
      attempts.push_back({finder().Spell(path), refusal, module.has_value()});
      if (refusal.empty()) return cache_.Keep(*module);
    }
    const Refusal refusal = Refusal::After(attempts);
    // Most processes write no perf map, so only the lack of a jitdump is worth a word.
    const bool is_usual = kind == ModuleKind::kPerfMap && refusal.miss == Miss::kNoFile;
    return std::unexpected(
        Refusal(is_usual ? Miss::kNoJitFiles : Miss::kNoJitDump, refusal.reason));
  };
  const std::lock_guard lock(mutex_);
  return others_.emplace_back(std::move(name), cache_, std::move(find));
}

const ModuleHandle& MappedModules::OfJitDump(const ProcessFolder& folder, const MapsLine& line) {
  std::vector<SearchPath> paths;
  for (std::string& path : folder.PathsOf(line).paths) paths.push_back({std::move(path)});
  return OfJitFile(std::string(WithoutDeleted(line.path)), ModuleKind::kJitDump, std::move(paths),
                   [inode = line.inode](const JitModule& dump) -> std::optional<std::string> {
                     if (CompareInodes(inode, dump.file().status().inode) == InodeMatch::kSame)
                       return std::nullopt;
                     return "another file has taken its place";
                   });
}

const ModuleHandle& MappedModules::OfPerfMap(const ProcessFolder& folder, const std::string& path) {
  return OfJitFile(path, ModuleKind::kPerfMap, {{.path = path, .root = folder.root()}},
                   [folder](const JitModule& map) -> std::optional<std::string> {
                     if (!folder.StartedAfter(map.file().status())) return std::nullopt;
                     return "it was left by an earlier process of this ID";
                   });
}

const ModuleHandle& MappedModules::Without(std::string_view name, Refusal refusal) {
  const std::string shown(name.empty() ? "//anon" : name);
  const std::pair key(shown, refusal.reason);
  const std::lock_guard lock(mutex_);
  FoundModule none(std::unexpect, std::move(refusal));
  return refused_.try_emplace(key, shown, std::move(none)).first->second;
}

}  // namespace sanesym
