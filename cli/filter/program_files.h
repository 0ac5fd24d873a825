// Finds the programs and libraries that a log names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/filter/frame_syntax.h"
#include "core/module/elf_module.h"
#include "core/module/module_handle.h"

namespace sanesym::cli {

// One file as the log describes it.
class ProgramFile {
 public:
  ProgramFile(std::string name, ModuleCache& cache, ModuleHandle::Finder finder)
      : handle_(std::move(name), cache, std::move(finder)) {}

  [[nodiscard]] const ModuleHandle& handle() const { return handle_; }
  // For a frame at `runtime`; one that does not say is of the same run as the last. Fails if the
  // file is missing, or has been refuted for that run.
  Result<std::shared_ptr<const ElfModule>> Open(std::optional<uint64_t> runtime);
  // That frame shows that another build ran. A log may hold runs of several builds, which the
  // loader then put at different addresses, so this holds only near the frame.
  std::unexpected<Error> Refute(std::string_view evidence);

 private:
  ModuleHandle handle_;
  uint64_t runtime_ = 0;
  std::map<uint64_t, std::string> refutations_;
};

// The module, or why the handle has none.
Result<std::shared_ptr<const ElfModule>> OpenElfModule(const ModuleHandle& handle);

class ProgramFiles {
 public:
  // `given` are the files that the user has named. Both must outlive this.
  ProgramFiles(ModuleCache& cache, std::span<const std::string> given)
      : cache_(cache), given_(given) {}

  // By the frame's path, build ID and offset in an archive. Valid until the next call.
  ProgramFile& Find(const LoggedFrame& frame);
  // One of given(), for a frame that names no file. Valid until the next call.
  ProgramFile& FindGiven(const std::string& path) { return Find(Wanted{.only_given = path}); }
  [[nodiscard]] std::span<const std::string> given() const { return given_; }

 private:
  struct Wanted {
    friend auto operator<=>(const Wanted&, const Wanted&) = default;

    std::string path;
    std::string longer_path;
    std::vector<uint8_t> build_id;
    std::optional<uint64_t> archive_offset;
    // If set, no other file is tried.
    std::string only_given;
  };

  ProgramFile& Find(Wanted wanted);

  FoundModule Search(const Wanted& wanted, std::vector<Attempt>& attempts) const;
  [[nodiscard]] std::vector<SearchPath> Places(const Wanted& wanted) const;
  [[nodiscard]] SearchPath AsLogged(std::string_view path) const;
  void AddMembers(const SearchPath& archive, const Wanted& wanted,
                  std::vector<SearchPath>& places) const;

  ModuleCache& cache_;
  std::span<const std::string> given_;
  std::map<Wanted, std::unique_ptr<ProgramFile>> files_;
};

}  // namespace sanesym::cli
