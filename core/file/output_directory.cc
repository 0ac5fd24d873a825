#include "core/file/output_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "core/file/descriptor.h"

namespace sanesym {
namespace {

std::unexpected<Error> FailAt(const std::string& path, int cause) {
  return Fail("{}: {}", path, std::generic_category().message(cause));
}

std::string TemporaryFor(const std::string& path) {
  return fmt::format("{}.{}.part", path, getpid());
}

// The faster way, which leaves no part of a file behind even if the process is killed. It needs
// /proc and a file system that has files without a name.
bool WriteThenLink(const std::string& directory, const std::string& path, Bytes contents,
                   mode_t mode) {
  const Descriptor file(open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (!file) return false;
  const auto link_as = [source = fmt::format("/proc/self/fd/{}", file.get())](const auto& name) {
    return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (!WriteAll(file.get(), contents)) return false;
  if (link_as(path)) return true;
  // Only a rename replaces a file with no moment in which there is none.
  if (errno != EEXIST) return false;
  const std::string temporary = TemporaryFor(path);
  if (!link_as(temporary)) return false;
  if (std::rename(temporary.c_str(), path.c_str()) == 0) return true;
  unlink(temporary.c_str());
  return false;
}

Result<void> WriteThenRename(const std::string& path, Bytes contents, mode_t mode) {
  const std::string temporary = TemporaryFor(path);
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return FailAt(path, errno);
  int cause = WriteAll(file, contents) ? 0 : errno;
  if (close(file) != 0 && cause == 0) cause = errno;
  if (cause == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) cause = errno;
  if (cause == 0) return {};
  unlink(temporary.c_str());
  return FailAt(path, cause);
}

}  // namespace

Result<OutputDirectory> OutputDirectory::Open(const std::string& path) {
  std::error_code cause;
  std::filesystem::create_directories(path, cause);
  if (cause) return FailAt(path, cause.value());
  return OutputDirectory(path);
}

Result<void> OutputDirectory::Write(const std::string& name, Bytes contents, mode_t mode) const {
  const std::string path = fmt::format("{}/{}", path_, name);
  if (WriteThenLink(path_, path, contents, mode)) return {};
  return WriteThenRename(path, contents, mode);
}

Result<void> CheckIsReplaceable(const std::string& path) {
  struct stat status{};
  if (path.ends_with('/') || (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
    return Fail("{}: not a regular file", path);
  return {};
}

Result<void> WriteFile(const std::string& path, Bytes contents) {
  SANESYM_TRY(CheckIsReplaceable(path));
  const size_t slash = path.rfind('/');
  const auto directory = OutputDirectory::Open(
      slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1)));
  SANESYM_TRY(directory);
  return directory->Write(path.substr(slash + 1), contents);
}

}  // namespace sanesym
