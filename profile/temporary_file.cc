#include "profile/temporary_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace sanesym::perf {

Result<Descriptor> MakeTemporaryFile() {
  const char* const wanted = std::getenv("TMPDIR");
  Error failure;
  for (const char* folder : {wanted, "/var/tmp", "/tmp"}) {
    if (folder == nullptr) continue;
    std::string path = fmt::format("{}/sanesym-XXXXXX", folder);
    Descriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (file && unlink(path.c_str()) == 0) return file;
    if (failure.message.empty())
      failure.message = fmt::format("cannot make a temporary file in {}: {}", folder,
                                    SystemError().error().message);
  }
  return std::unexpected(failure);
}

Result<void> AppendToTemporaryFile(const Descriptor& file, std::span<const std::byte> bytes) {
  if (WriteAll(file.get(), {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}))
    return {};
  return Fail("cannot write a temporary file: {}; set TMPDIR", SystemError().error().message);
}

}  // namespace sanesym::perf
