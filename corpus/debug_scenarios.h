// Small images, each made to show one way in which lines, debug files or stubs go wrong.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "corpus/debug_model.h"
#include "corpus/stubs.h"

namespace sanesym::corpus {

struct DebugScenario {
  std::string_view name;
  std::string_view summary;
  std::variant<DebugModel, StubModel> model;
};

inline std::vector<DebugScenario> DebugScenarios() {
  using enum SourceFile;
  const FunctionSource live{"live",
                            0,
                            {{0x10, {10}}, {0x10, {3, 5, kHeader}, 1}, {0x10, {7, 9, kHeader}, 2}},
                            {{"outer", {12, 3}}, {"inner", {4, 5, kHeader}, 1}}};
  const DebugModel plain{{{.linker = Linker::kLld,
                           .position_independent = true,
                           .sections = {{".text", Contents::kCode, 0x40}},
                           .entities = {{{{"live"}}, 0, 0, 0x30}}}},
                         {{"main.c", {live}}}};
  DebugModel discarded = plain;
  discarded.units.insert(discarded.units.begin(), {"unused.c", {{"dead", {}, {{0x2000, {20}}}}}});
  DebugModel pair = plain;
  pair.compression = Compression::kZlib;
  pair.separation = Separation{Tie::kBuildId, 0x3000000};
  const auto at_zero = [](Target target, UnitNotation notation, Tombstone tombstone) {
    return DebugModel{{{.target = target,
                        .linker = Linker::kFlat,
                        .sections = {{".text", Contents::kCode, 0x40}},
                        .entities = {{{{"no_source"}}, 0, 0, 0x10}}}},
                      {{"unused.c", {{"dead", {}, {{0x10, {20}}}}}, notation}},
                      tombstone};
  };
  return {
      {"discarded-rows-at-0",
       "A dropped function's range starts at 1, but its rows fit the code at 0",
       at_zero(kAmd64, {.version = 4, .always_lists = true}, Tombstone::kZero)},
      {"discarded-empty-range", "The same where both ends of its range became 1",
       at_zero(kMips32, {.version = 3}, Tombstone::kOne)},
      {"discarded-code", "A function that the linker dropped reaches from 0 over live code",
       discarded},
      {"debug-pair", "The stripped file was prelinked after its debug file was made", pair},
      {"plt-order", "Stubs are in another order than their relocations",
       StubModel{.base = 0x400000, .slots = {2, 0, 3, 1}, .indirect_slot = 3}},
  };
}

}  // namespace sanesym::corpus
