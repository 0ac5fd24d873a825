#include "props/logs/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cli/filter/log_filter.h"
#include "core/file/output_directory.h"

namespace sanesym::props {
namespace {

using corpus::LogLine;

std::string DirectoryIn(const std::string& root) {
  return root + std::string(corpus::kLoggedDirectory);
}

std::string ImageIn(const std::string& root) {
  return fmt::format("{}/{}", DirectoryIn(root), corpus::kLoggedName);
}

// The output for each piece. That of the log's end goes with the last.
std::vector<std::string> Filter(const std::vector<std::string_view>& pieces,
                                const std::string& root) {
  const Symbolizer symbolizer({root, {DirectoryIn(root)}, "", ""});
  const cli::LogOptions options{.vmlinux = ImageIn(root), .demangle = false};
  cli::Output out;
  cli::LogFilter filter(symbolizer, options, out);
  std::vector<std::string> outputs;
  for (const std::string_view& piece : pieces) {
    filter.Feed(piece);
    if (&piece == &pieces.back()) filter.Finish();
    outputs.emplace_back(out.view());
    out.Clear();
  }
  return outputs;
}

std::string Join(const std::vector<std::string>& parts) {
  std::string whole;
  for (const std::string& part : parts) whole += part;
  return whole;
}

// What was added to each line.
Result<std::vector<std::string>> Additions(std::string_view log, const std::string& root) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = log; !rest.empty(); rest.remove_prefix(lines.back().size()))
    lines.push_back(rest.substr(0, std::min(rest.find('\n'), rest.size()) + 1));
  std::vector<std::string_view> scraps;
  for (std::string_view rest = log; !rest.empty(); rest.remove_prefix(scraps.back().size()))
    scraps.push_back(rest.substr(0, 1 + rest.size() % 29));
  const std::vector<std::string> outputs = Filter(lines, root);
  if (Join(outputs) != Join(Filter(scraps, root))) return Fail("the cuts change the output");

  std::vector<std::string> additions;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    const std::string& output = outputs[index];
    const size_t end = std::ranges::mismatch(line, output).in1 - line.begin();
    std::string added = output.substr(end, output.size() - line.size());
    if (output != fmt::format("{}{}{}", line.substr(0, end), added, line.substr(end)) ||
        line.find_first_not_of("\r\n", end) != std::string_view::npos ||
        !(added.empty() || added.starts_with(cli::kAnswerMark)))
      return Fail("`{}` became `{}`", line, output);
    std::erase(added, '\r');
    if (std::ranges::any_of(added, [](uint8_t c) { return (c < ' ' && c != '\n') || c == 0x7f; }))
      return Fail("a control character was added to `{}`", line);
    additions.push_back(std::move(added));
  }
  return additions;
}

std::string Show(const std::vector<corpus::TrueFrame>& frames) {
  std::string text;
  for (const auto& [function, file, line, column, discriminator] : frames) {
    text += text.empty() ? std::string(cli::kAnswerMark) : fmt::format("\n{}", cli::kCallerMark);
    text += fmt::format("{} at {}", function, file);
    if (line != 0) text += fmt::format(":{}", line);
    if (line != 0 && column != 0) text += fmt::format(":{}", column);
  }
  return text;
}

bool IsTrue(const LogLine& line, std::string added) {
  // Which functions are folded is the matter of another property.
  if (const size_t remark = added.find(" (folded: "); remark != std::string::npos)
    added.erase(remark, added.find('\n', remark) - remark);
  if (line.truth == LogLine::kNoFrame) return added.empty();
  if (line.truth == LogLine::kHasFrames) return added == Show(line.frames);
  return added.starts_with(fmt::format("{}?? (", cli::kAnswerMark)) &&
         added.ends_with("its build ID differs)");
}

}  // namespace

Result<void> InstallLoggedImage(Bytes image, const std::string& root) {
  return WriteFile(ImageIn(root), image);
}

Failure CheckOnlyAdds(std::string_view log, const std::string& root) {
  const Result<std::vector<std::string>> additions = Additions(log, root);
  return additions ? Failure() : "log-only-adds: " + additions.error().message;
}

Failure CheckBacktraceLog(const corpus::BacktraceLog& log, const std::string& root) {
  if (const Result<void> installed = InstallLoggedImage(log.image, root); !installed)
    return "opens: " + installed.error().message;
  std::string text;
  for (const LogLine& line : log.lines) text += line.text;
  const Result<std::vector<std::string>> additions = Additions(text, root);
  if (!additions) return "log-only-adds: " + additions.error().message;
  for (size_t index = 0; index < log.lines.size(); ++index) {
    const LogLine& line = log.lines[index];
    if (IsTrue(line, (*additions)[index])) continue;
    return fmt::format("log-frames: {}got `{}`, in a row of `{}`", line.text, (*additions)[index],
                       Show(line.frames));
  }
  return std::nullopt;
}

}  // namespace sanesym::props
