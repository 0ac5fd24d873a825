// The fields are those of proto/profile.proto in github.com/google/pprof. Numbers of locations,
// functions and mappings count from 1. Addresses are ELF addresses, and a mapping is a segment of
// its file, so a function is the same in all processes and in all recordings of one build.
#include "profile/pprof.h"

#include <libdeflate.h>

#include <algorithm>
#include <map>
#include <memory>
#include <protozero/pbf_builder.hpp>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/module/module_handle.h"

namespace sanesym::perf {
namespace {

// NOLINTBEGIN(performance-enum-size): protozero requires this size.
enum class ProfileField : protozero::pbf_tag_type {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kComment = 13,
  kDefaultSampleType = 14,
};
enum class TypeField : protozero::pbf_tag_type { kType = 1, kUnit = 2 };
enum class SampleField : protozero::pbf_tag_type { kLocations = 1, kValues = 2, kLabel = 3 };
enum class LabelField : protozero::pbf_tag_type { kKey = 1, kText = 2, kNumber = 3, kUnit = 4 };
enum class MappingField : protozero::pbf_tag_type {
  kId = 1,
  kStart = 2,
  kLimit = 3,
  kOffset = 4,
  kFile = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFiles = 8,
  kHasLines = 9,
  kHasInlinedFrames = 10,
};
enum class LocationField : protozero::pbf_tag_type {
  kId = 1,
  kMapping = 2,
  kAddress = 3,
  kLine = 4,
  kIsFolded = 5,
};
enum class LineField : protozero::pbf_tag_type { kFunction = 1, kLine = 2 };
enum class FunctionField : protozero::pbf_tag_type {
  kId = 1,
  kName = 2,
  kMangledName = 3,
  kFile = 4,
  kStartLine = 5,
};
// NOLINTEND(performance-enum-size)

template <typename Field>
using Message = protozero::pbf_builder<Field>;

struct PprofMapping {
  // One place in it.
  const Answer* example = nullptr;
  uint64_t start = UINT64_MAX;
  uint64_t limit = 0;
  uint64_t offset = 0;
  bool has_lines = false;
  bool is_program = false;
  uint64_t samples = 0;
  uint32_t id = 0;
};

class Encoder {
 public:
  Encoder(const Profile& profile, Spelling spelling, const Escape& escape)
      : profile_(profile),
        spelling_(spelling),
        strings_(spelling, escape),
        location_by_place_(profile.places().size()) {
    // The first string must be empty.
    strings_.OfText("");
    comm_ = strings_.OfText("comm");
    pid_ = strings_.OfText("pid");
    tid_ = strings_.OfText("tid");
  }

  std::string Encode(std::span<const std::string> comments) && {
    AddSampleTypes();
    for (const Entry& entry : profile_.entries()) AddSample(entry);
    const std::vector<const PprofMapping*> mappings = AddMappings();
    for (size_t index = 0; index < located_.size(); ++index)
      AddLocation(index + 1, profile_.places()[located_[index]], mappings[index]);
    AddFunctions();
    AddTimes();
    for (const std::string& comment : comments)
      out_.add_uint32(ProfileField::kComment, strings_.OfText(comment));
    for (uint32_t id = 0; id < strings_.size(); ++id)
      out_.add_string(ProfileField::kString, strings_[id].data(), strings_[id].size());
    return std::move(bytes_);
  }

 private:
  // Numbers of strings.
  struct FunctionKey {
    uint32_t name;
    uint32_t mangled_name;
    uint32_t file;
    uint32_t start_line;
  };

  void AddSampleType(std::string_view name, std::string_view unit) {
    Message<TypeField> type(out_, ProfileField::kSampleType);
    type.add_uint32(TypeField::kType, strings_.OfText(name));
    type.add_uint32(TypeField::kUnit, strings_.OfText(unit));
  }

  // Events without samples have a type too, since pprof compares only profiles of the same types.
  void AddSampleTypes() {
    AddSampleType("samples", "count");
    std::map<std::string_view, size_t> columns;
    std::string_view shown_first;
    for (const Event& event : profile_.recording().events) {
      const bool has_samples = profile_.totals()[column_by_event_.size()].samples != 0;
      size_t& column = columns[event.name];
      if (column == 0 && (has_samples || !event.name.starts_with("dummy"))) {
        column = values_.size();
        values_.push_back(0);
        AddSampleType(event.name, event.counts_time() ? "nanoseconds" : "count");
      }
      if (has_samples && shown_first.empty()) shown_first = event.name;
      column_by_event_.push_back(column);
    }
    out_.add_uint32(ProfileField::kDefaultSampleType, strings_.OfText(shown_first));
  }

