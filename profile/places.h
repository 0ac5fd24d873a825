// Numbers the places that samples fell on or returned to. The same byte of a file has one number in
// all processes, so memory follows the code that ran and not the number of samples.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/big_vector.h"
#include "core/base/hash.h"
#include "core/base/interner.h"
#include "core/module/list_arena.h"
#include "core/symbolize/symbolizer.h"
#include "profile/sample_stream.h"

namespace sanesym::perf {

using PlaceId = uint32_t;

// For one thread.
class Places {
 public:
  // The stream must outlive this.
  explicit Places(const SampleStream& stream);

  // When a process with the same mappings has the same places at the same addresses.
  struct Steady {
    [[nodiscard]] bool Holds(const RecordedSpace& space) const {
      return times.Contains(space.time()) && steps.Contains(space.step());
    }

    TimeSpan times, steps;
  };

  PlaceId OfCode(const RecordedSpace& space, Mode mode, RuntimeAddress address) {
    Steady steady;
    return OfCode(space, mode, address, steady);
  }
  // Narrows `steady`.
  PlaceId OfCode(const RecordedSpace& space, Mode mode, RuntimeAddress address, Steady& steady) {
    // The kernel's code changes from step to step, and a JIT's with the time.
    const bool is_user = mode == Mode::kUser;
    const uint64_t version = is_user ? space.version() : ~uint64_t{std::to_underlying(mode)};
    const uint64_t moment = is_user ? space.time() : space.step();
    Recent& recent =
        recent_[(address.value + version * kGoldenRatio) * kGoldenRatio >> recent_shift_];
    if (recent.address != address || recent.version != version || !recent.steady.Contains(moment))
        [[unlikely]] {
      recent = {address, version, {}};
      recent.place = LocateCode(space, mode, address, recent.steady);
    }
    (is_user ? steady.times : steady.steps).Narrow(recent.steady);
    return recent.place;
  }
  PlaceId OfData(const RecordedSpace& space, Mode mode, RuntimeAddress address);
  PlaceId WithoutAddress();
  // `why` is kTruncatedStack or kUnknownCaller.
  PlaceId OfMissingFrames(Miss why) { return Add(ModuleAddress::Missed({}, why), false); }

  // What Answer::object will be. Ask this before Symbolize().
  [[nodiscard]] std::string_view ObjectOf(PlaceId place) const;

  // Call this when all samples have passed. It works on all cores.
  void Symbolize(const Symbolizer& symbolizer, const Query& query);
  // One for each place.
  [[nodiscard]] std::span<const Answer> answers() const { return answers_; }
  [[nodiscard]] bool IsInKernel(PlaceId place) const { return keys_[place].in_kernel != 0; }

 private:
  struct Recent {
    RuntimeAddress address;
    uint64_t version = 0;
    TimeSpan steady{1, 0};
    PlaceId place = 0;
  };

  // What tells places apart. It has no padding.
  struct Key {
    const ModuleHandle* module;
    uint64_t address;
    // Which of the code that lay there: a time in a jitdump, or the offset of an overlay.
    uint64_t version;
    uint32_t miss;
    uint32_t in_kernel;
  };

  // What the answers of one module point to.
  struct Storage {
    ListArena lists;
    std::vector<std::shared_ptr<const KeptText>> texts;
  };

  PlaceId LocateCode(const RecordedSpace& space, Mode mode, RuntimeAddress address,
                     TimeSpan& steady);
  PlaceId Add(const ModuleAddress& place, bool in_kernel);
  PlaceId AddInKernel(RuntimeAddress address);

  const SampleStream& stream_;
  unsigned recent_shift_;
  BigVector<Recent> recent_;
  Interner<Key> keys_;
  std::vector<ModuleAddress> located_;
  // Located last, so that the kernel's symbols can be read while the samples pass.
  std::vector<PlaceId> in_kernel_;
  std::vector<Answer> answers_;
  std::vector<std::unique_ptr<Storage>> storage_;
};

}  // namespace sanesym::perf
