#include "core/module/source_lines.h"

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/adjust/architecture.h"
#include "core/dwarf/reader.h"
#include "core/elf/identity.h"
#include "core/go/table.h"
#include "core/lines/companion_files.h"
#include "core/lines/debug_sections.h"
#include "core/lines/findings.h"

namespace sanesym {
namespace {

// Sections are the tighter bound: a segment of code may begin with the headers, at address 0.
std::vector<Extent> CodeOf(const ElfFile& file, uint64_t shift) {
  // In debug data, the two addresses above this mean discarded code, whatever lies there.
  const ElfAddress highest(file.max_address() - 2 - shift);
  std::vector<Extent> code;
  for (const ElfSection& section : file.sections()) {
    if (!section.executable() || !section.extent || section.extent->first > highest) continue;
    code.push_back(
        {section.extent->first + shift, std::min(section.extent->last, highest) + shift});
  }
  return code;
}

using NameTest = std::function<bool(std::string_view)>;

// `shift` leads from the debug data's addresses to the image's.
std::optional<dwarf::CodeSymbol> SymbolIn(const LazyIndex& symbols, ElfAddress address,
                                          uint64_t shift) {
  const std::optional<Symbol> symbol = symbols.Find(address + shift);
  if (!symbol) return std::nullopt;
  const ElfAddress start = symbol->start - shift;
  return dwarf::CodeSymbol{
      symbol->name(), {start, start + (symbol->size - 1)}, symbol->size_inferred};
}

bool AnyAliasIn(const LazyIndex& symbols, ElfAddress address, const NameTest& test) {
  const std::optional<Symbol> symbol = symbols.Find(address);
  return symbol && std::ranges::any_of(symbols.Aliases(*symbol), test);
}

class OverlayCode final : public dwarf::Code {
 public:
  OverlayCode(const dwarf::Code& program, std::span<const Overlay> all, const Overlay& own,
              uint64_t shift)
      : program_(program), own_(own), shift_(shift) {
    for (const Overlay& other : all) {
      if (&other != &own && other.section->executable()) rivals_.push_back(&other);
    }
  }

 private:
  Owner OwnerOf(Extent described) const override {
    const auto holds_it = [&](const Overlay* overlay) {
      return overlay->section->extent->Contains(described.first + shift_) &&
             overlay->section->extent->Contains(described.last + shift_);
    };
    if (!holds_it(&own_)) return Owner::kOther;
    return std::ranges::any_of(rivals_, holds_it) ? Owner::kEither : Owner::kThis;
  }
  std::optional<dwarf::CodeSymbol> SymbolAt(ElfAddress address) const override {
    return SymbolIn(*own_.symbols, address, shift_);
  }
  bool AnyAlias(ElfAddress address, const NameTest& test) const override {
    return AnyAliasIn(*own_.symbols, address + shift_, test);
  }
  bool AnyRival(Extent code, const NameTest& test) const override {
    return std::ranges::any_of(rivals_, [&](const Overlay* rival) {
      const auto symbol = SymbolIn(*rival->symbols, code.first, shift_);
      return symbol && symbol->extent == code && test(symbol->name);
    });
  }
  bool HasSymbolTable() const override { return program_.HasSymbolTable(); }
  void Note(const std::string& text) const override { program_.Note(text); }

  const dwarf::Code& program_;
  const Overlay& own_;
  std::vector<const Overlay*> rivals_;
  uint64_t shift_;
};

}  // namespace

class SourceLines::State final : public dwarf::Program {
 public:
  State(const Image& image, const OpenedElf& debug)
      : image_(image),
        debug_(debug),
        sections_(debug.elf, DebugSections::Names::kPlain, findings_),
        shift_((&debug == &image.file() ? 0 : PrelinkShift(image.file().elf, debug.elf)) -
               sections_.shift()),
        companions_(image.finder(), image.file(), debug, findings_),
        reader_(sections_, *this, CodeOf(debug.elf, sections_.shift()),
                ArchitectureOf(debug.elf).isa_bit != 0) {
    if (sections_.is_unsupported()) {
      findings_.AddAttempt(
          {image.finder() != nullptr ? image.finder()->Spell(debug.where) : debug.where.path,
           fmt::format("the relocations of machine {} are not supported", debug.elf.machine()),
           /*exists=*/true});
    }
  }

  void Lookup(ElfAddress address, std::vector<Frame>& frames, const Overlay* overlay) const {
    const std::span<const Overlay> overlays = image_.overlays();
    const auto holds_it = [&](const Overlay& each) {
      return each.section->extent->Contains(address);
    };
    if (overlay == nullptr) {
      if (std::ranges::none_of(overlays, holds_it)) reader_.Lookup(address - shift_, frames);
    } else if (overlay->section->executable()) {
      reader_.Lookup(OverlayCode(*this, overlays, *overlay, shift_), address - shift_, frames);
    }
    for (Frame& frame : frames) {
      if (frame.start) frame.start = *frame.start + shift_;
    }
  }

  std::vector<Frame> FunctionsSharing(Extent code) const {
    return reader_.FunctionsSharing({code.first - shift_, code.last - shift_});
  }