  uint32_t LocationOf(PlaceId place) {
    uint32_t& id = location_by_place_[place];
    if (id == 0) {
      located_.push_back(place);
      id = located_.size();
    }
    return id;
  }

  void AddSample(const Entry& entry) {
    Message<SampleField> sample(out_, ProfileField::kSample);
    stack_.assign(1, LocationOf(entry.place));
    for (const PlaceId caller : profile_.Callers(entry.callers))
      stack_.push_back(LocationOf(caller));
    sample.add_packed_uint32(SampleField::kLocations, stack_.begin(), stack_.end());
    values_[0] = entry.weight.samples;
    values_[column_by_event_[entry.event]] = entry.weight.period;
    sample.add_packed_uint64(SampleField::kValues, values_.begin(), values_.end());
    values_[column_by_event_[entry.event]] = 0;
    {
      Message<LabelField> label(sample, SampleField::kLabel);
      label.add_uint32(LabelField::kKey, comm_);
      label.add_uint32(LabelField::kText, strings_.OfText(profile_.ThreadName(entry.thread_name)));
    }
    for (const auto& [key, number] : {std::pair(pid_, entry.pid), std::pair(tid_, entry.tid)}) {
      if (number == kNoProcess) continue;
      Message<LabelField> label(sample, SampleField::kLabel);
      label.add_uint32(LabelField::kKey, key);
      label.add_uint32(LabelField::kNumber, number);
      // pprof drops a label whose number is 0 unless it has a unit. The key is the default one.
      if (number == 0) label.add_uint32(LabelField::kUnit, key);
    }
  }

  // Null if nothing was mapped there.
  PprofMapping* MappingOf(PlaceId id) {
    const Answer& place = profile_.places()[id];
    if (place.object.empty()) return nullptr;
    const Segment* segment = nullptr;
    if (const std::optional<ElfAddress> address = place.elf_address()) {
      if (const auto location = place.module->layout()->Locate(*address))
        segment = location->segment;
    }
    PprofMapping& code = mappings_[{place.module, segment}];
    if (code.example == nullptr) {
      code.example = &place;
      code.is_program = segment != nullptr && !profile_.IsInKernel(id) &&
                        place.object.starts_with('/') && !BaseName(place.object).contains(".so");
    }
    code.has_lines |= !place.frames.empty();
    const uint64_t start = segment != nullptr ? segment->address.value : AddressOf(place);
    const uint64_t last = segment != nullptr ? segment->extent().last.value : start;
    code.start = std::min(code.start, start);
    code.limit = std::max({code.limit, last, last + 1});
    if (segment != nullptr) code.offset = segment->offset.value;
    return &code;
  }

  // Gives the mapping of each location.
  std::vector<const PprofMapping*> AddMappings() {
    std::vector<PprofMapping*> by_location;
    std::vector<PprofMapping*> order;
    for (const PlaceId place : located_) {
      const size_t known = mappings_.size();
      by_location.push_back(MappingOf(place));
      if (mappings_.size() != known) order.push_back(by_location.back());
    }
    for (const Entry& entry : profile_.entries()) {
      if (PprofMapping* code = by_location[location_by_place_[entry.place] - 1])
        code->samples += entry.weight.samples;
    }
    // pprof takes the first for the main program.
    std::ranges::sort(order, std::greater(), [](const PprofMapping* code) {
      return std::tuple(code->is_program, code->samples, code->example);
    });
    for (uint32_t index = 0; index < order.size(); ++index) {
      order[index]->id = index + 1;
      AddMapping(*order[index]);
    }
    return {by_location.begin(), by_location.end()};
  }

