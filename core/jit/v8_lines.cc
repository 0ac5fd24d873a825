#include "core/jit/v8_lines.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/base/text.h"

namespace sanesym {
namespace {

// Takes `:NUMBER` off the end.
std::optional<uint32_t> TakeLastNumber(std::string_view& text) {
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon == std::string_view::npos || text[colon] != ':') return std::nullopt;
  return WordAsNumber<uint32_t>(std::exchange(text, text.substr(0, colon)).substr(colon + 1), 10);
}

// The places in the source that the records of baseline code list.
class Statements {
 public:
  void Add(const V8Name& name, std::span<const SourceLine> lines) {
    const auto [script, is_new] = script_numbers_.try_emplace(lines[0].file, scripts_.size());
    if (is_new) scripts_.push_back(lines[0].file);
    const Owner next{script->second, static_cast<uint32_t>(owners_.size())};
    const Owner owner = owners_.try_emplace(name.function, next).first->second;
    all_.push_back({{name.line, name.column}, owner});
    for (const SourceLine& line : lines) all_.push_back({{line.line, line.column}, owner});
  }

  void Sort() { std::ranges::sort(all_); }

  // Without the function's own statements, nothing shows which entries were inlined.
  void MendScripts(const V8Name& name, std::span<SourceLine> lines) const {
    const auto owner = owners_.find(name.function);
    if (owner == owners_.end()) return;
    for (SourceLine& line : lines) {
      // The entry for the function's start is at the place that its name gives.
      if (name.column == 0 && line.line == name.line) continue;
      const Position position(line.line, line.column);
      if (std::ranges::binary_search(all_, Statement{position, owner->second})) continue;
      const auto there = std::ranges::equal_range(all_, position, {}, &Statement::position);
      if (!there.empty() && there.front().owner.script == there.back().owner.script) {
        line.file = scripts_[there.front().owner.script];
      } else {
        line = {.offset = line.offset};
      }
    }
  }

 private:
  using Position = std::pair<uint32_t, uint32_t>;
  struct Owner {
    auto operator<=>(const Owner&) const = default;

    uint32_t script;
    uint32_t function;
  };
  struct Statement {
    auto operator<=>(const Statement&) const = default;

    Position position;
    Owner owner;
  };

  std::vector<std::string_view> scripts_;
  std::map<std::string_view, uint32_t> script_numbers_;
  std::map<std::string_view, Owner> owners_;
  std::vector<Statement> all_;
};

// Before V8 10, each entry names its own script.
bool NamesOneScript(std::span<const SourceLine> lines) {
  const std::string_view first = lines[0].file;
  return std::ranges::all_of(lines, [&](const SourceLine& line) {
    return line.file.begin() == first.begin() || line.file == first;
  });
}

// Whether the name is that of the interpreter's code (`~`) or the baseline compiler's (`^`).
bool FollowsBytecode(std::string_view name) {
  TakeUntil(name, ':');
  return name.starts_with('^') || name.starts_with('~');
}

}  // namespace

std::optional<V8Name> V8Name::Parse(std::string_view name) {
  TakeUntil(name, ':');
  name.remove_prefix(std::min(name.find_first_not_of("^~+*'"), name.size()));
  std::string_view rest = name;
  const std::optional<uint32_t> last = TakeLastNumber(rest);
  if (!last) return std::nullopt;
  const std::optional<uint32_t> line = TakeLastNumber(rest);
  return line ? V8Name{name, *line, *last} : V8Name{name, *last};
}

void MendV8Lines(std::span<V8Record> records) {
  Statements statements;
  for (V8Record& record : records) {
    if (record.lines.empty() || !FollowsBytecode(record.name)) continue;
    if (const auto name = V8Name::Parse(record.name)) statements.Add(*name, record.lines);
    record.lines = {};
  }
  statements.Sort();
  for (const V8Record& record : records) {
    const std::optional<V8Name> name = V8Name::Parse(record.name);
    if (name && !record.lines.empty() && NamesOneScript(record.lines)) {
      statements.MendScripts(*name, record.lines);
    }
  }
}

}  // namespace sanesym
