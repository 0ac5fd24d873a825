#include <unistd.h>

#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "cli/commands.h"
#include "cli/filter/log_filter.h"
#include "cli/io/input.h"
#include "cli/open_file.h"
#include "core/base/text.h"
#include "core/file/archive.h"
#include "core/file/descriptor.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(It reads the backtraces of the sanitizers, of glibc's backtrace_symbols, of the Linux kernel and
of Android's tombstones, and LLVM's symbolizer markup. All other text passes as it is.

Examples:
  ./program 2>&1 | sanesym filter
  sanesym filter --exe build/server < crash.log
  dmesg | sanesym filter --vmlinux vmlinux
  adb logcat | sanesym filter --debug-dir obj/local/arm64-v8a)";

// A mistyped path would otherwise show only as a miss in each frame.
Result<void> CheckFiles(const Symbolizer& symbolizer, const LogOptions& options) {
  if (!options.vmlinux.empty())
    SANESYM_TRY(OpenFile(symbolizer, options.vmlinux, ModuleKind::kElf));
  for (const std::string& path : options.files) {
    const Result<MappedFile> file = MappedFile::Open(path);
    if (!file || !IsZip(file->bytes())) SANESYM_TRY(OpenFile(symbolizer, path, ModuleKind::kElf));
  }
  return {};
}

Result<void> FilterInput(const Symbolizer& symbolizer, const LogOptions& options) {
  constexpr size_t kReadBytes = 1 << 20;
  Output out;
  Result<void> written;
  out.on_large = [&] {
    if (written) written = out.FlushTo(STDOUT_FILENO);
    out.Clear();
  };
  LogFilter filter(symbolizer, options, out);
  const auto buffer = std::make_unique_for_overwrite<char[]>(kReadBytes);
  bool is_utf16 = false;
  for (bool is_first = true; written; is_first = false) {
    const Result<size_t> count = ReadInput(std::span(buffer.get(), kReadBytes));
    SANESYM_TRY(count);
    const std::string_view text(buffer.get(), *count);
    is_utf16 |= is_first && IsUtf16(text);
    text.empty() ? filter.Finish() : filter.Feed(text);
    out.on_large();
    if (text.empty()) break;
  }
  // It has been copied all the same, since a pipe cannot be read again.
  if (written && is_utf16) return Fail("standard input {}", kUtf16Advice);
  return written;
}

}  // namespace

Result<ExitStatus> RunFilter(Words words) {
  LogOptions options;
  FileSearch search;
  Arguments arguments("sanesym filter", "Copies a log, and adds names and lines to its backtraces.",
                      kExamples);
  arguments.List("-e,--exe FILE", options.files,
                 "A program, library, APK or kernel module that is not where the log says");
  arguments.Value("--vmlinux FILE", options.vmlinux, "The kernel's uncompressed image");
  AddFileSearch(arguments, search);
  arguments.Flag("--trust", search.trust, "Use the files whatever speaks against them");
  arguments.Flag("!--no-demangle", options.demangle, "Show names as the file spells them");
  std::string log;
  arguments.Value("LOG", log, "The log; by default standard input");
  if (const auto status = arguments.Parse(words)) return *status;
  if (!log.empty() && log != "-" && std::freopen(log.c_str(), "r", stdin) == nullptr)
    return Fail("{}: {}", log, SystemError().error().message);

  SANESYM_TRY(CheckDirectories(search));
  const Symbolizer& symbolizer = LastingSymbolizer(search);
  SANESYM_TRY(CheckFiles(symbolizer, options));
  SANESYM_TRY(FilterInput(symbolizer, options));
  return kDone;
}

}  // namespace sanesym::cli
