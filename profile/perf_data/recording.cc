#include "profile/perf_data/recording.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "core/base/limits.h"
#include "profile/perf_data/decoder.h"
#include "profile/perf_data/format.h"
#include "profile/perf_data/limits.h"

namespace sanesym::perf {
namespace {

struct Section {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Bytes on their way through. It has room for several of the largest records, and stays in cache.
class Window {
 public:
  [[nodiscard]] Bytes held() const { return {buffer_.data() + begin_, buffer_.data() + end_}; }
  void Drop(size_t bytes) { begin_ += bytes; }

  std::span<uint8_t> Room() {
    std::memmove(buffer_.data(), held().data(), held().size());
    end_ -= std::exchange(begin_, 0);
    return std::span(buffer_).subspan(end_);
  }
  void Add(size_t bytes) { end_ += bytes; }

 private:
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(256 << 10);
  size_t begin_ = 0;
  size_t end_ = 0;
};

// Takes the next record off the bytes, if they hold a whole one.
Result<bool> NextRecord(Bytes& bytes, std::endian order, Record& record) {
  ByteReader reader(bytes, order);
  record.type = reader.U32();
  record.misc = reader.U16();
  const uint16_t size = reader.U16();
  if (!reader.ok()) return false;
  if (size < kRecordHeaderBytes) [[unlikely]]
    return Fail("a record claims a length of {} bytes", size);
  record.body = {reader.Take(size - kRecordHeaderBytes), order};
  if (reader.ok()) bytes = bytes.subspan(size);
  return reader.ok();
}

// A record this long has a copy of a stack, and the next is likely to be like it. Unwinding that
// one would wait for memory at each frame. The word at its end says how much of the copy is real.
void PrefetchStack(Bytes next, const Record& record) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kUsualStack = 2048;
  const size_t size = record.body.remaining();
  if (size < kUsualStack || size >= next.size()) return;
  for (size_t at = 0; at < kUsualStack; at += kCacheLine) __builtin_prefetch(&next[at], 0, 2);
  __builtin_prefetch(&next[size - 8]);
}

// The records inside compressed records. One may begin in one piece and end in the next.
class Unpacker {
 public:
  Result<void> Feed(Bytes piece, std::endian order, Decoder& decoder) {
    if (!stream_) throw std::bad_alloc();
    allowance_ += piece.size() * kMaxCompressionRatio;
    ZSTD_inBuffer in{piece.data(), piece.size(), 0};
    for (bool filled = true; filled || in.pos < in.size;) {
      const std::span<uint8_t> room = window_.Room();
      ZSTD_outBuffer out{room.data(), room.size(), 0};
      const size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
      if (ZSTD_isError(status) != 0)
        return Fail("compressed records are damaged: {}", ZSTD_getErrorName(status));
      window_.Add(out.pos);
      filled = out.pos == out.size;
      SANESYM_TRY(Drain(order, decoder));
    }
    return {};
  }

  [[nodiscard]] bool in_mid_record() const { return !window_.held().empty(); }

 private:
  Result<void> Drain(std::endian order, Decoder& decoder) {
    for (Record record;;) {
      Bytes held = window_.held();
      const Result<bool> found = NextRecord(held, order, record);
      SANESYM_TRY(found);
      if (!*found) return {};
      window_.Drop(window_.held().size() - held.size());
      // Saved stacks may shrink far more than the limit allows, so they do not count.
      const size_t used = decoder.Decode(record);
      if (used > allowance_)
        return Fail("records are compressed more than {} times", kMaxCompressionRatio);
      allowance_ -= used;
    }
  }

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(),
                                                                     ZSTD_freeDStream};
  Window window_;
  uint64_t allowance_ = 1 << 20;
};

// Appends the section's bytes, or as many as there are. Memory grows only as they arrive.
Result<void> Append(const Source& source, Section section, std::vector<uint8_t>& bytes) {
  if (!CheckedAdd(section.offset, section.size)) return {};
  while (section.size != 0) {
    const Result<Bytes> lent = source(section.offset);
    SANESYM_TRY(lent);
    const Bytes piece = lent->first(std::min<uint64_t>(lent->size(), section.size));
    if (piece.empty()) break;
    bytes.insert(bytes.end(), piece.begin(), piece.end());
    section = {section.offset + piece.size(), section.size - piece.size()};
  }
  return {};
}

class Reader {
 public:
  Reader(const Source& source, std::endian order, Listener& listener, std::span<const Source> parts,
         const Recording* surveyed)
      : source_(source),
        parts_(parts),
        order_(order),
        is_second_pass_(surveyed != nullptr),
        decoder_(order, listener, recording_, surveyed) {}

  Result<Recording> ReadStream() {
    NoteIfCut(ReadRecords(source_, kStreamHeaderBytes, std::nullopt));
    if (recording_.events.empty())
      return Fail("{}", recording_.cut.empty() ? "the recording has no events" : recording_.cut);
    return std::move(recording_);
  }

