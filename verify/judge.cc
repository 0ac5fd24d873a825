#include "verify/judge.h"

#include <algorithm>
#include <array>

#include "verify/text.h"

namespace sanesym::verify {
namespace {

using corpus::Entity;
using corpus::Mark;
using corpus::Quirk;
using corpus::Verdict;

// In the order of Fault.
constexpr auto kFaultNames = std::to_array<std::string_view>(
    {"wrong-name", "wrong-start", "wrong-address", "wrong-line", "wrong-inlines", "no-name",
     "no-line", "no-inlines", "crash", "timeout", "refusal"});

// Without a version, and without the dot of a ppc64 entry point.
std::string_view Respelled(const Linked& linked, std::string_view name) {
  if (linked.model.program.target.has_descriptors && name.starts_with('.')) name.remove_prefix(1);
  return name.substr(0, name.find('@'));
}

bool IsUnsized(const Entity& entity, const corpus::Name& name) {
  return entity.listing.size == corpus::StatedSize::kZero || name.size == 0;
}

// Linker scripts give absolute symbols real addresses, and linkers give them to undefined ones.
bool IsLabel(const Mark& mark) {
  return mark.kind == Mark::kLabel || mark.kind == Mark::kAssemblerLabel ||
         mark.kind == Mark::kAbsolute || mark.kind == Mark::kUndefined ||
         mark.kind == Mark::kEndMarker;
}

// Whether the name is of a symbol without a size that no other function or variable follows before
// the probe. Taking it for the name of that stretch is a matter of taste.
bool IsNearestLabel(const Linked& linked, const Question& question, std::string_view name) {
  const uint64_t address = question.probe.address.value;
  const auto& [program, notation] = linked.model;
  const auto is_nearest = [&](size_t section, uint64_t place) {
    const uint64_t start = linked.AddressOf(section, place);
    const auto intervenes = [&](const Entity& entity) {
      const auto is_listed = [&](const corpus::Name& alias) {
        return notation.has_symtab() || alias.binding != STB_LOCAL;
      };
      const uint64_t other = linked.AddressOf(entity.section, entity.start);
      return start < other && other <= address && entity.listing.has_symbols &&
             std::ranges::any_of(entity.names, is_listed);
    };
    const bool together = notation.has_section_headers()
                              ? section == question.section
                              : linked.SegmentAt(start) == linked.SegmentAt(address);
    return together && start <= address && std::ranges::none_of(program.entities, intervenes);
  };
  const auto is_label = [&](const Mark& mark) {
    const bool may_name = IsLabel(mark) && (mark.kind != Mark::kEndMarker || !question.probe.size);
    return may_name && Respelled(linked, mark.name) == name && is_nearest(mark.section, mark.place);
  };
  const auto is_unsized = [&](const Entity& entity) {
    const auto matches = [&](const corpus::Name& alias) {
      return alias.text == name && IsUnsized(entity, alias);
    };
    return std::ranges::any_of(entity.names, matches) && is_nearest(entity.section, entity.start);
  };
  return std::ranges::any_of(notation.marks, is_label) ||
         std::ranges::any_of(program.entities, is_unsized);
}

// Set if the value of the entity's symbol is not where it starts, or may be taken for such.
std::optional<Quirk> QuirkOfValue(const Linked& linked, const Entity& entity) {
  using enum corpus::InstructionSet;
  if (entity.instructions == kThumb) return Quirk::kThumb;
  if (entity.instructions == kMicroMips) return Quirk::kMicroMips;
  if (entity.instructions == kMips16) return Quirk::kMips16;
  const corpus::Program& program = linked.model.program;
  const bool is_code = program.sections[entity.section].contents == corpus::Contents::kCode;
  if (program.target.has_descriptors && is_code) return Quirk::kDescriptor;
  const bool has_isa_bit = program.target.machine == EM_ARM || program.target.machine == EM_MIPS;
  if (has_isa_bit && !is_code && linked.AddressOf(entity.section, entity.start) % 2 != 0)
    return Quirk::kOddData;
  return std::nullopt;
}

bool HasRightStart(const Probe& probe, uint64_t symbol_offset, Standard standard) {
  const uint64_t truth = probe.address - probe.start;
  // Counting from the symbol's value, with its ISA bit, is a matter of spelling.
  const bool has_isa_bit = probe.quirks.Has(Quirk::kThumb) || probe.quirks.Has(Quirk::kMicroMips) ||
                           probe.quirks.Has(Quirk::kMips16);
  return symbol_offset == truth ||
         (standard == Standard::kBeyondDispute && has_isa_bit && symbol_offset + 1 == truth);
}

std::optional<Fault> JudgeName(const Linked& linked, const Question& question, const Answer& answer,
                               Standard standard) {
  const bool lenient = standard == Standard::kBeyondDispute;
  const Probe& probe = question.probe;
  if (!answer.name) {
    const bool excused = lenient && !probe.size;
    if (excused || probe.Judge(std::nullopt) == Verdict::kRight) return std::nullopt;
    return Fault::kNoName;
  }
  std::string name = *answer.name;
  if (lenient) name = std::string(Respelled(linked, name)) + (question.is_stub ? "@plt" : "");
  if (probe.Judge(name) != Verdict::kRight && !(lenient && IsNearestLabel(linked, question, name)))
    return Fault::kWrongName;
  if (answer.symbol_offset && std::ranges::count(probe.required_names, name) != 0 &&
      !HasRightStart(probe, *answer.symbol_offset, standard)) {
    return Fault::kWrongStart;
  }
  return std::nullopt;
}

std::optional<Fault> JudgeFrames(const Frames& truth, const Frames& given, Standard standard) {
  const bool lenient = standard == Standard::kBeyondDispute;
  if (given.empty() || given[0].line == 0)
    return truth.empty() ? std::nullopt : std::optional(Fault::kNoLine);
  const auto has_place = [&](size_t index) {
    const corpus::TrueFrame& a = truth[index];
    const corpus::TrueFrame& b = given[index];
    return a.line == b.line && (lenient ? BaseName(a.file) == BaseName(b.file)
                                        : a.file == b.file && a.column == b.column);
  };
  if (truth.empty() || !has_place(0)) return Fault::kWrongLine;
  if (given.size() == 1 && truth.size() > 1) return Fault::kNoInlines;
  if (given.size() != truth.size()) return Fault::kWrongInlines;
  for (size_t index = 0; index < truth.size(); ++index) {
    // Others may take the outermost name from the symbols, which have their own questions.
    const bool any_name = lenient && index + 1 == truth.size();
    if (!has_place(index) || (!any_name && truth[index].function != given[index].function))
      return truth.size() == 1 ? Fault::kWrongName : Fault::kWrongInlines;
  }
  return std::nullopt;
}

std::string Spell(const Frames& frames) {
  if (frames.empty() || frames[0].line == 0) return "no line";
  std::vector<std::string> pieces;
  for (const auto& [function, file, line, column, discriminator] : frames) {
    pieces.push_back(fmt::format("{} at {}:{}", function.empty() ? "??" : function, file, line));
    if (column != 0) pieces.back() += fmt::format(":{}", column);
  }
  return Joined(pieces, " in ");
}

std::string Spell(std::string_view name, const Answer& facts) {
  std::string text(name);
  if (facts.symbol_offset) text += fmt::format("+{:#x}", *facts.symbol_offset);
  if (facts.address) text += fmt::format(", address {:#x}", *facts.address);
  if (facts.file_offset) text += fmt::format(", offset {:#x}", *facts.file_offset);
  return text;
}

}  // namespace

std::string_view NameOf(Fault fault) { return kFaultNames[static_cast<size_t>(fault)]; }

std::optional<Fault> FaultNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFaultNames, name);
  if (found == kFaultNames.end()) return std::nullopt;
  return static_cast<Fault>(found - kFaultNames.begin());
}

