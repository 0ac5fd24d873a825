#include "core/file/mapped_file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sanesym {
namespace {

class Descriptor {
 public:
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    const int cause = errno;
    if (number_ >= 0) close(number_);
    errno = cause;
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

std::unexpected<Error> SystemError() { return Fail("{}", std::generic_category().message(errno)); }

Descriptor OpenIn(const std::string& root, const std::string& path, int flags) {
  if (root.empty()) return Descriptor(open(path.c_str(), flags | O_CLOEXEC));
  const Descriptor directory(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (directory.get() < 0) return Descriptor(-1);
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return Descriptor(syscall(SYS_openat2, directory.get(), path.c_str(), &how, sizeof how));
}

Result<size_t> SizeOfRegularFile(const Descriptor& file) {
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) return SystemError();
  if (S_ISREG(status.st_mode)) return status.st_size;
  if (S_ISDIR(status.st_mode)) return Fail("not a regular file but a directory");
  if (S_ISFIFO(status.st_mode)) return Fail("not a regular file but a pipe");
  return Fail("not a regular file but a {}", S_ISSOCK(status.st_mode) ? "socket" : "device");
}

}  // namespace

Result<MappedFile> MappedFile::Open(const std::string& path, const std::string& root) {
  SANESYM_TRY(SizeOfRegularFile(OpenIn(root, path, O_PATH)));
  // Checked again, since the path may have been replaced in between.
  const Descriptor file = OpenIn(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const Result<size_t> size = SizeOfRegularFile(file);
  SANESYM_TRY(size);

  MappedFile mapped;
  if (*size == 0) return mapped;
  void* memory = mmap(nullptr, *size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) return SystemError();
  mapped.size_ = *size;
  mapped.data_.reset(static_cast<const uint8_t*>(memory),
                     [memory, size = *size](const uint8_t*) { munmap(memory, size); });
  return mapped;
}

}  // namespace sanesym
