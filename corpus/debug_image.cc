#include "corpus/debug_image.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "core/base/text.h"
#include "corpus/debug_sections.h"

namespace sanesym::corpus {
namespace {

constexpr std::string_view kBuildIdSection = ".note.gnu.build-id";
// ELFCOMPRESS_ZSTD, which older headers lack.
constexpr uint32_t kZstdType = 2;

constexpr auto kVersionNames =
    std::to_array<std::string_view>({"dwarf-2", "dwarf-3", "dwarf-4", "dwarf-5"});
constexpr auto kTombstoneNames = std::to_array<std::string_view>(
    {"tombstone-0", "tombstone-1", "tombstone-minus-1", "tombstone-minus-2", "tombstone-offset"});
constexpr auto kCompressionNames =
    std::to_array<std::string_view>({"uncompressed", "zlib", "zstd", "zdebug"});
constexpr auto kTieNames = std::to_array<std::string_view>({"tied-by-build-id", "tied-by-link"});

Result<Buffer> Deflate(Bytes bytes) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (compressor == nullptr) return Fail("out of memory");
  Buffer out(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()));
  out.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), out.data(),
                                      out.size()));
  return out;
}

Result<Buffer> Zstd(Bytes bytes) {
  Buffer out(ZSTD_compressBound(bytes.size()));
  const size_t size = ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) return Fail("zstd: {}", ZSTD_getErrorName(size));
  out.resize(size);
  return out;
}

Result<void> Compress(Compression compression, ElfFormat format, OutputSection& section) {
  if (compression == Compression::kNone) return {};
  const bool zstd = compression == Compression::kZstd;
  const Result<Buffer> packed = zstd ? Zstd(section.contents) : Deflate(section.contents);
  SANESYM_TRY(packed);
  ByteWriter out(compression == Compression::kZdebug ? kBig64 : format);
  if (compression == Compression::kZdebug) {
    section.name.insert(1, "z");
    out.Append(AsBytes("ZLIB"));
    out.Word(section.size());
  } else {
    out.U32(zstd ? kZstdType : ELFCOMPRESS_ZLIB);
    out.Align(format.address_size());
    out.Word(section.size());
    out.Word(std::exchange(section.alignment, format.address_size()));
    section.flags |= SHF_COMPRESSED;
  }
  out.Append(*packed);
  section.contents = std::move(out).Finish();
  return {};
}

std::vector<TrueFrame> FramesOf(const SourceUnit& unit, const FunctionSource& function,
                                const SourceRow& row) {
  std::vector<TrueFrame> frames;
  Position position = row.position;
  const auto add = [&](const std::string& name) {
    frames.push_back({name,
                      position.file == SourceFile::kOwn
                          ? fmt::format("{}/{}", kSourceDirectory, unit.name)
                          : unit.header.path,
                      position.line, position.column, position.discriminator});
  };
  if (unit.notation.is_lone_skeleton) {
    add("");
    return frames;
  }
  for (uint8_t call = row.call; call != kNoCall; call = function.calls[call - 1].caller) {
    add(function.calls[call - 1].callee);
    position = function.calls[call - 1].site;
  }
  add(function.name);
  return frames;
}

// Visits each row with the address that the debug data gives it.
void ForEachRow(const DebugModel& model, const Linked& whole, auto visit) {
  for (const SourceUnit& unit : model.units) {
    const std::vector<uint64_t> starts = StatedStarts(model, unit, whole);
    for (size_t index = 0; index < starts.size(); ++index) {
      uint64_t address = starts[index];
      for (const SourceRow& row : unit.functions[index].rows) {
        visit(unit, unit.functions[index], row, std::exchange(address, address + row.size));
      }
    }
  }
}

// As `objcopy --only-keep-debug` does it.
OutputElf WithoutLoadedBytes(OutputElf elf) {
  for (OutputSection& section : elf.sections) {
    section.offset.reset();
    if ((section.flags & SHF_ALLOC) == 0 || section.type == SHT_NOTE) continue;
    section.type = SHT_NOBITS;
    section.zeros = section.size();
    section.contents.clear();
  }
  for (Elf64_Phdr& header : elf.program_headers) header.p_offset = header.p_filesz = 0;
  return elf;
}

