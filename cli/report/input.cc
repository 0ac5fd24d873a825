#include "cli/report/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "cli/io/input.h"
#include "cli/io/output.h"

namespace sanesym::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstProgress(500);
constexpr std::chrono::milliseconds kProgressStep(100);

std::unexpected<Error> SystemError() { return Fail("{}", std::generic_category().message(errno)); }

class RecordingFile {
 public:
  explicit RecordingFile(int descriptor) : descriptor_(descriptor) { fstat(descriptor_, &status_); }
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;
  ~RecordingFile() { close(descriptor_); }

  [[nodiscard]] const struct stat& status() const { return status_; }
  [[nodiscard]] std::optional<FileTimes> times() const { return FileTimes::Of(descriptor_); }

  Result<size_t> Read(uint64_t offset, std::span<uint8_t> into) {
    if (S_ISREG(status_.st_mode)) {
      if (offset >= static_cast<uint64_t>(status_.st_size)) return 0;
      const ssize_t count = pread(descriptor_, into.data(), into.size(), offset);
      return count < 0 ? Result<size_t>(SystemError()) : count;
    }
    if (offset < position_) return Fail("its parts are out of order, which a pipe cannot follow");
    while (position_ < offset) {
      const Result<size_t> skipped = Next(into.first(std::min(into.size(), offset - position_)));
      if (skipped.value_or(0) == 0) return skipped;
    }
    return Next(into);
  }

 private:
  Result<size_t> Next(std::span<uint8_t> into) {
    const Result<size_t> count = ReadSome(descriptor_, std::as_writable_bytes(into));
    position_ += count.value_or(0);
    return count;
  }

  int descriptor_;
  struct stat status_{};
  uint64_t position_ = 0;
};

Result<std::shared_ptr<RecordingFile>> OpenFile(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NOCTTY);
  if (descriptor < 0) return SystemError();
  auto file = std::make_shared<RecordingFile>(descriptor);
  if (isatty(descriptor) != 0) return Fail("a terminal, and not a recording");
  return file;
}

perf::Source SourceOf(std::shared_ptr<RecordingFile> file, ProgressLine& progress) {
  return [file = std::move(file), &progress](uint64_t offset, std::span<uint8_t> into) {
    progress.Show("reading", offset, file->status().st_size);
    return file->Read(offset, into);
  };
}

}  // namespace

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0), due_(Clock::now() + kFirstProgress) {}

void ProgressLine::Show(std::string_view stage, uint64_t done, uint64_t total) {
  if (!on_terminal_) return;
  // The start of a stage may be all that is heard of it.
  const Clock::time_point now = Clock::now();
  if (now < due_ && !(visible_ && done == 0)) return;
  due_ = now + kProgressStep;
  visible_ = true;
  std::string text = fmt::format("sanesym: {}", stage);
  if (total != 0) text += fmt::format(": {}%", std::min(done, total) * 100 / total);
  if (total == 0 && done != 0) text += fmt::format(": {} MB", done >> 20);
  ShowProgress(text);
}

void ProgressLine::Clear() {
  if (visible_) ShowProgress("");
  visible_ = false;
}

Result<RecordingInput> RecordingInput::Open(const std::string& path, ProgressLine& progress) {
  Result<std::shared_ptr<RecordingFile>> file = OpenFile(path);
  SANESYM_TRY(file);
  RecordingInput input;
  if (S_ISDIR((*file)->status().st_mode)) {
    file = OpenFile(path + "/data");
    if (!file) return Fail("a directory without a recording: data: {}", file.error().message);
    for (;;) {
      const std::string name = fmt::format("{}/data.{}", path, input.parts.size());
      if (access(name.c_str(), F_OK) != 0) break;
      const Result<std::shared_ptr<RecordingFile>> part = OpenFile(name);
      if (!part) return Fail("{}: {}", name, part.error().message);
      input.parts.push_back(SourceOf(*part, progress));
    }
  }
  if (S_ISREG((*file)->status().st_mode)) input.times = (*file)->times();
  input.source = SourceOf(*file, progress);
  return input;
}

}  // namespace sanesym::cli
