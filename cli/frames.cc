#include "cli/frames.h"

#include "core/demangle.h"

namespace sanesym::cli {

void CompleteFunctionName(std::span<Frame> frames, const Symbol& symbol) {
  if (frames.empty()) return;
  Frame& outermost = frames.back();
  if (outermost.function != outermost.name) return;
  const std::string_view name = symbol.name();
  // Template arguments are spelled differently in a mangled name.
  const std::string_view identifier = outermost.name.substr(0, outermost.name.find('<'));
  if (identifier.empty() ||
      (LooksMangled(name) && name.contains(fmt::format("{}{}", identifier.size(), identifier)))) {
    outermost.function = name;
  }
}

}  // namespace sanesym::cli
