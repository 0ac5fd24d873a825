#include "core/module/kept_text.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/hash.h"
#include "core/base/plain_text.h"
#include "core/demangle/demangle.h"

namespace sanesym {

std::string_view KeptText::Store(std::string_view text) const {
  constexpr size_t kFirstChunk = 256;
  constexpr size_t kLargestChunk = 2 << 20;
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < text.size()) {
    const size_t usual = chunks_.empty() ? kFirstChunk : chunks_.back().capacity() * 4;
    chunks_.emplace_back().reserve(std::max(text.size(), std::min(usual, kLargestChunk)));
  }
  if (!IsPlain(text)) is_plain_.store(false, std::memory_order_relaxed);
  BigVector<char>& chunk = chunks_.back();
  const size_t start = chunk.size();
  chunk.resize(start + text.size());
  std::ranges::copy(text, chunk.data() + start);
  return {chunk.data() + start, text.size()};
}

KeptText::Slot& KeptText::SlotFor(std::string_view text, bool demangled) const {
  if (slots_.empty()) slots_.resize(8);
  for (size_t at = reinterpret_cast<uintptr_t>(text.data()) * kGoldenRatio >> 32;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.original.empty() ||
        (slot.original.data() == text.data() && slot.original.size() == text.size() &&
         slot.demangled == demangled))
      return slot;
  }
}

std::string_view KeptText::Add(std::string_view text, bool demangled,
                               std::string_view shown) const {
  if (used_slots_ * 2 >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (!slot.original.empty()) SlotFor(slot.original, slot.demangled) = slot;
    }
  }
  Slot& slot = SlotFor(text, demangled);
  if (slot.original.empty()) {
    slot = {text, Store(shown), demangled};
    ++used_slots_;
  }
  return slot.copy;
}

void KeptText::Keep(std::span<std::string_view* const> texts, bool demangle) const {
  std::string demangled;
  std::unique_lock lock(mutex_);
  for (std::string_view* const text : texts) {
    if (text->empty()) continue;
    if (const Slot& slot = SlotFor(*text, demangle); !slot.original.empty()) {
      *text = slot.copy;
    } else if (demangle && LooksMangled(*text)) {
      // Demangling costs a hundred lookups, so other threads go on meanwhile.
      lock.unlock();
      demangled.clear();
      AppendDemangled(*text, demangled);
      lock.lock();
      *text = Add(*text, demangle, demangled);
    } else {
      *text = Add(*text, demangle, *text);
    }
  }
}

std::string_view KeptText::Keep(std::string_view text, bool demangle) const {
  Keep(std::array{&text}, demangle);
  return text;
}

void KeptText::Copy(std::span<std::string_view> texts, bool demangle) const {
  std::string demangled;
  std::unique_lock lock(mutex_, std::defer_lock);
  for (std::string_view& text : texts) {
    if (demangle && LooksMangled(text)) {
      if (lock) lock.unlock();
      demangled.clear();
      AppendDemangled(text, demangled);
      text = demangled;
    }
    if (!lock) lock.lock();
    text = Store(text);
  }
}

}  // namespace sanesym
