// Usage: NAME_test FOLDER
// Runs a fuzz target on each file of the folder, with no fuzzing engine.
#include <glob.h>

#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  using sanesym::fuzz::Require;
  glob_t found{};
  Require(argc == 2 && glob((std::string(argv[1]) + "/*").c_str(), 0, nullptr, &found) == 0,
          "the argument is a folder with at least one input");
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    std::fprintf(stderr, "%s\n", path);
    std::FILE* const file = std::fopen(path, "rb");
    Require(file != nullptr && std::fseek(file, 0, SEEK_END) == 0, "the input can be opened");
    // Of the exact size, so that AddressSanitizer sees a read past the end.
    std::vector<uint8_t> input(std::ftell(file));
    Require(std::fseek(file, 0, SEEK_SET) == 0 &&
                std::fread(input.data(), 1, input.size(), file) == input.size(),
            "the input can be read");
    std::fclose(file);
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  globfree(&found);
}
