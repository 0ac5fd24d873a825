#include "verify/find_tools.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/file/file_status.h"
#include "verify/text.h"

namespace sanesym::verify {
namespace {

constexpr std::string_view kVersionLetters = "0123456789.";

// By the name of its file, which may end in a version, as `llvm-symbolizer-19` and `perf_6.1` do.
Family FamilyOf(std::string_view name) {
  const size_t last = name.find_last_not_of(kVersionLetters);
  if (last != name.npos && (name[last] == '-' || name[last] == '_')) name = name.substr(0, last);
  for (const Family family : {Family::kSanesym, Family::kElfutils, Family::kLlvm, Family::kPerf}) {
    if (name == NameOf(family)) return family;
  }
  return name == "addr2line" || name.ends_with("-addr2line") ? Family::kBinutils : Family::kPlugin;
}

// Such as s390x-linux-gnu-addr2line, but not llvm-addr2line.
bool IsCrossAddr2line(std::string_view name) {
  return name.ends_with("-addr2line") && std::ranges::count(name, '-') > 1;
}

bool IsExecutable(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

// The known tools' files in the order of PATH; within a folder, by name and then version.
std::vector<std::string> ToolsOnPath() {
  std::vector<std::string> paths;
  const char* variable = std::getenv("PATH");
  for (const std::string_view piece : Split(variable != nullptr ? variable : "", ':')) {
    const std::string folder(piece.empty() ? "." : piece);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    const size_t first = paths.size();
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      std::string path = folder + "/" + entry->d_name;
      if (FamilyOf(entry->d_name) != Family::kPlugin && IsExecutable(path))
        paths.push_back(std::move(path));
    }
    std::sort(paths.begin() + first, paths.end(), [](const std::string& a, const std::string& b) {
      return strverscmp(a.c_str(), b.c_str()) < 0;
    });
  }
  return paths;
}

// The first word that looks like a version, or else the first line.
std::string VersionIn(std::string_view banner) {
  constexpr size_t kMaxBytes = 40;
  for (const std::string_view word : WordsOf(banner)) {
    if (kVersionLetters.contains(word[0]) && word.contains('.'))
      return std::string(word.substr(0, kMaxBytes));
  }
  return std::string(banner.substr(0, std::min(banner.find('\n'), kMaxBytes)));
}

class Finder {
 public:
  Finder(ScratchFolder scratch, TimeLimit limit) : scratch_(std::move(scratch)), limit_(limit) {}

  Result<void> AddAll() {
    std::vector<std::string> names = {"sanesym", "addr2line", "eu-addr2line", "llvm-symbolizer"};
    for (const std::string& path : on_path_) {
      if (FamilyOf(BaseName(path)) == Family::kLlvm) names.emplace_back(BaseName(path));
    }
    names.emplace_back("perf");
    for (const std::string& name : names) SANESYM_TRY(AddByName(name));
    return {};
  }

  Result<void> AddWish(const std::string& wish) {
    const Family family = FamilyOf(BaseName(wish));
    if (wish.contains('/')) {
      if (!IsExecutable(wish)) return Fail("{}: not an executable file", wish);
      const Result<bool> added = Add(wish, /*on_path=*/false);
      SANESYM_TRY(added);
      if (!*added) return Fail("{} is sanesym under another name", wish);
      return {};
    }
    if (family == Family::kPlugin) {
      return Fail(
          "there is no tool `{}`; name sanesym, addr2line, eu-addr2line, llvm-symbolizer or perf, "
          "or give a program's path with a slash",
          wish);
    }
    std::vector<std::string> names = {wish};
    // Where only versioned names are installed, the plain one means the newest.
    for (auto path = on_path_.rbegin(); path != on_path_.rend(); ++path) {
      if (wish == NameOf(Family::kLlvm) && FamilyOf(BaseName(*path)) == family)
        names.emplace_back(BaseName(*path));
    }
    for (const std::string& name : names) {
      const Result<bool> added = AddByName(name);
      SANESYM_TRY(added);
      if (*added) return {};
    }
    return Fail("{} is not on PATH{}", wish, passed_over_ ? ", except as a link to sanesym" : "");
  }

  Tools Finish() && { return std::move(tools_); }

 private:
  struct Inspection {
    Family family = Family::kPlugin;
    Executable executable;
    bool is_disguised_sanesym = false;
  };

