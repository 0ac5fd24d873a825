// The mappings of one process over time.
//
//   FileCache files;
//   AddressSpace space(files);
//   space.Map(time, {.mapping = {start, size, offset, true}, .file = {"/usr/bin/node", id}});
//   const Resolution found = space.Lookup(RuntimeAddress(ip), sample_time);
//
// Changes come in order of time, and may alternate with lookups. While nothing changes it, any
// number of threads may look up, at any time of its past.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/adjust/layout.h"
#include "core/base/address.h"
#include "core/process/file_cache.h"
#include "core/process/resolution.h"

namespace sanesym {

// A line of /proc/PID/maps, or an mmap record.
struct MappedRegion {
  Mapping mapping;
  // False for PROT_NONE, which loaders leave between segments.
  bool accessible = true;
  // Its path also tells anonymous memory: "", "//anon", "[heap]", "/dev/zero (deleted)" and so on.
  FileIdentity file;
};

// Whether a mapping of this name belongs to no file.
bool IsAnonymous(std::string_view path);

class AddressSpace {
 public:
  static constexpr uint64_t kLatest = UINT64_MAX;

  // The cache must outlive this and its forks.
  explicit AddressSpace(FileCache& files);
  AddressSpace(AddressSpace&&) noexcept;
  AddressSpace& operator=(AddressSpace&&) noexcept;
  ~AddressSpace();

  // Replaces what lay there, which may be parts of other mappings. Opens no file. A time before
  // that of the last change counts as that time. Changes at one time keep no history.
  void Map(uint64_t time, const MappedRegion& region);
  // The same for a file that the caller finds.
  void Map(uint64_t time, const Mapping& mapping, const CachedFile& file);
  // Nothing is mapped from this time on.
  void Exec(uint64_t time);
  // A child that has, at all times until it changes, the latest mappings. Takes constant time.
  [[nodiscard]] AddressSpace Fork() const;

  [[nodiscard]] Resolution Lookup(RuntimeAddress address, uint64_t time = kLatest) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sanesym
