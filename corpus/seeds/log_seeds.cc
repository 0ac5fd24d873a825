// Parts of generated logs.
#include <map>
#include <string>

#include "corpus/logs/backtrace_log.h"
#include "corpus/seeds/seed_writer.h"

namespace sanesym::corpus {

Result<void> WriteSeeds(const OutputDirectory& folder, std::string_view /*fuzzer*/) {
  constexpr uint64_t kSeeds = 4;
  const ImageWithLines image = ImageForFuzzedLogs();
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    std::map<std::string_view, std::string> by_form;
    for (const LogLine& line : WriteBacktraceLog(image, seed).lines)
      by_form[line.form] += line.text;
    for (const auto& [form, text] : by_form)
      SANESYM_TRY(folder.Write(fmt::format("{}-{}", form, seed), AsBytes(text)));
  }
  return {};
}

}  // namespace sanesym::corpus
