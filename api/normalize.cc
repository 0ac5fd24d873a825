// From runtime addresses to build IDs and places in files.
#include <algorithm>
#include <utility>

#include "api/distinct_addresses.h"
#include "api/output.h"
#include "api/reasons.h"
#include "api/source.h"
#include "core/module/header_module.h"

namespace sanesym::api {
namespace {

sanesym_place Missed(const ModuleHandle* module, Miss miss, std::string_view why) {
  return {.struct_size = sizeof(sanesym_place),
          .reason = ReasonOf(miss),
          .module = ToText(module == nullptr ? std::string_view() : module->name()),
          .why = ToText(why)};
}

sanesym_place PlaceOf(const ModuleAddress& place) {
  const ModuleHandle* const module = place.module;
  if (const std::optional<Miss> miss = place.WhyNot())
    return Missed(module, *miss, place.miss ? Describe(*miss) : module->refusal()->reason);
  const auto location = place.offset ? module->layout()->Locate(*place.offset)
                                     : module->layout()->Locate(place.address);
  if (!location) return Missed(module, location.error(), Describe(location.error()));
  // It lives as long as its handle.
  const Bytes id = module->As<HeaderModule>(ChangeCheck::kAfterReading)->build_id();
  return {.struct_size = sizeof(sanesym_place),
          .in_file = location->in_file,
          .build_id = id.data(),
          .build_id_size = id.size(),
          .file_offset = location->offset.value,
          .elf_address = place.address.value,
          .module = ToText(module->name()),
          .why = ToText({})};
}

Outcome<> CopyBuildId(Bytes id, uint8_t* buffer, size_t* size) {
  if (size == nullptr || (buffer == nullptr && *size != 0))
    return Invalid("the buffer or its size is NULL");
  std::copy_n(id.begin(), std::min(*size, id.size()), buffer);
  *size = id.size();
  return {};
}

}  // namespace

extern "C" sanesym_status sanesym_normalize(const sanesym_source* source, const uint64_t* addresses,
                                            size_t count, uint32_t flags,
                                            const sanesym_places** places, sanesym_error* error) {
  return Produce(1, places, error, [&]() -> Outcome<const sanesym_places*> {
    SANESYM_TRY(CheckFlags(flags, SANESYM_NO_REFRESH));
    SANESYM_TRY(DistinctAddresses::Check(addresses, count));
    const auto opened = Source::Current(source, flags);
    SANESYM_TRY(opened);
    if (!(*opened)->is_process())
      return Refuse(SANESYM_UNSUPPORTED, "only the addresses of a process can be normalized");

    const DistinctAddresses batch({addresses, count});
    const auto snapshot = (*opened)->SnapshotFor(batch.addresses(), Depth::kHeaders, flags);
    const ProcessMappings& mappings = snapshot->mappings(Depth::kHeaders);
    auto output = std::make_unique<Output>();
    output->Hold(snapshot);
    output->Hold(*opened);
    const std::span<sanesym_place> found =
        output->Allocate<sanesym_place>(batch.addresses().size());
    std::ranges::transform(batch.addresses(), found.begin(), [&](RuntimeAddress address) {
      ModuleAddress place = mappings.Locate(address);
      // Nobody has looked for JIT files.
      if (place.miss == Miss::kNoJitFiles) place.miss = Miss::kAnonymous;
      return PlaceOf(place);
    });
    return batch.Publish<sanesym_places>(std::move(output), found);
  });
}

extern "C" sanesym_status sanesym_read_build_id(const char* path, uint8_t* buffer, size_t* size,
                                                sanesym_error* error) {
  return Run(1, error, [&]() -> Outcome<> {
    if (path == nullptr) return Invalid("the path is NULL");
    const auto file = HeaderModule::Open(path);
    if (!file) return RefuseFile(path, file.error());
    return CopyBuildId((*file)->build_id(), buffer, size);
  });
}

extern "C" sanesym_status sanesym_build_id(const sanesym_source* source, uint8_t* buffer,
                                           size_t* size, sanesym_error* error) {
  return Run(Source::ThreadsOf(source), error, [&]() -> Outcome<> {
    const auto opened = Source::Current(source, SANESYM_NO_REFRESH);
    SANESYM_TRY(opened);
    const ModuleHandle* const file = (*opened)->file.get();
    if (file == nullptr) return Refuse(SANESYM_UNSUPPORTED, "only a file has a build ID");
    if (!file->layout()) return CopyBuildId({}, buffer, size);
    const auto module = file->Get();
    if (module == nullptr) return Fail("{}", Describe(Miss::kFileChanged));
    return CopyBuildId(module->build_id(), buffer, size);
  });
}

}  // namespace sanesym::api
