#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace sanesym {

// Where a name starts in a NamePool. Adding n gives the name without its first n bytes.
using NameId = uint32_t;
inline constexpr NameId kDamagedName = UINT32_MAX;

// One table of NUL-terminated names within a pool.
class NameTable {
 public:
  // kDamagedName if the name lies outside the table, never ends, or is over kMaxNameBytes.
  [[nodiscard]] NameId At(uint64_t offset) const {
    if (offset >= size_ || (!overlong_.empty() && IsOverlong(offset))) return kDamagedName;
    return first_ + offset;
  }

 private:
  friend class NamePool;
  struct Run {
    uint64_t begin, end;
  };

  [[nodiscard]] bool IsOverlong(uint64_t offset) const;

  NameId first_ = 0;
  uint64_t size_ = 0;
  std::vector<Run> overlong_;
};

// Numbers the bytes of a few string tables, so that a name is four bytes and is never copied.
class NamePool {
 public:
  // The text must outlive the pool and its copies.
  Result<NameTable> Borrow(std::string_view text);
  Result<NameTable> Own(std::string text);

  // The name as its table spells it, ending in a NUL.
  [[nodiscard]] const char* Get(NameId name) const {
    const Part* part = parts_.data();
    while (name >= part->end) ++part;
    return part->text + (name - part->first);
  }

 private:
  struct Part {
    NameId first, end;
    const char* text;
  };

  std::vector<Part> parts_;
  std::vector<std::shared_ptr<const std::string>> owned_;
};

// A name as linkers write it: `name`, `name@@VERSION` for the default version, or `name@VERSION`.
struct VersionedName {
  std::string_view name;
  bool hidden_version = false;
};

VersionedName SplitVersion(std::string_view spelled);

}  // namespace sanesym