  Result<Recording> ReadFile(std::vector<uint8_t> start) {
    front_ = std::move(start);
    SANESYM_TRY(Append(source_, {front_.size(), kFileHeaderBytes - front_.size()}, front_));
    ByteReader header(front_, order_);
    header.Skip(kStreamHeaderBytes);
    const uint64_t attribute_bytes = header.U64();
    const Section attributes{header.U64(), header.U64()};
    const Section data{header.U64(), header.U64()};
    header.Skip(kSectionBytes);
    const uint32_t features = FirstFeatures(header.U64());
    if (front_.size() < kFileHeaderBytes) return Fail("the recording ends inside its header");
    const std::optional<uint64_t> data_end = CheckedAdd(data.offset, data.size);
    if (data.offset < kFileHeaderBytes || data.offset > kMaxRecordingHeaderBytes || !data_end)
      return Fail("the header gives no valid place for the records");
    if ((features >> kDirectoryFeature & 1) != 0 && parts_.empty())
      return Fail("this is one file of a recording in several; name its directory");

    // The IDs lie before the attributes that point to them.
    SANESYM_TRY(Append(source_, {front_.size(), data.offset - front_.size()}, front_));
    SANESYM_TRY(ReadEvents(attributes, attribute_bytes));

    // perf fills in the length, and writes the features, when it ends.
    const bool finished = data.size != 0;
    NoteIfCut(ReadRecords(source_, data.offset, finished ? data_end : std::nullopt));
    if (!finished) recording_.cut = "perf did not finish writing it";
    if (finished) NoteIfCut(ReadFeatures(features, *data_end));
    for (const Source& part : parts_) NoteIfCut(ReadRecords(part, 0, std::nullopt));
    return std::move(recording_);
  }

 private:
  void NoteIfCut(const Result<void>& result) {
    if (!result && recording_.cut.empty()) recording_.cut = result.error().message;
  }

  // The bits are an array of `long`, so a 32-bit big-endian machine puts the first ones on top.
  // Every recording names its host.
  [[nodiscard]] uint32_t FirstFeatures(uint64_t word) const {
    const bool on_top = order_ == std::endian::big && (word >> kHostFeature & 1) == 0 &&
                        (word >> (32 + kHostFeature) & 1) != 0;
    return on_top ? word >> 32 : word;
  }

  Result<std::vector<uint8_t>> Fetch(Section section, std::string_view what) {
    if (const std::optional<Bytes> known = Slice(front_, section.offset, section.size))
      return std::vector<uint8_t>(known->begin(), known->end());
    if (section.size > kMaxRecordingHeaderBytes)
      return Fail("{} claim a length of {} bytes", what, section.size);
    std::vector<uint8_t> bytes;
    SANESYM_TRY(Append(source_, section, bytes));
    if (bytes.size() < section.size) return Fail("it ends before {}", what);
    return bytes;
  }

  Result<void> ReadEvents(Section section, uint64_t bytes_each) {
    if (bytes_each <= kSectionBytes || section.size < bytes_each)
      return Fail("the recording has no events");
    const Result<std::vector<uint8_t>> table = Fetch(section, "the events' attributes");
    SANESYM_TRY(table);
    for (ByteReader reader(*table, order_); reader.remaining() >= bytes_each;) {
      const Bytes attribute = reader.Take(bytes_each - kSectionBytes);
      const Result<std::vector<uint8_t>> ids =
          Fetch({reader.U64(), reader.U64()}, "the events' IDs");
      SANESYM_TRY(ids);
      SANESYM_TRY(decoder_.AddEvent(attribute, *ids));
    }
    return {};
  }

  // The table has a section for each bit that is set.
  Result<void> ReadFeatures(uint32_t features, uint64_t offset) {
    constexpr std::string_view kWhat = "its build IDs and event names";
    const Result<std::vector<uint8_t>> table =
        Fetch({offset, std::popcount(features) * kSectionBytes}, kWhat);
    SANESYM_TRY(table);
    for (const Feature feature :
         {kBuildIdsFeature, kHostFeature, kKernelReleaseFeature, kArchitectureFeature,
          kCpuIdFeature, kCommandFeature, kEventNamesFeature, kTimeOfDayFeature}) {
      if ((features >> feature & 1) == 0) continue;
      ByteReader entry(*table, order_);
      entry.Skip(std::popcount(features & ((1U << feature) - 1)) * kSectionBytes);
      const Result<std::vector<uint8_t>> contents = Fetch({entry.U64(), entry.U64()}, kWhat);
      SANESYM_TRY(contents);
      decoder_.AddFeature(feature, *contents);
    }
    return {};
  }

