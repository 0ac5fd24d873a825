#include "props/image_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "props/symbol_checks.h"

namespace sanesym::props {
namespace {

// `Asked` is an address or an offset, and `Other` picks the other one of a location.
template <typename Asked, typename Other>
Failure CheckRoundTrip(const Layout& layout, Asked asked, Other Location::* other,
                       Asked Location::* same) {
  const auto there = layout.Locate(asked);
  if (!there || !there->in_file) return std::nullopt;
  const auto back = layout.Locate((*there).*other);
  if (back ? back->in_file && (*back).*same == asked : back.error() == Miss::kOverlappingSegments) {
    return std::nullopt;
  }
  return fmt::format("{:#x} translates to {:#x}, and that does not lead back", asked.value,
                     ((*there).*other).value);
}

Failure CheckOneFocus(Bytes bytes, const Image& whole, Extent focus,
                      std::span<const ElfAddress> addresses) {
  const Result<Image> focused = Image::FromBytes(bytes, focus);
  if (!focused) return focused.error().message;
  for (const ElfAddress address : addresses) {
    // A relocatable file is always read whole.
    if (!focus.Contains(address) && !whole.file().elf.has_made_up_addresses()) {
      if (!focused->Lookup(address).symbol) continue;
      return fmt::format("{:#x} has a name outside the focus", address.value);
    }
    const std::optional<Naming> actual = NamingAt(focused->symbols(), address);
    const std::optional<Naming> expected = NamingAt(whole.symbols(), address);
    if (actual == expected) continue;
    return fmt::format("{:#x} is {}, but with the focus {:#x}..{:#x} it is {}", address.value,
                       ToText(expected), focus.first.value, focus.last.value, ToText(actual));
  }
  return std::nullopt;
}

}  // namespace

Failure CheckRoundTrips(const Image& image) {
  const Layout& layout = image.layout();
  for (const Segment& segment : layout.segments()) {
    for (const uint64_t edge : {uint64_t{0}, segment.file_size, segment.memory_size}) {
      for (const uint64_t distance : {edge - 1, edge}) {
        Failure failure = CheckRoundTrip(layout, segment.address + distance, &Location::offset,
                                         &Location::address);
        if (failure) return "the address " + *failure;
        failure = CheckRoundTrip(layout, segment.offset + distance, &Location::address,
                                 &Location::offset);
        if (failure) return "the offset " + *failure;
      }
    }
  }
  return std::nullopt;
}

Failure CheckAudit(const Image& image) {
  const Result<Audit> audit = image.RunAudit();
  return audit ? CheckFates(audit->set, audit->log, image.symbols()) : audit.error().message;
}

Failure CheckFocus(Bytes bytes, const Image& whole) {
  // Each focus opens the file again, so they are spread over the edges: one byte, or a few ranges.
  constexpr size_t kFocuses = 12;
  constexpr size_t kWideFocusEdges = 9;
  const std::vector<ElfAddress> addresses = AroundEdges(whole.symbols());
  for (size_t turn = 0; turn < kFocuses; ++turn) {
    const size_t first = turn * addresses.size() / kFocuses;
    const size_t last = std::min(first + turn % 2 * kWideFocusEdges, addresses.size() - 1);
    const Extent focus{addresses[first], addresses[last]};
    if (Failure failure = CheckOneFocus(bytes, whole, focus, addresses)) return failure;
  }
  return std::nullopt;
}

Failure CheckAnyImage(Bytes bytes, const Image& image) {
  return CheckRanges(image.symbols())
      .or_else([&] { return CheckBatches(image.symbols()); })
      .or_else([&] { return CheckSanitizingTwice(image.symbols()); })
      .or_else([&] { return CheckRoundTrips(image); })
      .or_else([&] { return CheckAudit(image); })
      .or_else([&] { return CheckFocus(bytes, image); });
}

}  // namespace sanesym::props
