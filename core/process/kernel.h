// The address space of a Linux kernel: its image, its modules and its list of symbols.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/result.h"
#include "core/process/file_cache.h"
#include "core/process/resolution.h"

namespace sanesym {

struct KernelModule {
  // As the kernel spells it, without brackets. If empty, it is taken from the path.
  std::string name;
  // Empty if unknown.
  std::string path;
  std::vector<uint8_t> build_id;
  // As /proc/modules and perf give them.
  RuntimeAddress start;
  uint64_t size = 0;
  // From /sys/module/NAME/sections. Without them, only code is placed, by the kernel's rule.
  std::map<std::string, uint64_t, std::less<>> sections;
};

// What is known of the kernel that ran. Any part may be missing.
struct KernelDescription {
  // As `uname -r` prints it.
  std::string release;
  std::vector<uint8_t> build_id;
  // A symbol and where it was, which give the KASLR slide. perf names it after "[kernel.kallsyms]".
  std::string anchor = "_text";
  std::optional<RuntimeAddress> anchor_address;
  std::vector<KernelModule> modules;
  // Files that the user named. Otherwise the usual places are searched, by build ID.
  std::string vmlinux;
  std::string kallsyms;
};

// From /proc and /sys.
KernelDescription DescribeRunningKernel();

// Any number of threads may ask it.
class Kernel {
 public:
  // Fails only if a file that the user named cannot be used; other files are opened on first need.
  // /proc/kallsyms is used only if the running kernel has the described build ID. The cache must
  // outlive the result.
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
