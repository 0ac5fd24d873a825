// Stands for a module whether or not it is open. The module is found when it is first needed, and
// found again after the cache has dropped it or its file has changed. It must then describe the
// same code, so that one handle never answers for two builds.
#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/adjust/layout.h"
#include "core/base/lazy.h"
#include "core/base/miss.h"
#include "core/file/file_finder.h"
#include "core/module/module_cache.h"

namespace sanesym {

// Why there is no module.
struct Refusal {
  explicit Refusal(Miss why) : miss(why), reason(Describe(why)) {}
  Refusal(Miss why, std::string text) : miss(why), reason(std::move(text)) {}

  // From a search that found nothing. That another file lies somewhere tells more than that some
  // place is empty.
  static Refusal After(std::span<const Attempt> attempts);

  Miss miss;
  std::string reason;
};

using FoundModule = std::expected<std::shared_ptr<const Module>, Refusal>;

// For a file that was found but cannot be loaded. `path`, if given, goes in front of the error.
FoundModule OrRefusal(Result<std::shared_ptr<const Module>> loaded, std::string_view path);

// Thread-safe.
class ModuleHandle {
 public:
  // Adds the files that it tries to the list.
  using Finder = std::function<FoundModule(std::vector<Attempt>&)>;

  // An ELF file inside an archive, from which a process can map it.
  struct Member {
    const ModuleHandle* module;
    uint64_t offset, size;
  };
  // Gives them in order of their offsets, and none for a file that is no archive.
  using MemberFinder = std::function<std::vector<Member>()>;

  // `name` is what answers call the module. The cache must outlive the handle.
  ModuleHandle(std::string name, ModuleCache& cache, Finder finder, MemberFinder find_members = {})
      : name_(std::move(name)),
        cache_(&cache),
        finder_(std::move(finder)),
        find_members_(std::move(find_members)) {}
  // For a module that is always open, or for memory that has none.
  ModuleHandle(std::string name, FoundModule fixed)
      : name_(std::move(name)),
        finder_([fixed = std::move(fixed)](std::vector<Attempt>&) { return fixed; }) {}
  ModuleHandle(std::string name, Refusal refusal)
      : ModuleHandle(std::move(name), FoundModule(std::unexpect, std::move(refusal))) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  // These three tell of the first search, and stay as they are.
  [[nodiscard]] const std::optional<Refusal>& refusal() const { return First().refusal; }
  [[nodiscard]] std::span<const Attempt> attempts() const { return First().attempts; }
  // Unset unless it is an ELF file.
  [[nodiscard]] const std::optional<Layout>& layout() const { return First().layout; }

  // Null unless the file is an archive with an ELF file at this offset.
  [[nodiscard]] const Member* MemberAt(FileOffset offset) const;

  // Null if it was refused, or if its file has become another.
  [[nodiscard]] std::shared_ptr<const Module> Get(
      ChangeCheck check = ChangeCheck::kBeforeReading) const;
  // Null also if the module is of another class.
  template <typename Kind>
  [[nodiscard]] std::shared_ptr<const Kind> As(
      ChangeCheck check = ChangeCheck::kBeforeReading) const {
    return std::dynamic_pointer_cast<const Kind>(Get(check));
  }

 private:
  struct Outcome {
    std::optional<Refusal> refusal;
    std::vector<Attempt> attempts;
    std::optional<Layout> layout;
    std::string fingerprint;
  };

  const Outcome& First() const {
    return first_.Get([&] { return Find(); });
  }
  Outcome Find() const;

  std::string name_;
  ModuleCache* cache_ = nullptr;
  Finder finder_;
  MemberFinder find_members_;
  Lazy<Outcome> first_;
  Lazy<std::vector<Member>> members_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Module> module_;
};

}  // namespace sanesym
