#pragma once

#include <cstdint>

#include "cli/io/names.h"
#include "core/base/result.h"
#include "core/perf/profile.h"

namespace sanesym::cli {

enum class Grouping : uint8_t { kSymbol, kObject, kLine, kAddress };

// To standard output: one table for each event, or with `style.json` one object for each row.
Result<void> PrintTable(const perf::Profile& profile, Grouping grouping, NameStyle style);

}  // namespace sanesym::cli
