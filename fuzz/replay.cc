// Usage: NAME_test FOLDER [COUNT]
// Runs a fuzz target, with no fuzzing engine, on each file of the folder and then on COUNT damaged
// copies of them. Under Bazel, an input that fails is left among the test's outputs.
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "fuzz/damage.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace sanesym::fuzz {
namespace {

// Of the exact size, so that AddressSanitizer sees a read past the end.
std::vector<uint8_t> Read(const char* path) {
  std::FILE* const file = std::fopen(path, "rb");
  Require(file != nullptr && std::fseek(file, 0, SEEK_END) == 0, "the input can be opened");
  std::vector<uint8_t> input(std::ftell(file));
  Require(std::fseek(file, 0, SEEK_SET) == 0 &&
              std::fread(input.data(), 1, input.size(), file) == input.size(),
          "the input can be read");
  std::fclose(file);
  return input;
}

void RunDamaged(std::span<const std::vector<uint8_t>> inputs, uint64_t count) {
  const char* const outputs = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR");
  const std::string path = std::string(outputs == nullptr ? "." : outputs) + "/damaged-input";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  std::fprintf(stderr, "damaged copies, each in turn in %s\n", path.c_str());
  for (uint64_t number = 0; number < count; ++number) {
    const std::vector<uint8_t> input = Damage(inputs[number % inputs.size()], number);
    const auto size = static_cast<ssize_t>(input.size());
    Require(pwrite(file, input.data(), size, 0) == size && ftruncate(file, size) == 0,
            "the input can be saved");
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  close(file);
  unlink(path.c_str());
}

}  // namespace
}  // namespace sanesym::fuzz

int main(int argc, char** argv) {
  using namespace sanesym::fuzz;
  glob_t found{};
  Require(argc >= 2 && glob((std::string(argv[1]) + "/*").c_str(), 0, nullptr, &found) == 0,
          "the argument is a folder with at least one input");
  std::vector<std::vector<uint8_t>> inputs;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    std::fprintf(stderr, "%s\n", path);
    const std::vector<uint8_t>& input = inputs.emplace_back(Read(path));
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  globfree(&found);
  // The last count wins, so that --test_arg can replace the one in BUILD.
  if (argc > 2) RunDamaged(inputs, std::strtoull(argv[argc - 1], nullptr, 10));
}
