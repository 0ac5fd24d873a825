#include "core/lines/findings.h"

#include <algorithm>

#include "core/base/limits.h"

namespace sanesym {

void Findings::AddAttempt(const Attempt& attempt) const {
  const auto same = [&](const Attempt& known) {
    return known.path == attempt.path && known.refusal == attempt.refusal;
  };
  const std::lock_guard lock(mutex_);
  if (attempts_.size() < kMaxLineNotes && std::ranges::none_of(attempts_, same)) {
    attempts_.push_back(attempt);
  }
}

void Findings::AddDamage(const std::string& text) const {
  const std::lock_guard lock(mutex_);
  if (damage_.size() < kMaxLineNotes) damage_.insert(text);
}

std::vector<Attempt> Findings::attempts() const {
  const std::lock_guard lock(mutex_);
  return attempts_;
}

Damage Findings::damage() const {
  const std::lock_guard lock(mutex_);
  return {damage_.begin(), damage_.end()};
}

}  // namespace sanesym
