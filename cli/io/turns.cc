#include "cli/io/turns.h"

#include <unistd.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/parallel.h"

namespace sanesym::cli {

size_t Turns::ThreadCount() {
  constexpr size_t kMaxThreads = 8;
  return std::min(CoreCount(), kMaxThreads);
}

void Turns::Take(uint64_t turn, Output& answers, Output& complaints,
                 const std::function<Result<void>()>& make) {
  Result<void> made;
  std::exception_ptr thrown;
  try {
    answers.on_large = [&] { Write(turn, answers, complaints); };
    made = make();
  } catch (...) {
    // The turn must pass on, or the others wait forever.
    thrown = std::current_exception();
    answers.Clear();
  }
  answers.on_large = nullptr;
  if (!made) answers.Clear();
  Write(turn, answers, complaints);
  if (!made) Fail(std::move(made).error());
  if (thrown) stopped_ = true;
  ++turn_;
  turn_.notify_all();
  if (thrown) std::rethrow_exception(thrown);
}

void Turns::Write(uint64_t turn, Output& answers, Output& complaints) {
  for (uint64_t now = turn_; now != turn; now = turn_) turn_.wait(now);
  if (!stopped_) {
    complained_ |= complaints.GetSize() != 0;
    Result<void> written = answers.FlushTo(STDOUT_FILENO);
    if (written) written = complaints.FlushTo(STDERR_FILENO);
    if (!written) Fail(std::move(written).error());
  }
  answers.Clear();
  complaints.Clear();
}

void Turns::Fail(Error error) {
  if (!stopped_.exchange(true)) failure_ = std::move(error);
}

}  // namespace sanesym::cli
