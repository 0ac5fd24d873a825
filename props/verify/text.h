#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace sanesym::verify {

// Keeps empty pieces, except after the last separator.
inline std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), pieces.back().size() + 1));
  }
  return pieces;
}

inline std::vector<std::string_view> WordsOf(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = text.find_first_not_of(kBlanks, start)) != text.npos;) {
    words.push_back(text.substr(start, text.find_first_of(kBlanks, start) - start));
    start += words.back().size();
  }
  return words;
}

inline std::string Joined(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces)
    text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

inline std::string Replaced(std::string_view text, std::string_view old, std::string_view fresh) {
  std::string result;
  for (size_t at = 0; (at = text.find(old)) != text.npos; text.remove_prefix(at + old.size()))
    result.append(text.substr(0, at)).append(fresh);
  return result.append(text);
}

inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace sanesym::verify
