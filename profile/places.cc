#include "profile/places.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "core/base/parallel.h"
#include "profile/stack_ends.h"

namespace sanesym::perf {
namespace {

constexpr unsigned kMinRecentBits = 8;
constexpr unsigned kMaxRecentBits = 16;

// The pages of a mapped file count as the process's memory once they were read. They stay in the
// kernel's cache, and come back if they are read again.
void ReleasePages(const ModuleHandle* handle) {
  const auto module = handle == nullptr ? nullptr : handle->Get(ChangeCheck::kAfterReading);
  if (module != nullptr) module->file().ReleasePages(module->file().bytes());
}

}  // namespace

Places::Places(const SampleStream& stream)
    : stream_(stream),
      recent_shift_(64 - std::clamp<unsigned>(std::bit_width(stream.history().sample_count()),
                                              kMinRecentBits, kMaxRecentBits)),
      recent_(size_t{1} << (64 - recent_shift_), Recent{}) {}

PlaceId Places::Add(const ModuleAddress& place, bool in_kernel) {
  const uint32_t miss = place.miss ? std::to_underlying(*place.miss) + 1 : 0;
  const uint64_t address = place.miss ? place.runtime.value : place.address.value;
  const uint64_t version = place.offset ? place.offset->value : place.time;
  const PlaceId id = keys_.Add({place.module, address, version, miss, in_kernel});
  if (id == located_.size()) located_.push_back(place);
  return id;
}

PlaceId Places::AddInKernel(RuntimeAddress address) {
  const size_t known = located_.size();
  const PlaceId id =
      Add({.runtime = address, .address = ElfAddress(address.value)}, /*in_kernel=*/true);
  if (id == known) in_kernel_.push_back(id);
  return id;
}

PlaceId Places::LocateCode(const RecordedSpace& space, Mode mode, RuntimeAddress address,
                           TimeSpan& steady) {
  if (mode == Mode::kUser) return Add(space.LocateCode(address, steady), /*in_kernel=*/false);
  if (mode == Mode::kForeign) return Add(ModuleAddress::Missed(address, Miss::kForeign), false);
  const auto generated = stream_.generated_kernel_code().Locate(address, space.step(), steady);
  return generated ? Add(*generated, /*in_kernel=*/true) : AddInKernel(address);
}

// The kernel also reads and writes the memory of processes.
PlaceId Places::OfData(const RecordedSpace& space, Mode mode, RuntimeAddress address) {
  if (mode == Mode::kForeign) return Add(ModuleAddress::Missed(address, Miss::kForeign), false);
  const ModuleAddress in_process = space.LocateData(address);
  const RuntimeAddress upper_half(uint64_t{1} << 63);
  const bool is_kernels =
      mode == Mode::kKernel && in_process.miss == Miss::kUnmapped &&
      address >= std::min(upper_half, stream_.kernel_start().value_or(upper_half));
  return is_kernels ? AddInKernel(address) : Add(in_process, /*in_kernel=*/false);
}

PlaceId Places::WithoutAddress() { return Add(ModuleAddress::Missed({}, Miss::kNoAddress), false); }

std::string_view Places::ObjectOf(PlaceId place) const {
  const ModuleHandle* module = located_[place].module;
  if (module == nullptr && IsInKernel(place))
    module = stream_.kernel().Locate(located_[place].runtime).module;
  return module == nullptr ? std::string_view() : module->name();
}

void Places::Symbolize(const Symbolizer& symbolizer, const Query& query) {
  recent_ = {};
  for (const PlaceId id : in_kernel_) located_[id] = stream_.kernel().Locate(located_[id].runtime);

  std::unordered_map<const ModuleHandle*, size_t> numbers;
  std::vector<std::vector<PlaceId>> groups;
  for (PlaceId id = 0; id < located_.size(); ++id) {
    const size_t number = numbers.try_emplace(located_[id].module, groups.size()).first->second;
    if (number == groups.size()) groups.emplace_back();
    groups[number].push_back(id);
  }
  std::ranges::sort(groups, std::greater(), &std::vector<PlaceId>::size);

  // Null unless the module is asked, so that none is opened for this alone.
  const auto module_of = [&](const std::vector<PlaceId>& group) {
    const ModuleAddress& place = located_[group.front()];
    return place.miss ? nullptr : place.module;
  };
  // Walking the stacks has read code and unwind tables that names do not need.
  for (const std::vector<PlaceId>& group : groups) {
    if (!IsInKernel(group.front())) ReleasePages(module_of(group));
  }

  answers_.resize(located_.size());
  storage_.resize(groups.size());
  ParallelFor(groups.size(), [&](size_t number) {
    std::vector<ModuleAddress> asked;
    asked.reserve(groups[number].size());
    for (const PlaceId id : groups[number]) asked.push_back(located_[id]);
    Storage& storage = *(storage_[number] = std::make_unique<Storage>());
    auto next = groups[number].begin();
    std::unordered_map<const char*, std::span<const std::string_view>> folded_by_owner;
    symbolizer.Symbolize(asked, query, [&](std::span<const Answer> answers) {
      const KeptText* const text = answers.front().text;
      if (text != nullptr && (storage.texts.empty() || storage.texts.back().get() != text))
        storage.texts.push_back(text->shared_from_this());
      for (const Answer& answer : answers) {
        Answer& kept = answers_[*next++] = answer;
        kept.aliases = storage.lists.Copy(answer.aliases);
        if (!answer.folded.empty()) {
          auto& folded = folded_by_owner[answer.owner.data()];
          kept.folded = folded = folded.empty() ? storage.lists.Copy(answer.folded) : folded;
        }
        kept.frames = storage.lists.Copy(answer.frames);
        kept.candidates = storage.lists.Copy(answer.candidates);
        // It differs from process to process.
        if (answer.elf_address() || answer.miss == Miss::kNoAddress || IsMissingFrames(answer))
          kept.runtime.reset();
      }
    });
    ReleasePages(module_of(groups[number]));
  });
  located_ = {};
}

}  // namespace sanesym::perf
