// From a frame of a process to a place in a file. Where a frame has no build ID, all else that it
// says is held against the file: the function's name, its offset, and the call before the address.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/filter/call_site.h"
#include "cli/filter/frame_place.h"
#include "cli/filter/frame_syntax.h"
#include "cli/filter/markup.h"
#include "cli/filter/program_files.h"
#include "core/base/result.h"
#include "core/symbolize/symbolizer.h"

namespace sanesym::cli {

class UserFrames {
 public:
  UserFrames(const Symbolizer& symbolizer, std::span<const std::string> given)
      : symbolizer_(symbolizer),
        trust_(symbolizer.modules().finder().search().trust),
        files_(symbolizer.modules(), given) {}

  // Says that these are about to be located. Only speed depends on it.
  void Prepare(std::span<const LoggedFrame> frames);
  // The frames of a backtrace must come in their order. A place is valid until the next call.
  Result<FramePlace> Locate(const LoggedFrame& frame);
  Result<FramePlace> Locate(const MarkupQuestion& question, const MarkupReader& context);
  // Whether several given programs fit all frames of this backtrace.
  [[nodiscard]] bool is_undecided() const { return programs_.size() > 1; }
  // A line without a frame has come.
  void EndBacktrace() {
    previous_ = {};
    programs_.clear();
  }

 private:
  // What the frame before tells about this one.
  struct Previous {
    // How many frames there have been.
    uint64_t count = 0;
    std::optional<uint64_t> runtime;
    // kUnknown also if it had no file.
    CallSite site = CallSite::kUnknown;
  };

  struct Opened {
    ProgramFile& file;
    const ElfModule& module;
  };

  Result<ProgramFile*> FileOf(const LoggedFrame& frame, const Previous& previous);
  Result<FramePlace> InFile(const LoggedFrame& frame, Opened opened, const Previous& previous);
  Result<FramePlace> ForReturnAddress(const LoggedFrame& frame, Opened opened, ElfAddress address,
                                      const Previous& previous);
  Result<FramePlace> ForSanitizer(const LoggedFrame& frame, Opened opened,
                                  const Previous& previous);
  // Empty if there is none.
  [[nodiscard]] std::string SymbolStartingAt(const FramePlace& place) const;
  [[nodiscard]] bool HasLoggedName(const LoggedFrame& frame, const FramePlace& place) const;

  const Symbolizer& symbolizer_;
  bool trust_;
  ProgramFiles files_;
  Previous previous_;
  // The given programs that fit all frames of this backtrace. Empty until one has fitted any.
  std::vector<std::string> programs_;
};

}  // namespace sanesym::cli
