#include "core/space/tagged_address.h"

#include "core/elf/tags.h"

namespace sanesym {

std::optional<ModuleAddress> LocateUntagged(
    RuntimeAddress tagged, const std::function<ModuleAddress(RuntimeAddress)>& locate) {
  ModuleAddress place;
  const auto fits = [&](uint64_t address) {
    if (address == tagged.value) return false;
    place = locate(RuntimeAddress(address));
    const auto module = place.WhyNot() ? nullptr : place.module->Get();
    return module != nullptr && module->machine() == EM_AARCH64;
  };
  if (!FindUntagged(tagged.value, fits)) return std::nullopt;
  place.runtime = tagged;
  return place;
}

}  // namespace sanesym
