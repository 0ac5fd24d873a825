// Turns the addresses of a tally into places.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/index/timeline.h"
#include "core/perf/identity.h"
#include "core/perf/interner.h"
#include "core/perf/jit_sources.h"
#include "core/perf/place.h"
#include "core/perf/tally.h"
#include "core/process/address_space.h"
#include "core/process/kernel.h"

namespace sanesym::perf {

// For one thread. The places point into it, and into all that it is given.
class Locator {
 public:
  // Replays the tally's steps.
  Locator(const Tally& tally, Identities& identities, FileCache& files, Kernel kernel,
          JitSources& jit_sources);

  // Opens, on all cores, the files that samples fell in. Only speed depends on it.
  void Prepare(bool lines) const;

  // Each returns an index into `places`.
  uint32_t Code(uint32_t view, Mode mode, RuntimeAddress address, uint64_t time);
  uint32_t Data(uint32_t view, Mode mode, RuntimeAddress address);
  uint32_t WithoutAddress();

  std::vector<Place> places;

 private:
  // An address in one view, or in the kernel or a guest.
  struct Spot {
    RuntimeAddress address;
    uint32_t view;
    uint32_t mode;
  };

  struct Located {
    uint32_t place;
    // No usable file lies there, so a JIT may know better.
    bool may_be_jit;
  };

  // Equal for the same byte of a file in all processes.
  struct PlaceKey {
    const void* owner;
    uint64_t address;
    uint64_t detail;
  };

  uint32_t Intern(PlaceKey key, auto make_place);
  uint32_t PlaceOf(const Resolution& found, Place::Kind kind, RuntimeAddress address);
  Located Locate(Spot spot);
  Located LocateOnce(uint32_t view, Mode mode, RuntimeAddress address);

  const Tally& tally_;
  Identities& identities_;
  Kernel kernel_;
  JitSources& jit_sources_;
  std::vector<AddressSpace> spaces_;
  // Its times are steps, so each claim tells its own.
  Timeline kernel_code_;
  Interner<Spot> spots_;
  std::vector<Located> located_;
  Interner<PlaceKey> keys_;
};

}  // namespace sanesym::perf
