// From a name to its address: the reverse of a lookup.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/module/image.h"
#include "core/module/name_hashes.h"
#include "core/module/named_place.h"

namespace sanesym {

// Has every name of an address: aliases and labels too. Thread-safe.
class NameIndex {
 public:
  struct Entry {
    std::string_view name;
    ElfAddress start;
    // 0 if it has none.
    uint64_t size;
    // To the next symbol of its section. 0 if it is the last.
    uint64_t distance;
    ElfAddress section_last;
    // Null unless it is in one.
    const ElfSection* overlay;
    // Its size. A label reaches as far as the symbol that it lies in.
    uint64_t reach;
  };

  // Its entry tells FindAll() that the file is a kernel.
  static constexpr std::string_view kKernelMark = "linux_banner";

  // The image must outlive it.
  explicit NameIndex(const Image& image);
  // From entries that were saved. The file must outlive it.
  NameIndex(const ElfFile& file, std::vector<Entry> entries);

  // In no order.
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

  // The places that fit all that the request says, in order of address.
  [[nodiscard]] std::vector<NamedPlace> FindAll(const NameRequest& request) const;

 private:
  void SetDistances();
  void HashNames();
  [[nodiscard]] std::vector<const Entry*> Named(std::string_view name) const;
  [[nodiscard]] bool IsKernel() const;
  [[nodiscard]] bool IsOfModule(const NameRequest& request) const;
  [[nodiscard]] bool HasPrintedSize(const Entry& entry, uint64_t size) const;
  [[nodiscard]] std::optional<NamedPlace> Fit(const Entry& entry, const NameRequest& request) const;

  const ElfFile& file_;
  // Keeps the names of stubs.
  NamePool names_;
  std::vector<Entry> entries_;
  NameHashes hashes_;
};

}  // namespace sanesym
