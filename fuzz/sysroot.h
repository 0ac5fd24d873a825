// A temporary folder that gets each part of an input as a file, by the part's number.
#pragma once

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

#include "fuzz/parts.h"
#include "fuzz/require.h"

namespace sanesym::fuzz {

class Sysroot {
 public:
  explicit Sysroot(std::span<const std::string_view> paths) : paths_(paths) {
    const char* parent = std::getenv("TMPDIR");
    std::string made = std::string(parent != nullptr ? parent : "/tmp") + "/sanesym-fuzz-XXXXXX";
    std::array<char, PATH_MAX> real;
    Require(mkdtemp(made.data()) != nullptr && realpath(made.c_str(), real.data()) != nullptr,
            "a temporary folder can be made");
    path_ = real.data();
    for (const std::string_view file : paths_) {
      for (size_t slash = 0; (slash = file.find('/', slash + 1)) != std::string_view::npos;) {
        mkdir(Below(file.substr(0, slash)).c_str(), S_IRWXU);
      }
    }
  }
  Sysroot(const Sysroot&) = delete;
  Sysroot& operator=(const Sysroot&) = delete;
  ~Sysroot() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    nftw(path_.c_str(), remove, /*descriptors=*/8, FTW_DEPTH | FTW_PHYS);
  }

  [[nodiscard]] std::string Below(std::string_view rest) const { return path_ + std::string(rest); }

  void Fill(Bytes input) const {
    const auto parts = SplitParts(input, paths_.size());
    for (size_t number = 0; number < parts.size(); ++number) {
      const std::string path = Below(paths_[number]);
      unlink(path.c_str());
      if (parts[number].empty()) continue;
      std::FILE* const file = std::fopen(path.c_str(), "wb");
      Require(file != nullptr &&
                  std::fwrite(parts[number].data(), parts[number].size(), 1, file) == 1 &&
                  std::fclose(file) == 0,
              "a temporary file can be written");
    }
  }

 private:
  std::span<const std::string_view> paths_;
  std::string path_;
};

}  // namespace sanesym::fuzz