std::vector<std::pair<std::string_view, bool>> WeighQuirks(const ImageWithLines& image) {
  const DebugModel& model = image.model;
  const auto any_unit = [&](auto test) {
    return std::ranges::any_of(model.units, test, &SourceUnit::notation);
  };
  const auto any_probe = [&](auto test) { return std::ranges::any_of(image.probes, test); };
  const auto contested = [](const LineProbe& probe) {
    return probe.under_discarded_code && !probe.frames.empty();
  };
  const bool listed = any_unit([](UnitNotation unit) { return unit.in_aranges; });
  const bool unlisted = any_unit([](UnitNotation unit) { return !unit.in_aranges; });
  const bool has_lines = !model.units.empty();
  std::vector<std::pair<std::string_view, bool>> quirks = {
      {"dwarf-64", any_unit([](UnitNotation unit) { return unit.is_64_bit; })},
      {"range-lists", any_unit([](UnitNotation unit) { return unit.always_lists; })},
      {"lines-32-bit", has_lines && !image.whole.elf.format.is_64_bit},
      {"lines-big-endian", has_lines && image.whole.elf.format.order == std::endian::big},
      {"several-units", model.units.size() > 1},
      {"no-aranges", unlisted && !listed},
      {"partial-aranges", unlisted && listed},
      {"nested-inlines", any_probe([](const LineProbe& probe) { return probe.frames.size() > 2; })},
      {"discarded-code-at-0", any_probe([&](const LineProbe& probe) {
         return probe.address.value == 0 && contested(probe);
       })},
      {"prelinked-pair", model.separation && model.separation->prelink_shift != 0},
  };
  for (size_t index = 0; index < kVersionNames.size(); ++index) {
    quirks.emplace_back(kVersionNames[index],
                        any_unit([&](UnitNotation unit) { return unit.version == index + 2; }));
  }
  const auto add_one_of = [&](const auto& names, auto chosen, bool applies) {
    for (const std::string_view name : names) {
      quirks.emplace_back(name, applies && name == names[std::to_underlying(chosen)]);
    }
  };
  add_one_of(kTombstoneNames, model.tombstone, any_probe(contested));
  add_one_of(kCompressionNames, model.compression, has_lines);
  add_one_of(kTieNames, model.separation.value_or(Separation()).tie, model.separation.has_value());
  return quirks;
}

std::string DescribeFunction(const FunctionSource& function) {
  std::string text = fmt::format("  {}{}:", function.name, function.entity ? "" : " (discarded)");
  for (const SourceRow& row : function.rows) {
    text += fmt::format(" {} bytes at line {}", row.size, row.position.line);
    if (row.call != kNoCall) text += " of " + function.calls[row.call - 1].callee;
    text += ',';
  }
  text.back() = '\n';
  return text;
}

}  // namespace

Result<Linked> LinkWhole(const DebugModel& model) {
  Result<Linked> linked = Link(model.model);
  SANESYM_TRY(linked);
  for (OutputSection& section : DebugSectionsOf(model, *linked)) {
    SANESYM_TRY(Compress(model.compression, linked->elf.format, section));
    linked->elf.Add(std::move(section));
  }
  Result<Buffer> bytes = WriteElf(linked->elf);
  SANESYM_TRY(bytes);
  linked->bytes = std::move(*bytes);
  return linked;
}

std::vector<LineProbe> LineProbes(const DebugModel& model, const Linked& whole) {
  const uint64_t top = whole.elf.format.max_address();
  std::map<uint64_t, LineProbe> by_address;
  const auto add_edges = [&](uint64_t start, uint64_t size) {
    for (const uint64_t address : {start - 1, start, start + size - 1, start + size}) {
      by_address[address & top].address = ElfAddress(address & top);
    }
  };
  for (const Entity& entity : model.model.program.entities) {
    add_edges(whole.AddressOf(entity.section, entity.start), entity.size);
  }
  ForEachRow(model, whole, [&](auto&, auto&, const SourceRow& row, uint64_t start) {
    add_edges(start, row.size);
  });
  ForEachRow(model, whole, [&](auto& unit, auto& function, const SourceRow& row, uint64_t start) {
    for (auto& [address, probe] : by_address) {
      if (((address - start) & top) >= row.size) continue;
      if (function.entity) probe.frames = FramesOf(unit, function, row);
      probe.under_discarded_code |= !function.entity;
    }
  });
  std::vector<LineProbe> probes;
  probes.reserve(by_address.size());
  for (auto& [address, probe] : by_address) probes.push_back(std::move(probe));
  return probes;
}

