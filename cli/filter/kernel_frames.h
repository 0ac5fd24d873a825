// From a place that the kernel printed to one in vmlinux or a module's file. Names and offsets need
// no KASLR slide. The printed size picks among equal names, and shows up a file of another build.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/filter/frame_place.h"
#include "cli/filter/module_tree.h"
#include "cli/filter/oops_syntax.h"
#include "core/base/result.h"
#include "core/module/module_handle.h"
#include "core/space/kernel.h"
#include "core/symbolize/symbolizer.h"

namespace sanesym::cli {

class KernelFrames {
 public:
  // `vmlinux` may be empty. `given` are other files that the user has named, and must outlive this.
  KernelFrames(const Symbolizer& symbolizer, std::string vmlinux,
               std::span<const std::string> given);

  // The places that follow are of this kernel.
  void SetKernel(const KernelHeading& heading);
  // They must come in their order. A place is valid until the next call.
  Result<FramePlace> Locate(KernelPlace place);

 private:
  // vmlinux, or one module.
  struct Source {
    KernelModule module;
    std::unique_ptr<const ModuleHandle> handle;
    // The paths that have turned out to be of another build, with the evidence.
    std::map<std::string, std::string> refuted;
  };

  Source& SourceOf(const KernelPlace& place);
  const ModuleHandle& HandleOf(Source& source);
  [[nodiscard]] bool IsExact(const KernelPlace& place);
  FoundModule FindVmlinux(const Source& source, std::vector<Attempt>& attempts);
  FoundModule FindModule(const Source& source, std::vector<Attempt>& attempts);
  [[nodiscard]] Result<void> CheckVmlinux(const OpenedElf& found) const;
  FoundModule OpenFirst(const Source& source, std::span<const SearchPath> paths,
                        const FileFinder::Verifier& verify, std::vector<Attempt>& attempts) const;

  const Symbolizer& symbolizer_;
  ModuleCache& cache_;
  std::span<const std::string> given_;
  ModuleTree tree_;
  KernelDescription kernel_;
  std::string build_number_;
  // By the module's name, which is empty for vmlinux.
  std::map<std::string, Source, std::less<>> sources_;
  std::string program_counter_;
  bool follows_exception_entry_ = false;
};

}  // namespace sanesym::cli
