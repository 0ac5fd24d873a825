// A recording of one process that maps code into a few pages while the kernel loses records. Its
// files do not exist, so a sample has no name, and only its reason is judged.
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "corpus/choices.h"
#include "corpus/perf/writer.h"
#include "props/recording_properties.h"

namespace sanesym::props {
namespace {

constexpr uint64_t kPage = 0x1000;
constexpr uint64_t kFirstPage = 0x100;
constexpr uint64_t kPages = 10;
constexpr uint32_t kPid = 7;

struct Code {
  [[nodiscard]] bool Overlaps(const Code& other) const {
    return first < other.end && other.first < end;
  }
  [[nodiscard]] bool IsSame(const Code& other) const {
    return path == other.path &&
           (path == "//anon" || (shift == other.shift && inode == other.inode));
  }

  // In pages. The file's offset is the address less `shift`.
  uint64_t first, end, shift;
  std::string path;
  uint64_t inode;
  bool is_older_than_a_loss = false;
};

// Whether a chain of overlaps leads from this mapping to other code.
bool IsReused(std::span<const Code> all, const Code& code) {
  std::vector<const Code*> group{&code};
  for (size_t index = 0; index < group.size(); ++index) {
    for (const Code& other : all) {
      if (!other.Overlaps(*group[index]) || std::ranges::count(group, &other) != 0) continue;
      if (!other.IsSame(code)) return true;
      group.push_back(&other);
    }
  }
  return false;
}

}  // namespace

Failure CheckLostRecords(Bytes stream) {
  corpus::Choices choices(stream);
  corpus::RecordingWriter writer;
  std::vector<Code> all;
  // For each sample, the mapping that it may be doubted for. Its period is the bit of its number.
  std::vector<std::optional<size_t>> suspects;
  uint64_t lost = 0;
  std::string story;
  for (corpus::Origin at{.pid = kPid, .time = 1}; choices.NextRecord(); ++at.time) {
    const uint64_t action = choices.Below(6);
    const uint64_t page = kFirstPage + choices.Below(kPages);
    if (action < 3) {
      const auto latest = std::find_if(all.rbegin(), all.rend(), [&](const Code& code) {
        return code.first <= page && page < code.end;
      });
      const bool is_suspect = latest != all.rend() && latest->is_older_than_a_loss;
      writer.Sample(at, {.address = page * kPage, .period = uint64_t{1} << suspects.size()});
      story += fmt::format("\nsample {} in page {:#x}", suspects.size(), page);
      suspects.push_back(is_suspect ? std::optional<size_t>(all.rend() - latest - 1)
                                    : std::nullopt);
    } else if (action < 5) {
      const Code& code = all.emplace_back(
          Code{page, page + 1 + choices.Below(2), choices.Among<uint64_t>({0, 0, 0, 1}),
               choices.Among({"/gone/a", "/gone/a", "/gone/b", "//anon"}),
               choices.Among<uint64_t>({1, 1, 1, 2})});
      writer.Map(at,
                 {RuntimeAddress(page * kPage), (code.end - page) * kPage,
                  FileOffset((page - code.shift) * kPage), true},
                 {.path = code.path, .inode = code.inode});
      story += fmt::format("\nmap {} (inode {}, shift {}) at pages {:#x} to {:#x}", code.path,
                           code.inode, code.shift, page, code.end - 1);
    } else {
      writer.Lost(at, page);
      lost += page;
      for (Code& code : all) code.is_older_than_a_loss = true;
      story += "\nlose records";
    }
  }
  uint64_t expected = 0;
  for (size_t sample = 0; sample < suspects.size(); ++sample) {
    if (suspects[sample] && IsReused(all, all[*suspects[sample]]))
      expected |= uint64_t{1} << sample;
  }

  const Buffer recording = std::move(writer).Finish();
  for (const bool trust : {false, true}) {
    const Symbolizer symbolizer({.debuginfod_cache = "", .build_id_cache = "", .trust = trust});
    const auto profile = perf::Profile::Read(perf::RecordingInput::Of(recording), symbolizer, {});
    if (!profile) return "reads: " + profile.error().message;
    uint64_t doubted = 0;
    for (const perf::Entry& entry : profile->entries()) {
      if (profile->places()[entry.place].miss == Miss::kLostRecords) doubted |= entry.weight.period;
    }
    if (doubted != (trust ? 0 : expected))
      return fmt::format("lost-records: the samples {:#b} are doubted, not {:#b}{}", doubted,
                         trust ? 0 : expected, story);
    const auto tells_the_count = [&](const std::string& note) {
      return note.contains(fmt::format("dropped {} records", lost));
    };
    if (std::ranges::any_of(profile->Notes(), tells_the_count) != (lost != 0))
      return "notes: they miscount the lost records" + story;
  }
  return std::nullopt;
}

}  // namespace sanesym::props
