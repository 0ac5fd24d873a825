#include "core/file/mapped_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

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

FileStatus StatusOf(const Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  // The request is declared with a long, but file systems store an int.
  std::array<uint32_t, 2> generation{};
  ioctl(file.get(), FS_IOC_GETVERSION, generation.data());
  return {status.st_dev, status.st_ino, generation[0]};
}

}  // namespace

Result<MappedFile> MappedFile::Open(const std::string& path, const std::string& root) {
  SANESYM_TRY(SizeOfRegularFile(OpenIn(root, path, O_PATH)));
  // Checked again, since the path may have been replaced in between.
  const Descriptor file = OpenIn(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const Result<size_t> size = SizeOfRegularFile(file);
  SANESYM_TRY(size);

  MappedFile mapped;
  mapped.status_ = StatusOf(file);
  if (*size == 0) return mapped;
  void* memory = mmap(nullptr, *size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) return SystemError();
  mapped.size_ = *size;
  mapped.data_.reset(static_cast<const uint8_t*>(memory),
                     [memory, size = *size](const uint8_t*) { munmap(memory, size); });
  return mapped;
}

Result<MappedFile> MappedFile::Read(const std::string& path, const std::string& root) {
  constexpr size_t kStep = 64 << 10;
  SANESYM_TRY(SizeOfRegularFile(OpenIn(root, path, O_PATH)));
  const Descriptor file = OpenIn(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (file.get() < 0) return SystemError();
  BigVector<uint8_t> bytes;
  while (bytes.size() <= kMaxReadFileBytes) {
    const size_t size = bytes.size();
    bytes.resize(size + kStep);
    const ssize_t count = read(file.get(), &bytes[size], kStep);
    if (count < 0) return SystemError();
    bytes.resize(size + count);
    if (count == 0) return Own(std::move(bytes));
  }
  return Fail("it is longer than the limit of {} bytes", kMaxReadFileBytes);
}

MappedFile MappedFile::Own(BigVector<uint8_t> bytes, FileStatus origin) {
  const auto owner = std::make_shared<const BigVector<uint8_t>>(std::move(bytes));
  MappedFile file;
  file.data_ = {owner, owner->data()};
  file.size_ = owner->size();
  file.status_ = origin;
  return file;
}

}  // namespace sanesym