  // Empty if the program fails, which its first real question will show again.
  Result<std::string> OutputOf(const Executable& executable, const char* option) const {
    Result<Outcome> outcome = Run({executable.path, {executable.typed, option}}, scratch_, limit_);
    SANESYM_TRY(outcome);
    if (outcome->ending != Ending::kExited || outcome->code != 0) return "";
    return std::move(outcome->output);
  }

  Result<Inspection> Inspect(const std::string& path, std::string typed) const {
    Inspection found{FamilyOf(BaseName(typed)), {path, std::move(typed)}};
    const Result<std::string> banner = OutputOf(found.executable, "--version");
    SANESYM_TRY(banner);
    found.executable.version = VersionIn(*banner);
    // As llvm-symbolizer it gives that name first, as LLVM does.
    const bool is_sanesym = banner->starts_with("sanesym") || banner->contains("\nsanesym ");
    found.is_disguised_sanesym = is_sanesym && found.family != Family::kSanesym;
    // Before it is installed, elfutils' program has no prefix.
    if (found.family == Family::kBinutils && banner->contains("elfutils"))
      found.family = Family::kElfutils;
    if (found.family != Family::kBinutils) return found;

    constexpr std::string_view kHeading = "supported targets:";
    const Result<std::string> help = OutputOf(found.executable, "--help");
    SANESYM_TRY(help);
    if (const size_t at = help->find(kHeading); at != std::string::npos) {
      for (const std::string_view format : WordsOf(std::string_view(*help).substr(at)))
        found.executable.formats.emplace_back(format);
    }
    return found;
  }

  Result<bool> AddByName(const std::string& name) {
    if (name == NameOf(Family::kSanesym)) return Add("/proc/self/exe", /*on_path=*/true, name);
    for (const std::string& path : on_path_) {
      if (BaseName(path) != name) continue;
      Result<bool> added = Add(path, /*on_path=*/true);
      if (!added || *added) return added;
    }
    return false;
  }

  // False if it is sanesym in disguise. A program that was added before is not added again.
  Result<bool> Add(const std::string& path, bool on_path, std::string name = {}) {
    if (name.empty()) name = BaseName(path);
    const std::pair identity(FamilyOf(name), RealPath(path));
    if (std::ranges::count(added_, identity) != 0) return true;
    // The kept commands run in another folder, and a bare name might find the disguised one.
    const bool bare = on_path && (identity.first == Family::kSanesym || !passed_over_);
    const std::string folder = std::string(Directory(path));
    Result<Inspection> found = Inspect(path, bare ? name : RealPath(folder) + "/" + name);
    SANESYM_TRY(found);
    passed_over_ |= found->is_disguised_sanesym;
    if (found->is_disguised_sanesym) return false;

    std::vector<Executable> executables = {std::move(found->executable)};
    if (on_path && name == NameOf(found->family) && !executables[0].formats.empty())
      SANESYM_TRY(AddCrossAddr2lines(executables));
    if (std::ranges::any_of(tools_, [&](const auto& tool) { return tool->name() == name; }))
      name = path;
    added_.push_back(identity);
    tools_.push_back(Tool::Create(found->family, std::move(name), std::move(executables)));
    return true;
  }

  Result<void> AddCrossAddr2lines(std::vector<Executable>& executables) const {
    std::vector<std::string> seen = {RealPath(executables[0].path)};
    for (const std::string& path : on_path_) {
      if (!IsCrossAddr2line(BaseName(path)) || std::ranges::count(seen, RealPath(path)) != 0)
        continue;
      seen.push_back(RealPath(path));
      Result<Inspection> found = Inspect(path, std::string(BaseName(path)));
      SANESYM_TRY(found);
      if (!found->is_disguised_sanesym && !found->executable.formats.empty())
        executables.push_back(std::move(found->executable));
    }
    return {};
  }

  ScratchFolder scratch_;
  TimeLimit limit_;
  const std::vector<std::string> on_path_ = ToolsOnPath();
  std::vector<std::pair<Family, std::string>> added_;
  // Whether a link to sanesym has been met.
  bool passed_over_ = false;
  Tools tools_;
};

}  // namespace

Result<Tools> FindTools(std::span<const std::string> wishes, TimeLimit limit) {
  Result<ScratchFolder> scratch = ScratchFolder::Create();
  SANESYM_TRY(scratch);
  Finder finder(std::move(*scratch), limit);
  if (wishes.empty()) SANESYM_TRY(finder.AddAll());
  for (const std::string& wish : wishes) SANESYM_TRY(finder.AddWish(wish));
  return std::move(finder).Finish();
}

}  // namespace sanesym::verify
