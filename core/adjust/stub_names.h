#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/base/result.h"
#include "core/base/symbol_set.h"

namespace sanesym {

// Renames symbols to `callee@plt`: the only names that are not borrowed from a file.
class StubNames {
 public:
  explicit StubNames(SymbolSet& set) : set_(set) {}

  Result<void> Add(uint32_t symbol, std::string_view callee) {
    if (text_.size() > kMaxStubNameBytes) {
      return Fail("the names of stubs are over the limit of {} bytes", kMaxStubNameBytes);
    }
    offsets_.emplace_back(symbol, text_.size());
    text_.append(callee).append("@plt").push_back('\0');
    return {};
  }

  Result<void> Apply() && {
    if (offsets_.empty()) return {};
    const Result<NameTable> table = set_.names.Own(std::move(text_));
    SANESYM_TRY(table);
    for (const auto& [symbol, offset] : offsets_) set_.symbols[symbol].name = table->At(offset);
    return {};
  }

 private:
  SymbolSet& set_;
  std::string text_;
  std::vector<std::pair<uint32_t, size_t>> offsets_;
};

}  // namespace sanesym
