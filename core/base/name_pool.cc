#include "core/base/name_pool.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"

namespace sanesym {

bool NameTable::IsOverlong(uint64_t offset) const {
  const auto run = std::ranges::upper_bound(overlong_, offset, {}, &Run::end);
  return run != overlong_.end() && run->begin <= offset;
}

Result<NameTable> NamePool::Borrow(std::string_view text) {
  text = text.substr(0, text.rfind('\0') + 1);
  NameTable table;
  table.first_ = parts_.empty() ? 0 : parts_.back().end;
  table.size_ = text.size();
  if (text.size() > kMaxStringTableBytes - table.first_) {
    return Fail("the string tables are over the limit of {} bytes", kMaxStringTableBytes);
  }
  // An overlong name must cross one of these probes, so the rest of the table is never read.
  for (size_t probe = kMaxNameBytes; probe < text.size(); probe += kMaxNameBytes) {
    const size_t begin = text.rfind('\0', probe) + 1;
    probe = text.find('\0', probe);
    if (probe > begin + kMaxNameBytes) table.overlong_.push_back({begin, probe - kMaxNameBytes});
  }
  parts_.push_back({table.first_, static_cast<NameId>(table.first_ + text.size()), text.data()});
  return table;
}

Result<NameTable> NamePool::Own(std::string text) {
  return Borrow(*owned_.emplace_back(std::make_shared<const std::string>(std::move(text))));
}

VersionedName SplitVersion(std::string_view spelled) {
  const size_t at = spelled.find('@', 1);
  if (at == std::string_view::npos) return {spelled};
  std::string_view version = spelled.substr(at + 1);
  const bool is_default = version.starts_with('@');
  if (is_default) version.remove_prefix(1);
  // Limits count only a name, so a version must not hide a megabyte.
  constexpr size_t kMaxVersionBytes = 256;
  // Go writes `@` into the names of types, and `@plt` is part of a stub's name.
  const bool is_version = version != "plt" && version.size() <= kMaxVersionBytes &&
                          std::ranges::all_of(version, [](char c) {
                            return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') ||
                                   (c >= '0' && c <= '9') || c == '_' || c == '.' || c == '-' ||
                                   c == '+';
                          });
  return is_version ? VersionedName{spelled.substr(0, at), !is_default} : VersionedName{spelled};
}

}  // namespace sanesym
