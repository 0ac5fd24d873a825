#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace sanesym::cli {

// In quotes if a POSIX shell needs them.
inline std::string ShellWord(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").contains(static_cast<char>(c));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) c == '\'' ? quoted += R"('\'')" : quoted += c;
  return quoted + "'";
}

}  // namespace sanesym::cli
