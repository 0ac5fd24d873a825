// Recordings of made-up processes that run generated images, and what each sample truly was.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/result.h"
#include "core/elf/writer.h"
#include "corpus/truth.h"

namespace sanesym::corpus {

struct TruePlace {
  // The path of an image or a jitdump. Empty if nothing was there.
  std::string object;
  // In an image.
  std::optional<Probe> probe;
  // In code that a JIT or the kernel made.
  std::string name;
  uint32_t line = 0;
};

struct TrueSample {
  std::string event;
  std::string thread;
  uint64_t period = 0;
  // Innermost first.
  std::vector<TruePlace> stack;
  uint32_t pid = 0;
  uint32_t tid = 0;
  // Unset if its event does not record them.
  std::optional<uint64_t> time;
  std::optional<uint32_t> cpu;
  bool has_chain = false;
};

struct Session {
  // Writes the files under `root`, which must exist.
  [[nodiscard]] Result<void> WriteFiles(const std::string& root) const;

  Buffer recording;
  // By their paths in the recording.
  std::map<std::string, Buffer> files;
  std::vector<TrueSample> samples;
  // Whether the truth is about the samples' data addresses.
  bool data = false;
  // One line for each thing that happened, for people.
  std::string story;
};

// The first record of the choices (choices.h) sets the recording's form. Each further one is
// something that a process does: it forks, execs, maps an image, compiles code, or is sampled.
// Records are written as several CPUs' buffers would have them.
Session GenerateSession(Bytes stream);

// One sample on each probe of an image, of its code or else its data. It runs as the kernel, as a
// file from `perf inject` if it has no program headers, or as a program.
Session SampleEveryProbe(const Linked& linked, bool data, bool as_kernel);

// One sample on each line of a function, whose jitdump has every line `bias` bytes late.
Session SampleEveryJitLine(uint32_t bias);

}  // namespace sanesym::corpus
