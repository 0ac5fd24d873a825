// Small images, each made to show one way in which symbolizers have gone wrong.
#pragma once

#include <string_view>
#include <vector>

#include "corpus/model.h"
#include "corpus/quirk.h"

namespace sanesym::corpus {

struct Scenario {
  std::string_view name;
  std::string_view summary;
  // What some probe of it must exercise.
  Quirk quirk;
  Model model;
};

const std::vector<Scenario>& Scenarios();

// Null if there is none of that name.
const Scenario* FindScenario(std::string_view name);

}  // namespace sanesym::corpus
