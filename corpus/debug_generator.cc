#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/dialect.h"
#include "corpus/generator.h"

namespace sanesym::corpus {
namespace {

constexpr size_t kUnits = 3;
constexpr uint8_t kCalls = 3;
constexpr size_t kRowsAfterFirst = 5;
constexpr uint32_t kLinesOfFunction = 100;

// The program has used these bytes already. Sums of them are independent of each, and still
// shrink to 0. Of the first record it leaves the second half, which shrinks choice by choice.
ChoiceStream Remixed(Bytes stream) {
  ChoiceStream mixed(stream.begin(), stream.end());
  mixed.resize(std::max(mixed.size(), kRecordBytes));
  std::reverse(mixed.begin(), mixed.begin() + kRecordBytes);
  for (size_t index = mixed.size(); index-- > kRecordBytes;) {
    if (index % kRecordBytes != 0) mixed[index - 1] += mixed[index];
  }
  return mixed;
}

bool StartsInsideAnother(const Program& program, const Entity& entity) {
  return std::ranges::any_of(program.entities, [&](const Entity& other) {
    return &other != &entity && other.section == entity.section && other.Covers(entity.start);
  });
}

// Near address 0, only the symbols tell live code from discarded code, so they must be sound.
void MakeSymbolsPlain(Model& model) {
  if (!model.notation.has_symtab()) model.notation.tables = Tables::kBoth;
  model.notation.marks.clear();
  std::vector<Entity> plain;
  for (const Entity& entity : model.program.entities) {
    if (StartsInsideAnother(model.program, entity)) continue;
    plain.push_back(entity);
    plain.back().listing = {.has_unwind_entry = entity.listing.has_unwind_entry};
    std::erase_if(plain.back().names, [](const Name& name) { return name.size.has_value(); });
  }
  model.program.entities = std::move(plain);
}

class Generator {
 public:
  explicit Generator(Bytes stream)
      : stream_(Remixed(stream)), choices_(stream_), debug_{.model = Generate(stream)} {}

  DebugModel Run() && {
    choices_.NextRecord();
    ChooseFile();
    const size_t unit_count = 1 + choices_.Below(kUnits);
    for (size_t index = 0; index < unit_count; ++index) AddUnit();
    const Program& program = debug_.model.program;
    for (size_t index = 0; index < program.entities.size(); ++index) {
      if (CanHaveSource(program.entities[index])) AddFunctions(index);
    }
    std::erase_if(debug_.units, [](const SourceUnit& unit) { return unit.functions.empty(); });
    if (debug_.units.empty()) debug_.separation.reset();
    return std::move(debug_);
  }

 private:
  void ChooseFile() {
    auto& [program, notation] = debug_.model;
    if (!notation.has_section_headers()) notation.headers = Headers::kBoth;
    notation.extended_section_numbers = false;
    if (choices_.OneIn(6)) {
      program.linker = Linker::kFlat;
      program.base = 0;
      program.at_top = false;
    }
    if (program.base == 0 && !program.at_top) MakeSymbolsPlain(debug_.model);
    debug_.tombstone = static_cast<Tombstone>(choices_.Below(5));
    using enum Compression;
    debug_.compression = choices_.Among({kNone, kNone, kNone, kNone, kNone, kZlib, kZstd, kZdebug});
    Separation separation{choices_.Among({Tie::kBuildId, Tie::kDebugLink})};
    if (choices_.OneIn(3) && !program.at_top) separation.prelink_shift = 0x3000000;
    if (choices_.OneIn(5)) debug_.separation = separation;
    has_discarded_code_ = !choices_.OneIn(3);
  }

  void AddUnit() {
    UnitNotation notation{.version = choices_.Among<uint8_t>({5, 4, 3, 2})};
    notation.is_64_bit = choices_.OneIn(4) && notation.version > 2;
    notation.always_lists = choices_.OneIn(3);
    notation.in_aranges = !choices_.OneIn(3);
    debug_.units.push_back({fmt::format("unit{}.c", debug_.units.size()), {}, notation});
  }

  [[nodiscard]] bool CanHaveSource(const Entity& entity) const {
    const Program& program = debug_.model.program;
    const Section& section = program.sections[entity.section];
    // DWARF cannot state an end past the top of memory, and the last two addresses are tombstones.
    const bool may_reach_top = program.at_top && entity.start + entity.size + 2 > section.size;
    return section.contents == Contents::kCode && !may_reach_top &&
           !StartsInsideAnother(program, entity);
  }

