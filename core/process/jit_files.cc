#include "core/process/jit_files.h"

#include "core/base/text.h"

namespace sanesym {

bool IsJitDumpPath(std::string_view path) {
  std::string_view name = BaseName(path);
  return TakeUntil(name, '-') == "jit" && WordAsNumber(TakeUntil(name, '.'), 10) &&
         TakeWord(name) == "dump";
}

template <typename Content>
const JitFiles::Parsed<Content>& JitFiles::Read(const Lazy<Parsed<Content>>& slot,
                                                const std::vector<Place>& places) {
  return slot.Get([&]() -> Parsed<Content> {
    for (const Place& place : places) {
      const Result<MappedFile> file = MappedFile::Open(place.path, place.root);
      if (!file) continue;
      if (Result<Content> content = Content::Parse(file->bytes())) {
        return {*file, std::move(*content), place.name.empty() ? place.path : place.name};
      }
    }
    return {};
  });
}

const JitDump* JitFiles::dump() const {
  const std::optional<JitDump>& content = Read(dump_, dumps_).content;
  return content ? &*content : nullptr;
}

const PerfMap* JitFiles::map() const {
  const std::optional<PerfMap>& content = Read(map_, maps_).content;
  return content ? &*content : nullptr;
}

bool JitFiles::ResolveInDump(RuntimeAddress address, uint64_t time, Resolution& found) const {
  const JitDump* log = dump();
  if (log == nullptr) return false;
  const std::expected<JitHit, JitMiss> hit = log->Find(address, time);
  if (!hit) {
    if (hit.error() == JitMiss::kNeverLoaded) return false;
    found.reason = Describe(hit.error());
    return true;
  }
  found.jit = JitCode::Of(*hit, address);
  found.object = Read(dump_, dumps_).name;
  found.reason = {};
  return true;
}

void JitFiles::Resolve(RuntimeAddress address, uint64_t time, Resolution& found) const {
  if (ResolveInDump(address, time, found)) return;
  const PerfMapHit hit = map() == nullptr ? PerfMapHit{} : map()->Find(address);
  if (hit.names != 0) found.object = Read(map_, maps_).name;
  if (hit.entry != nullptr) {
    found.jit = JitCode::Of(*hit.entry);
    found.reason = {};
  } else if (hit.names > 1) {
    found.candidates = map()->Candidates(address);
    found.reason = PerfMap::kAmbiguous;
  } else if (found.executable) {
    found.reason = dump() == nullptr && map() == nullptr
                       ? "code of no file, and the process has no jitdump or perf map"
                       : "code of no file that the process's jitdump or perf map does not list";
  }
}

}  // namespace sanesym
