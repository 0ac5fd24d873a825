// Writes perf.data into memory, in a form that perf itself reads.
//
//   RecordingWriter writer;
//   writer.Comm({.pid = 7, .time = 1}, "demo", /*exec=*/true);
//   writer.Map({.pid = 7, .time = 2}, mapping, {.path = "/tmp/demo"});
//   writer.Sample({.pid = 7, .time = 3}, {.address = 0x4004da});
//   Save(std::move(writer).Finish());
#pragma once

#include <linux/perf_event.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/adjust/layout.h"
#include "core/elf/writer.h"

namespace sanesym::corpus {

inline constexpr uint64_t kUsualLayout =
    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

struct RecordedEvent {
  std::string name = "cpu-clock";
  // Any PERF_SAMPLE bits. Several events need an ID, at one place in all their layouts.
  uint64_t layout = kUsualLayout;
  // PERF_FORMAT bits. With PERF_SAMPLE_READ, a sample's counter moves by its period.
  uint64_t read_format = 0;
  // For a layout without periods.
  uint64_t period = 1;
  // As in perf_event_attr.
  uint64_t branch_type = 0;
  uint64_t user_registers = 0;
  uint16_t max_depth = 0;
};

struct RecordingStyle {
  enum Compression : uint8_t { kPlain, kCompressed, kCompressedAndPadded };

  std::endian order = std::endian::little;
  // As `perf record -o -` writes it. perf 6.1 misreads a stream in the other byte order.
  bool stream = false;
  Compression compression = kPlain;
  // The most bytes that one compressed record holds.
  uint16_t piece_bytes = 60'000;
  // As with `perf record -k 1`.
  bool monotonic = true;
  // As `uname -m` prints it.
  std::string architecture = "x86_64";
  std::vector<RecordedEvent> events = {{}};
  std::string host = "generated";
};

// Who caused a record, and when.
struct Origin {
  uint32_t pid = 0;
  uint32_t tid = pid;
  uint64_t time = 0;
  uint32_t event = 0;
  bool in_kernel = false;
  // If not 0, the PERF_RECORD_MISC mode of a guest or a hypervisor.
  uint16_t foreign_mode = 0;
  uint32_t cpu = 0;
};

struct RecordedFile {
  std::string path;
  // If set, the record carries it as with `perf record --buildid-mmap`.
  Buffer build_id;
  // Otherwise it carries these. Inode 0 is unknown.
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  uint64_t generation = 0;
};

struct RecordedSample {
  uint64_t address = 0;
  uint64_t period = 1;
  uint64_t data_address = 0;
  // As the kernel writes it, with PERF_CONTEXT marks and the sample's own address.
  std::vector<uint64_t> chain;
  // The addresses of branches, the latest first.
  std::vector<uint64_t> calls;
  uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Buffer registers;
  Buffer stack;
};

class RecordingWriter {
 public:
  explicit RecordingWriter(RecordingStyle style = {});

  void Comm(Origin origin, std::string_view name, bool exec);
  // `made_up` is for a task that was running before perf started.
  void Fork(Origin parent, uint32_t pid, uint32_t tid, bool made_up = false);
  void Map(Origin origin, const Mapping& mapping, const RecordedFile& file);
  // Says where the kernel's first symbol was.
  void MapKernel(RuntimeAddress text, uint64_t size, const std::string& symbol = "_text");
  void KernelCode(Origin origin, RuntimeAddress start, uint32_t size, std::string_view name,
                  bool freed);
  void Sample(Origin origin, const RecordedSample& sample);
  void Lost(Origin origin, uint64_t count);
  void DeferredChain(Origin origin, uint64_t cookie, std::span<const uint64_t> addresses);
  // Nothing after it may be older than the newest record before the previous round.
  void Round();
  // As perf notes it at the end. The kernel's path is "[kernel.kallsyms]".
  void BuildId(std::string_view path, Bytes build_id, uint16_t foreign_mode = 0);

  [[nodiscard]] Buffer Finish() &&;

 private:
  [[nodiscard]] ByteWriter NewWriter() const { return ByteWriter({.order = style_.order}); }
  void Frame(ByteWriter& out, uint32_t type, uint16_t misc, Bytes body) const;
  void AddWithTrailer(uint32_t type, uint16_t misc, Origin origin, ByteWriter body);
  void WriteCounter(ByteWriter& body, uint32_t event, uint64_t period);
  void Flush();
  [[nodiscard]] Buffer Attribute(uint32_t event) const;
  [[nodiscard]] std::vector<std::pair<uint32_t, Buffer>> Features() const;

  RecordingStyle style_;
  // The kernel's records since the last round.
  ByteWriter pending_ = NewWriter();
  ByteWriter records_ = NewWriter();
  Buffer build_ids_;
  std::vector<uint64_t> counters_;
};

}  // namespace sanesym::corpus
