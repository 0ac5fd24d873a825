#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/lazy.h"
#include "core/dwarf/details.h"
#include "core/file/file_finder.h"
#include "core/file/opened_elf.h"
#include "core/module/named_place.h"
#include "core/module/symbol_module.h"

namespace sanesym {

class CallFrames;
class Image;
class NameIndex;
class SourceLines;
struct Overlay;

// An ELF file with its debug data, or an IndexedModule that stands for one.
class ElfModule : public SymbolModule {
 public:
  // Also finds and checks the debug file. The error does not repeat the path.
  static Result<std::shared_ptr<const ElfModule>> Open(OpenedElf file, const FileSearch& search);
  explicit ElfModule(Image image);
  ~ElfModule() override;

  void Prepare(std::span<const ElfAddress> addresses, const Query& query) const override;
  [[nodiscard]] bool GainsFromOrder(const Query& query) const override;
  [[nodiscard]] uint64_t UnitNumberAt(ElfAddress address) const override;
  void Pass(const std::function<void()>& lookups) const override;
  void ReleasePages() const override;
  size_t Lookup(std::span<const ElfAddress> addresses, const Query& query, ListArena& lists,
                std::span<Answer> answers) const override;
  [[nodiscard]] std::vector<std::string> Explain(const Answer& answer, const Query& query,
                                                 bool by_offset) const override;
  [[nodiscard]] Result<Listing> List(uint64_t time) const override;
  [[nodiscard]] const Layout* layout() const override;
  [[nodiscard]] uint16_t machine() const override { return elf().machine(); }
  [[nodiscard]] Bytes build_id() const override;
  [[nodiscard]] bool HasChanged(ChangeCheck check) const override;
  [[nodiscard]] std::string Fingerprint() const override;
  [[nodiscard]] uint64_t weight() const override { return weight_; }
  [[nodiscard]] Result<Audit> RunAudit() const override;
  [[nodiscard]] std::string_view rules() const override;
  [[nodiscard]] bool is_64_bit() const override { return elf().is_64_bit(); }

  [[nodiscard]] const Image& image() const;
  [[nodiscard]] const ElfFile& elf() const;
  [[nodiscard]] const CallFrames& call_frames() const;
  [[nodiscard]] const SourceLines& source_lines() const;
  [[nodiscard]] const NameIndex& names() const;
  [[nodiscard]] virtual bool has_debug_data() const;
  // Whether a saved index stands in for the file. It has no code, unwind tables or variables.
  [[nodiscard]] bool is_only_index() const;
  // The debug files that were there but were refused, unless another was used.
  [[nodiscard]] std::vector<Attempt> RefusedDebugFiles() const;
  // Whether lookups have met debug data that cannot be read.
  [[nodiscard]] virtual bool HasDamagedDebugData() const;
  // Whether it is a copy of the other's file, and would give the same answers.
  [[nodiscard]] bool IsCopyOf(const ElfModule& other) const;

  // Unset unless exactly one place fits.
  [[nodiscard]] std::optional<NamedPlace> Find(const NameRequest& request) const;
  // All places that fit, in order of address.
  [[nodiscard]] virtual std::vector<NamedPlace> FindAll(const NameRequest& request) const;
  // The value of a symbol as it was linked, even if it names no bytes, as `_etext` does.
  [[nodiscard]] virtual std::optional<uint64_t> LinkedValue(std::string_view name) const;

  // These give nothing once a file has changed. Their text is kept in text().
  //
  // The parameters and variables in the stack frame of the function at `address`.
  [[nodiscard]] std::vector<Variable> LocalsAt(ElfAddress address) const;
  // The static variable whose symbol starts there. The first call reads all debug data.
  [[nodiscard]] std::optional<Variable> VariableAt(ElfAddress start) const;
  // `path` is the file of a frame at `address`.
  [[nodiscard]] SourceFile SourceFileAt(ElfAddress address, std::string_view path) const;
  // The source file that the symbol table gives for a local symbol that starts there, or empty.
  [[nodiscard]] virtual std::string_view FileOfSymbolAt(ElfAddress start) const;

  // The address that binutils and LLVM mean by a number, and back. To them each section of a
  // relocatable file starts at 0, and a number is in the first code section that is long enough,
  // else in the first data section that has a symbol there.
  [[nodiscard]] std::optional<ElfAddress> FromSectionRelative(uint64_t number) const;
  [[nodiscard]] uint64_t ToSectionRelative(ElfAddress address) const;

 protected:
  [[nodiscard]] virtual bool HasSymbolAt(ElfAddress address) const;
  // To the reason of a miss.
  void AddAdvice(Answer& answer) const;
  // Unless it has one, or its address has none.
  void AddOffset(Answer& answer) const;

 private:
  struct State;

  [[nodiscard]] const LazyIndex& symbols() const override;
  // The overlays that the question may mean.
  [[nodiscard]] std::vector<const Overlay*> OverlaysFor(const Answer& answer,
                                                        const Query& query) const;
  void LookupInOverlays(const Query& query, ListArena& lists, Answer& answer) const;
  size_t LookupLines(const Query& query, ListArena& lists, std::span<Answer> answers) const;

  std::unique_ptr<const State> state_;
  uint64_t weight_;
};

}  // namespace sanesym
