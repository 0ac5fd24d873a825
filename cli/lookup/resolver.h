#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/lookup/reply.h"
#include "cli/open_jit.h"
#include "core/base/result.h"
#include "core/file/debug_finder.h"

namespace sanesym::cli {

struct LookupOptions {
  std::string path;
  // Empty if they come from standard input.
  std::vector<std::string> addresses;
  ReplyStyle style;
  bool lines = true;
  bool explain = false;
  DebugSearch debug;
  JitOptions jit;
  // In place of FILE.
  std::optional<uint64_t> pid;
  bool kernel = false;
  // The files of --kernel, if they are named.
  std::string vmlinux;
  std::string kallsyms;
};

// Answers for one kind of FILE.
class Resolver {
 public:
  virtual ~Resolver() = default;

  // Prints one reply for each question, in order. Threads call this at once, each with its own
  // printer.
  virtual void Resolve(std::span<const uint64_t> questions, ReplyPrinter& printer) = 0;
};

Result<std::unique_ptr<Resolver>> OpenElfResolver(const LookupOptions& options);
Result<std::unique_ptr<Resolver>> OpenJitDumpResolver(const InputFile& file,
                                                      const LookupOptions& options);
Result<std::unique_ptr<Resolver>> OpenPerfMapResolver(const InputFile& file,
                                                      const LookupOptions& options);
Result<std::unique_ptr<Resolver>> OpenKallsymsResolver(const InputFile& file,
                                                       const LookupOptions& options);
Result<std::unique_ptr<Resolver>> OpenProcessResolver(uint64_t pid, const LookupOptions& options);
Result<std::unique_ptr<Resolver>> OpenKernelResolver(const LookupOptions& options);

}  // namespace sanesym::cli
