#include "core/dwarf/query.h"

#include <filesystem>
#include <tuple>

#include "core/dwarf/symbol_names.h"

namespace sanesym::dwarf {
namespace {

// Units reach one header by different ways, such as `p/../h.h` and `q/../h.h`.
bool IsSameFile(std::string_view a, std::string_view b) {
  using std::filesystem::path;
  return a == b || path(a).lexically_normal() == path(b).lexically_normal();
}

bool IsAssembly(const Unit& unit) {
  constexpr uint64_t kMipsAssembler = 0x8001;  // What assemblers write, for every architecture.
  return unit.root()[Field::kLanguage].number == kMipsAssembler;
}

bool IsCpp(const Unit& unit) {
  const uint64_t language = unit.root()[Field::kLanguage].number;
  return language == 0x04 || language == 0x19 || language == 0x1a || language == 0x21 ||
         language == 0x2a || language == 0x2b;
}

// An assembler writes no columns of its own. Rows that have them come from a compiler's `.loc`
// directives, around which the assembler made up a unit that knows nothing of inlining.
bool MayHideInlinedCalls(const CodeUnit& unit, const Row& row) {
  return unit.lacks_entries() || (IsAssembly(unit.unit()) && row.column != 0);
}

// `perf inject` copies the lines of a jitdump into a unit without a name, with the faults that only
// the whole dump can mend: LLVM's start 0x40 late, and V8's also have those in jit/v8_lines.h.
bool IsFaultyJitCopy(const Unit& unit, const Interval& sequence, const CodeSymbol& symbol) {
  if (unit.root()[Field::kName] || unit.is_skeleton()) return false;
  constexpr uint64_t kLineBias = 0x40;
  const size_t colon = symbol.name.find(':');
  const bool has_v8_tier = colon != std::string_view::npos &&
                           symbol.name.substr(colon + 1, 1).find_first_of("~^+*") == 0;
  return has_v8_tier || sequence.begin - symbol.extent.first.value == kLineBias;
}

void SetPlace(Frame& frame, const Unit& unit, const Row& row) {
  frame.file = unit.files().Path(row.file);
  frame.line = row.line;
  frame.column = row.column;
  frame.discriminator = row.discriminator;
}

constexpr uint64_t kUnrelated = UINT64_MAX;

// How many lines below the function's declaration the row is.
uint64_t Distance(const Unit& unit, const Row* row, const Frame& function) {
  if (row == nullptr || function.declaration_line == 0 || row->line < function.declaration_line ||
      unit.files().Path(row->file) != function.declaration_file) {
    return kUnrelated;
  }
  return row->line - function.declaration_line;
}

}  // namespace

Code::Owner Query::OwnerOf(const Interval& range) const {
  return program_.OwnerOf({ElfAddress(range.begin), ElfAddress(range.end - 1)});
}

bool Query::CountClaim() {
  if (claims_left_ == 0) return false;
  --claims_left_;
  return true;
}

const std::optional<CodeSymbol>& Query::Symbol() {
  if (!symbol_is_known_) symbol_ = program_.SymbolAt(ElfAddress(address_));
  symbol_is_known_ = true;
  return symbol_;
}

Query::Support Query::Weigh(const FunctionClaim& claim) {
  const Interval& range = claim.range;
  const bool in_doubt = claim.unit->MayBeDiscarded(range);
  const std::optional<CodeSymbol>& symbol = Symbol();
  if (!symbol) {
    if (!in_doubt) return Support::kUndisputed;
    // A symbol that covers the start but not this address is some other function.
    if (program_.SymbolAt(ElfAddress(range.begin))) return Support::kRefuted;
    if (!IsLowTombstone(range.begin) &&
        program_.HasUnwindEntry({ElfAddress(range.begin), ElfAddress(range.end - 1)})) {
      return Support::kUndisputed;
    }
    if (program_.HasSymbolTable()) return Support::kRefuted;
    return IsLowTombstone(range.begin) ? Support::kUnproven : Support::kUndisputed;
  }

  const bool same_start = symbol->extent.first.value == range.begin;
  const bool same_end = symbol->extent.last.value == range.end - 1;
  if (IsLowTombstone(range.begin) && !same_start) return Support::kRefuted;
  const Frame& frame = claim.function->Describe(claim.unit->unit());
  const auto names_it = [&](std::string_view name) { return SymbolNamesFunction(name, frame); };
  if (names_it(symbol->name)) {
    return !in_doubt || (same_start && same_end) ? Support::kExact : Support::kNamed;
  }
  // Most discarded functions start at 0, so there the extent proves nothing. Those that keep their
  // offsets can share a symbol's start by chance.
  const bool fits =
      !IsLowTombstone(range.begin) && (!in_doubt || same_end || symbol->size_is_inferred);
  if (same_start && (fits || program_.AnyAlias(ElfAddress(address_), names_it))) {
    return Support::kSameStart;
  }
  if (same_start && same_end && MaySpellFunction(symbol->name, frame)) return Support::kUnproven;
  return in_doubt ? Support::kRefuted : Support::kUndisputed;
}

// Where it may be another overlay's, it takes a symbol of the same name and extent.
bool Query::IsOfThisOverlay(const FunctionClaim& claim) {
  const Code::Owner owner = OwnerOf(claim.range);
  if (owner != Code::Owner::kEither) return owner == Code::Owner::kThis;
  const std::optional<CodeSymbol>& symbol = Symbol();
  if (!symbol || symbol->extent.first.value != claim.range.begin ||
      (symbol->extent.last.value != claim.range.end - 1 && !symbol->size_is_inferred))
    return false;
  const Frame& frame = claim.function->Describe(claim.unit->unit());
  const auto names_it = [&](std::string_view name) { return SymbolNamesFunction(name, frame); };
  const ElfAddress start = symbol->extent.first;
  return (names_it(symbol->name) || program_.AnyAlias(start, names_it)) &&
         !program_.AnyRival(symbol->extent, names_it);
}

Query::Support Query::SupportOf(FunctionClaim& claim) {
  if (!claim.support) claim.support = Weigh(claim);
  return *claim.support;
}

bool Query::WantsMore() {
  if (!CountClaim()) return false;
  if (function_.function == nullptr) return true;
  const Support support = SupportOf(function_);
  return support != Support::kExact && (support != Support::kUndisputed || Symbol());
}

bool Query::IsAnswered() const {
  if (function_.function != nullptr) return function_.support != Support::kUnproven;
  return row_.row != nullptr && !row_.may_be_discarded;
}

Query::Tally Query::ConsiderFunctions(const CodeUnit& unit, const FunctionTable& functions) {
  Tally tally;
  functions.ranges().ForEachAt(address_, [&](const Interval& range) {
    ++tally.claims;
    if (!WantsMore()) return false;
    FunctionClaim claim{&unit, &functions.OwnerOf(range), range};
    if (!IsOfThisOverlay(claim) ||
        (unit.MayBeDiscarded(range) && SupportOf(claim) == Support::kRefuted)) {
      ++tally.refuted;
    } else if (function_.function == nullptr || SupportOf(claim) > SupportOf(function_)) {
      function_ = claim;
      functions_disagree_ = false;
    } else if (function_.support == Support::kUnproven && claim.function != function_.function) {
      functions_disagree_ = true;
    }
    return true;
  });
  return tally;
}

void Query::Consider(const CodeUnit& unit) {
  const LineTable& lines = unit.lines();
  const FunctionTable& outermost = unit.outermost_functions();
  if (!outermost.is_sound() || !lines.sequences().Holds(address_)) return;
  Tally tally = ConsiderFunctions(unit, outermost);
  if (tally.claims > tally.refuted) return;

  // A nested function would have begun a row of its own, unlike the padding after a function.
  bool is_padding = tally.claims == 0;
  lines.sequences().ForEachAt(address_, [&](const Interval& sequence) {
    const uint64_t row_start = sequence.begin + lines.RowAt(sequence, address_).offset;
    // Low addresses may only seem to be in a function, if that was discarded.
    is_padding &= row_start >= lines.discarded_end() && outermost.ranges().Holds(row_start);
    return is_padding && CountClaim();
  });
  if (!is_padding && !outermost.is_complete()) {
    const FunctionTable& all = unit.all_functions();
    tally = ConsiderFunctions(unit, all);
    if (!all.is_sound() || tally.claims > tally.refuted) return;
  }

  // A discarded function's entry need not cover the first bytes of its rows.
  const bool has_discarded_code = tally.refuted != 0 || outermost.has_discarded_code();
  lines.sequences().ForEachAt(address_, [&](const Interval& sequence) {
    if (!has_discarded_code || !IsLowTombstone(sequence.begin)) ConsiderRow(unit, sequence);
    return CountClaim();
  });
}

// Live code has a row where a symbol starts, and does not end in the middle of one.
bool Query::SymbolsBearOut(const LineTable& lines, const Interval& sequence) {
  if (!Symbol() || lines.RowStartingAt(sequence, Symbol()->extent.first.value) == nullptr) {
    return false;
  }
  const std::optional<CodeSymbol> last = program_.SymbolAt(ElfAddress(sequence.end - 1));
  return last && (last->size_is_inferred || last->extent.last.value == sequence.end - 1);
}

void Query::ConsiderRow(const CodeUnit& unit, const Interval& sequence) {
  if (OwnerOf(sequence) != Code::Owner::kThis) return;
  const Row& row = unit.lines().RowAt(sequence, address_);
  const RowClaim claim{&unit, &row, IsLowTombstone(sequence.begin)};
  if (claim.may_be_discarded && !SymbolsBearOut(unit.lines(), sequence)) return;
  if (Symbol() && IsFaultyJitCopy(unit.unit(), sequence, *Symbol())) {
    return program_.Note("perf inject left this runtime's lines out of place; use the jitdump");
  }
  // A function without rows, as gcc's code folding makes them, must not inherit its neighbour's.
  if (!IsAssembly(unit.unit()) && Symbol() &&
      sequence.begin + row.offset < Symbol()->extent.first.value) {
    return;
  }
  if (row_.row == nullptr || (row_.may_be_discarded && !claim.may_be_discarded)) {
    row_ = claim;
    rows_disagree_ = false;
  } else if (row_.may_be_discarded == claim.may_be_discarded) {
    rows_disagree_ |=
        row.line != row_.row->line || !IsSameFile(unit.unit().files().Path(row.file),
                                                  row_.unit->unit().files().Path(row_.row->file));
  }
}

// For a sequence that fits several overlays. It is another's if the symbols do not bear it out, or
// if it opens at the declaration of another function that starts where this one does.
bool Query::MayBeOwnSequence(const Interval& sequence, const Frame& outermost) {
  constexpr uint64_t kLongestSignature = 8;
  const LineTable& lines = function_.unit->lines();
  if (!SymbolsBearOut(lines, sequence)) return false;
  const Unit& unit = function_.unit->unit();
  const uint64_t begin = function_.range.begin;
  const Row* opening = sequence.begin <= begin ? lines.RowStartingAt(sequence, begin) : nullptr;
  const uint64_t own = std::min(Distance(unit, opening, outermost), kLongestSignature);
  const FunctionTable& functions = function_.unit->outermost_functions();
  bool is_rivals = false;
  functions.ranges().ForEachAt(begin, [&](const Interval& range) {
    is_rivals = range.begin == begin &&
                Distance(unit, opening, functions.OwnerOf(range).Describe(unit)) < own;
    return !is_rivals && CountClaim();
  });
  return !is_rivals;
}

// Nothing links a function to its sequence, so among several take the one that fits its extent and
// opens nearest below its declaration.
const Row* Query::RowOfFunction(const Frame& outermost, const Frame& innermost) {
  const LineTable& lines = function_.unit->lines();
  const Unit& unit = function_.unit->unit();
  const Interval& range = function_.range;
  const auto misfit = [&](const Interval& sequence) {
    const Row* opening = lines.RowStartingAt(sequence, range.begin);
    return std::tuple(sequence.begin > range.begin || sequence.end < range.end, opening == nullptr,
                      IsLowTombstone(sequence.begin), Distance(unit, opening, outermost),
                      Distance(unit, &lines.RowAt(sequence, address_), innermost),
                      sequence.begin != range.begin || sequence.end != range.end);
  };

  const Interval* best = nullptr;
  bool best_in_doubt = false;
  bool undecided = false;
  lines.sequences().ForEachAt(address_, [&](const Interval& sequence) {
    const Code::Owner owner = OwnerOf(sequence);
    const bool in_doubt = owner == Code::Owner::kEither;
    if (owner == Code::Owner::kOther || (in_doubt && !MayBeOwnSequence(sequence, outermost)))
      return true;
    // The sequences of different overlays are of different code, so the nearest proves nothing.
    auto order = best == nullptr ? std::strong_ordering::less : in_doubt <=> best_in_doubt;
    if (order == 0 && !in_doubt) order = misfit(sequence) <=> misfit(*best);
    if (order < 0) {
      best = &sequence;
      best_in_doubt = in_doubt;
      undecided = false;
    } else if (order == 0) {
      const Row& a = lines.RowAt(sequence, address_);
      const Row& b = lines.RowAt(*best, address_);
      undecided |= a.line != b.line || a.file != b.file;
    }
    return true;
  });
  return best == nullptr || undecided ? nullptr : &lines.RowAt(*best, address_);
}

// Only the symbol names code that has nothing but lines, or gives the full name of a C++ function
// that is local to its unit. But it may be that of another function, folded into the same code.
bool Query::SymbolCompletesName(const Unit& unit, const Frame& outermost) {
  const bool is_unnamed = outermost.function.empty();
  if (outermost.function != outermost.name || !(is_unnamed || IsCpp(unit)) || !Symbol())
    return false;
  const auto has_rival = [&] {
    const Frame shown{.function = Symbol()->name};
    return program_.AnyAlias(ElfAddress(address_), [&](std::string_view alias) {
      return !SymbolNamesFunction(alias, shown);
    });
  };
  if (is_unnamed) return IsAssembly(unit) || !has_rival();
  if (!Symbol()->name.starts_with("_Z")) return false;
  // A mangled name does not spell operators out, and every lambda is one.
  if (outermost.name.starts_with("operator")) {
    return Symbol()->extent.first.value == function_.range.begin && !has_rival();
  }
  return SymbolNamesFunction(Symbol()->name, outermost);
}

void Query::AddFrames(std::vector<Frame>& frames) {
  RowClaim place = row_;
  if (function_.function != nullptr) {
    if (functions_disagree_) return;
    function_.function->AddFrames(function_.unit->unit(), address_, frames);
    if (frames.empty()) return;
    place = {function_.unit, RowOfFunction(frames.back(), frames.front())};
  } else if (rows_disagree_ || claims_left_ == 0) {
    return;
  }
  if (place.row == nullptr) return frames.clear();
  // The line may be that of an inlined function, so it must not get the outer one's name.
  const bool hides_calls = MayHideInlinedCalls(*place.unit, *place.row);
  if (hides_calls || frames.empty()) frames.assign(1, {});
  const Unit& unit = place.unit->unit();
  SetPlace(frames.front(), unit, *place.row);
  Frame& outermost = frames.back();
  if (!hides_calls && SymbolCompletesName(unit, outermost)) {
    outermost.function =
        outermost.name.empty() ? Symbol()->name : WithoutCloneSuffix(Symbol()->name);
  }
}

}  // namespace sanesym::dwarf
