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
#include <vector>

#include "core/base/address.h"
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
};

// Whether `recorded` is the build ID `actual`, perhaps cut or padded with zeros to 20 bytes.
bool IsSameBuildId(Bytes recorded, Bytes actual);

struct FileSearch {
  // With a sysroot, recorded paths are taken under it, and inodes mean nothing.
  DebugSearch debug;
  // perf's build-ID cache. Unset: $PERF_BUILDID_DIR, else ~/.debug. Empty: none.
  std::optional<std::string> build_id_cache;
};

// A file that is opened when it is first asked for. Thread-safe.
class CachedFile {
 public:
  // Fails with one line for the user. Each place that it looks at goes into the list.
  using Opener = std::function<Result<Image>(std::vector<Attempt>&)>;

  CachedFile(std::string path, Opener opener) : path_(std::move(path)), opener_(std::move(opener)) {}

  // The name that it ran under.
  [[nodiscard]] const std::string& path() const { return path_; }

  // Both are null if the file that ran was not found.
  [[nodiscard]] const Image* image() const;
  [[nodiscard]] const SourceLines* lines() const;
  // Why there is no image, such as "its build ID differs". It may quote input.
  [[nodiscard]] std::string_view refusal() const;
  [[nodiscard]] std::span<const Attempt> attempts() const;

 private:
  void Open() const;

  std::string path_;
  Opener opener_;
  mutable std::once_flag opened_;
  mutable std::optional<Image> image_;
  mutable std::optional<SourceLines> lines_;
  mutable std::string refusal_;
  mutable std::vector<Attempt> attempts_;
};

// Thread-safe. What it hands out lives as long as it does.
class FileCache {
 public:
  explicit FileCache(FileSearch search = {});

  // Opens nothing yet. `same_file` is a path that the system promises to be this very file, as
  // those in /proc/PID/map_files are; it is tried first.
  const CachedFile& Get(const FileIdentity& identity, const std::string& same_file = {});

  // For a file that is found in a way of its own.
  const CachedFile& Add(std::string path, CachedFile::Opener opener);

  [[nodiscard]] const FileSearch& search() const { return search_; }
  // Where perf's cache keeps `leaf` ("elf", "vdso", "kallsyms") for this build ID.
  [[nodiscard]] std::vector<SearchPath> InBuildIdCache(Bytes build_id, std::string_view leaf) const;

 private:
  FileSearch search_;
  std::mutex mutex_;
  std::deque<CachedFile> files_;
  std::map<FileIdentity, const CachedFile*> by_identity_;
};

}  // namespace sanesym
