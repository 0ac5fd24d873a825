// The address space of a Linux kernel: its image, its modules and its list of symbols.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/result.h"
#include "core/process/file_cache.h"
#include "core/process/kernel_module.h"
#include "core/process/resolution.h"

namespace sanesym {

// What is known of the kernel that ran. Any part may be missing.
struct KernelDescription {
  // As `uname -r` prints it.
  std::string release;
  std::vector<uint8_t> build_id;
  // A symbol and where it was, which give the KASLR slide. perf names it after "[kernel.kallsyms]".
  std::string anchor = "_text";
  std::optional<RuntimeAddress> anchor_address;
  // Of perf's mapping: that of the code or the data, or else the start of a module.
  std::optional<RuntimeAddress> end;
  std::vector<KernelModule> modules;
  // Files that the user named. Otherwise the usual places are searched, by build ID.
  std::string vmlinux;
  std::string kallsyms;
  // Set if the questions are about the present: the directory that holds proc/ and sys/.
  std::optional<std::string> live_root;
};

// From proc/ and sys/ under `root`, which may be a saved copy of them.
KernelDescription DescribeRunningKernel(const std::string& root = {});

// Any number of threads may ask it.
class Kernel {
 public:
  // Fails if a named file, or a live kernel's kallsyms, cannot be used. Others open on first need.
  // /proc/kallsyms is used only if the running kernel has the described build ID, or without
  // one its release and slide. The cache must outlive the result.
  static Result<Kernel> Open(KernelDescription description, FileCache& files);

  Kernel(Kernel&&) noexcept;
  Kernel& operator=(Kernel&&) noexcept;
  ~Kernel();

  // From vmlinux or the module's file if there is one, else from kallsyms.
  [[nodiscard]] Resolution Lookup(RuntimeAddress address) const;

 private:
  class State;
  explicit Kernel(std::unique_ptr<const State> state);

  std::unique_ptr<const State> state_;
};

}  // namespace sanesym
