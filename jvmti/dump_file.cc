#include "jvmti/dump_file.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/jit/dump_writer.h"

// The linker points this at the agent's own ELF header, whose machine is the JVM's.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace sanesym::jvmti {
namespace {

// The clock of `perf record -k 1`.
uint64_t Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return uint64_t{1'000'000'000} * now.tv_sec + now.tv_nsec;
}

}  // namespace

DumpFile::DumpFile(std::string_view directory)
    : pid_(getpid()), path_(std::string(directory) + "/jit-" + std::to_string(pid_) + ".dump") {
  // Whatever has this name may be a link, or be readable by others, so it is never written to.
  unlink(path_.c_str());
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor_ < 0) {
    Warn("cannot create it, so JIT code is not recorded", errno);
    return;
  }
  // perf learns of the dump from this mapping, and records only executable ones.
  if (mmap(nullptr, jitdump::kHeaderBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor_, 0) ==
      MAP_FAILED) {
    Warn("cannot map it, so perf will not find it", errno);
  }
  jitdump::Writer(buffer_).Header(__ehdr_start.e_machine, pid_, Now());
  WriteBuffer();
}

bool DumpFile::is_open() {
  const std::lock_guard lock(mutex_);
  return descriptor_ >= 0;
}

void DumpFile::AddCode(std::string_view name, Bytes code, std::span<const SourceLine> lines) {
  const std::lock_guard lock(mutex_);
  if (descriptor_ < 0) return;
  const uint64_t time = Now();
  const auto address = reinterpret_cast<uintptr_t>(code.data());
  buffer_.clear();
  jitdump::Writer writer(buffer_);
  if (!lines.empty()) writer.Lines(time, address, lines);
  writer.Load(time, {pid_, static_cast<uint32_t>(gettid()), address, next_index_++}, name, code);
  WriteBuffer();
}

void DumpFile::Close() {
  const std::lock_guard lock(mutex_);
  if (descriptor_ < 0) return;
  buffer_.clear();
  jitdump::Writer(buffer_).Other(jitdump::kClose, Now());
  WriteBuffer();
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

void DumpFile::WriteBuffer() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno != EINTR) {
      Warn("cannot write to it, so later JIT code is not recorded", errno);
      // If this fails too, the dump ends in mid-record, which readers must expect anyway.
      std::ignore = ftruncate(descriptor_, size_);
      close(std::exchange(descriptor_, -1));
      return;
    }
  }
  size_ += buffer_.size();
}

void DumpFile::Warn(const char* problem, int cause) const {
  std::fprintf(stderr, "sanesym-jvmti: %s: %s: %s\n", path_.c_str(), problem,
               std::generic_category().message(cause).c_str());
}

}  // namespace sanesym::jvmti
