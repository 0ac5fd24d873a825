#include "core/file/mapped_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <optional>
#include <utility>

#include "core/base/hash.h"
#include "core/file/archive.h"
#include "core/file/descriptor.h"
#include "core/file/fault_guard.h"

namespace sanesym {
namespace {

// Up to here, reading a file costs no more than mapping it.
constexpr uint64_t kMaxCopiedBytes = 64 << 10;
constexpr size_t kMaxWatchedFiles = 8;

std::atomic<int> kept_descriptors = 0;

// Leaves most of the descriptors to the host.
int MostKeptDescriptors() {
  static constexpr rlim_t kMost = 256;
  static const int most = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int>(std::min(kMost, limit.rlim_cur / 4));
  }();
  return most;
}

std::unexpected<Error> WhyUnusable() {
  if (errno == EMFILE || errno == ENFILE) throw OutOfDescriptors();
  if (errno == ENOMEM) throw std::bad_alloc();
  return SystemError();
}

Descriptor OpenIn(const std::string& root, const std::string& path, int flags) {
  if (root.empty()) return Descriptor(open(path.c_str(), flags | O_CLOEXEC));
  const Descriptor directory(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return Descriptor();
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return Descriptor(syscall(SYS_openat2, directory.get(), path.c_str(), &how, sizeof how));
}

Result<FileStatus> StatusOfRegularFile(const Descriptor& file) {
  const std::optional<FileStatus> status = file ? FileStatus::Of(file.get()) : std::nullopt;
  if (!status) return WhyUnusable();
  if (S_ISREG(status->mode)) return *status;
  if (S_ISDIR(status->mode)) return Fail("not a regular file but a directory");
  if (S_ISFIFO(status->mode)) return Fail("not a regular file but a pipe");
  return Fail("not a regular file but a {}", S_ISSOCK(status->mode) ? "socket" : "device");
}

Result<Descriptor> OpenRegularFile(const std::string& path, const std::string& root) {
  SANESYM_TRY(StatusOfRegularFile(OpenIn(root, path, O_PATH)));
  Descriptor file = OpenIn(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) return WhyUnusable();
  return file;
}

uint64_t GenerationOf(const Descriptor& file) {
  // The request is declared with a long, but file systems store an int.
  std::array<uint32_t, 2> generation{};
  ioctl(file.get(), FS_IOC_GETVERSION, generation.data());
  return generation[0];
}

// Stops at the end of the file, or after `limit` bytes.
Result<BigVector<uint8_t>> ReadUpTo(const Descriptor& file, uint64_t limit) {
  // Most files of /proc fit into this.
  constexpr uint64_t kFirstRoom = 4096;
  BigVector<uint8_t> bytes(limit <= kMaxCopiedBytes ? limit : kFirstRoom);
  size_t size = 0;
  while (size < limit) {
    if (size == bytes.size()) bytes.resize(std::min<uint64_t>(4 * size, limit));
    const ssize_t count =
        pread(file.get(), &bytes[size], bytes.size() - size, static_cast<off_t>(size));
    if (count < 0) return SystemError();
    if (count == 0) break;
    size += count;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

class MappedFile::Mapping {
 public:
  Mapping(Bytes mapped, Descriptor file, const FileStatus& status)
      : bytes_(mapped), guard_(std::in_place, mapped), status_(status) {
    std::ranges::copy(bytes_.first(head_.size()), head_.begin());
    std::ranges::copy(bytes_.last(tail_.size()), tail_.begin());
    if (kept_descriptors++ < MostKeptDescriptors()) file_ = std::move(file);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    --kept_descriptors;
    if (!StatusNow()) file_.Release();
    guard_.reset();
    munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
  }

  [[nodiscard]] bool HasChanged(ChangeCheck check) const {
    if (changed_.load(std::memory_order_relaxed)) return true;
    if ((check == ChangeCheck::kAfterReading || !WasWritten(check)) && HasItsEnds()) return false;
    changed_.store(true, std::memory_order_relaxed);
    return true;
  }

 private:
  // Unset without a descriptor. A host may also close all of them, and reuse the numbers.
  [[nodiscard]] std::optional<FileStatus> StatusNow() const {
    const std::optional<FileStatus> now = file_ ? FileStatus::Of(file_.get()) : std::nullopt;
    const bool is_ours = now && now->inode.device == status_.inode.device &&
                         now->inode.number == status_.inode.number;
    return is_ours ? now : std::nullopt;
  }

  [[nodiscard]] bool WasWritten(ChangeCheck check) const {
    const std::optional<FileStatus> now = StatusNow();
    if (!now || (check == ChangeCheck::kBeforeReadingLog && now->size > status_.size)) return false;
    return now->size != status_.size || now->modified != status_.modified;
  }

  // An ELF file has its headers and its build ID at the start.
  [[nodiscard]] bool HasItsEnds() const {
    return std::memcmp(bytes_.data(), head_.data(), head_.size()) == 0 &&
           std::memcmp(bytes_.last(tail_.size()).data(), tail_.data(), tail_.size()) == 0 &&
           !guard_->faulted();
  }

  Bytes bytes_;
  std::optional<FaultGuard> guard_;
  FileStatus status_;
  Descriptor file_;
  std::array<uint8_t, 1024> head_{};
  std::array<uint8_t, 256> tail_{};
  mutable std::atomic<bool> changed_ = false;
};

Result<MappedFile> MappedFile::Open(const std::string& path, const std::string& root) {
  Result<Descriptor> file = OpenRegularFile(path, root);
  if (const std::optional<MemberPath> named = file ? std::nullopt : MemberPath::Parse(path)) {
    // An archive may hold itself, and each level may be many times the size of the last.
    constexpr int kMaxNesting = 2;
    std::optional<MemberPath> outer = named;
    for (int level = 0; outer && level < kMaxNesting; ++level)
      outer = MemberPath::Parse(outer->archive);
    if (outer) return std::unexpected(file.error());
    const Result<MappedFile> archive = Open(std::string(named->archive), root);
    SANESYM_TRY(archive);
    return OpenMember(*archive, named->member);
  }
  SANESYM_TRY(file);
  return Map(std::move(*file));
}

Result<MappedFile> MappedFile::OfDescriptor(int descriptor) {
  return Map(Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)));
}

Result<MappedFile> MappedFile::Map(Descriptor file) {
  // Also after Open() has checked it, since the path may have been replaced in between.
  Result<FileStatus> status = StatusOfRegularFile(file);
  SANESYM_TRY(status);
  status->inode.generation = GenerationOf(file);
  if (status->size <= kMaxCopiedBytes) {
    Result<BigVector<uint8_t>> bytes = ReadUpTo(file, status->size);
    SANESYM_TRY(bytes);
    return Own(std::move(*bytes), *status);
  }

  void* const memory = mmap(nullptr, status->size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) return WhyUnusable();
  const Bytes bytes(static_cast<const uint8_t*>(memory), status->size);
  std::shared_ptr<const Mapping> mapping;
  try {
    mapping = std::make_shared<const Mapping>(bytes, std::move(file), *status);
  } catch (const std::bad_alloc&) {
    munmap(memory, bytes.size());
    throw;
  }
  MappedFile mapped;
  mapped.data_ = {mapping, bytes.data()};
  mapped.size_ = bytes.size();
  mapped.status_ = *status;
  mapped.mapping_ = mapping.get();
  return mapped;
}

Result<MappedFile> MappedFile::Read(const std::string& path, const std::string& root) {
  const Result<Descriptor> file = OpenRegularFile(path, root);
  if (!file && MemberPath::Parse(path)) return Open(path, root);
  SANESYM_TRY(file);
  Result<BigVector<uint8_t>> bytes = ReadUpTo(*file, kMaxReadFileBytes + 1);
  SANESYM_TRY(bytes);
  if (bytes->size() > kMaxReadFileBytes)
    return Fail("it is longer than the limit of {} bytes", kMaxReadFileBytes);
  return Own(std::move(*bytes));
}

MappedFile MappedFile::Own(BigVector<uint8_t> bytes, const FileStatus& origin) {
  const auto owner = std::make_shared<const BigVector<uint8_t>>(std::move(bytes));
  MappedFile file;
  file.data_ = {owner, owner->data()};
  file.size_ = owner->size();
  file.status_ = origin;
  return file;
}

MappedFile MappedFile::Member(Bytes part) const {
  MappedFile member = *this;
  member.data_ = {data_, part.data()};
  member.size_ = part.size();
  // The factor keeps the members of a member apart from the outer archive's own.
  member.status_.member = status_.member * kGoldenRatio + (part.data() - data_.get());
  return member;
}

void MappedFile::PreferLargePages() const {
  if (!is_copy()) madvise(const_cast<uint8_t*>(data_.get()), size_, MADV_HUGEPAGE);
}

void MappedFile::ReleasePages(Bytes part) const {
  const uintptr_t page = getpagesize();
  const auto first = reinterpret_cast<uintptr_t>(part.data());
  const auto own = reinterpret_cast<uintptr_t>(data_.get());
  // Memory that no file backs would lose its contents.
  if (is_copy() || first < own || first - own + part.size() > size_) return;
  const uintptr_t begin = (first + page - 1) & -page, end = (first + part.size()) & -page;
  if (begin < end)
    madvise(const_cast<uint8_t*>(part.data()) + (begin - first), end - begin, MADV_DONTNEED);
}

bool MappedFile::HasChanged(ChangeCheck check) const {
  return mapping_ != nullptr && mapping_->HasChanged(check);
}

bool FileWatch::Add(const MappedFile& file) {
  if (file.is_copy()) return true;
  const std::lock_guard lock(mutex_);
  if (files_.size() == kMaxWatchedFiles) return false;
  files_.push_back(file);
  return true;
}

bool FileWatch::AnyHasChanged(ChangeCheck check) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(files_,
                             [&](const MappedFile& file) { return file.HasChanged(check); });
}

}  // namespace sanesym
