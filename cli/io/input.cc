#include "cli/io/input.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sanesym::cli {

Result<size_t> ReadInput(std::span<char> into) {
  for (;;) {
    const ssize_t count = read(STDIN_FILENO, into.data(), into.size());
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR)
      return Fail("cannot read standard input: {}", std::generic_category().message(errno));
    pollfd input{STDIN_FILENO, POLLIN};
    poll(&input, 1, -1);
  }
}

bool IsAboutToBeReadable(int descriptor) {
  constexpr int kMilliseconds = 2;
  pollfd input{descriptor, POLLIN};
  return poll(&input, 1, kMilliseconds) > 0;
}

}  // namespace sanesym::cli
