#include "corpus/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

namespace sanesym::corpus {
namespace {

// The word for an enumerator or a bool.
const char* Pick(auto value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<size_t>(value)];
}

std::string DescribeFile(const Program& program, const Notation& notation) {
  const Target& target = program.target;
  std::string text =
      fmt::format("{}, {}-bit {}-endian {}, laid out {} with pages of {:#x} {}\n", target.name,
                  target.format.address_size() * 8,
                  Pick(target.format.order == std::endian::big, {"little", "big"}),
                  Pick(program.position_independent, {"program", "library"}),
                  Pick(program.linker, {"by GNU ld", "by gold", "by lld", "by mold", "flat"}),
                  program.page_size,
                  program.at_top ? "at the top of memory" : fmt::format("at {:#x}", program.base));
  text += Pick(notation.tables, {".symtab", ".symtab and .dynsym", ".dynsym"});
  if (notation.has_dynsym()) text += Pick(notation.hash, {", .gnu.hash", ", .hash"});
  text += Pick(notation.headers, {"", ", no program headers", ", no section headers"});
  text += Pick(notation.unwind, {"", ", no .eh_frame_hdr", ", absolute .eh_frame"});
  if (notation.extended_section_numbers) text += ", extended section numbers";
  if (notation.dot_symbols) text += ", dot symbols";
  if (notation.relocated_descriptors) text += ", relocated descriptors";
  if (notation.mips_bit_in_symtab) text += ", ISA bits in .symtab";
  if (notation.table_order != 0) text += fmt::format(", table order {}", notation.table_order);
  return text + '\n';
}

std::string DescribeEntity(const Entity& entity) {
  std::string text = fmt::format("  +{:#x}, {} bytes:", entity.start, entity.size);
  for (const Name& name : entity.names) {
    text += fmt::format(" {}{}{}", name.text, Pick(name.version, {"", "@@V2", "@V1"}),
                        Pick(name.binding, {"(local)", "", "(weak)"}));
    if (name.size) text += fmt::format("(size {})", *name.size);
  }
  const Listing& listing = entity.listing;
  text += Pick(entity.instructions, {"", ", Thumb", ", microMIPS", ", MIPS16"});
  text += Pick(listing.size, {"", ", stated size 0", ", stated size past the section"});
  text += Pick(listing.type, {"", ", untyped", ", indirect", ", typed as data"});
  if (!listing.has_symbols) text += ", stripped";
  if (listing.has_unwind_entry) text += ", in .eh_frame";
  if (listing.has_local_entry) text += ", with a local entry";
  return text + '\n';
}

std::string DescribeMark(const Mark& mark) {
  std::string name = mark.name;
  std::ranges::replace(name, '\001', '^');
  return fmt::format(
      "  +{:#x}: {} \"{}\"\n", mark.place,
      Pick(mark.kind,
           {"label", "end marker", "mapping symbol", "assembler label", "thread-local symbol",
            "absolute symbol", "common symbol", "undefined symbol", "source file", "section symbol",
            "unallocated symbol", "unnamed symbol", "symbol of a missing section"}),
      name);
}

}  // namespace

bool HasDefect(const Model& model) {
  return std::ranges::any_of(model.notation.marks,
                             [](const Mark& mark) { return mark.kind == Mark::kBadSection; }) ||
         std::ranges::any_of(model.program.entities, [](const Entity& entity) {
           return entity.listing.size == StatedSize::kPastSection;
         });
}

std::string Describe(const Model& model) {
  std::string text = DescribeFile(model.program, model.notation);
  for (size_t index = 0; index < model.program.sections.size(); ++index) {
    const Section& section = model.program.sections[index];
    text +=
        fmt::format("{}: {} bytes, aligned to {}", section.name, section.size, section.alignment);
    if (section.pages_apart) text += fmt::format(", {} pages apart", *section.pages_apart);
    text += '\n';
    for (const Entity& entity : model.program.entities) {
      if (entity.section == index) text += DescribeEntity(entity);
    }
    for (const Mark& mark : model.notation.marks) {
      if (mark.section == index) text += DescribeMark(mark);
    }
  }
  return text;
}

}  // namespace sanesym::corpus
