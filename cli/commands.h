#pragma once

#include <string_view>

#include "cli/arguments.h"
#include "core/base/result.h"

namespace sanesym::cli {

inline constexpr std::string_view kVersion = "0.1.0";

// An error is printed as one line, and the exit status is kFailed.
Result<ExitStatus> RunLookup(Words words);
Result<ExitStatus> RunSymbols(Words words);
Result<ExitStatus> RunCheck(Words words);
Result<ExitStatus> RunAddr2line(Words words);
Result<ExitStatus> RunLlvmSymbolizer(Words words);

}  // namespace sanesym::cli
