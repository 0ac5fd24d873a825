#include "core/index/search_tree.h"

#include <algorithm>
#include <array>
#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sanesym {
namespace {

constexpr size_t kFanout = 8;
constexpr size_t kBlock = 128;

size_t NodesFor(size_t keys) { return (keys + kFanout - 1) / kFanout; }

struct PortableNode {
  static uint32_t CountAbove(const int64_t* node, int64_t wanted) {
    uint32_t count = 0;
    for (size_t slot = 0; slot < kFanout; ++slot) count += node[slot] > wanted ? 1 : 0;
    return count;
  }
};

#ifdef __x86_64__
struct Avx2Node {
  [[gnu::target("avx2,popcnt")]] static uint32_t CountAbove(const int64_t* node, int64_t wanted) {
    const auto* halves = reinterpret_cast<const __m256i*>(node);
    const __m256i all_wanted = _mm256_set1_epi64x(wanted);
    const __m256i above = _mm256_blend_epi32(_mm256_cmpgt_epi64(halves[0], all_wanted),
                                             _mm256_cmpgt_epi64(halves[1], all_wanted), 0x55);
    return std::popcount(static_cast<uint32_t>(_mm256_movemask_ps(_mm256_castsi256_ps(above))));
  }
};
#endif

}  // namespace

struct Descent {
  // Keeps the search off the padding, and off the left of the first key.
  static int64_t Clamp(const SearchTree& tree, ElfAddress address) {
    return std::clamp(SearchTree::Encode(address), tree.keys_[0], int64_t{INT64_MAX - 1});
  }

  // Clamping hides the top address, which always belongs with the last key.
  static uint32_t Unclamp(const SearchTree& tree, ElfAddress address, uint32_t index) {
    return address.value == UINT64_MAX ? tree.size_ - 1 : index;
  }

  template <typename Node>
  [[gnu::always_inline]] static uint32_t Step(const int64_t* level, uint32_t node, int64_t wanted) {
    return node * kFanout + (kFanout - 1) -
           Node::CountAbove(level + size_t{node} * kFanout, wanted);
  }

  template <typename Node>
  [[gnu::always_inline]] static void Batch(const SearchTree& tree,
                                           std::span<const ElfAddress> addresses,
                                           uint32_t* indexes) {
    std::array<int64_t, kBlock> wanted;
    for (size_t i = 0; i < addresses.size(); ++i) {
      wanted[i] = Clamp(tree, addresses[i]);
      indexes[i] = 0;
    }
    for (size_t depth = 0; depth < tree.levels_.size(); ++depth) {
      const int64_t* level = &tree.keys_[tree.levels_[depth]];
      const bool is_leaf = depth + 1 == tree.levels_.size();
      const int64_t* below = is_leaf ? level : &tree.keys_[tree.levels_[depth + 1]];
      const size_t stride = is_leaf ? 1 : kFanout;
      for (size_t i = 0; i < addresses.size(); ++i) {
        indexes[i] = Step<Node>(level, indexes[i], wanted[i]);
        __builtin_prefetch(below + indexes[i] * stride);
      }
    }
    for (size_t i = 0; i < addresses.size(); ++i)
      indexes[i] = Unclamp(tree, addresses[i], indexes[i]);
  }

#ifdef __x86_64__
  [[gnu::target("avx2,popcnt")]] static void BatchAvx2(const SearchTree& tree,
                                                       std::span<const ElfAddress> addresses,
                                                       uint32_t* indexes) {
    Batch<Avx2Node>(tree, addresses, indexes);
  }
#endif
};

std::span<const SearchKernel> SupportedSearchKernels() {
  static constexpr std::array kAll{SearchKernel::kPortable, SearchKernel::kAvx2};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return kAll;
#endif
  return std::span(kAll).first(1);
}

SearchTree::SearchTree(size_t size) : size_(size) {
  size_t total = 0;
  for (size_t keys = size; keys != 0; keys = keys <= kFanout ? 0 : NodesFor(keys)) {
    levels_.insert(levels_.begin(), total);
    total += NodesFor(keys) * kFanout;
  }
  keys_.resize(total);
}

void SearchTree::FillUpperLevels() {
  std::fill(keys_.begin() + static_cast<ptrdiff_t>(size_), keys_.end(), INT64_MAX);
  for (size_t depth = levels_.size(); depth-- > 1;) {
    int64_t* above = &keys_[levels_[depth - 1]];
    for (size_t node = levels_[depth]; node < levels_[depth - 1]; node += kFanout)
      *above++ = keys_[node];
  }
}

uint32_t SearchTree::Find(ElfAddress address) const {
  if (address.value == UINT64_MAX || size_ == 1) return size_ - 1;
  const int64_t wanted = Descent::Clamp(*this, address);
  uint32_t index = 0;
  for (const size_t level : levels_)
    index = Descent::Step<PortableNode>(&keys_[level], index, wanted);
  return index;
}

void SearchTree::Find(std::span<const ElfAddress> addresses, std::span<uint32_t> indexes,
                      [[maybe_unused]] SearchKernel kernel) const {
  // The one key might be the top address, which leaves nothing to clamp to.
  if (size_ == 1) return static_cast<void>(std::ranges::fill(indexes, 0));
  for (size_t done = 0; done < addresses.size(); done += kBlock) {
    const auto block = addresses.subspan(done, std::min(kBlock, addresses.size() - done));
#ifdef __x86_64__
    if (kernel == SearchKernel::kAvx2) {
      Descent::BatchAvx2(*this, block, &indexes[done]);
      continue;
    }
#endif
    Descent::Batch<PortableNode>(*this, block, &indexes[done]);
  }
}

}  // namespace sanesym
