#include "corpus/perf/writer.h"

#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "profile/perf_data/format.h"

namespace sanesym::corpus {
namespace {

constexpr uint32_t kKernelPid = UINT32_MAX;

uint64_t IdOf(uint32_t event) { return 100 + event; }

uint16_t ModeOf(Origin origin) {
  if (origin.foreign_mode != 0) return origin.foreign_mode;
  return origin.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

void WriteName(ByteWriter& out, std::string_view name) {
  out.CString(name);
  out.Append(Buffer(7 - name.size() % 8));
}

void WriteSizedName(ByteWriter& out, std::string_view name) {
  out.U32(name.size() / 8 * 8 + 8);
  WriteName(out, name);
}

void WriteTask(ByteWriter& out, Origin origin) {
  out.U32(origin.pid);
  out.U32(origin.tid);
}

// The fields from PERF_SAMPLE_ID to PERF_SAMPLE_CPU.
void WriteEventAndCpu(ByteWriter& out, uint64_t layout, Origin origin) {
  if ((layout & PERF_SAMPLE_ID) != 0) out.Word(IdOf(origin.event));
  if ((layout & PERF_SAMPLE_STREAM_ID) != 0) out.Word(IdOf(origin.event));
  if ((layout & PERF_SAMPLE_CPU) == 0) return;
  out.U32(origin.cpu);
  out.U32(0);
}

// Returns the length that was kept.
size_t FitBuildId(Buffer& build_id) {
  const size_t length = std::min(build_id.size(), perf::kBuildIdRoom);
  build_id.resize(perf::kBuildIdRoom);
  return length;
}

}  // namespace

RecordingWriter::RecordingWriter(RecordingStyle style)
    : style_(std::move(style)), counters_(style_.events.size()) {}

void RecordingWriter::Frame(ByteWriter& out, uint32_t type, uint16_t misc, Bytes body) const {
  out.U32(type);
  out.U16(misc);
  out.U16(perf::kRecordHeaderBytes + body.size());
  out.Append(body);
}

void RecordingWriter::AddWithTrailer(uint32_t type, uint16_t misc, Origin origin, ByteWriter body) {
  const uint64_t layout = style_.events[origin.event].layout;
  if ((layout & PERF_SAMPLE_TID) != 0) WriteTask(body, origin);
  if ((layout & PERF_SAMPLE_TIME) != 0) body.Word(origin.time);
  WriteEventAndCpu(body, layout, origin);
  if ((layout & PERF_SAMPLE_IDENTIFIER) != 0) body.Word(IdOf(origin.event));
  Frame(pending_, type, misc, std::move(body).Finish());
}

void RecordingWriter::Comm(Origin origin, std::string_view name, bool exec) {
  ByteWriter body = NewWriter();
  WriteTask(body, origin);
  WriteName(body, name);
  AddWithTrailer(PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0, origin, std::move(body));
}

void RecordingWriter::Fork(Origin parent, uint32_t pid, uint32_t tid, bool made_up) {
  ByteWriter body = NewWriter();
  for (const uint32_t id : {pid, parent.pid, tid, parent.tid}) body.U32(id);
  body.Word(parent.time);
  AddWithTrailer(PERF_RECORD_FORK, made_up ? PERF_RECORD_MISC_FORK_EXEC : 0, parent,
                 std::move(body));
}

void RecordingWriter::Map(Origin origin, const Mapping& mapping, const RecordedFile& file) {
  ByteWriter body = NewWriter();
  WriteTask(body, origin);
  for (const uint64_t word : {mapping.start.value, mapping.size, mapping.offset.value})
    body.Word(word);
  if (Buffer build_id = file.build_id; !build_id.empty()) {
    body.U8(FitBuildId(build_id));
    body.Append(Buffer(3));
    body.Append(build_id);
  } else {
    body.U32(file.device_major);
    body.U32(file.device_minor);
    body.Word(file.inode);
    body.Word(file.generation);
  }
  body.U32(PROT_READ | (mapping.executable ? PROT_EXEC : 0));
  body.U32(MAP_PRIVATE);
  WriteName(body, file.path);
  const uint16_t misc = ModeOf(origin) | (mapping.executable ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
                        (file.build_id.empty() ? 0 : PERF_RECORD_MISC_MMAP_BUILD_ID);
  AddWithTrailer(PERF_RECORD_MMAP2, misc, origin, std::move(body));
}

void RecordingWriter::MapKernel(RuntimeAddress text, uint64_t size, const std::string& symbol) {
  const Origin origin{.pid = kKernelPid, .tid = 0};
  ByteWriter body = NewWriter();
  WriteTask(body, origin);
  for (const uint64_t word : {text.value, size, text.value}) body.Word(word);
  WriteName(body, "[kernel.kallsyms]" + symbol);
  AddWithTrailer(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, origin, std::move(body));
}

void RecordingWriter::KernelCode(Origin origin, RuntimeAddress start, uint32_t size,
                                 std::string_view name, bool freed) {
  ByteWriter body = NewWriter();
  body.Word(start.value);
  body.U32(size);
  body.U16(PERF_RECORD_KSYMBOL_TYPE_BPF);
  body.U16(freed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0);
  WriteName(body, name);
  AddWithTrailer(PERF_RECORD_KSYMBOL, 0, origin, std::move(body));
}

// As a group, the event is its only member.
void RecordingWriter::WriteCounter(ByteWriter& body, uint32_t event, uint64_t period) {
  const uint64_t format = style_.events[event].read_format;
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  counters_[event] += period;
  body.Word(is_group ? 1 : counters_[event]);
  if ((format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0) body.Word(2000);
  if ((format & PERF_FORMAT_TOTAL_TIME_RUNNING) != 0) body.Word(1000);
  if (is_group) body.Word(counters_[event]);
  if ((format & PERF_FORMAT_ID) != 0) body.Word(IdOf(event));
  if ((format & PERF_FORMAT_LOST) != 0) body.Word(0);
}

void RecordingWriter::Sample(Origin origin, const RecordedSample& sample) {
  const uint64_t layout = style_.events[origin.event].layout;
  const auto has = [&](uint64_t field) { return (layout & field) != 0; };
  ByteWriter body = NewWriter();
  if (has(PERF_SAMPLE_IDENTIFIER)) body.Word(IdOf(origin.event));
  if (has(PERF_SAMPLE_IP)) body.Word(sample.address);
  if (has(PERF_SAMPLE_TID)) WriteTask(body, origin);
  if (has(PERF_SAMPLE_TIME)) body.Word(origin.time);
  if (has(PERF_SAMPLE_ADDR)) body.Word(sample.data_address);
  WriteEventAndCpu(body, layout, origin);
  if (has(PERF_SAMPLE_PERIOD)) body.Word(sample.period);
  if (has(PERF_SAMPLE_READ)) WriteCounter(body, origin.event, sample.period);
  if (has(PERF_SAMPLE_CALLCHAIN)) {
    body.Word(sample.chain.size());
    for (const uint64_t word : sample.chain) body.Word(word);
  }
  if (has(PERF_SAMPLE_RAW)) {
    body.U32(4);
    body.U32(0);
  }
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    body.Word(sample.calls.size());
    if ((style_.events[origin.event].branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) body.Word(0);
    for (const uint64_t from : sample.calls) {
      body.Word(from);
      body.Append(Buffer(16));
    }
  }
  if (has(PERF_SAMPLE_REGS_USER)) {
    body.Word(sample.register_abi);
    body.Append(sample.registers);
  }
  if (has(PERF_SAMPLE_STACK_USER)) {
    body.Word((sample.stack.size() + 7) / 8 * 8);
    body.Append(sample.stack);
    body.Append(Buffer(-sample.stack.size() % 8));
    if (!sample.stack.empty()) body.Word(sample.stack.size());
  }
  // Each later field is a number, or a list that is empty when its first word is 0.
  const uint64_t later = layout & ~(PERF_SAMPLE_WEIGHT - 1) & ~PERF_SAMPLE_IDENTIFIER;
  body.Append(Buffer(std::popcount(later) * 8));
  Frame(pending_, PERF_RECORD_SAMPLE, ModeOf(origin), std::move(body).Finish());
}

void RecordingWriter::Lost(Origin origin, uint64_t count) {
  ByteWriter body = NewWriter();
  body.Word(IdOf(origin.event));
  body.Word(count);
  AddWithTrailer(PERF_RECORD_LOST, 0, origin, std::move(body));
}

void RecordingWriter::DeferredChain(Origin origin, uint64_t cookie,
                                    std::span<const uint64_t> addresses) {
  ByteWriter body = NewWriter();
  body.Word(cookie);
  body.Word(addresses.size());
  for (const uint64_t address : addresses) body.Word(address);
  AddWithTrailer(perf::kDeferredChainRecord, PERF_RECORD_MISC_USER, origin, std::move(body));
}

void RecordingWriter::Flush() {
  const Buffer plain = std::exchange(pending_, NewWriter()).Finish();
  if (style_.compression == RecordingStyle::kPlain || plain.empty()) return records_.Append(plain);
  // With this much room it cannot fail.
  Buffer packed(ZSTD_compressBound(plain.size()));
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  const bool padded = style_.compression == RecordingStyle::kCompressedAndPadded;
  for (Bytes rest = packed; !rest.empty();) {
    const Bytes piece = rest.first(std::min<size_t>(rest.size(), style_.piece_bytes));
    rest = rest.subspan(piece.size());
    ByteWriter body = NewWriter();
    if (padded) body.Word(piece.size());
    body.Append(piece);
    if (padded) body.Align(8);
    Frame(records_, padded ? perf::kPaddedCompressedRecord : perf::kCompressedRecord, 0,
          std::move(body).Finish());
  }
}

void RecordingWriter::Round() {
  Flush();
  Frame(records_, perf::kRoundRecord, 0, {});
}

void RecordingWriter::BuildId(std::string_view path, Bytes build_id, uint16_t foreign_mode) {
  Buffer room(build_id.begin(), build_id.end());
  const size_t length = FitBuildId(room);
  ByteWriter body = NewWriter();
  body.U32(kKernelPid);
  body.Append(room);
  body.U8(length);
  body.Append(Buffer(3));
  WriteName(body, path);
  ByteWriter all = NewWriter();
  all.Append(build_ids_);
  Frame(all, perf::kBuildIdRecord,
        perf::kBuildIdHasLength |
            ModeOf({.in_kernel = path.starts_with("[kernel"), .foreign_mode = foreign_mode}),
        std::move(body).Finish());
  build_ids_ = std::move(all).Finish();
}

Buffer RecordingWriter::Attribute(uint32_t event) const {
  const RecordedEvent& recorded = style_.events[event];
  const bool big_endian = style_.order == std::endian::big;
  ByteWriter out = NewWriter();
  out.U32(PERF_TYPE_SOFTWARE);
  out.U32(PERF_ATTR_SIZE_VER7);
  // The first of these events is cpu-clock.
  for (const uint64_t word : {uint64_t{event}, recorded.period, recorded.layout}) out.Word(word);
  out.Word(recorded.read_format);
  out.Word(MaskOf(perf::kSampleIdAllFlag, big_endian) |
           (style_.monotonic ? MaskOf(perf::kUseClockFlag, big_endian) : 0));
  out.Append(Buffer(offsetof(perf_event_attr, branch_sample_type) - out.size()));
  out.Word(recorded.branch_type);
  out.Word(recorded.user_registers);
  out.Append(Buffer(offsetof(perf_event_attr, clockid) - out.size()));
  out.U32(style_.monotonic ? CLOCK_MONOTONIC : 0);
  out.Append(Buffer(offsetof(perf_event_attr, sample_max_stack) - out.size()));
  out.U16(recorded.max_depth);
  out.Align(PERF_ATTR_SIZE_VER7);
  return std::move(out).Finish();
}

// In order of number. A stream has its build IDs as records instead.
std::vector<std::pair<uint32_t, Buffer>> RecordingWriter::Features() const {
  std::vector<std::pair<uint32_t, Buffer>> features;
  if (!style_.stream && !build_ids_.empty())
    features.emplace_back(perf::kBuildIdsFeature, build_ids_);
  const auto add_text = [&](perf::Feature feature, std::string_view text) {
    ByteWriter out = NewWriter();
    WriteSizedName(out, text);
    features.emplace_back(feature, std::move(out).Finish());
  };
  add_text(perf::kHostFeature, style_.host);
  add_text(perf::kKernelReleaseFeature, "0.0-generated");
  add_text(perf::kArchitectureFeature, style_.architecture);

  ByteWriter names = NewWriter();
  names.U32(style_.events.size());
  names.U32(PERF_ATTR_SIZE_VER7);
  for (uint32_t event = 0; event < style_.events.size(); ++event) {
    names.Append(Attribute(event));
    names.U32(1);
    WriteSizedName(names, style_.events[event].name);
    names.Word(IdOf(event));
  }
  features.emplace_back(perf::kEventNamesFeature, std::move(names).Finish());

  if (style_.compression != RecordingStyle::kPlain) {
    ByteWriter settings = NewWriter();
    // A version, zstd, its level, the ratio, and the room that perf makes for unpacking a record.
    for (const uint32_t field : {0, 1, 1, 1, 16 << 20}) settings.U32(field);
    features.emplace_back(perf::kCompressionFeature, std::move(settings).Finish());
  }
  return features;
}

Buffer RecordingWriter::Finish() && {
  Round();
  const auto features = Features();
  const uint32_t events = style_.events.size();
  const Buffer records = std::move(records_).Finish();
  ByteWriter out = NewWriter();
  out.Word(perf::kMagic);
  out.Word(style_.stream ? perf::kStreamHeaderBytes : perf::kFileHeaderBytes);
  if (style_.stream) {
    for (uint32_t event = 0; event < events; ++event) {
      ByteWriter body = NewWriter();
      body.Append(Attribute(event));
      body.Word(IdOf(event));
      Frame(out, perf::kAttributeRecord, 0, std::move(body).Finish());
    }
    for (const auto& [feature, contents] : features) {
      ByteWriter body = NewWriter();
      body.Word(feature);
      body.Append(contents);
      Frame(out, perf::kFeatureRecord, 0, std::move(body).Finish());
    }
    out.Append(build_ids_);
    out.Append(records);
    return std::move(out).Finish();
  }

  constexpr uint64_t kEntryBytes = PERF_ATTR_SIZE_VER7 + perf::kSectionBytes;
  const auto write_section = [&](uint64_t offset, uint64_t size) {
    out.Word(offset);
    out.Word(size);
    return offset + size;
  };
  out.Word(kEntryBytes);
  uint64_t end = write_section(perf::kFileHeaderBytes + events * 8, events * kEntryBytes);
  end = write_section(end, records.size()) + features.size() * perf::kSectionBytes;
  write_section(0, 0);
  uint64_t bits = 0;
  for (const auto& [feature, contents] : features) bits |= uint64_t{1} << feature;
  out.Word(bits);
  out.Append(Buffer(perf::kFileHeaderBytes - out.size()));
  for (uint32_t event = 0; event < events; ++event) out.Word(IdOf(event));
  for (uint32_t event = 0; event < events; ++event) {
    out.Append(Attribute(event));
    write_section(perf::kFileHeaderBytes + event * 8, 8);
  }
  out.Append(records);
  for (const auto& [feature, contents] : features) end = write_section(end, contents.size());
  for (const auto& [feature, contents] : features) out.Append(contents);
  return std::move(out).Finish();
}

}  // namespace sanesym::corpus