  void Prepare(std::span<const ElfAddress> addresses) const {
    image_.symbols().Prepare(addresses);
    std::vector<ElfAddress> shifted(addresses.begin(), addresses.end());
    for (ElfAddress& address : shifted) address = address - shift_;
    reader_.Prepare(std::move(shifted));
  }

  uint64_t UnitNumberAt(ElfAddress address) const { return reader_.UnitNumberAt(address - shift_); }

  void Pass(const std::function<void()>& lookups) const { reader_.Pass(lookups); }

  bool FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const {
    const bool has_all_units = reader_.FindBoundaries([&](std::span<uint64_t> addresses) {
      for (uint64_t& address : addresses) address += shift_;
      take(addresses);
    });
    return has_all_units && !companions_.LacksSupplement();
  }

  // `ask` gets the reader, and the address as the debug data has it.
  template <typename Ask>
  std::invoke_result_t<Ask, const dwarf::Reader&, ElfAddress> UnlessInOverlay(
      ElfAddress address, const Ask& ask) const {
    for (const Overlay& overlay : image_.overlays()) {
      if (overlay.section->extent->Contains(address)) return {};
    }
    return ask(reader_, address - shift_);
  }

  const Findings& findings() const { return findings_; }

 private:
  std::optional<dwarf::CodeSymbol> SymbolAt(ElfAddress address) const override {
    return SymbolIn(image_.symbols(), address, shift_);
  }

  bool HasUnwindEntry(Extent code) const override {
    return image_.FunctionBounds(code.first + shift_) ==
           Extent{code.first + shift_, code.last + shift_};
  }

  bool HasSymbolTable() const override {
    return HasSymtab(image_.file().elf) || HasSymtab(debug_.elf);
  }

  bool AnyAlias(ElfAddress address, const NameTest& test) const override {
    return AnyAliasIn(image_.symbols(), address + shift_, test);
  }

  const dwarf::SectionSource* OpenPackage() const override { return companions_.OpenPackage(); }
  const dwarf::SectionSource* OpenSupplement() const override {
    return companions_.OpenSupplement();
  }
  void OpenSplitFile(std::string_view directory, std::string_view name,
                     const CompanionFiles::Acceptor& accept) const override {
    companions_.OpenSplitFile(directory, name, accept);
  }
  void ReleasePages(Bytes part) const override { debug_.mapping.ReleasePages(part); }
  void Note(const std::string& text) const override { findings_.AddDamage(text); }

  const Image& image_;
  const OpenedElf& debug_;
  Findings findings_;
  DebugSections sections_;
  uint64_t shift_;
  CompanionFiles companions_;
  dwarf::Reader reader_;
};

SourceLines::SourceLines(const Image& image) : image_(&image) {
  if (const OpenedElf* debug = image.dwarf_file()) state_ = std::make_unique<State>(image, *debug);
}

SourceLines::SourceLines(SourceLines&&) noexcept = default;
SourceLines& SourceLines::operator=(SourceLines&&) noexcept = default;
SourceLines::~SourceLines() = default;

void SourceLines::Lookup(ElfAddress address, std::vector<Frame>& frames,
                         const Overlay* overlay) const {
  frames.clear();
  if (state_ != nullptr) state_->Lookup(address, frames, overlay);
  if (!frames.empty() || overlay != nullptr) return;
  if (const go::Table* table = image_->go_table()) table->AddFrames(address, frames);
}

std::vector<Frame> SourceLines::FunctionsSharing(Extent code) const {
  return state_ != nullptr ? state_->FunctionsSharing(code) : std::vector<Frame>();
}

std::vector<Variable> SourceLines::LocalsAt(ElfAddress address) const {
  if (state_ == nullptr) return {};
  return state_->UnlessInOverlay(address, std::mem_fn(&dwarf::Reader::LocalsAt));
}

std::optional<Variable> SourceLines::VariableAt(ElfAddress start) const {
  if (state_ == nullptr) return std::nullopt;
  return state_->UnlessInOverlay(start, std::mem_fn(&dwarf::Reader::VariableAt));
}

SourceFile SourceLines::SourceFileAt(ElfAddress address, std::string_view path) const {
  if (state_ == nullptr) return {};
  return state_->UnlessInOverlay(address, [&](const dwarf::Reader& reader, ElfAddress own) {
    return reader.SourceFileAt(own, path);
  });
}

void SourceLines::Prepare(std::span<const ElfAddress> addresses) const {
  if (state_ != nullptr) state_->Prepare(addresses);
}

uint64_t SourceLines::UnitNumberAt(ElfAddress address) const {
  return state_ != nullptr ? state_->UnitNumberAt(address) : 0;
}

void SourceLines::Pass(const std::function<void()>& lookups) const {
  state_ != nullptr ? state_->Pass(lookups) : lookups();
}

bool SourceLines::FindBoundaries(const std::function<void(std::span<uint64_t>)>& take) const {
  if (const go::Table* table = image_->go_table()) {
    std::vector<uint64_t> addresses = table->Boundaries();
    take(addresses);
  }
  return state_ == nullptr || state_->FindBoundaries(take);
}

std::vector<Attempt> SourceLines::attempts() const {
  return state_ != nullptr ? state_->findings().attempts() : std::vector<Attempt>();
}

Damage SourceLines::damage() const {
  return state_ != nullptr ? state_->findings().damage() : Damage();
}

}  // namespace sanesym
