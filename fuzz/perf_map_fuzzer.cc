// Any bytes as a perf map: its answers agree with a scan of its entries.
#include <set>

#include "core/jit/perf_map.h"
#include "fuzz/require.h"

namespace sanesym::fuzz {
namespace {

void CheckAnswer(const PerfMap& map, RuntimeAddress address) {
  std::set<std::string_view> names;
  for (const PerfMapEntry& entry : map.entries()) {
    if (address - entry.start < entry.size) names.insert(entry.name);
  }
  const PerfMapHit hit = map.Find(address);
  Require(hit.names == names.size(), "each name that covers an address counts once");
  Require((hit.entry != nullptr) == (names.size() == 1), "only a sole name is an answer");
  for (const PerfMapEntry* entry : map.Candidates(address)) {
    Require(address - entry->start < entry->size && names.erase(entry->name) == 1,
            "each candidate covers the address, and is listed once");
    Require(hit.entry == nullptr || hit.entry == entry, "the answer is the sole candidate");
  }
  Require(names.empty() || hit.names > PerfMap::kMaxCandidates, "all names are listed");
}

}  // namespace
}  // namespace sanesym::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sanesym;
  const Result<PerfMap> map = PerfMap::Parse({data, size});
  fuzz::Require(map.has_value(), "any short text is a perf map");
  for (const PerfMapEntry& entry : map->entries()) {
    const RuntimeAddress end = entry.start + entry.size;
    for (const RuntimeAddress address : {entry.start - 1, entry.start, end - 1, end})
      fuzz::CheckAnswer(*map, address);
  }
  for (const PerfMap::Range& range : map->Ranges()) {
    const PerfMapHit at_end = map->Find(range.last);
    fuzz::Require(at_end.names == range.hit.names && at_end.entry == range.hit.entry,
                  "a listed range has one answer");
  }
  return 0;
}
