// A made-up machine: it keeps what is true of its tasks, and records what the kernel would.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "corpus/link.h"
#include "corpus/loader.h"
#include "corpus/perf/session.h"
#include "corpus/perf/writer.h"

namespace sanesym::corpus {

class Machine {
 public:
  static constexpr size_t kCpus = 3;
  static constexpr uint64_t kJitFunctionBytes = 0x100;
  static constexpr uint64_t kJitLineBytes = 0x20;

  // How a recording tells which file ran.
  enum class Identity : uint8_t {
    kUntold,
    kInHeader,
    kInMappings,
    // The header also has the ID of a container's file of the same path, before or after.
    kAfterNamesake,
    kBeforeNamesake,
    // The header has only the ID of a guest's file of the same path.
    kOnlyOfGuest,
  };
  // How the file that ran differs from the one that lies at its path afterwards.
  enum class Rebuild : uint8_t { kNone, kOtherBuildId, kMoreCode, kLessCode };

  struct Image {
    std::string path;
    Linked linked;
    // Those that samples can hit.
    std::vector<Probe> probes;
    // For the records of its mappings.
    Buffer build_id;
    Rebuild rebuild = Rebuild::kNone;
  };

  struct Thread {
    uint32_t pid;
    uint32_t tid;
    std::string name;
  };

  // An address, and what is there now.
  struct KnownAddress {
    uint64_t address;
    TruePlace truth;
    bool in_kernel = false;
    uint16_t foreign_mode = 0;
  };

  // It starts with one thread, which has nothing mapped.
  Machine(RecordingStyle style, bool data);

  // The thread, CPU and event of all that follows.
  void Use(size_t thread, size_t cpu = 0, size_t event = 0);
  // The result lives as long as this.
  const Image& Install(Linked linked, Identity identity = Identity::kUntold);
  // Null if nothing in a recording could show that this image was rebuilt in that way.
  const Image* InstallRebuilt(const Linked& linked, Rebuild rebuild, bool id_in_mappings);

  void Exec();
  void Rename();
  void StartThread();
  // If the pid of an earlier process is reused, that process is gone.
  void Fork(bool made_up, bool reuse_pid);
  // Each slot is a range of addresses, and holds one image or function at a time.
  void Map(size_t slot, const Image& image, Loader loader, LoadBias bias);
  // A guest has processes and addresses of its own, which may look like the host's.
  void MapInGuest(const Image& image, LoadBias bias);
  void Compile(size_t slot, uint32_t line_bias);
  void MakeKernelCode(size_t slot);
  void FreeKernelCode(size_t slot);
  void Boot(const Image& kernel);

  // Unset if the slot is empty or its image has no probe.
  [[nodiscard]] std::optional<KnownAddress> InImage(size_t slot, size_t probe) const;
  [[nodiscard]] std::optional<KnownAddress> InJitCode(size_t slot, uint64_t offset) const;
  // Unset if the slot, which holds the address, has an image.
  [[nodiscard]] std::optional<KnownAddress> InEmptySlot(size_t slot, uint64_t address) const;
  [[nodiscard]] KnownAddress InKernelCode(size_t slot, uint64_t offset) const;
  // Innermost first, and those in the kernel before the others.
  void Sample(const std::vector<KnownAddress>& stack, uint64_t period);
  // The same addresses in a guest or a hypervisor, where they mean nothing that we know.
  void SampleForeign(std::vector<KnownAddress> stack, uint16_t mode);

  // perf empties the buffers, but what the CPU `late` got since the last round is left for the
  // next.
  void Round(size_t late);
  Session Finish() &&;

 private:
  struct Loaded {
    const Image* image;
    LoadBias bias;
  };

  struct Process {
    std::map<size_t, Loaded> images;
    std::map<size_t, TruePlace> functions;
    // Its own. A child writes to another than its parent.
    std::string dump;
  };

  using Write = std::function<void(RecordingWriter&, Origin)>;
  struct Buffered {
    Origin origin;
    Write write;
  };

  void Record(std::string_view story, Write write);
  [[nodiscard]] Thread& thread() { return threads_[thread_]; }
  [[nodiscard]] const Process& process() const { return processes_.at(threads_[thread_].pid); }
  [[nodiscard]] Process& process() { return processes_[threads_[thread_].pid]; }

  RecordingStyle style_;
  RecordingWriter writer_;
  Session session_;
  std::map<std::string, Image> images_;
  std::map<std::string, std::string> dumps_;
  std::vector<Thread> threads_;
  std::map<uint32_t, Process> processes_;
  std::map<size_t, std::string> kernel_code_;
  std::array<std::vector<Buffered>, kCpus> buffers_;
  size_t thread_ = 0;
  size_t cpu_ = 0;
  uint32_t event_ = 0;
  uint32_t last_tid_ = 100;
  uint64_t time_ = 1000;
  uint64_t time_of_round_ = 0;
};

}  // namespace sanesym::corpus