Result<ImageWithLines> MakeImageWithLines(DebugModel model) {
  Result<Linked> whole = LinkWhole(model);
  SANESYM_TRY(whole);
  std::vector<LineProbe> probes = LineProbes(model, *whole);
  return ImageWithLines{std::move(model), std::move(*whole), std::move(probes)};
}

Result<DebugPair> Separate(const Linked& whole, Separation separation) {
  const uint32_t note = whole.IndexOf(kBuildIdSection);
  OutputElf debug = WithoutLoadedBytes(whole.elf);
  Buffer& identity = debug.sections[note].contents;
  // The note's type is its third word; with none, it is no build ID.
  if (separation.tie == Tie::kDebugLink) std::fill_n(&identity[8], 4, 0);

  Model moved = whole.model;
  moved.program.base += separation.prelink_shift;
  Result<Linked> ran = Link(std::move(moved));
  SANESYM_TRY(ran);
  if (const uint32_t first_table = ran->IndexOf(".strtab")) ran->elf.sections.resize(first_table);
  ran->elf.sections[note].contents = identity;

  DebugPair pair{.directory = ".debug", .name = "linked.debug"};
  const auto write = [](const OutputElf& elf, Buffer& out) -> Result<void> {
    Result<Buffer> bytes = WriteElf(elf);
    SANESYM_TRY(bytes);
    out = std::move(*bytes);
    return {};
  };
  SANESYM_TRY(write(debug, pair.debug));
  if (separation.tie == Tie::kDebugLink) {
    ByteWriter link(debug.format);
    link.CString(pair.name);
    link.Align(4);
    link.U32(libdeflate_crc32(0, pair.debug.data(), pair.debug.size()));
    ran->elf.Add({.name = ".gnu_debuglink", .contents = std::move(link).Finish(), .alignment = 4});
  } else {
    constexpr size_t kNoteHeaderSize = 16;
    const std::string hex = ToHex(Bytes(identity).subspan(kNoteHeaderSize));
    pair.directory = "usr/lib/debug/.build-id/" + hex.substr(0, 2);
    pair.name = hex.substr(2) + ".debug";
  }
  SANESYM_TRY(write(ran->elf, pair.stripped));
  identity.back() ^= 1;
  SANESYM_TRY(write(debug, pair.stale));
  return pair;
}

std::string Describe(const DebugModel& model) {
  std::string text = Describe(model.model);
  text +=
      fmt::format("debug data: {}, {}", kCompressionNames[std::to_underlying(model.compression)],
                  kTombstoneNames[std::to_underlying(model.tombstone)]);
  if (model.separation) {
    text += fmt::format(", {}, prelinked by {:#x}",
                        kTieNames[std::to_underlying(model.separation->tie)],
                        model.separation->prelink_shift);
  }
  text += '\n';
  for (const auto& [name, functions, notation, header] : model.units) {
    text += fmt::format("{}: {}-bit DWARF {}{}{}\n", name, notation.is_64_bit ? 64 : 32,
                        notation.version, notation.always_lists ? ", always range lists" : "",
                        notation.in_aranges ? "" : ", not in .debug_aranges");
    if (notation.dialect != 0)
      text += fmt::format("  dialect {:#x}, with {}\n", notation.dialect, header.path);
    for (const FunctionSource& function : functions) text += DescribeFunction(function);
  }
  return text;
}

std::vector<std::string_view> QuirksOf(const ImageWithLines& image) {
  std::vector<std::string_view> names;
  for (const auto& [name, applies] : WeighQuirks(image)) {
    if (applies) names.push_back(name);
  }
  return names;
}

std::vector<std::string_view> DebugQuirks() {
  std::vector<std::string_view> names;
  for (const auto& quirk : WeighQuirks({})) names.push_back(quirk.first);
  return names;
}

}  // namespace sanesym::corpus
