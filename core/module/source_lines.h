// Files, lines and inlined calls for the addresses of an image, from DWARF or else Go's own table.
//
//   const SourceLines lines(*image);
//   std::vector<Frame> frames;
//   lines.Lookup(ElfAddress(0x1234567), frames);
//   for (const Frame& frame : frames) Print(frame.function, frame.file, frame.line);
//
// Making one reads nothing: debug data is found, decompressed and decoded as lookups need it. Any
// number of threads may use it, and the text in frames lives as long as it does.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/frame.h"
#include "core/dwarf/details.h"
#include "core/module/image.h"

namespace sanesym {

class SourceLines {
 public:
  // The image must outlive this, and stay where it is.
  explicit SourceLines(const Image& image);
  SourceLines(SourceLines&&) noexcept;
  SourceLines& operator=(SourceLines&&) noexcept;
  ~SourceLines();

  // Replaces `frames` with those at `address`, innermost first; none without line data.
  //
  // Where the linker folded identical functions, the outermost may be another than the image's
  // symbol, and then the line is that other function's too. If the debug data has only lines, as
  // for assembly, it takes the symbol's name, unless the line may be that of a folded function.
  //
  // An address in an overlay has frames only if that is given.
  void Lookup(ElfAddress address, std::vector<Frame>& frames,
              const Overlay* overlay = nullptr) const;

  // The functions whose code is exactly this, if the debug data claims it more than once.
  [[nodiscard]] std::vector<Frame> FunctionsSharing(Extent code) const;

  // As ElfModule describes them. They know nothing of overlays.
  [[nodiscard]] std::vector<Variable> LocalsAt(ElfAddress address) const;
  [[nodiscard]] std::optional<Variable> VariableAt(ElfAddress start) const;
  [[nodiscard]] SourceFile SourceFileAt(ElfAddress address, std::string_view path) const;

  // Decodes, on all cores, what looking these addresses up will need. Only speed depends on it.
  void Prepare(std::span<const ElfAddress> addresses) const;

  // As Module describes them.
  [[nodiscard]] uint64_t UnitNumberAt(ElfAddress address) const;
  void Pass(const std::function<void()>& lookups) const;

  // Gives, in no order and from all cores, each address where the frames can differ from those one
  // byte lower, but for the ends of symbols and overlays. Returns false if a file that the debug
  // data names was not found.
  bool FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const;

  // What lookups have met so far: the .dwo, .dwp and dwz files tried, and damaged debug data.
  [[nodiscard]] std::vector<Attempt> attempts() const;
  [[nodiscard]] Damage damage() const;

 private:
  class State;
  const Image* image_;
  // Null if the image has no DWARF.
  std::unique_ptr<const State> state_;
};

}  // namespace sanesym