  void AddMapping(const PprofMapping& code) {
    const Answer& place = *code.example;
    const auto file = place.elf_address() ? place.module->Get() : nullptr;
    const std::string build_id = file != nullptr
                                     ? ToHex(file->build_id())
                                     : ToHex(profile_.recording().BuildIdOf(place.object));
    Message<MappingField> mapping(out_, ProfileField::kMapping);
    mapping.add_uint32(MappingField::kId, code.id);
    mapping.add_uint64(MappingField::kStart, code.start);
    mapping.add_uint64(MappingField::kLimit, code.limit);
    mapping.add_uint64(MappingField::kOffset, code.offset);
    mapping.add_uint32(MappingField::kFile, strings_.OfText(place.object));
    mapping.add_uint32(MappingField::kBuildId, strings_.OfText(build_id));
    // Otherwise pprof would seek names itself, in whatever file has that path now.
    mapping.add_bool(MappingField::kHasFunctions, true);
    for (const MappingField field :
         {MappingField::kHasFiles, MappingField::kHasLines, MappingField::kHasInlinedFrames})
      mapping.add_bool(field, code.has_lines);
  }

  void AddLocation(uint32_t id, const Answer& place, const PprofMapping* mapping) {
    Message<LocationField> location(out_, ProfileField::kLocation);
    location.add_uint32(LocationField::kId, id);
    if (mapping != nullptr) location.add_uint32(LocationField::kMapping, mapping->id);
    location.add_uint64(LocationField::kAddress, AddressOf(place));
    for (size_t depth = 0; depth < DepthOf(place); ++depth) {
      const Frame frame = place.frames.empty() ? Frame() : place.frames[depth];
      const FunctionKey function{strings_.OfFunction(place, depth),
                                 strings_.OfPath(FunctionAt(place, depth)),
                                 strings_.OfPath(frame.file), frame.declaration_line};
      Message<LineField> line(location, LocationField::kLine);
      line.add_uint32(LineField::kFunction, functions_.Add(function) + 1);
      line.add_uint32(LineField::kLine, frame.line);
    }
    if (!place.folded.empty()) location.add_bool(LocationField::kIsFolded, true);
  }

  void AddFunctions() {
    for (uint32_t index = 0; index < functions_.size(); ++index) {
      const FunctionKey& key = functions_[index];
      Message<FunctionField> function(out_, ProfileField::kFunction);
      function.add_uint32(FunctionField::kId, index + 1);
      function.add_uint32(FunctionField::kName, key.name);
      // pprof demangles a name that equals its mangled one.
      if (spelling_ != Spelling::kMangled)
        function.add_uint32(FunctionField::kMangledName, key.mangled_name);
      function.add_uint32(FunctionField::kFile, key.file);
      function.add_uint32(FunctionField::kStartLine, key.start_line);
    }
  }

  void AddTimes() {
    const TimeSpan times = profile_.sample_times();
    out_.add_uint64(ProfileField::kDuration, times.last - times.first);
    if (const std::optional<TimeOfDay>& moment = profile_.recording().time_of_day) {
      out_.add_uint64(ProfileField::kTime,
                      moment->wall.time_since_epoch().count() + (times.first - moment->time));
    }
  }

  const Profile& profile_;
  Spelling spelling_;
  Names strings_;
  uint32_t comm_ = 0;
  uint32_t pid_ = 0;
  uint32_t tid_ = 0;
  std::vector<size_t> column_by_event_;
  // Of the sample at hand.
  std::vector<uint64_t> values_{0};
  std::vector<uint32_t> stack_;
  // Only places that a sample has become locations.
  std::vector<uint32_t> location_by_place_;
  std::vector<PlaceId> located_;
  std::map<std::pair<const ModuleHandle*, const Segment*>, PprofMapping> mappings_;
  Interner<FunctionKey> functions_;
  std::string bytes_;
  Message<ProfileField> out_{bytes_};
};

Result<std::string> Gzip(std::string_view bytes) {
  constexpr int kFastest = 1;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kFastest), libdeflate_free_compressor);
  if (compressor == nullptr) return Fail("out of memory");
  // Left uninitialized, most of it is never touched.
  const size_t room = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return std::string(packed.get(), libdeflate_gzip_compress(compressor.get(), bytes.data(),
                                                            bytes.size(), packed.get(), room));
}

}  // namespace

Result<std::string> EncodePprof(const Profile& profile, Spelling spelling, const Escape& escape,
                                std::span<const std::string> comments) {
  const std::string bytes = Encoder(profile, spelling, escape).Encode(comments);
  return Gzip(bytes);
}

}  // namespace sanesym::perf
