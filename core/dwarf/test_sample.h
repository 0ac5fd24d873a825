// Debug data that a test writes by hand, and the program that it describes.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "core/dwarf/reader.h"

namespace sanesym::dwarf {

using namespace std::string_literals;

inline std::string Number(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

// Also right as a signed number.
inline std::string Leb(int64_t value) {
  std::string bytes;
  for (; value < -64 || value > 63; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value & 0x7f);
}

inline std::string WithLength(const std::string& bytes) { return Number(bytes.size(), 4) + bytes; }

inline std::string Repeat(const std::string& bytes, size_t count) {
  std::string all;
  while (count-- != 0) all += bytes;
  return all;
}

// Each is a code, a tag, whether it has children, and pairs of attribute and form.
inline std::string Abbreviations() {
  return "\x01\x11\x01\x10\x17\x11\x01\x12\x06\0\0"    // Unit: lines, low, high.
         "\x02\x2e\x01\x03\x08\x11\x01\x12\x06\0\0"    // Function: name, low, high.
         "\x03\x1d\x01\x31\x13\x11\x01\x12\x06\0\0"    // Inline: origin, low, high.
         "\x04\x11\x00\x10\x17\0\0"                    // Unit: lines.
         "\x05\x1d\x00\x55\x17\0\0"                    // Inline: ranges.
         "\x06\x13\x01\x01\x13\0\0"                    // Structure: sibling.
         "\x7f\x2e\x00\x03\x16\x11\x01\x12\x06\0\0"s;  // Function: indirect name, low, high.
}

inline constexpr uint64_t kSize = 0x100;
inline constexpr uint64_t kFirst = 0x1000;
inline constexpr uint64_t kSecond = kFirst + kSize;
// The positions in a unit of its first child, and of the first child of a function named "f".
inline constexpr uint64_t kChild = 28;
inline constexpr uint64_t kGrandchild = kChild + 15;

inline std::string CodeAt(uint64_t low) { return Number(low, 8) + Number(kSize, 4); }
inline std::string Function(uint64_t low, const std::string& children = "") {
  return "\x02"s + "f\0"s + CodeAt(low) + children + '\0';
}
inline std::string OpenInline(uint64_t origin) {
  return "\x03" + Number(origin, 4) + CodeAt(kFirst);
}
inline std::string SetAddress(uint64_t address) { return "\0\x09\x02"s + Number(address, 8); }
// One row, of line 7.
inline std::string Sequence(uint64_t low) {
  return SetAddress(low) + "\x03\x06\x01\x02\x80\x02\0\x01\x01"s;
}

enum Tag : uint8_t {
  kBlockTag = 0x0b,
  kUnitTag = 0x11,
  kStructureTag = 0x13,
  kInlineTag = 0x1d,
  kFunctionTag = 0x2e,
  kVariableTag = 0x34,
};

struct Attribute {
  uint64_t name;
  uint64_t form;
  std::string value;
};
using Attributes = std::vector<Attribute>;

inline Attribute Constant(uint64_t name, uint64_t value) { return {name, 0x06, Number(value, 4)}; }
inline Attribute Name(const std::string& text) { return {0x03, 0x08, text + '\0'}; }
inline Attribute LinkageName(const std::string& text) { return {0x6e, 0x08, text + '\0'}; }
inline Attribute Language(uint64_t code) { return Constant(0x13, code); }
inline Attribute Lines(const std::string& offset) { return {0x10, 0x17, offset}; }
inline Attribute Low(uint64_t address) { return {0x11, 0x01, Number(address, 8)}; }
inline Attribute Length(uint64_t bytes) { return Constant(0x12, bytes); }
inline Attribute Specification(const std::string& position) { return {0x47, 0x13, position}; }

class Sample : public SectionSource, public Program {
 public:
  Sample() { (*this)[Section::kAbbrev] = Abbreviations() + '\0'; }

  std::string& operator[](Section section) { return sections_[static_cast<size_t>(section)]; }

  std::string AddLines(const std::string& program, const std::string& first_file = "a.c") {
    std::string offset = Number((*this)[Section::kLine].size(), 4);
    const std::string header = "\x01\x01\x01\xfb\x0e\x0a\0\x01\x01\x01\x01\0\0\0\x01\0"s +
                               first_file + "\0\0\0\0b.c\0\0\0\0\0"s;
    (*this)[Section::kLine] += WithLength("\x04\0"s + WithLength(header) + program);
    return offset;
  }
  void AddRawUnit(const std::string& entries, uint64_t abbreviations = 0) {
    (*this)[Section::kInfo] += WithLength("\x04\0"s + Number(abbreviations, 4) + '\x08' + entries);
  }
  void AddUnit(uint64_t low, const std::string& children) {
    AddRawUnit('\x01' + AddLines(Sequence(low)) + CodeAt(low) + children + '\0');
  }

  // An entry with an abbreviation of its own.
  std::string Entry(uint64_t tag, const Attributes& attributes, const std::string& children = "") {
    std::string entry = Leb(next_code_++);
    std::string& table = (*this)[Section::kAbbrev];
    table.pop_back();
    table += entry + Leb(tag) + (children.empty() ? '\0' : '\1');
    for (const auto& [name, form, value] : attributes) {
      table += Leb(name) + Leb(form);
      entry += value;
    }
    table += "\0\0\0"s;
    return children.empty() ? entry : entry + children + '\0';
  }
  // Opens a unit for Add(). From version 5 on, the ID in `id` follows the header.
  void Open(const Attributes& root, int version = 4, char type = 1, const std::string& id = "") {
    const std::string rest = version < 5 ? "\0\0\0\0\x08"s : type + "\x08\0\0\0\0"s + id;
    std::string entry = Entry(kUnitTag, root, "-");
    entry.erase(entry.size() - 2, 1);
    open_unit_ = (*this)[Section::kInfo].size();
    (*this)[Section::kInfo] += WithLength(Number(version, 2) + rest + entry);
  }
  // The same with the line 7 for the code at kFirst.
  void OpenWithLines(Attributes root = {}, int version = 4) {
    root.push_back(Lines(AddLines(Sequence(kFirst))));
    Open(root, version);
  }
  // Returns the entry's position, as a reference has it.
  std::string Add(uint64_t tag, const Attributes& attributes, const std::string& children = "") {
    std::string& info = (*this)[Section::kInfo];
    std::string position = Number(info.size() - 1 - open_unit_, 4);
    info.insert(info.size() - 1, Entry(tag, attributes, children));
    info.replace(open_unit_, 4, Number(info.size() - open_unit_ - 4, 4));
    return position;
  }
  // A function of the code at kFirst.
  void AddFunction(Attributes attributes, const std::string& children = "") {
    attributes.insert(attributes.end(), {Low(kFirst), Length(kSize)});
    Add(kFunctionTag, attributes, children);
  }
  // Those that start where an earlier one does are its aliases.
  void AddSymbol(const std::string& name, uint64_t begin, uint64_t end, bool is_inferred = false) {
    symbols_.push_back(
        {names_.emplace_back(name), {ElfAddress(begin), ElfAddress(end - 1)}, is_inferred});
  }

  [[nodiscard]] Reader MakeReader() const { return {*this, *this, {&code, 1}, false}; }
  // The frames as "function:line", innermost first.
  [[nodiscard]] static std::string Chain(const Reader& reader, uint64_t address) {
    std::vector<Frame> frames;
    reader.Lookup(ElfAddress(address), frames);
    std::string chain;
    for (const Frame& frame : frames) {
      chain += std::string(frame.function) + ':' + std::to_string(frame.line) + ' ';
    }
    return chain;
  }
  [[nodiscard]] std::string Chain(uint64_t address) const { return Chain(MakeReader(), address); }

  // The answer for the first unit, which must leave a sound second unit its own.
  std::string ChainBeforeSoundUnit() {
    AddUnit(kSecond, Function(kSecond));
    const Reader reader = MakeReader();
    std::string chain = Chain(reader, kFirst);
    EXPECT_EQ(Chain(reader, kSecond), "f:7 ");
    return chain;
  }

  std::endian order() const override { return std::endian::little; }
  uint64_t Size(Section section) const override { return Read(section, 0).size(); }
  Bytes Read(Section section, uint64_t /*length*/) const override {
    return AsBytes(sections_[static_cast<size_t>(section)]);
  }
  void Note(const std::string& text) const override {
    const std::lock_guard lock(mutex_);
    notes += text;
  }
  std::optional<CodeSymbol> SymbolAt(ElfAddress address) const override {
    for (const CodeSymbol& symbol : symbols_) {
      if (symbol.extent.Contains(address)) return symbol;
    }
    return std::nullopt;
  }
  bool AnyAlias(ElfAddress address,
                const std::function<bool(std::string_view)>& test) const override {
    const std::optional<CodeSymbol> shown = SymbolAt(address);
    return shown && std::ranges::any_of(symbols_, [&](const CodeSymbol& other) {
             return other.extent.first == shown->extent.first && other.name != shown->name &&
                    test(other.name);
           });
  }
  const SectionSource* OpenPackage() const override { return package; }
  const SectionSource* OpenSupplement() const override { return supplement; }

  Extent code{ElfAddress(kFirst), ElfAddress(0xffffff)};
  const Sample* package = nullptr;
  const Sample* supplement = nullptr;
  mutable std::string notes;

 private:
  std::array<std::string, kSectionCount> sections_;
  uint64_t next_code_ = 0x80;
  size_t open_unit_ = 0;
  std::deque<std::string> names_;
  std::vector<CodeSymbol> symbols_;
  mutable std::mutex mutex_;
};

}  // namespace sanesym::dwarf
