#include "core/dwarf/code_units.h"

#include <list>
#include <utility>

namespace sanesym::dwarf {
namespace {

struct HeldUnit {
  explicit HeldUnit(std::unique_ptr<const Unit> opened)
      : unit(std::move(opened)), lines(*unit), code(*unit, nullptr, lines) {}

  std::unique_ptr<const Unit> unit;
  LineTable lines;
  CodeUnit code;
};

class CurrentPass;
thread_local CurrentPass* current_pass = nullptr;

class CurrentPass {
 public:
  explicit CurrentPass(const CodeUnits& over)
      : owner(&over), outer_(std::exchange(current_pass, this)) {}
  CurrentPass(const CurrentPass&) = delete;
  CurrentPass& operator=(const CurrentPass&) = delete;
  ~CurrentPass() { current_pass = outer_; }

  const CodeUnits* owner;
  // The latest first.
  std::list<HeldUnit> units;

 private:
  CurrentPass* outer_;
};

uint64_t LineTableOf(const Unit& unit) { return unit.root()[Field::kStmtList].number; }

}  // namespace

bool CodeUnits::MarkAsRead(const Unit& unit) const {
  bool is_first = false;
  read_.Get(LineTableOf(unit), [&] { return is_first = true; });
  return is_first;
}

const CodeUnit* CodeUnits::Kept(uint64_t offset) const {
  const auto decode = [&]() -> std::unique_ptr<const CodeUnit> {
    const Unit* unit = file_.UnitAt(offset);
    if (unit == nullptr || unit->files().empty()) return nullptr;
    MarkAsRead(*unit);
    const LineTable& lines = line_tables_.Get(LineTableOf(*unit), [&] { return LineTable(*unit); });
    if (auto split = split_units_.Open(*unit, lines)) return split;
    return std::make_unique<CodeUnit>(*unit, nullptr, lines);
  };
  return kept_.Get(offset, decode).get();
}

void CodeUnits::Pass(const std::function<void()>& walk) const {
  CurrentPass pass(*this);
  walk();
}

bool CodeUnits::is_in_pass() const {
  return current_pass != nullptr && current_pass->owner == this;
}

const CodeUnit* CodeUnits::Held(uint64_t offset) const {
  for (const HeldUnit& held : current_pass->units) {
    if (held.unit->place().info == offset) return &held.code;
  }
  return nullptr;
}

const CodeUnit* CodeUnits::Hold(uint64_t offset) const {
  std::unique_ptr<const Unit> unit = Unit::Open(file_, {.info = offset}, nullptr);
  // The other half of a skeleton is a file, which should be opened only once.
  if (unit == nullptr || unit->is_skeleton() || !MarkAsRead(*unit) || unit->files().empty())
    return nullptr;
  return &current_pass->units.emplace_front(std::move(unit)).code;
}

void CodeUnits::DropPassed() const {
  // Several units may claim one address.
  constexpr size_t kHeld = 4;
  while (current_pass->units.size() > kHeld) current_pass->units.pop_back();
}

}  // namespace sanesym::dwarf
