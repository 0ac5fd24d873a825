// The one way from an address to an answer.
//
//   Symbolizer symbolizer;
//   const auto file = symbolizer.Open("/usr/bin/node");
//   if (!file) return Report(file.error().message);
//   symbolizer.Symbolize(**file, addresses, {.lines = true}, [](std::span<const Answer> answers) {
//     for (const Answer& answer : answers) Print(answer.miss ? answer.reason : answer.name);
//   });
//
// Runtime addresses take an AddressSpace, such as a LiveProcess or a Kernel, in place of the file.
//
// Nothing here prints or exits, and any number of threads may ask. If a file changes while it is
// open, its answers are those of the code that was opened, or misses; never a mixture.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/base/address.h"
#include "core/base/result.h"
#include "core/module/module_cache.h"
#include "core/module/module_handle.h"
#include "core/module/open_module.h"
#include "core/space/address_space.h"
#include "core/symbolize/answer.h"

namespace sanesym {

// Gets the answers in their order, one or more of one module at a time. Their lists are valid only
// during the call.
using TakeAnswers = std::function<void(std::span<const Answer>)>;
// The same from any thread and in any order, with the index of the first answer's question.
using TakeAnswersAt = std::function<void(size_t first, std::span<const Answer>)>;

// Whether none of the names and paths in one such batch needs escaping.
inline bool HasPlainText(std::span<const Answer> answers) {
  return answers.front().text != nullptr && answers.front().text->is_plain();
}

class Symbolizer {
 public:
  explicit Symbolizer(FileSearch search = {}, CacheLimits limits = {})
      : modules_(std::move(search), limits) {}

  // For address spaces, which open their modules through it.
  [[nodiscard]] ModuleCache& modules() const { return modules_; }

  // A file that a user names. The error does not repeat the path.
  [[nodiscard]] Result<std::unique_ptr<const ModuleHandle>> Open(
      const std::string& path, const ModuleOptions& options = {}) const;

  void Symbolize(const ModuleHandle& module, std::span<const ElfAddress> addresses,
                 const Query& query, const TakeAnswers& take) const;
  // Only an ELF file has offsets. In any other module, each is a miss.
  void Symbolize(const ModuleHandle& module, std::span<const FileOffset> offsets,
                 const Query& query, const TakeAnswers& take) const;
  void Symbolize(const AddressSpace& space, std::span<const RuntimeAddress> addresses,
                 const Query& query, const TakeAnswers& take) const;
  // For addresses that were located earlier, as a recording's are while its samples pass.
  void Symbolize(std::span<const ModuleAddress> addresses, const Query& query,
                 const TakeAnswers& take) const;
  // The fastest way for addresses of many modules: in order of address, each module is asked once,
  // and threads can share the work. It does not refresh the space.
  void SymbolizeSorted(const AddressSpace& space, std::span<const RuntimeAddress> addresses,
                       const Query& query, const TakeAnswersAt& take) const;

 private:
  mutable ModuleCache modules_;
};

}  // namespace sanesym
