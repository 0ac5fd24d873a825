#include "cli/llvm_symbolizer/llvm_request.h"

#include "cli/io/build_id.h"
#include "cli/io/typed_address.h"

namespace sanesym::cli {
namespace {

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!Skip(text, prefix)) return false;
  text = TrimBlanks(text);
  return true;
}

// Unset if a quote is not closed.
std::optional<std::string_view> TakeQuotedWord(std::string_view& text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return TakeWord(text);
  const size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view word = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return word;
}

// As in C, and with `0b` and `0o`.
std::optional<uint64_t> ParseLlvmNumber(std::string_view word) {
  if (word.starts_with("0b") || word.starts_with("0B")) return WordAsNumber(word.substr(2), 2);
  if (word.starts_with("0o")) return WordAsNumber(word.substr(2), 8);
  return ParseNumberAsInC(word);
}

// These two give the fault, if there is one.
std::string_view TakeFile(std::string_view& line, LlvmRequest& request) {
  const bool has_file_prefix = Consume(line, "FILE:");
  const bool has_id_prefix = !has_file_prefix && Consume(line, "BUILDID:");
  if (has_file_prefix || has_id_prefix) {
    if (line.starts_with("FILE:") || line.starts_with("BUILDID:"))
      return "duplicate input file specification prefix";
    if (!request.path.empty()) return "input file has already been specified";
  }
  if (!request.path.empty()) return {};
  const std::optional<std::string_view> word = TakeQuotedWord(line);
  if (!word) return "unbalanced quotes in input file name";
  if (word->empty())
    return has_id_prefix ? "must be followed by a hash" : "must be followed by an input file";
  if (has_id_prefix && ParseBuildId(*word).empty()) return "wrong format of build-id";
  request.path = *word;
  request.is_build_id = has_id_prefix;
  return {};
}

std::string_view TakePlace(std::string_view line, bool as_addr2line, LlvmRequest& request) {
  SkipBlanks(line);
  const std::string_view word = TakeQuotedWord(line).value_or(line);
  if (word.empty()) return "no module offset has been specified";
  const bool has_sign = word.starts_with('+');
  request.address =
      as_addr2line ? ParseAddress(word.substr(has_sign ? 1 : 0)) : ParseLlvmNumber(word);
  if (request.address) return {};
  if (has_sign || IsDigit(word[0])) return "expected a number as module offset";
  // Without a number after it, a plus belongs to the name.
  const size_t plus = word.rfind('+');
  const std::optional<uint64_t> offset =
      plus == std::string_view::npos ? std::nullopt : ParseLlvmNumber(word.substr(plus + 1));
  request.name = offset ? word.substr(0, plus) : word;
  request.offset = offset.value_or(0);
  return {};
}

}  // namespace

LlvmRequest ParseLlvmRequest(std::string_view line, const LlvmRequestRules& rules) {
  LlvmRequest request{.is_build_id = rules.is_build_id, .path = rules.path};
  // What programs send in bulk.
  if (!rules.path.empty() && line.starts_with("0x")) request.address = ParseBareAddress(line);
  line = TrimBlanks(line);
  if (request.address || line.empty()) return request;
  if (Consume(line, "DATA ")) {
    request.kind = LlvmRequest::kData;
  } else if (Consume(line, "FRAME ")) {
    request.kind = LlvmRequest::kFrame;
  } else {
    Consume(line, "CODE ");
  }
  request.fault = TakeFile(line, request);
  if (request.fault.empty()) request.fault = TakePlace(line, rules.as_addr2line, request);
  return request;
}

}  // namespace sanesym::cli
