// The sanitizer's rules (docs/rules.md), written to be obviously right instead of fast. It shares
// no code with the sanitizer, and every question walks over every symbol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/symbol_set.h"

namespace sanesym::props {

// A symbol after the architecture's adjustments.
struct PlainSymbol {
  // Without its version.
  std::string name;
  uint64_t start = 0;
  uint64_t size = 0;
  SymbolType type = SymbolType::kFunction;
  Binding binding = Binding::kGlobal;
  SymbolSource source = SymbolSource::kSymtab;
  bool hidden_version = false;
  // Unset if it is in no allocated section.
  std::optional<Region> region;
};

// All that an answer says about a symbol.
struct Naming {
  friend bool operator==(const Naming&, const Naming&) = default;

  std::string name;
  uint64_t start = 0;
  uint64_t size = 0;
  bool size_inferred = false;
  // Best first.
  std::vector<std::string> aliases;
};

class Oracle {
 public:
  // `symbols` are the admitted ones. `functions` are the entries of .eh_frame.
  Oracle(std::vector<PlainSymbol> symbols, std::vector<Extent> functions);

  [[nodiscard]] std::optional<Naming> Ask(uint64_t address) const;
  // The first and last bytes of all symbols, sections and functions.
  [[nodiscard]] std::vector<uint64_t> Edges() const;

 private:
  [[nodiscard]] const PlainSymbol* SizedOwner(uint64_t address) const;
  [[nodiscard]] Naming NameAt(uint64_t start) const;
  [[nodiscard]] uint64_t InferredLast(const PlainSymbol& symbol) const;

  // Best first, among those with one start.
  std::vector<PlainSymbol> symbols_;
  std::vector<Extent> functions_;
};

// Rule 1, for a symbol whose table spells it so. `machine` is as in the ELF header.
bool IsAdmitted(const PlainSymbol& symbol, const std::string& spelled, uint16_t machine);

// With the rules that hold on every machine.
Oracle OracleFor(const SymbolSet& set, std::vector<Extent> functions = {});

}  // namespace sanesym::props
