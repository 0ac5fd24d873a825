// What the commands share for jitdumps and perf maps. All results point into the InputFile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "cli/input_file.h"
#include "core/jit/jit_dump.h"
#include "core/jit/perf_map.h"

namespace sanesym::cli {

struct JitOptions {
  [[nodiscard]] uint64_t moment() const { return time.value_or(kEndOfTime); }

  std::optional<uint64_t> time;
  std::optional<uint64_t> line_bias;
};

void AddTimeOption(Arguments& arguments, JitOptions& options);
void AddLineBiasOption(Arguments& arguments, JitOptions& options);

Result<JitDump> OpenJitDump(const InputFile& file, const JitOptions& options,
                            Notes notes = Notes::kPrint);
Result<PerfMap> OpenPerfMap(const InputFile& file, const JitOptions& options,
                            Notes notes = Notes::kPrint);

// Each is empty for a file that ends as it should.
std::string DescribeEnding(const JitFindings& findings);
std::string DescribeEnding(const PerfMapFindings& findings);

// What makes names unreliable, one kind a line.
std::vector<std::string> DescribeDamage(const JitFindings& findings);
std::vector<std::string> DescribeDamage(const PerfMapFindings& findings);

std::vector<std::string_view> CandidateNames(const PerfMap& map, RuntimeAddress address);

}  // namespace sanesym::cli