  // Adds the source of an entity, or of a discarded function, or both, or neither.
  void AddFunctions(size_t index) {
    const Entity& entity = debug_.model.program.entities[index];
    choices_.NextRecord();
    const uint64_t kind = choices_.Below(8);
    const uint64_t places = choices_.Below(kUnits * kUnits * 4);
    const auto add = [&](size_t unit, FunctionSource function) {
      debug_.units[unit % debug_.units.size()].functions.push_back(std::move(function));
    };
    FunctionSource live = ChooseFunction(entity.names[0].text, entity.size);
    live.entity = index;
    // The largest reaches from 0 over a page of headers.
    constexpr uint64_t kDiscardedSizes[] = {48, 12, 0x400, 0x2400};
    FunctionSource discarded =
        ChooseFunction(fmt::format("dead{}", index), kDiscardedSizes[places / kUnits / kUnits]);
    if (kind >= 4 && kind % 2 == 0 && has_discarded_code_) add(places / kUnits % kUnits, discarded);
    if (kind < 6) add(places % kUnits, std::move(live));
    if (kind == 5 && has_discarded_code_) add(places / kUnits % kUnits, std::move(discarded));
  }

  FunctionSource ChooseFunction(std::string name, uint64_t size) {
    const uint32_t declared = next_line_ += kLinesOfFunction;
    const auto position = [&](uint8_t call, uint64_t choice) -> Position {
      const uint16_t column = choice % 3 * choice;
      if (call == kNoCall) return {static_cast<uint32_t>(declared + choice), column};
      return {static_cast<uint32_t>(10 * call + choice), column, SourceFile::kHeader};
    };
    FunctionSource function{std::move(name)};
    for (uint8_t call = 1; call <= kCalls; ++call) {
      const uint64_t choice = choices_.Below(60);
      const uint8_t caller = choice % call;
      function.calls.push_back(
          {fmt::format("inlined{}", choice % 5), position(caller, choice), caller});
    }
    // Each further row takes bytes from the end of the one before.
    const uint32_t unit = debug_.model.program.target.code_unit;
    function.rows.push_back({static_cast<uint32_t>(size), {declared}});
    for (size_t count = 0; count < kRowsAfterFirst; ++count) {
      const uint32_t kept = unit * choices_.Among({0, 1, 1, 2, 3, 4, 19, 200});
      const uint8_t call = choices_.Below(kCalls + 1);
      const Position where = position(call, choices_.Below(kLinesOfFunction / 2));
      if (kept == 0 || kept >= function.rows.back().size) continue;
      const uint32_t rest = std::exchange(function.rows.back().size, kept) - kept;
      function.rows.push_back({rest, where, call});
    }
    return function;
  }

  ChoiceStream stream_;
  Choices choices_;
  DebugModel debug_;
  bool has_discarded_code_ = false;
  uint32_t next_line_ = 0;
};

}  // namespace

DebugModel GenerateDebugModel(Bytes stream) { return Generator(stream).Run(); }

DebugModel WithDialects(DebugModel model, uint64_t seed) {
  Dialect dialect(NextRandom(seed));
  for (SourceUnit& unit : model.units) {
    unit.notation.dialect = NextRandom(seed);
    unit.header = dialect.Among<HeaderFile>({{"include/", "inline.h", "/src/include/inline.h"},
                                             {"a:b", "c", "/src/a:b/c"},
                                             {"abc", "d:", "/src/abc/d:"},
                                             {"ab/c", "de\\f.h", "/src/ab/c/de\\f.h"},
                                             {"/", "inline.h", "/inline.h"},
                                             {"/usr", "sys/inline.h", "/usr/sys/inline.h"},
                                             {"include", "/usr/inline.h", "/usr/inline.h"},
                                             {"C:/", "inline.h", "C:/inline.h"},
                                             {"include", R"(C:\inline.h)", R"(C:\inline.h)"},
                                             {"include", R"(\\host\a.h)", R"(\\host\a.h)"}});
    const auto vary = [&](Position& position) {
      position.discriminator = dialect.Among({0, 0, 1, 2, 0x12345});
      if (position.column != 0 && dialect.OneIn(8)) position.column = UINT16_MAX;
    };
    for (FunctionSource& function : unit.functions) {
      for (SourceRow& row : function.rows) vary(row.position);
      for (InlinedCall& call : function.calls) vary(call.site);
    }
  }
  return model;
}

}  // namespace sanesym::corpus