  // Up to `end`, or without one as far as the source goes.
  Result<void> ReadRecords(const Source& source, uint64_t offset, std::optional<uint64_t> end) {
    const uint64_t limit = end.value_or(UINT64_MAX);
    // What the source has lent and is not yet read. It ends at `offset`.
    Bytes piece;
    // A record that began in an earlier piece.
    std::vector<uint8_t> joined;
    std::optional<Unpacker> unpacker;
    for (Record record;;) {
      if (piece.empty()) {
        const Result<Bytes> lent = offset == limit ? Bytes() : source(offset);
        SANESYM_TRY(lent);
        if (lent->empty()) break;
        piece = lent->first(std::min<uint64_t>(lent->size(), limit - offset));
        offset += piece.size();
      }
      const uint64_t position = offset - piece.size() - joined.size();
      const Result<bool> found =
          joined.empty() ? NextRecord(piece, order_, record) : Join(piece, joined, record);
      if (found && !*found) {
        joined.insert(joined.end(), piece.begin(), piece.end());
        piece = {};
        continue;
      }
      if (is_second_pass_) PrefetchStack(piece, record);
      const Result<uint64_t> appended =
          found ? Dispatch(record, unpacker) : std::unexpected(found.error());
      if (!appended) return Fail("at byte {}, {}", position, appended.error().message);
      joined.clear();
      const uint64_t held = std::min<uint64_t>(*appended, piece.size());
      piece = piece.subspan(held);
      offset += std::min(*appended - held, limit - offset);
    }
    if (!joined.empty() || (unpacker && unpacker->in_mid_record()))
      return Fail("it ends in the middle of a record, at byte {}", offset);
    if (end && offset < *end) return Fail("it ends at byte {} of at least {}", offset, *end);
    return {};
  }

  // Moves the rest of a record from `piece` to `joined`, as far as it is there.
  Result<bool> Join(Bytes& piece, std::vector<uint8_t>& joined, Record& record) const {
    const auto fill = [&](size_t size) {
      const Bytes more = piece.first(std::min(piece.size(), size - std::min(size, joined.size())));
      joined.insert(joined.end(), more.begin(), more.end());
      piece = piece.subspan(more.size());
    };
    fill(kRecordHeaderBytes);
    ByteReader header(joined, order_);
    header.Skip(kRecordHeaderBytes - 2);
    fill(header.U16());
    Bytes whole = joined;
    return NextRecord(whole, order_, record);
  }

  // Returns the length of the data that follows the record.
  Result<uint64_t> Dispatch(Record& record, std::optional<Unpacker>& unpacker) {
    ByteReader& body = record.body;
    switch (record.type) {
      case kAttributeRecord: {
        ByteReader fields = body;
        fields.Skip(4);
        const Bytes attribute = body.Take(fields.U32());
        SANESYM_TRY(decoder_.AddEvent(attribute, body.Take(body.remaining())));
        return 0;
      }

      case kTracingDataRecord:
        return body.U32();
      case kHardwareTraceRecord:
        recording_.has_hardware_trace = true;
        return body.U64();
      case kCompressedRecord:
      case kPaddedCompressedRecord: {
        const Bytes piece =
            body.Take(record.type == kCompressedRecord ? body.remaining() : body.U64());
        if (!body.ok()) return Fail("a compressed record is shorter than it claims");
        if (!unpacker) unpacker.emplace();
        SANESYM_TRY(unpacker->Feed(piece, order_, decoder_));
        return 0;
      }
      default:
        decoder_.Decode(record);
        return 0;
    }
  }

  const Source& source_;
  std::span<const Source> parts_;
  std::endian order_;

  bool is_second_pass_;
  Recording recording_;
  Decoder decoder_;
  // All that lies before the records.
  std::vector<uint8_t> front_;
};

Result<Recording> ReadPass(const Source& source, Listener& listener, std::span<const Source> parts,
                           const Recording* surveyed) {
  std::vector<uint8_t> start;
  SANESYM_TRY(Append(source, {0, kStreamHeaderBytes}, start));
  if (start.empty()) return Fail("the recording is empty");
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    ByteReader header(start, order);
    if (header.U64() != kMagic) continue;
    const uint64_t header_bytes = header.U64();
    if (!header.ok()) return Fail("the recording ends inside its header");
    Reader reader(source, order, listener, parts, surveyed);
    if (header_bytes == kStreamHeaderBytes) return reader.ReadStream();
    if (header_bytes >= kFileHeaderBytes) return reader.ReadFile(std::move(start));
    return Fail("a header of {} bytes is not one that perf writes", header_bytes);
  }
  return Fail("not a perf recording: it does not start with PERFILE2");
}

}  // namespace

Source SourceOf(Bytes bytes) {
  return [bytes](uint64_t offset) -> Result<Bytes> {
    return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
  };
}

Result<Recording> SurveyRecording(const Source& source, Listener& listener,
                                  std::span<const Source> parts) {
  return ReadPass(source, listener, parts, nullptr);
}

Result<void> ReadSamples(const Source& source, Recording& surveyed, Listener& listener,
                         std::span<const Source> parts) {
  Result<Recording> again = ReadPass(source, listener, parts, &surveyed);
  SANESYM_TRY(again);
  surveyed.unreadable = again->unreadable;
  surveyed.cut = std::move(again->cut);
  return {};
}

}  // namespace sanesym::perf
