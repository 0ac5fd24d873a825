// A recording's samples, with names.
//
//   Result<Profile> profile = Profile::Read(SourceOf(bytes), {}, {.stacks = true});
//   if (!profile) return Report(profile.error().message);
//   for (const Entry& entry : profile->entries())
//     Print(entry.weight.samples, profile->places()[entry.place].name);
//
// Memory follows the number of different stacks, and not that of samples. All that a profile hands
// out lives as long as it does.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/file/file_times.h"
#include "core/perf/place.h"
#include "core/perf/recording.h"
#include "core/perf/tally.h"
#include "core/process/file_cache.h"

namespace sanesym::perf {

struct ProfileOptions {
  // Keep callers and the names of threads.
  bool stacks = false;
  // Fill in Place::frames.
  bool lines = false;
  // Name the address that was read or written, and not that of the code.
  bool data = false;
  // Only this event, named with or without its modifiers. Empty: all.
  std::string event;
  FileSearch files;
  // See KernelDescription.
  std::string vmlinux;
  std::string kallsyms;
  // Of the file that holds the recording. Unset for a pipe, whose processes may still be running.
  std::optional<FileTimes> file;
  // Told now and then how far the work after reading has come.
  std::function<void(std::string_view stage, uint64_t done, uint64_t total)> progress;
};

using PlaceId = uint32_t;

// Samples that are alike. Several entries may be equal but for their weight.
struct Entry {
  uint32_t event = 0;
  PlaceId place = 0;
  // For Profile::Callers and Profile::ThreadName.
  uint32_t callers = 0;
  uint32_t thread_name = 0;
  Weight weight;
};

class Profile {
 public:
  // See ReadRecording.
  static Result<Profile> Read(const Source& source, std::span<const Source> parts,
                              const ProfileOptions& options);

  Profile(Profile&&) noexcept;
  Profile& operator=(Profile&&) noexcept;
  ~Profile();

  [[nodiscard]] const Recording& recording() const;
  // Each sample is in exactly one.
  [[nodiscard]] std::span<const Entry> entries() const;
  [[nodiscard]] std::span<const Place> places() const;
  // The sum of each event's entries.
  [[nodiscard]] std::span<const Weight> totals() const;

  // Innermost first. Each is the last byte of a call, or else the place of an interrupt.
  [[nodiscard]] std::span<const PlaceId> Callers(uint32_t callers) const;
  [[nodiscard]] size_t callers_count() const;
  [[nodiscard]] std::string_view ThreadName(uint32_t thread_name) const;
  [[nodiscard]] size_t thread_name_count() const;

  // What a reader of the profile should know, such as that the recording is cut. One line each.
  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  class State;
  explicit Profile(std::unique_ptr<const State> state);

  std::unique_ptr<const State> state_;
};

}  // namespace sanesym::perf
