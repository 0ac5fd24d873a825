// A module is one body of code that can say what is at a place in it: an ELF file with its debug
// data, a kernel's list of symbols, a jitdump or a perf map. Opening one is cheap where the format
// allows it, and a question pays for the part that it touches.
//
// Addresses are looked up through the Symbolizer, which also notices a file that changes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/adjust/layout.h"
#include "core/base/address.h"
#include "core/base/lazy.h"
#include "core/base/result.h"
#include "core/base/symbol_set.h"
#include "core/file/mapped_file.h"
#include "core/module/kept_text.h"
#include "core/module/list_arena.h"
#include "core/symbolize/answer.h"

namespace sanesym {

// Bytes that have one name. The text is the module's own, and is not demangled.
struct NamedRange {
  uint64_t first, last;
  // Where the symbol starts.
  uint64_t start;
  std::string_view name;
  std::string_view source;
  SymbolType type = SymbolType::kFunction;
  bool size_inferred = false;
  // Only on a symbol's first range.
  std::vector<std::string_view> aliases;
  // Instead of a name, if the range is ambiguous.
  std::vector<std::string_view> candidates;
  // The section, if others share its addresses. Only then do ranges overlap.
  std::string_view overlay;
};

// All ranges of a module, in order of address. Threads may share it, and the module must outlive
// it.
struct Listing {
  size_t count = 0;
  std::function<NamedRange(size_t)> at;
  bool is_64_bit = true;
};

struct RangesByName;

// Thread-safe.
class Module {
 public:
  // The most addresses in one call of Lookup().
  static constexpr size_t kMaxBlock = 64;

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  [[nodiscard]] ModuleKind kind() const { return kind_; }
  [[nodiscard]] const MappedFile& file() const { return file_; }
  [[nodiscard]] const KeptText& text() const { return *text_; }

  // Says that these are about to be looked up. Only speed depends on it.
  virtual void Prepare(std::span<const ElfAddress> /*addresses*/, const Query& /*query*/) const {}
  // Whether lookups read so much that a large batch is best answered unit by unit.
  [[nodiscard]] virtual bool GainsFromOrder(const Query& /*query*/) const { return false; }
  // A number that the addresses of one unit of debug data share. Only speed depends on it.
  [[nodiscard]] virtual uint64_t UnitNumberAt(ElfAddress /*address*/) const { return 0; }
  // Runs `lookups`, which ask unit by unit, and keeps nothing of a unit that only they have needed.
  virtual void Pass(const std::function<void()>& lookups) const { lookups(); }
  // Lets the system take back the pages of debug data that lookups have read.
  virtual void ReleasePages() const {}
  // Fills in the answers from the first on, and gives how many: fewer only if `lists` grew large.
  virtual size_t Lookup(std::span<const ElfAddress> addresses, const Query& query, ListArena& lists,
                        std::span<Answer> answers) const = 0;
  // How the answer came about. `by_offset` if the question was a file offset.
  [[nodiscard]] virtual std::vector<std::string> Explain(const Answer& answer, const Query& query,
                                                         bool by_offset) const = 0;

  // Only a jitdump has use for the time.
  [[nodiscard]] virtual Result<Listing> List(uint64_t time) const = 0;
  // Where FindSymbols() keeps its table.
  using LazyByName = Lazy<Result<std::shared_ptr<const RangesByName>>>;
  [[nodiscard]] const LazyByName& by_name(bool demangle) const {
    return by_name_[demangle ? 1 : 0];
  }
  // What a user should know of the file, such as that it is cut. One line each.
  [[nodiscard]] virtual std::vector<std::string> Notes() const { return {}; }

  // Null unless it is an ELF file.
  [[nodiscard]] virtual const Layout* layout() const { return nullptr; }
  // These two are of an ELF file: its e_machine or else 0, and its build ID if it has one.
  [[nodiscard]] virtual uint16_t machine() const { return 0; }
  [[nodiscard]] virtual Bytes build_id() const { return {}; }
  // Whether any of its files is no longer what was opened.
  [[nodiscard]] virtual bool HasChanged(ChangeCheck check) const { return file_.HasChanged(check); }
  // Equal for two modules only if they describe the same code.
  [[nodiscard]] virtual std::string Fingerprint() const;
  // About how much memory it takes once all of it has been used.
  [[nodiscard]] virtual uint64_t weight() const { return file_.bytes().size(); }

 protected:
  Module(ModuleKind kind, MappedFile file) : kind_(kind), file_(std::move(file)) {}

  static void SetMiss(Miss miss, Answer& answer) {
    answer.miss = miss;
    answer.reason = Describe(miss);
  }
  // A list of the module's own names, as an answer holds it.
  std::span<const std::string_view> KeepNames(std::span<const std::string_view> names,
                                              const Query& query, ListArena& lists) const;

 private:
  friend class ModuleCache;

  ModuleKind kind_;
  MappedFile file_;
  std::shared_ptr<const KeptText> text_ = std::make_shared<const KeptText>();
  std::array<LazyByName, 2> by_name_;
  mutable std::atomic<uint64_t> last_use_ = 0;
};

}  // namespace sanesym