Verdict VerdictOf(std::optional<Fault> fault) {
  if (!fault) return Verdict::kRight;
  return *fault < Fault::kNoName ? Verdict::kWrong : Verdict::kUnknown;
}

bool IsJudged(const Question& question, const Answer& answer, Standard standard) {
  if (standard == Standard::kOwnRules) return true;
  // A stub has no symbol, so a tool need not name it. BFD's name for an indirect one says as much.
  const bool passes = question.is_stub && (!answer.name || answer.name->starts_with('@') ||
                                           answer.name->starts_with("*ABS*"));
  return !answer.declined && !question.disputed && !passes;
}

std::optional<Fault> Judge(const Specimen& specimen, const Question& question, const Answer& answer,
                           Standard standard) {
  const Probe& probe = question.probe;
  if (answer.address.value_or(probe.address.value) != probe.address.value ||
      answer.file_offset.value_or(probe.offset.value) != probe.offset.value) {
    return Fault::kWrongAddress;
  }
  if (specimen.topic == Topic::kLines) return JudgeFrames(question.frames, answer.frames, standard);
  return JudgeName(specimen.linked, question, answer, standard);
}

std::set<std::string_view> CulpritOf(const Linked& linked, const Answer& answer) {
  const auto& [sized, unsized, stray, invented] = kCulprits;
  if (!answer.name) return {invented};
  const std::string_view name = Respelled(linked, *answer.name);
  for (const Entity& entity : linked.model.program.entities) {
    for (const corpus::Name& alias : entity.names) {
      if (Respelled(linked, alias.text) != name) continue;
      std::set tags = {IsUnsized(entity, alias) ? unsized : sized};
      if (const std::optional<Quirk> quirk = QuirkOfValue(linked, entity))
        tags.insert(corpus::NameOf(*quirk));
      return tags;
    }
  }
  for (const Mark& mark : linked.model.notation.marks) {
    if (Respelled(linked, mark.name) != name) continue;
    if (mark.kind == Mark::kMappingSymbol) return {stray, corpus::NameOf(Quirk::kMappingSymbol)};
    return {IsLabel(mark) ? unsized : stray};
  }
  return {invented};
}

std::string DescribeTruth(Topic topic, const Question& question, const Answer& answer) {
  if (topic == Topic::kLines) return Spell(question.frames);
  const Probe& probe = question.probe;
  Answer facts;
  if (answer.address) facts.address = probe.address.value;
  if (answer.file_offset) facts.file_offset = probe.offset.value;
  if (probe.required_names.empty()) {
    std::vector<std::string> names = probe.true_names;
    names.emplace_back("no name");
    return Spell(Joined(names, " or "), facts);
  }
  facts.symbol_offset = probe.address - probe.start;
  return Spell(Joined(probe.required_names, " or "), facts);
}

std::string Describe(Topic topic, const Answer& answer) {
  if (topic == Topic::kLines) return Spell(answer.frames);
  return Spell(answer.name.value_or("no name"), answer);
}

}  // namespace sanesym::verify
