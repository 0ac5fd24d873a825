#include "cli/io/input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/base/text.h"

namespace sanesym::cli {
namespace {

// Negative if more may come.
ssize_t Peek(std::span<char> into) {
  if (const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR); position >= 0)
    return pread(STDIN_FILENO, into.data(), into.size(), position);
  pollfd input{STDIN_FILENO, POLLIN};
  std::array<int, 2> copy{};
  if (poll(&input, 1, 0) != 1 || (input.revents & POLLHUP) == 0 || pipe(copy.data()) != 0)
    return -1;
  ssize_t count = tee(STDIN_FILENO, copy[1], into.size(), SPLICE_F_NONBLOCK);
  if (count > 0) count = read(copy[0], into.data(), into.size());
  for (const int end : copy) close(end);
  return count;
}

}  // namespace

Result<size_t> ReadSome(int descriptor, std::span<std::byte> into) {
  for (;;) {
    const ssize_t count = read(descriptor, into.data(), into.size());
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR)
      return Fail("{}", std::generic_category().message(errno));
    pollfd input{descriptor, POLLIN};
    poll(&input, 1, -1);
  }
}

std::vector<std::string> PeekAtWholeInput() {
  std::array<char, 4096> buffer;
  const ssize_t count = Peek(buffer);
  std::vector<std::string> lines;
  if (count < 0 || count == std::ssize(buffer)) return lines;
  for (std::string_view text(buffer.data(), count); !text.empty();)
    lines.emplace_back(TakeUntil(text, '\n'));
  return lines;
}

}  // namespace sanesym::cli
