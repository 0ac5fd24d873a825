#include "cli/open_jit.h"

#include <algorithm>
#include <utility>

#include "cli/io/typed_address.h"

namespace sanesym::cli {
namespace {

// Nanoseconds, or seconds with a fraction as `perf script` prints them.
std::optional<uint64_t> ParseTime(std::string_view text) {
  constexpr size_t kDigits = 9;
  if (!text.contains('.')) return ParseNumber(text);
  std::string digits(TakeUntil(text, '.'));
  if (text.size() > kDigits) return std::nullopt;
  return WordAsNumber(digits.append(text).append(kDigits - text.size(), '0'), 10);
}

// `ADDRESS SIZE TYPE NAME`, which has the form of an entry.
bool IsFromNm(std::span<const PerfMapEntry> entries) {
  return entries.size() > 1 && std::ranges::all_of(entries, [](const PerfMapEntry& entry) {
           return entry.name.size() > 2 && entry.name[1] == ' ' &&
                  std::string_view("BbDdRrTtVvWwiu").contains(entry.name[0]);
         });
}

}  // namespace

void AddTimeOption(Arguments& arguments, JitOptions& options) {
  arguments.Value("--time", options.time,
                  "For a jitdump: answer for this time on its clock, not for its end", ParseTime);
}

void AddLineBiasOption(Arguments& arguments, JitOptions& options) {
  arguments.Value("--line-bias", options.line_bias,
                  "For a jitdump: take this off each line's address, whatever the evidence shows");
}

std::string DescribeEnding(const JitFindings& findings) {
  if (findings.ending != JitEnding::kCut) return {};
  return fmt::format("truncated or still being written: the whole records end at byte {}",
                     findings.used_bytes);
}

std::string DescribeEnding(const PerfMapFindings& findings) {
  return findings.cut ? "the last line has no end, so it may be truncated" : "";
}

std::vector<std::string> DescribeDamage(const JitFindings& findings) {
  std::vector<std::string> damage;
  if (findings.ending == JitEnding::kBroken) {
    damage.push_back(fmt::format(
        "the record at byte {} has an impossible size, so the rest is lost", findings.used_bytes));
  }
  if (findings.damaged_records != 0)
    damage.push_back(fmt::format("{} loads or moves are damaged", findings.damaged_records));
  return damage;
}

std::vector<std::string> DescribeDamage(const PerfMapFindings& findings) {
  if (findings.damaged_lines == 0) return {};
  return {fmt::format("{} lines are not entries", findings.damaged_lines)};
}

Result<JitDump> OpenJitDump(const InputFile& file, const JitOptions& options, Notes notes) {
  if (options.line_bias > UINT32_MAX)
    return Fail("--line-bias {:#x}: no function is that large", *options.line_bias);
  Result<JitDump> dump = JitDump::Parse(file.contents.bytes(), {options.line_bias});
  if (!dump) return Fail("{}: {}", file.path, dump.error().message);
  std::vector<std::string> remarks = DescribeDamage(dump->findings());
  remarks.push_back(DescribeEnding(dump->findings()));
  if (notes == Notes::kPrint) PrintNote(file.path, remarks);
  return dump;
}

Result<PerfMap> OpenPerfMap(const InputFile& file, const JitOptions& options, Notes notes) {
  Result<PerfMap> map = PerfMap::Parse(file.contents.bytes());
  if (!map) return Fail("{}: {}", file.path, map.error().message);
  if (IsFromNm(map->entries()))
    return Fail("{}: it is the output of `nm -S`; give the ELF file", file.path);
  if (map->entries().empty() && map->findings().damaged_lines != 0) {
    // Such as the stub that Debian installs as System.map, which says where the real one is.
    constexpr size_t kMaxQuoted = 120;
    std::string_view text = AsText(file.contents.bytes()).substr(0, kMaxQuoted);
    return Fail("{}: it lists no symbols, and starts with `{}`", file.path, TakeUntil(text, '\n'));
  }
  std::vector<std::string> remarks = DescribeDamage(map->findings());
  remarks.push_back(DescribeEnding(map->findings()));
  if (options.time) remarks.emplace_back("a perf map has no times, so --time changes nothing");
  if (notes == Notes::kPrint) PrintNote(file.path, remarks);
  return map;
}

std::vector<std::string_view> CandidateNames(const PerfMap& map, RuntimeAddress address) {
  std::vector<std::string_view> names;
  for (const PerfMapEntry* entry : map.Candidates(address)) names.push_back(entry->name);
  return names;
}

}  // namespace sanesym::cli
