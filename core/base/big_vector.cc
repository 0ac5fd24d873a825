#include "core/base/big_vector.h"

#include <sys/mman.h>

namespace sanesym {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

// Clearing one huge page costs about as much as faulting in this many bytes of small ones.
constexpr size_t kWorthAHugePage = kHugePage / 8;

std::align_val_t AlignmentFor(size_t bytes) {
  return std::align_val_t{bytes < kWorthAHugePage ? kCacheLine : kHugePage};
}

}  // namespace

void* AllocateBig(size_t bytes) {
  if (bytes < kWorthAHugePage) return operator new(bytes, AlignmentFor(bytes));
  const size_t whole_pages = (bytes + kHugePage - 1) & ~(kHugePage - 1);
  void* memory = operator new(whole_pages, AlignmentFor(bytes));
  // A short tail gets small pages, so that it does not cost a whole huge one.
  madvise(memory, (bytes + kHugePage - kWorthAHugePage) & ~(kHugePage - 1), MADV_HUGEPAGE);
  return memory;
}

void FreeBig(void* memory, size_t bytes) { operator delete(memory, AlignmentFor(bytes)); }

}  // namespace sanesym
