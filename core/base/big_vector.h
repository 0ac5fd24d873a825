#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace sanesym {

// Memory aligned to a cache line. Large blocks ask for huge pages, because faulting small ones in
// costs more than anything that a load does with them.
void* AllocateBig(size_t bytes);
void FreeBig(void* memory, size_t bytes);

template <typename T>
struct BigAllocator {
  using value_type = T;

  BigAllocator() = default;
  template <typename Other>
  BigAllocator(BigAllocator<Other> /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBig(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) {
    FreeBig(static_cast<void*>(memory), count * sizeof(T));
  }

  template <typename Element>
  void construct(Element* place) {
    new (static_cast<void*>(place)) Element;
  }

  friend bool operator==(BigAllocator, BigAllocator) { return true; }
};

// A vector for millions of elements. Growing it leaves plain data uninitialised.
template <typename T>
using BigVector = std::vector<T, BigAllocator<T>>;

}  // namespace sanesym
