#include "cli/io/pasted_addresses.h"

#include <algorithm>
#include <optional>

#include "core/base/text.h"

namespace sanesym::cli {
namespace {

constexpr std::string_view kBlanksAndBrackets = " \t\r\n[]<>(){}";
constexpr std::string_view kCommasAndQuotes = ",;\"'`";

// The length of the separator that the text starts with, or 0.
size_t SeparatorAt(std::string_view text) {
  if (kBlanksAndBrackets.contains(text[0]) || kCommasAndQuotes.contains(text[0])) return 1;
  // Web pages and chats bring no-break spaces and curly quotes.
  for (const std::string_view wide : {"\u00a0", "\u2018", "\u2019", "\u201c", "\u201d"}) {
    if (text.starts_with(wide)) return wide.size();
  }
  return 0;
}

// Removes the next word, and the separators before it. Empty at the end.
std::string_view TakePastedWord(std::string_view& text) {
  while (!text.empty() && SeparatorAt(text) != 0) text.remove_prefix(SeparatorAt(text));
  size_t length = 0;
  while (length < text.size() && SeparatorAt(text.substr(length)) == 0) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

// `main+0x4` or `<main+4>`, as the kernel, gdb and objdump name the address before it.
bool StartsWithPlace(std::string_view text) {
  // gdb leaves out an offset of 0, and the kernel marks a doubtful frame.
  const std::string_view trimmed = TrimBlanks(text);
  const bool is_in_angles = trimmed.starts_with('<') && trimmed.ends_with('>');
  std::string_view word = TakePastedWord(text);
  if (is_in_angles && !WordAsNumber(word, 16)) return TakePastedWord(text).empty();
  if (word == "?") word = TakePastedWord(text);
  const size_t plus = word.find('+');
  if (plus == std::string_view::npos || plus + 1 == word.size() || IsDigit(word[0])) return false;
  if (plus == 0 || !IsDigit(word[plus + 1])) return false;
  // An address further on would be lost without a word.
  while (!text.empty()) {
    if (HasHexPrefix(TakePastedWord(text))) return false;
  }
  return true;
}

// A `#` before a digit numbers a frame, and a `;` between two addresses separates them.
bool StartsComment(std::string_view text) {
  if (text.starts_with('#')) return text.size() == 1 || !IsDigit(text[1]);
  if (text.starts_with(';')) return !HasHexPrefix(TrimBlanks(text.substr(1)));
  return text.starts_with("//") || text.starts_with("/*");
}

std::string_view WithoutComment(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    const bool starts_word = at == 0 || IsBlank(line[at - 1]) || line[at - 1] == ',';
    if (starts_word && StartsComment(line.substr(at))) return line.substr(0, at);
  }
  return line;
}

}  // namespace

bool ParsePastedAddresses(std::string_view line, std::vector<uint64_t>& addresses) {
  // Shorter numbers in a row are more likely bytes, counts or the groups of `12,345`.
  constexpr size_t kShortestInRow = 4;
  constexpr size_t kLongerThanWords = 8;
  addresses.clear();
  line = WithoutComment(line);
  size_t with_prefix = 0;
  bool has_short = false;
  for (std::string_view rest = line;;) {
    if (!addresses.empty() && StartsWithPlace(rest)) break;
    std::string_view word = TakePastedWord(rest);
    if (word.empty()) break;
    // WinDbg parts the halves of one address this way.
    if (rest.size() > 1 && rest[0] == '`' && SeparatorAt(rest.substr(1)) == 0) return false;
    if (word.ends_with(':') && TrimBlanks(rest).empty()) word.remove_suffix(1);
    const std::optional<uint64_t> address = WordAsNumber(word, 16);
    if (!address || (word.size() < kLongerThanWords && std::ranges::none_of(word, IsDigit)))
      return false;
    addresses.push_back(*address);
    with_prefix += HasHexPrefix(word) ? 1 : 0;
    has_short |= word.size() < kShortestInRow;
  }
  if (addresses.empty())
    return line.find_first_not_of(kBlanksAndBrackets) == std::string_view::npos;
  return addresses.size() == 1 || with_prefix == addresses.size() ||
         (with_prefix == 0 && !has_short);
}

}  // namespace sanesym::cli
