#include "cli/io/output.h"

#include <unistd.h>

#include <tuple>

#include "cli/io/escape.h"
#include "core/file/descriptor.h"

namespace sanesym::cli {

Result<void> WriteAll(int descriptor, std::string_view text) {
  if (sanesym::WriteAll(descriptor, AsBytes(text))) return {};
  return Fail("cannot write the output: {}", SystemError().error().message);
}

Result<void> Output::FlushTo(int descriptor) {
  SANESYM_TRY(WriteAll(descriptor, view()));
  Clear();
  return {};
}

Result<void> Output::FlushIfLarge() {
  constexpr size_t kLarge = 128 << 10;
  return GetSize() < kLarge ? Result<void>() : FlushTo(STDOUT_FILENO);
}

void ShowProgress(std::string_view text) {
  if (isatty(STDERR_FILENO) == 0) return;
  Output line;
  AppendForTerminal(text, line << "\r\x1b[K");
  std::ignore = line.FlushTo(STDERR_FILENO);
}

void AppendComplaint(std::string_view message, Output& out) {
  AppendLine(message, out << "sanesym: ");
}

void Complain(std::string_view message) {
  Output line;
  AppendComplaint(message, line);
  // There is nowhere left to report a failure.
  std::ignore = line.FlushTo(STDERR_FILENO);
}

}  // namespace sanesym::cli
