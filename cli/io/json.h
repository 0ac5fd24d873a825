#pragma once

#include <rapidjson/writer.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "cli/io/escape.h"
#include "cli/io/output.h"
#include "core/base/address.h"

namespace sanesym::cli {

// Writes JSON values, one a line. Call Key() before each value of an object.
class JsonWriter {
 public:
  explicit JsonWriter(Output& out) : out_(out), writer_(out) {}

  void BeginObject() { writer_.StartObject(); }
  void EndObject() { writer_.EndObject(); }
  void BeginList() { writer_.StartArray(); }
  void EndList() { writer_.EndArray(); }
  void EndLine() {
    out_ << '\n';
    writer_.Reset(out_);
  }

  JsonWriter& Key(std::string_view plain) {
    Escaped(plain);
    return *this;
  }

  void Null() { writer_.Null(); }
  void Bool(std::optional<bool> value) { value ? writer_.Bool(*value) : writer_.Null(); }
  void Number(uint64_t value) { writer_.Uint64(value); }
  void Signed(int64_t value) { writer_.Int64(value); }
  void NumberOrNull(uint64_t value) { value == 0 ? Null() : Number(value); }

  // Any bytes.
  void Text(std::string_view text) {
    AppendForJson(text, OpenString());
    out_ << '"';
  }

  void TextList(const auto& texts) {
    BeginList();
    for (const auto& text : texts) Text(text);
    EndList();
  }
  void TextOrNull(std::string_view text) { text.empty() ? Null() : Text(text); }

  // Text that has been through AppendForJson.
  void Escaped(std::string_view text) { OpenString() << text << '"'; }
  void EscapedOrNull(std::string_view text) { text.empty() ? Null() : Escaped(text); }

  void Hex(uint64_t value) { OpenString().Hex(value) << '"'; }
  template <typename Kind>
  void Hex(std::optional<Address<Kind>> address) {
    address ? Hex(address->value) : Null();
  }

 private:
  // Lets the library place the separators.
  Output& OpenString() {
    writer_.RawValue("\"", 1, rapidjson::kStringType);
    return out_;
  }

  Output& out_;
  rapidjson::Writer<TextBuffer> writer_;
};

}  // namespace sanesym::cli
