#include "props/debug_properties.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "core/file/output_directory.h"
#include "core/module/image.h"
#include "core/module/source_lines.h"
#include "corpus/choices.h"
#include "props/image_checks.h"

namespace sanesym::props {
namespace {

using corpus::ImageWithLines;
using corpus::LineProbe;
using corpus::TrueFrame;

std::string Show(std::span<const TrueFrame> frames) {
  std::string text = frames.empty() ? "nothing" : "";
  for (const auto& [function, file, line, column, discriminator] : frames) {
    text += fmt::format("[{} {}:{}:{} ({})]", function, file, line, column, discriminator);
  }
  return text;
}

std::vector<TrueFrame> FramesAt(const SourceLines& lines, ElfAddress address) {
  std::vector<Frame> found;
  lines.Lookup(address, found);
  std::vector<TrueFrame> frames;
  frames.reserve(found.size());
  for (const Frame& frame : found) {
    frames.push_back({std::string(frame.function), std::string(frame.file), frame.line,
                      frame.column, frame.discriminator});
  }
  return frames;
}

Failure CheckFrames(const Image& image, std::span<const LineProbe> probes, uint64_t shift) {
  const SourceLines lines(image);
  for (const LineProbe& probe : probes) {
    const std::vector<TrueFrame> frames = FramesAt(lines, probe.address + shift);
    if (frames == probe.frames) continue;
    return fmt::format("{}: {:#x} has {}, not {}",
                       probe.under_discarded_code ? "discarded-code" : "true-frames",
                       probe.address.value, Show(frames), Show(probe.frames));
  }
  if (lines.damage().empty()) return std::nullopt;
  return "no-false-damage: " + lines.damage().front();
}

std::string SymbolAt(const Image& image, ElfAddress address) {
  const auto symbol = image.symbols().Find(address);
  if (!symbol) return "no symbol";
  return fmt::format("{}+{:#x}/{:#x}", symbol->name(), address - symbol->start, symbol->size);
}

Failure CheckSameSymbols(const Image& expected, const Image& image,
                         std::span<const LineProbe> probes, uint64_t shift = 0) {
  for (const LineProbe& probe : probes) {
    const std::string wanted = SymbolAt(expected, probe.address);
    const std::string found = SymbolAt(image, probe.address + shift);
    if (found != wanted)
      return fmt::format("{:#x} is {}, not {}", probe.address.value, found, wanted);
  }
  return std::nullopt;
}

Failure CheckDamage(const ImageWithLines& sample, const Image& sound) {
  Buffer bytes = sample.whole.bytes;
  uint64_t state = bytes.size();
  for (const ElfSection& section : sound.file().elf.sections()) {
    if (!section.name.contains("debug_") || corpus::NextRandom(state) % 2 == 0) continue;
    const size_t start = section.contents.data() - sample.whole.bytes.data();
    for (int count = 0; count < 3; ++count) {
      const size_t place = start + corpus::NextRandom(state) % section.contents.size();
      bytes[place] = corpus::NextRandom(state);
    }
  }
  const Result<Image> damaged = Image::FromBytes(bytes);
  if (!damaged) return damaged.error().message;
  const SourceLines lines(*damaged);
  std::vector<Frame> frames;
  for (const LineProbe& probe : sample.probes) lines.Lookup(probe.address, frames);
  return CheckSameSymbols(sound, *damaged, sample.probes);
}

// The same program from -gsplit-dwarf, without its .dwo files: lines, but no function for them.
Failure CheckLoneSkeletons(corpus::DebugModel model) {
  // At 0 it takes the entries to tell live code from discarded code.
  if (model.model.program.base == 0 && !model.model.program.at_top) return std::nullopt;
  model.compression = corpus::Compression::kNone;
  for (corpus::SourceUnit& unit : model.units) {
    unit.notation.version = 5;
    unit.notation.is_lone_skeleton = true;
  }
  Result<ImageWithLines> sample = MakeImageWithLines(std::move(model));
  if (!sample) return sample.error().message;
  const Result<Image> image = Image::FromBytes(sample->whole.bytes);
  if (!image) return image.error().message;
  // Without entries, a symbol that starts inside a function passes for another, which has no rows.
  std::set<uint64_t> starts;
  for (const corpus::SourceUnit& unit : sample->model.units) {
    for (const corpus::FunctionSource& function : unit.functions) {
      if (!function.entity) continue;
      const corpus::Entity& entity = sample->model.model.program.entities[*function.entity];
      starts.insert(sample->whole.AddressOf(entity.section, entity.start));
    }
  }
  std::erase_if(sample->probes, [&](const LineProbe& probe) {
    const auto symbol = image->symbols().Find(probe.address);
    return symbol && !starts.contains(symbol->start.value);
  });
  return CheckFrames(*image, sample->probes, 0);
}

Failure CheckDeclarations(const Image& image, const ImageWithLines& sample) {
  const SourceLines lines(image);
  std::vector<Frame> frames;
  for (const corpus::SourceUnit& unit : sample.model.units) {
    for (const corpus::FunctionSource& function : unit.functions) {
      if (!function.entity) continue;
      const corpus::Entity& entity = sample.model.model.program.entities[*function.entity];
      const ElfAddress start(sample.whole.AddressOf(entity.section, entity.start));
      lines.Lookup(start + (entity.size - 1), frames);
      const Frame found = frames.empty() ? Frame() : frames.back();
      const bool is_right =
          found.name == function.name &&
          found.declaration_line == function.rows.front().position.line &&
          found.declaration_file == fmt::format("{}/{}", corpus::kSourceDirectory, unit.name) &&
          found.start == (unit.notation.always_lists ? std::nullopt : std::optional(start));
      if (is_right) continue;
      return fmt::format("declarations: {} is `{}` from {}:{}, at {:#x}", function.name, found.name,
                         found.declaration_file, found.declaration_line,
                         found.start.value_or(ElfAddress()).value);
    }
  }
  return std::nullopt;
}

Failure CheckDialects(const ImageWithLines& plain) {
  const Result<ImageWithLines> sample =
      MakeImageWithLines(WithDialects(plain.model, plain.whole.bytes.size()));
  if (!sample) return sample.error().message;
  const Result<Image> image = Image::FromBytes(sample->whole.bytes);
  if (!image) return image.error().message;
  return CheckFrames(*image, sample->probes, 0).or_else([&] {
    return CheckDeclarations(*image, *sample);
  });
}

// Opens the stripped file on a system that has `debug` where its debug file belongs.
Result<Image> OpenWith(const corpus::DebugPair& pair, Bytes debug, const std::string& root) {
  const std::string stripped_path = root + "/stripped";
  const std::string debug_path = fmt::format("{}/{}/{}", root, pair.directory, pair.name);
  SANESYM_TRY(WriteFile(stripped_path, pair.stripped));
  SANESYM_TRY(WriteFile(debug_path, debug));
  Result<Image> image = Image::Open(stripped_path, {.sysroot = root, .debuginfod_cache = ""});
  unlink(stripped_path.c_str());
  unlink(debug_path.c_str());
  return image;
}

Failure CheckStale(const corpus::DebugPair& pair, std::vector<LineProbe> probes, uint64_t shift,
                   const std::string& scratch) {
  const Result<Image> image = OpenWith(pair, pair.stale, scratch);
  const Result<Image> alone = Image::FromBytes(pair.stripped);
  if (!image || !alone) return (image ? alone : image).error().message;
  const auto names_the_cause = [](const Attempt& tried) {
    return tried.refusal.contains("differs");
  };
  if (std::ranges::none_of(image->debug_attempts(), names_the_cause)) return "it was not refused";
  for (LineProbe& probe : probes) probe = {probe.address + shift};
  return CheckFrames(*image, probes, 0).or_else([&] {
    return CheckSameSymbols(*alone, *image, probes);
  });
}

Failure CheckPair(const ImageWithLines& sample, corpus::Separation separation, const Image& whole,
                  const std::string& scratch) {
  const Result<corpus::DebugPair> pair = Separate(sample.whole, separation);
  if (!pair) return "opens: " + pair.error().message;
  const Result<Image> image = OpenWith(*pair, pair->debug, scratch);
  if (!image) return "opens: " + image.error().message;
  const uint64_t shift = separation.prelink_shift;
  const Failure failure = CheckFrames(*image, sample.probes, shift).or_else([&] {
    return CheckSameSymbols(whole, *image, sample.probes, shift);
  });
  if (failure) return Named("debug-pair", failure);
  return Named("stale-debug-file", CheckStale(*pair, sample.probes, shift, scratch));
}

}  // namespace

Failure CheckImageWithLines(const ImageWithLines& image, const std::string& scratch) {
  const Result<Image> whole = Image::FromBytes(image.whole.bytes);
  if (!whole) return "opens: " + whole.error().message;
  if (Failure failure = CheckFrames(*whole, image.probes, 0)) return failure;
  if (Failure failure = Named("debug-damage", CheckDamage(image, *whole))) return failure;
  if (Failure failure = Named("missing-dwo", CheckLoneSkeletons(image.model))) return failure;
  if (Failure failure = Named("dialects", CheckDialects(image))) return failure;
  if (!image.model.separation) return std::nullopt;
  return CheckPair(image, *image.model.separation, *whole, scratch);
}

Failure CheckImageWithStubs(const corpus::ImageWithStubs& image) {
  const Result<Image> opened = Image::FromBytes(image.linked.bytes);
  if (!opened) return "opens: " + opened.error().message;
  for (const corpus::Probe& probe : image.probes) {
    const auto symbol = opened->symbols().Find(probe.address);
    const bool right = symbol ? probe.Judge(symbol->name()) == corpus::Verdict::kRight &&
                                    symbol->start == probe.start && symbol->size == probe.size
                              : probe.true_names.empty();
    if (right) continue;
    return fmt::format("stub-names: {:#x} is {}, not in {}", probe.address.value,
                       SymbolAt(*opened, probe.address),
                       probe.true_names.empty() ? "a gap" : probe.true_names.front());
  }
  return Named("lazy-answers", CheckLazyImage(image.linked.bytes, *opened));
}

}  // namespace sanesym::props
