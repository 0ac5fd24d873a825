// /proc/PID/maps, and the address space that its lines make. No path in it is opened.
#include "core/process/live_process.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sanesym;
  const auto regions = ParseProcessMaps(AsText({data, size}));
  if (!regions) return 0;

  FileCache cache;
  AddressSpace space(cache);
  std::vector<const CachedFile*> files;
  for (const MappedRegion& region : *regions) {
    files.push_back(&cache.Add(region.file.path, [](FileHunt& /*hunt*/) {}));
    space.Map(files.size(), region.mapping, *files.back());
  }
  for (size_t time = 1; time <= files.size(); ++time) {
    const Mapping& asked = (*regions)[(time * 7) % files.size()].mapping;
    for (const RuntimeAddress address :
         {asked.start - 1, asked.start, asked.start + (asked.size - 1), asked.start + asked.size}) {
      const CachedFile* owner = nullptr;
      for (size_t index = 0; index < time; ++index) {
        const Mapping& mapping = (*regions)[index].mapping;
        if (address - mapping.start < mapping.size) owner = files[index];
      }
      const Resolution found = space.Lookup(address, time);
      fuzz::Require(owner == nullptr ? found.kind == Resolution::Kind::kUnmapped
                                     : found.object.data() == owner->path().data(),
                    "the latest mapping owns an address");
      fuzz::Require(!found.reason.empty(), "a miss has a reason");
    }
  }
  return 0;
}
