#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "core/base/lazy.h"
#include "core/dwarf/debug_file.h"
#include "core/dwarf/unit.h"

namespace sanesym::dwarf {

// Finds the halves of units that -gsplit-dwarf left in .dwo files, or that were packed into a .dwp.
class SplitUnits {
 public:
  // Null unless `skeleton` is one, and a unit with its ID is found.
  [[nodiscard]] std::unique_ptr<const Unit> Open(const Unit& skeleton) const;

 private:
  struct SplitFile {
    SplitFile(const SectionSource& source, const DebugFile& main);

    DebugFile file;
    std::map<uint64_t, UnitPlace> places_by_id;
  };

  [[nodiscard]] std::unique_ptr<const Unit> OpenIn(const SectionSource& source,
                                                   const Unit& skeleton) const;

  Lazy<const SectionSource*> package_;
  LazyMap<std::unique_ptr<const SplitFile>, const SectionSource*> files_;
};

}  // namespace sanesym::dwarf
