#include "cli/open_file.h"

#include <sys/stat.h>

#include <mutex>
#include <set>

#include "cli/io/output.h"
#include "cli/io/typed_address.h"
#include "core/file/archive.h"

namespace sanesym::cli {
namespace {

Result<void> CheckDirectory(std::string_view option, const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return {};
  return Fail("{} {}: not a directory", option, path);
}

bool IsInZip(const std::string& directory) {
  const std::optional<MemberPath> named = MemberPath::Parse(directory);
  const MappedFile archive =
      named ? MappedFile::Open(std::string(named->archive)).value_or(MappedFile()) : MappedFile();
  return IsZip(archive.bytes());
}

// Nanoseconds, or seconds with a fraction as `perf script` prints them.
std::optional<uint64_t> ParseTime(std::string_view text) {
  return text.contains('.') ? ParseSeconds(text) : ParseNumber(text);
}

void ShowDownload(const Download& download) {
  constexpr double kMegabyte = 1e6;
  static std::mutex mutex;
  static std::set<std::string, std::less<>> failures;
  const std::lock_guard lock(mutex);
  std::string text = fmt::format("debuginfod: {}", download.name);
  if (download.received != 0)
    text += fmt::format(": {:.1f} MB", static_cast<double>(download.received) / kMegabyte);
  if (download.total != 0)
    text += fmt::format(" of {:.1f}", static_cast<double>(download.total) / kMegabyte);
  ShowProgress(download.is_over ? "" : text);
  // A server that is down fails alike for every file.
  if (!download.failure.empty() && failures.emplace(download.failure).second)
    Complain(fmt::format("debuginfod: {}: {}", download.name, download.failure));
}

}  // namespace

void AddFileSearch(Arguments& arguments, FileSearch& search) {
  arguments.List("--debug-dir,--debug-file-directory DIR", search.debug_dirs,
                 "Also look for debug files in this directory");
  arguments.Value("--sysroot DIR", search.sysroot,
                  "The root directory of the system that the input came from");
  arguments.Flag("--debuginfod", search.debuginfod,
                 "Download missing files by build ID from the servers in DEBUGINFOD_URLS");
  search.on_download = ShowDownload;
}

void AddTimeOption(Arguments& arguments, std::optional<uint64_t>& time) {
  arguments.Value("--time", time,
                  "For a jitdump: answer for this time on its clock, not for its end", ParseTime);
}

void AddLineBiasOption(Arguments& arguments, std::optional<uint64_t>& bias) {
  arguments.Value("--line-bias", bias,
                  "For a jitdump: take this off each line's address, whatever the evidence shows");
}

Result<void> CheckDirectories(const FileSearch& search) {
  if (!search.sysroot.empty()) SANESYM_TRY(CheckDirectory("--sysroot", search.sysroot));
  for (const std::string& directory : search.debug_dirs) {
    if (!IsInZip(directory)) SANESYM_TRY(CheckDirectory("--debug-dir", directory));
  }
  return {};
}

Result<void> OpenedFile::CheckUnchanged() const {
  if (module != nullptr && !module->HasChanged(ChangeCheck::kBeforeReading)) return {};
  return Fail("{}: {}", handle->name(), Describe(Miss::kFileChanged));
}

const Symbolizer& LastingSymbolizer(const FileSearch& search) {
  static const Symbolizer* const lasting = new Symbolizer(search);
  return *lasting;
}

Result<OpenedFile> OpenFile(const Symbolizer& symbolizer, const std::string& path,
                            std::optional<ModuleKind> kind, std::optional<uint64_t> line_bias) {
  if (line_bias > UINT32_MAX)
    return Fail("--line-bias {:#x}: no function is that large", *line_bias);
  auto handle = symbolizer.Open(path, {kind, line_bias});
  if (!handle) return Fail("{}: {}", path, handle.error().message);
  OpenedFile file{.module = (*handle)->Get(ChangeCheck::kAfterReading)};
  file.handle = std::move(*handle);
  SANESYM_TRY(file.CheckUnchanged());
  return file;
}

void PrintNote(std::string_view path, const std::vector<std::string>& remarks) {
  std::string note;
  for (const std::string& remark : remarks) note += (note.empty() ? "" : "; ") + remark;
  if (!note.empty()) Complain(fmt::format("{}: note: {}", path, note));
}

}  // namespace sanesym::cli
