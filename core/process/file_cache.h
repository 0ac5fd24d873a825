// The files that processes and kernels ran, each loaded once however often it is mapped.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/address.h"
#include "core/base/lazy.h"
#include "core/image.h"
#include "core/source_lines.h"

namespace sanesym {

// What is known of a file that ran. A build ID decides; without one, the device and inode do.
struct FileIdentity {
  friend auto operator<=>(const FileIdentity&, const FileIdentity&) = default;

  // As the process saw it, or "[vdso]". It may end in " (deleted)".
  std::string path;
  // Empty if unknown. It may be padded with zeros to 20 bytes.
  std::vector<uint8_t> build_id;
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  // Each is 0 if unknown. With no build ID and no inode, any file at the path is taken.
  uint64_t inode = 0;
  uint64_t generation = 0;
  // Why even the file with this inode is refused, if it is. The text must outlive the cache.
  std::string_view doubt;
};

// Without what the kernel appends to the path of a deleted file.
std::string_view WithoutDeleted(std::string_view path);

// Whether `recorded` is the build ID `actual`, perhaps cut or padded with zeros to 20 bytes.
bool IsSameBuildId(Bytes recorded, Bytes actual);

// Fails with the reason unless the file is the one that ran.
Result<void> CheckIdentity(const FileIdentity& ran, const OpenedElf& found);

struct FileSearch {
  // With a sysroot, recorded paths are taken under it, and inodes mean nothing.
  DebugSearch debug;
  // perf's build-ID cache. Unset: $PERF_BUILDID_DIR, else ~/.debug. Empty: none.
  std::optional<std::string> build_id_cache;
};

// One search for a file: it keeps the first candidate that passes, and why the others did not.
class FileHunt {
 public:
  using Verifier = std::function<Result<void>(const OpenedElf&)>;

  // Each does nothing once a file is found. See MappedFile::Open for `root`.
  void Try(const std::string& path, const std::string& root, const Verifier& verify);
  void TryBytes(const std::string& label, Bytes bytes, const Verifier& verify);
  // Takes this one instead, if the one that was found has been stripped and it has not.
  void TryForSymbols(const std::string& path, const Verifier& verify);
  // The refusal to give, in place of the most telling of the attempts'.
  void GiveUp(std::string reason) { refusal_ = std::move(reason); }

  // The file's real name, if it was opened by another. Its debug link counts from there.
  void Rename(SearchPath where);

  [[nodiscard]] bool found() const { return file_.has_value(); }

 private:
  friend class CachedFile;
  void Consider(std::string label, Result<OpenedElf> opened, const Verifier& verify);

  std::optional<OpenedElf> file_;
  std::vector<Attempt> attempts_;
  std::string refusal_;
  bool met_another_file_ = false;
};

class FileCache;

// A file that is opened when it is first asked for. Thread-safe.
class CachedFile {
 public:
  using Finder = std::function<void(FileHunt&)>;

  CachedFile(FileCache& cache, std::string path, Finder finder)
      : cache_(cache), path_(std::move(path)), finder_(std::move(finder)) {}

  // The name that it ran under.
  [[nodiscard]] const std::string& path() const { return path_; }

  // Both are null if the file that ran was not found.
  [[nodiscard]] const Image* image() const { return Opened().image; }
  [[nodiscard]] const SourceLines* lines() const { return Opened().lines; }
  // Why there is no image, such as "the file's build ID differs". It may quote input.
  [[nodiscard]] std::string_view refusal() const { return Opened().refusal; }
  [[nodiscard]] std::span<const Attempt> attempts() const { return Opened().attempts; }

 private:
  struct Outcome {
    const Image* image = nullptr;
    const SourceLines* lines = nullptr;
    std::string refusal;
    std::vector<Attempt> attempts;
  };

  const Outcome& Opened() const {
    return outcome_.Get([&] { return Open(); });
  }
  Outcome Open() const;

  FileCache& cache_;
  std::string path_;
  Finder finder_;
  Lazy<Outcome> outcome_;
};

// Thread-safe. What it hands out lives as long as it does.
class FileCache {
 public:
  explicit FileCache(FileSearch search = {});

  // Opens nothing yet. The file is then sought at its path, and in the build-ID cache.
  const CachedFile& Get(FileIdentity identity);
  // For a file that is found in a way of its own.
  const CachedFile& Add(std::string path, CachedFile::Finder finder);

  [[nodiscard]] const FileSearch& search() const { return search_; }
  // Where perf's cache may keep `leaf` ("elf", "vdso", "kallsyms") for this build ID.
  [[nodiscard]] std::vector<std::string> InBuildIdCache(Bytes build_id,
                                                        std::string_view leaf) const;

 private:
  friend class CachedFile;

  struct Loaded {
    explicit Loaded(Image opened) : image(std::move(opened)), lines(image) {}
    Image image;
    SourceLines lines;
  };

  void Find(const FileIdentity& identity, FileHunt& hunt) const;
  // Several identities may lead to one file, as hard links do.
  const Result<std::unique_ptr<Loaded>>& Load(OpenedElf file);

  FileSearch search_;
  std::mutex mutex_;
  std::deque<CachedFile> files_;
  std::map<FileIdentity, const CachedFile*> by_identity_;
  // Bytes that came from no file are told apart by a count.
  size_t files_without_inode_ = 0;
  std::map<std::pair<FileStatus, size_t>, Lazy<Result<std::unique_ptr<Loaded>>>> loaded_;
};

// The vDSO that the running kernel gave this process. Empty if there is none.
Bytes OwnVdso();

}  // namespace sanesym
