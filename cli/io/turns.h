#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "cli/io/output.h"
#include "core/base/result.h"

namespace sanesym::cli {

// Lets threads make parts of standard output side by side, and writes them in order.
class Turns {
 public:
  // More threads than this would only wait for their turn.
  static size_t ThreadCount();

  // Each turn from 0 up must be taken once. `make` fills `answers` and `complaints`, which is for
  // standard error; a part that grows large is written as it comes.
  void Take(uint64_t turn, Output& answers, Output& complaints,
            const std::function<Result<void>()>& make);

  // After a failure nothing more is written.
  [[nodiscard]] bool stopped() const { return stopped_; }
  // Once all turns are over: whether there were complaints.
  [[nodiscard]] Result<bool> outcome() const {
    return failure_ ? Result<bool>(std::unexpect, *failure_) : complained_;
  }

 private:
  void Write(uint64_t turn, Output& answers, Output& complaints);
  void Fail(Error error);

  std::atomic<uint64_t> turn_ = 0;
  std::atomic<bool> stopped_ = false;
  // Touched only by the thread whose turn it is.
  std::optional<Error> failure_;
  bool complained_ = false;
};

}  // namespace sanesym::cli
