// Finds the modules that processes have mapped or written, whether they still run or were recorded.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/file/identity.h"
#include "core/module/jit_modules.h"
#include "core/module/module_handle.h"
#include "core/space/process_folder.h"

namespace sanesym {

// The vDSO that the running kernel gave this process. Empty if there is none.
Bytes OwnVdso();

// How much of an ELF file is opened.
enum class Depth : uint8_t {
  // An ElfModule.
  kSymbols,
  // A HeaderModule.
  kHeaders,
};

// Thread-safe. Nothing is opened until a handle is used, and handles live as long as this does.
class MappedModules {
 public:
  // Gives the reason, if there is one, why a jitdump or perf map is not the process's.
  using JitVerifier = std::function<std::optional<std::string>(const JitModule&)>;

  explicit MappedModules(ModuleCache& cache, Depth depth = Depth::kSymbols)
      : cache_(cache), depth_(depth) {}

  [[nodiscard]] const FileFinder& finder() const { return cache_.finder(); }

  // An ELF file, from its path, from the running process, or from perf's cache. The vDSO needs its
  // build ID, and may come from the running kernel too. For a zip archive, the handle has members.
  const ModuleHandle& OfFile(FileIdentity ran, LivePaths live = {});
  const ModuleHandle& OfBytes(std::string name, MappedFile elf);
  // The first of the paths that has a file of this kind and passes `verify`.
  const ModuleHandle& OfJitFile(std::string name, ModuleKind kind, std::vector<SearchPath> paths,
                                JitVerifier verify);
  // Those of a running process.
  const ModuleHandle& OfJitDump(const ProcessFolder& folder, const MapsLine& line);
  const ModuleHandle& OfPerfMap(const ProcessFolder& folder, const std::string& path);
  // For memory that has no module, or whose file is in doubt.
  const ModuleHandle& Without(std::string_view name, Refusal refusal);

 private:
  FoundModule FindFile(const FileIdentity& ran, const LivePaths& live,
                       std::vector<Attempt>& attempts) const;
  std::vector<ModuleHandle::Member> FindMembers(const FileIdentity& ran, const LivePaths& live);
  FoundModule Load(std::string_view name, Result<OpenedElf> file, const std::string& root) const;

  ModuleCache& cache_;
  Depth depth_;
  mutable std::mutex mutex_;
  // They are too small to be worth a place in the cache.
  mutable std::vector<std::shared_ptr<const Module>> headers_;
  std::map<FileIdentity, ModuleHandle> files_;
  std::map<std::pair<std::string, std::string>, ModuleHandle> refused_;
  std::deque<ModuleHandle> others_;
};

}  // namespace sanesym
