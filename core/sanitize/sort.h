#pragma once

#include <span>

#include "core/sanitize/admit.h"

namespace sanesym {

// In linear time. Candidates with the same start end up in no particular order.
void SortByStart(std::span<Candidate> candidates);

}  // namespace sanesym
