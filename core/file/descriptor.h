#pragma once

#include <unistd.h>

#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/result.h"

namespace sanesym {

// Owns a file descriptor, or -1. Closing it leaves errno alone.
class Descriptor {
 public:
  explicit Descriptor(long number = -1) : number_(static_cast<int>(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    const int cause = errno;
    if (number_ >= 0) close(number_);
    errno = cause;
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// A passing lack of descriptors, like one of memory, says nothing about a file and must not be
// remembered as its fault. So it is thrown, and ends the call that met it.
struct OutOfDescriptors : std::bad_alloc {};

inline const char* DescribeShortage(const std::bad_alloc& shortage) {
  return dynamic_cast<const OutOfDescriptors*>(&shortage) != nullptr ? "too many open files"
                                                                     : "out of memory";
}

// What errno says.
inline std::unexpected<Error> SystemError() {
  return Fail("{}", std::generic_category().message(errno));
}

// Waits if the descriptor does not block. After a failure, errno has the cause.
bool WriteAll(int descriptor, Bytes bytes);

}  // namespace sanesym
