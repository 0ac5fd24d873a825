// Switches one mutant on at run time, so that a whole sample needs only one build. mutation.py puts
// this text at the top of each source that it changes.
//
// SANESYM_MUTANT is the number of the mutant that is on. SANESYM_MUTANT_COUNTS names a file of
// 64-bit counters, which say how often each mutant would have made a difference.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace mutants {

inline volatile uint64_t* MapCounts() {
  const char* const path = std::getenv("SANESYM_MUTANT_COUNTS");
  const int file = path == nullptr ? -1 : open(path, O_RDWR);
  if (file < 0) return nullptr;
  struct stat status{};
  fstat(file, &status);
  void* const counts = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return counts == MAP_FAILED ? nullptr : static_cast<uint64_t*>(counts);
}

inline int ReadNumber() {
  const char* const number = std::getenv("SANESYM_MUTANT");
  return number == nullptr ? 0 : std::atoi(number);
}

inline volatile uint64_t* const counts = MapCounts();
inline const int chosen = ReadNumber();

// Asked only where the mutant and the original code part ways.
inline bool IsOn(int number) {
  if (counts != nullptr) counts[number] = counts[number] + 1;
  return number == chosen;
}

// `a < b` becomes `a < Bound{n} < b`, which takes no parsing of the operands. If they are equal,
// the mutant gives the opposite answer.
struct Bound {
  int number;
};

template <typename Left>
struct Compared {
  [[nodiscard]] bool Answer(bool original, bool mutated) const {
    return original != mutated && IsOn(number) ? mutated : original;
  }

  bool operator<(const auto& right) const { return Answer(left < right, left <= right); }
  bool operator<=(const auto& right) const { return Answer(left <= right, left < right); }
  bool operator>(const auto& right) const { return Answer(left > right, left >= right); }
  bool operator>=(const auto& right) const { return Answer(left >= right, left > right); }

  const Left& left;
  int number;
};

auto operator<(const auto& left, Bound bound) { return Compared{left, bound.number}; }
auto operator<=(const auto& left, Bound bound) { return Compared{left, bound.number}; }
auto operator>(const auto& left, Bound bound) { return Compared{left, bound.number}; }
auto operator>=(const auto& left, Bound bound) { return Compared{left, bound.number}; }

}  // namespace mutants
