#include "cli/filter/program_files.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "cli/io/build_id.h"
#include "core/base/text.h"
#include "core/file/archive.h"
#include "core/file/identity.h"
#include "core/module/open_by_build_id.h"

namespace sanesym::cli {
namespace {

// Of files, and of refuted runs of one. An endless log must not take endless memory.
constexpr size_t kMaxRemembered = 4096;

// ThreadSanitizer prints only base names, and glibc the name that a program was started by.
constexpr auto kLibraryDirectories =
    std::to_array<std::string_view>({"/usr/local/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu",
                                     "/usr/lib/aarch64-linux-gnu", "/usr/lib"});
constexpr auto kProgramDirectories =
    std::to_array<std::string_view>({"/usr/local/bin", "/usr/bin", "/usr/sbin"});

// Android writes `ARCHIVE!/MEMBER`, or `ARCHIVE!SONAME`.
std::string_view NameOf(std::string_view path) { return path.substr(path.find_last_of("/!") + 1); }

// `a.debug` and `a.unstripped` may stand for `a`.
bool IsNamedAfter(std::string_view path, std::string_view name) {
  const std::string_view own = BaseName(path);
  return own.starts_with(name) && (own.size() == name.size() || own[name.size()] == '.');
}

}  // namespace

Result<std::shared_ptr<const ElfModule>> OpenElfModule(const ModuleHandle& handle) {
  // The symbolizer makes the costlier check when it is asked.
  if (auto module = handle.As<ElfModule>(ChangeCheck::kAfterReading)) return module;
  return Fail("{}", handle.refusal().value_or(Refusal(Miss::kFileChanged)).reason);
}

Result<std::shared_ptr<const ElfModule>> ProgramFile::Open(std::optional<uint64_t> runtime) {
  runtime_ = runtime.value_or(runtime_);
  Result<std::shared_ptr<const ElfModule>> module = OpenElfModule(handle_);
  if (!module || refutations_.empty()) return module;
  // The build that ran may have been larger.
  constexpr uint64_t kSlack = 16 << 20;
  const uint64_t reach = (*module)->file().bytes().size() + kSlack;
  const auto near = refutations_.lower_bound(runtime_ - std::min(runtime_, reach));
  if (near == refutations_.end() || (near->first > runtime_ && near->first - runtime_ > reach))
    return module;
  return Fail("{}", near->second);
}

std::unexpected<Error> ProgramFile::Refute(std::string_view evidence) {
  if (refutations_.size() == kMaxRemembered) refutations_.clear();
  const std::span<const Attempt> tried = handle_.attempts();
  std::string& reason = refutations_[runtime_];
  reason = fmt::format("{}: {}: {}", tried.empty() ? handle_.name() : tried.back().path,
                       Describe(Miss::kOtherFile), evidence);
  return Fail("{}", reason);
}

ProgramFile& ProgramFiles::Find(const LoggedFrame& frame) {
  return Find(Wanted{std::string(frame.path), std::string(frame.longer_path),
                     ParseBuildId(frame.build_id), frame.archive_offset});
}

ProgramFile& ProgramFiles::Find(Wanted wanted) {
  if (const auto known = files_.find(wanted); known != files_.end()) return *known->second;
  if (files_.size() == kMaxRemembered) files_.clear();
  auto file = std::make_unique<ProgramFile>(
      wanted.path, cache_,
      [this, wanted](std::vector<Attempt>& attempts) { return Search(wanted, attempts); });
  return *(files_[std::move(wanted)] = std::move(file));
}

FoundModule ProgramFiles::Search(const Wanted& wanted, std::vector<Attempt>& attempts) const {
  const FileFinder& finder = cache_.finder();
  const std::vector<SearchPath> places = Places(wanted);
  const auto open_first = [&](const FileFinder::Verifier& verify) -> std::optional<FoundModule> {
    std::optional<OpenedElf> file = finder.OpenFirst(places, verify, attempts);
    if (!file) return std::nullopt;
    return OrRefusal(cache_.LoadElf(std::move(*file), finder.search()), attempts.back().path);
  };
  const auto has_identity = [&](const OpenedElf& found) -> Result<void> {
    if (wanted.path.empty() && wanted.build_id.empty() && found.elf.type() != ET_EXEC)
      return Fail("it is not linked to a fixed address");
    return CheckIdentity({.build_id = wanted.build_id}, found);
  };
  if (std::optional<FoundModule> found = open_first(has_identity)) return *found;
  if (wanted.build_id.empty()) return std::unexpected(Refusal::After(attempts));

  const Result<std::shared_ptr<const Module>> by_id = OpenByBuildId(cache_, wanted.build_id);
  if (by_id) return *by_id;
  // That a file of another name has another ID tells nothing.
  const std::string_view name = NameOf(wanted.path);
  std::erase_if(attempts, [&](const Attempt& tried) { return !IsNamedAfter(tried.path, name); });
  if (finder.search().trust) {
    const auto has_name = [&](const OpenedElf& found) -> Result<void> {
      return IsNamedAfter(found.where.path, name) ? Result<void>() : Fail("it has another name");
    };
    if (std::optional<FoundModule> found = open_first(has_name)) return *found;
  }
  if (std::ranges::any_of(attempts, &Attempt::exists))
    return std::unexpected(Refusal::After(attempts));
  return std::unexpected(Refusal(Miss::kNoFile, by_id.error().message));
}

SearchPath ProgramFiles::AsLogged(std::string_view path) const {
  const bool needs_slash = !path.starts_with('/') && !cache_.finder().search().sysroot.empty();
  return {fmt::format("{}{}", needs_slash ? "/" : "", path), /*in_sysroot=*/true};
}

std::vector<SearchPath> ProgramFiles::Places(const Wanted& wanted) const {
  if (!wanted.only_given.empty()) return {{wanted.only_given}};
  const bool has_id = !wanted.build_id.empty();
  const std::string_view name = NameOf(wanted.path);
  const bool is_in_archive = wanted.archive_offset || wanted.path.contains('!');
  std::vector<SearchPath> places;
  for (const std::string& path : given_) {
    if (has_id || name.empty() || IsNamedAfter(path, name)) places.push_back({path});
    if (!name.empty()) AddMembers({path}, wanted, places);
  }
  if (name.empty()) return places;

  // A miss is reported for the first path, and the longer one is only a guess.
  if (!wanted.longer_path.empty() && cache_.finder().Open(AsLogged(wanted.longer_path)))
    places.push_back(AsLogged(wanted.longer_path));
  places.push_back(AsLogged(wanted.path));
  if (is_in_archive)
    AddMembers(AsLogged(wanted.path.substr(0, wanted.path.find('!'))), wanted, places);
  for (const std::string& directory : cache_.finder().search().debug_dirs) {
    // Android's builds keep unstripped copies in a tree that is laid out like the device.
    if (wanted.path.starts_with('/')) places.push_back({.path = wanted.path, .root = directory});
    places.push_back({fmt::format("{}/{}", directory, name)});
  }
  if (has_id) places.push_back(AsLogged(name));
  if (name != wanted.path) return places;
  // A user's program may well share its name with one of the system's.
  std::span<const std::string_view> directories = kLibraryDirectories;
  if (!name.contains(".so")) directories = std::span(kProgramDirectories).first(has_id ? 3 : 0);
  for (const std::string_view directory : directories)
    places.push_back(AsLogged(fmt::format("{}/{}", directory, name)));
  return places;
}

// An APK may hold a library of one name for each of several machines.
void ProgramFiles::AddMembers(const SearchPath& archive, const Wanted& wanted,
                              std::vector<SearchPath>& places) const {
  const MappedFile file = cache_.finder().Open(archive).value_or(MappedFile());
  if (!IsZip(file.bytes())) return;
  std::vector<StoredMember> members =
      ListStoredElfFiles(file.bytes()).value_or(std::vector<StoredMember>());
  // Android unpacks these when it installs the app, so the log has no offset for them.
  for (std::string& name : FindCompressedMembers(file.bytes(), NameOf(wanted.path)))
    members.push_back({std::move(name)});
  if (wanted.build_id.empty()) {
    const bool has_name = wanted.path.contains('!') || !wanted.archive_offset;
    std::erase_if(members, [&](const StoredMember& member) {
      return (has_name && BaseName(member.name) != NameOf(wanted.path)) ||
             (wanted.archive_offset && member.offset != wanted.archive_offset);
    });
    if (members.size() > 1) return;
  }
  for (const StoredMember& member : members) {
    SearchPath& place = places.emplace_back(archive);
    place.path.append(kMemberSeparator).append(member.name);
  }
}

}  // namespace sanesym::cli
