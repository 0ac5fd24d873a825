// What the C interface answers equals the truth of generated inputs, through every kind of source.
// It is asked through the C++ header, which only wraps it.
#include "corpus/truth.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/module/image.h"
#include "core/saved/save.h"
#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/generator.h"
#include "corpus/jit_history.h"
#include "corpus/many_functions.h"
#include "corpus/process/model.h"
#include "corpus/unwind/jit_dump.h"
#include "props/interface/tour.h"
#include "props/unwind/checks.h"
#include "sanesym/sources.h"

namespace sanesym::props {
namespace {

using corpus::Probe;
using v1::Results;
using v1::SharedSymbolizer;
using v1::Sized;
using v1::Source;
using v1::View;

template <typename T>
T Must(v1::StatusOr<T> outcome) {
  EXPECT_TRUE(outcome) << outcome.message();
  return *std::move(outcome);
}

class Truth : public testing::Test {
 protected:
  // Each seed gets an empty sysroot and a new symbolizer.
  void ForSeeds(uint64_t count, const std::function<void(Bytes, const SharedSymbolizer&)>& check) {
    for (uint64_t seed = 0; seed < count && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      std::filesystem::remove_all(root_);
      std::filesystem::create_directories(root_);
      check(corpus::StreamFromSeed(seed), NewSymbolizer(/*max_files=*/seed % 2));
    }
  }

  [[nodiscard]] SharedSymbolizer NewSymbolizer(size_t max_files = 0) const {
    auto config = Sized<sanesym_config>();
    config.sysroot = root_.c_str();
    config.max_files = max_files;
    return Must(SharedSymbolizer::Create(config));
  }

  static Source Describe(const SharedSymbolizer& symbolizer,
                         const std::vector<sanesym_region>& regions, const char* dump = nullptr) {
    return Must(
        symbolizer.OpenMappings({sizeof(sanesym_mappings), regions.data(), regions.size(), dump}));
  }

  std::string root_ = testing::TempDir() + "/root";
};

std::vector<uint64_t> AddressesOf(const auto& probes, uint64_t bias = 0) {
  std::vector<uint64_t> addresses;
  addresses.reserve(probes.size());
  for (const auto& probe : probes) addresses.push_back(probe.address.value + bias);
  return addresses;
}

void ExpectNames(const Results& results, std::span<const Probe> probes) {
  ASSERT_EQ(results.size(), probes.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    const sanesym_result& result = *results[i];
    const Probe& probe = probes[i];
    const bool is_hit = result.reason == SANESYM_REASON_NONE;
    ASSERT_EQ(probe.Judge(is_hit ? std::optional(View(result.name)) : std::nullopt),
              corpus::Verdict::kRight)
        << std::hex << probe.address.value << " is " << View(result.name) << View(result.why);
    ASSERT_EQ(result.elf_address, probe.address.value);
    ASSERT_EQ(View(result.why), is_hit ? "" : sanesym_reason_text(result.reason));
    if (probe.required_names.empty()) continue;
    ASSERT_EQ(probe.address - result.offset, probe.start);
    ASSERT_EQ(result.size, probe.size.value_or(result.size));
  }
}

void ExpectSymbols(const Source& source, std::span<const Probe> probes, uint64_t bias) {
  const v1::Symbols all = Must(source.ListSymbols());
  for (const Probe& probe : probes) {
    if (probe.required_names.empty()) continue;
    const auto is_owner = [&](const sanesym_symbol* symbol) {
      return symbol->address == probe.start.value + bias &&
             symbol->size == probe.size.value_or(symbol->size) &&
             std::ranges::count(probe.required_names, View(symbol->name)) != 0 &&
             (probe.address != probe.start ||
              symbol->file_offset == (probe.in_file ? probe.offset.value : 0));
    };
    ASSERT_TRUE(std::ranges::any_of(all, is_owner)) << probe.required_names.front();
    ASSERT_TRUE(std::ranges::any_of(Must(source.Find(probe.required_names)), is_owner));
  }
}

// Threads share such a batch.
TEST_F(Truth, OfALargeBatchInAFile) {
  const corpus::ManyFunctions functions{.count = 10'000};
  const Buffer bytes = functions.Write().value();
  const SharedSymbolizer symbolizer = Must(SharedSymbolizer::Create(Sized<sanesym_config>()));
  const Source file = Must(symbolizer.OpenBytes(bytes.data(), bytes.size()));
  std::vector<uint64_t> addresses;
  for (uint64_t i = functions.count; i-- > 0;)
    addresses.push_back(functions.ExtentOf(i).last.value);
  const Results results = Must(file.Symbolize(addresses));
  for (uint64_t i = 0; i < functions.count; ++i)
    ASSERT_EQ(View(results[functions.count - 1 - i]->name), corpus::ManyFunctions::NameOf(i));
}

TEST_F(Truth, OfSymbols) {
  ForSeeds(150, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::Linked linked = Link(corpus::Generate(stream)).value();
    std::vector<Probe> probes = Probes(linked);
    if (!probes.empty()) probes.push_back(probes.front());
    std::ranges::shuffle(probes, std::minstd_rand(stream.size()));
    const Source file = Must(symbolizer.OpenBytes(linked.bytes.data(), linked.bytes.size()));
    ExpectNames(Must(file.Symbolize(AddressesOf(probes))), probes);
    ExpectSymbols(file, probes, 0);
    if (!linked.model.notation.has_program_headers()) return;

    PutFile(root_ + "/image", AsText(linked.bytes));
    const uint64_t first = linked.segments.front().address.value & -linked.model.program.page_size;
    const LoadBias bias{0x7f00'0000'0000 - first};
    const Source process =
        Describe(symbolizer, RegionsOf(linked, corpus::Loader::kLdSo, bias, "/image"));
    const std::vector<uint64_t> runtime = AddressesOf(probes, bias.value);
    ExpectNames(Must(process.Symbolize(runtime)), probes);
    ExpectSymbols(process, probes, bias.value);

    const v1::Places places = Must(process.Normalize(runtime));
    std::vector<uint64_t> offsets;
    std::vector<Probe> stored;
    for (size_t i = 0; i < probes.size(); ++i) {
      ASSERT_EQ(places[i]->elf_address, probes[i].address.value) << View(places[i]->why);
      ASSERT_EQ(places[i]->file_offset, probes[i].offset.value);
      ASSERT_EQ(places[i]->in_file, probes[i].in_file);
      if (!probes[i].in_file) continue;
      offsets.push_back(places[i]->file_offset);
      stored.push_back(probes[i]);
    }
    ExpectNames(Must(file.Symbolize(offsets, SANESYM_OFFSETS)), stored);
  });
}

void ExpectFrames(const Results& results, std::span<const corpus::LineProbe> probes) {
  for (size_t i = 0; i < results.size(); ++i) {
    std::vector<corpus::TrueFrame> frames;
    for (const sanesym_frame& frame : std::span(results[i]->frames, results[i]->frame_count)) {
      frames.push_back({std::string(View(frame.function)), std::string(View(frame.file)),
                        frame.line, frame.column});
    }
    ASSERT_TRUE(frames == probes[i].frames) << std::hex << probes[i].address.value;
    ASSERT_EQ(results[i]->lines_reason,
              frames.empty() ? SANESYM_REASON_NO_LINE : SANESYM_REASON_NONE);
  }
}

bool HasLines(const corpus::ImageWithLines& image) {
  return std::ranges::any_of(image.probes, [](const auto& probe) { return !probe.frames.empty(); });
}

// Through both interfaces, and with no sysroot.
void ExpectLinesFromDebugDirectory(const std::string& program, const std::string& directory,
                                   std::span<const corpus::LineProbe> probes) {
  const char* const path = directory.c_str();
  const SharedSymbolizer symbolizer = Must(SharedSymbolizer::Create(
      {.struct_size = sizeof(sanesym_config), .debug_dirs = &path, .debug_dir_count = 1}));
  const Source file = Must(symbolizer.OpenFile(program));
  ExpectFrames(Must(file.Symbolize(AddressesOf(probes), SANESYM_LINES)), probes);
  const sanesym_options options{.debug_dirs = &path, .debug_dir_count = 1};
  sanesym_image* const image = sanesym_open(program.c_str(), &options, nullptr);
  ASSERT_NE(image, nullptr);
  for (const corpus::LineProbe& probe : probes)
    EXPECT_EQ(sanesym_frames(image, probe.address.value, nullptr, 0), probe.frames.size());
  sanesym_close(image);
}

TEST_F(Truth, OfLinesAlsoOnAMachineThatHasOnlyTheDebugFile) {
  ForSeeds(100, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::ImageWithLines image = corpus::GenerateImageWithLines(stream).value();
    if (!HasLines(image)) return;
    const std::vector<uint64_t> addresses = AddressesOf(image.probes);
    const Source whole =
        Must(symbolizer.OpenBytes(image.whole.bytes.data(), image.whole.bytes.size()));
    ExpectFrames(Must(whole.Symbolize(addresses, SANESYM_LINES)), image.probes);

    const corpus::DebugPair pair = corpus::Separate(image.whole, {}).value();
    const std::string debug_path = fmt::format("{}/{}/{}", root_, pair.directory, pair.name);
    const auto why_no_lines = [&] {
      const Source alone =
          Must(NewSymbolizer().OpenBytes(pair.stripped.data(), pair.stripped.size()));
      return Must(alone.Symbolize({addresses.front()}, SANESYM_LINES))[0]->lines_reason;
    };
    EXPECT_EQ(why_no_lines(), SANESYM_REASON_NO_DEBUG_DATA);
    PutFile(debug_path, AsText(pair.stale));
    EXPECT_EQ(why_no_lines(), SANESYM_REASON_DEBUG_FILE_REFUSED);

    PutFile(debug_path, AsText(pair.debug));
    PutFile(root_ + "/image", AsText(pair.stripped));
    const v1::BuildId id = Must(v1::ReadBuildId(root_ + "/image"));
    if (image.whole.model.notation.has_program_headers()) {
      constexpr LoadBias kBias{0x7f00'0000'0000};
      const Source process =
          Describe(symbolizer, RegionsOf(image.whole, corpus::Loader::kLdSo, kBias, "/image"));
      for (const sanesym_place* place :
           Must(process.Normalize(AddressesOf(image.probes, kBias.value)))) {
        if (place->reason != SANESYM_REASON_NONE) continue;
        ASSERT_EQ(v1::BuildId(place->build_id, place->build_id + place->build_id_size), id);
      }
    }
    ExpectLinesFromDebugDirectory(root_ + "/image", root_ + "/usr/lib/debug", image.probes);
    std::filesystem::remove(root_ + "/image");
    const Source elsewhere = Must(symbolizer.OpenBuildId(id));
    EXPECT_EQ(Must(elsewhere.GetBuildId()), id);
    // On ppc64 ELFv1, a debug file lacks the descriptors that lead from symbols to code.
    if (!image.whole.descriptors.empty()) return;
    ExpectFrames(Must(elsewhere.Symbolize(addresses, SANESYM_LINES)), image.probes);
  });
}

std::string IndexOf(const corpus::Linked& linked) {
  const ElfModule module(Image::FromBytes(linked.bytes).value());
  return std::string(AsText(saved::Save(module, saved::Purpose::kAnywhere).value()));
}

TEST_F(Truth, OfASavedIndexInPlaceOfItsFile) {
  ForSeeds(40, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::Linked linked = Link(corpus::Generate(stream)).value();
    const std::vector<Probe> probes = Probes(linked);
    PutFile(root_ + "/symbols", IndexOf(linked));
    const Source file = Must(symbolizer.OpenFile(root_ + "/symbols"));
    ExpectNames(Must(file.Symbolize(AddressesOf(probes))), probes);
    ExpectSymbols(file, probes, 0);

    const corpus::ImageWithLines image = corpus::GenerateImageWithLines(stream).value();
    std::string index = IndexOf(image.whole);
    if (HasLines(image)) {
      const Source bytes = Must(symbolizer.OpenBytes(index.data(), index.size()));
      ExpectFrames(Must(bytes.Symbolize(AddressesOf(image.probes), SANESYM_LINES)), image.probes);
    }
    EXPECT_EQ(symbolizer.OpenBytes(index.data(), index.size() - 1).code(), SANESYM_UNUSABLE);
    index[index.size() / 2] ^= 1;
    EXPECT_EQ(symbolizer.OpenBytes(index.data(), index.size()).code(), SANESYM_UNUSABLE);
  });
}

// The program is stripped and has no debug file, so its lines can come only from the index.
TEST_F(Truth, OfASavedIndexThatLiesInTheCache) {
  setenv("SANESYM_INDEX_DIR", (root_ + "/cache").c_str(), 1);
  ForSeeds(40, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::ImageWithLines image = corpus::GenerateImageWithLines(stream).value();
    if (!HasLines(image)) return;
    const corpus::DebugPair pair = corpus::Separate(image.whole, {}).value();
    const std::string program = root_ + "/image";
    const std::string debug_file = fmt::format("{}/{}/{}", root_, pair.directory, pair.name);
    PutFile(program, AsText(pair.stripped));
    PutFile(debug_file, AsText(pair.debug));
    const auto original = saved::OpenOriginal(OpenElf(program).value(), {.sysroot = root_});
    std::string index(AsText(saved::Save(*original.value(), saved::Purpose::kCache).value()));
    std::filesystem::remove(debug_file);

    const std::vector<uint64_t> addresses = AddressesOf(image.probes);
    const auto ask_anew = [&] {
      return Must(Must(NewSymbolizer().OpenFile(program)).Symbolize(addresses, SANESYM_LINES));
    };
    EXPECT_EQ(ask_anew()[0]->lines_reason, SANESYM_REASON_NO_DEBUG_DATA);
    const v1::BuildId id = Must(v1::ReadBuildId(program));
    const std::string cached = fmt::format("{}/cache/{}.index", root_, ToHex(id));
    PutFile(cached, index);
    ExpectFrames(ask_anew(), image.probes);
    const Source by_id = Must(NewSymbolizer().OpenBuildId(id));
    ExpectFrames(Must(by_id.Symbolize(addresses, SANESYM_LINES)), image.probes);
    if (image.whole.model.notation.has_program_headers()) {
      constexpr LoadBias kBias{0x7f00'0000'0000};
      const Source process =
          Describe(symbolizer, RegionsOf(image.whole, corpus::Loader::kLdSo, kBias, "/image"));
      const Results results =
          Must(process.Symbolize(AddressesOf(image.probes, kBias.value), SANESYM_LINES));
      for (size_t i = 0; i < results.size(); ++i)
        ASSERT_EQ(results[i]->frame_count, image.probes[i].frames.size());
    }

    index[index.size() / 2] ^= 1;
    PutFile(cached, index);
    EXPECT_EQ(ask_anew()[0]->lines_reason, SANESYM_REASON_NO_DEBUG_DATA);
    PutFile(debug_file, AsText(pair.debug));
    ExpectFrames(ask_anew(), image.probes);
  });
  unsetenv("SANESYM_INDEX_DIR");
}

TEST_F(Truth, OfKernels) {
  ForSeeds(100, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::KernelModel model = corpus::GenerateKernel(stream);
    PutFile(root_ + "/proc/kallsyms", model.kallsyms);
    PutFile(root_ + "/proc/modules", model.modules);
    const Source kernel = Must(symbolizer.OpenKernel());
    std::vector<uint64_t> addresses = model.holes;
    for (const corpus::KernelEntity& entity : model.entities)
      addresses.push_back(entity.start + entity.known_size - 1);
    const Results results = Must(kernel.Symbolize(addresses, SANESYM_LINES));
    for (size_t i = 0; i < results.size(); ++i) {
      const bool is_hole = i < model.holes.size();
      ASSERT_EQ(View(results[i]->name), is_hole ? "" : model.entities[i - model.holes.size()].name);
      if (!is_hole) ASSERT_EQ(results[i]->lines_reason, SANESYM_REASON_FORMAT_HAS_NO_LINES);
    }
  });
}

TEST_F(Truth, OfJitCodeAtTheTimeOfEachEvent) {
  ForSeeds(100, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const corpus::JitHistory history = corpus::GenerateJitHistory(stream);
    const std::string path = root_ + "/jit.dump";
    PutFile(path, WriteJitDump(history).bytes);
    const Source dump = Must(symbolizer.OpenFile(path));
    for (const corpus::JitEvent& event : history.events) {
      const corpus::JitCode& code = history.codes[event.code];
      const bool is_last = &event == &history.events.back();
      if (code.bytes.empty() || (!is_last && (&event)[1].time == event.time)) continue;
      ASSERT_EQ(View(Must(dump.SymbolizeAt(event.time, {event.address.value}))[0]->name),
                code.name);
      if (!is_last) continue;
      const Source process = Describe(symbolizer, {}, path.c_str());
      ASSERT_EQ(View(Must(process.Symbolize({event.address.value}))[0]->name), code.name);
    }
  });
}

sanesym_sample SampleOf(const corpus::StoppedProgram& program) {
  const ElfFormat format = program.convention->format;
  sanesym_sample sample{.struct_size = sizeof sample,
                        .machine = program.convention->machine,
                        .is_32_bit = !format.is_64_bit,
                        .is_big_endian = format.order == std::endian::big,
                        .register_mask = program.register_mask,
                        .stack = program.stack.data(),
                        .stack_size = program.stack.size()};
  ByteReader values(program.registers, format.order);
  for (uint64_t* next = sample.registers; !values.empty();) *next++ = values.U64();
  return sample;
}

TEST_F(Truth, OfStacks) {
  using Program = corpus::StoppedProgram;
  int whole_stacks = 0;
  ForSeeds(200, [&](Bytes stream, const SharedSymbolizer& symbolizer) {
    const Program program = corpus::GenerateStoppedProgram(stream).value();
    if (!program.has_sections) return;
    const std::string dump = root_ + "/jit.dump";
    PutFile(root_ + "/stopped", AsText(program.elf));
    PutFile(dump, AsText(JitDumpOf(program, 1)));
    const auto region = [](uint64_t start, uint64_t size, const char* path) {
      return sanesym_region{
          sizeof(sanesym_region), start, (size + 0xfff) & ~0xfffULL, 0, PROT_EXEC, path};
    };
    const Source process =
        Describe(symbolizer,
                 {region(Program::kBias, Program::kEhFrame + program.eh_frame_size, "/stopped"),
                  region(Program::kJitText, program.jit_code.size(), nullptr)},
                 dump.c_str());
    const v1::Stack found = Must(process.Unwind(SampleOf(program)));
    ASSERT_NE(found, nullptr);
    unwind::Stack stack{.end = found->end == SANESYM_STACK_WHOLE ? unwind::End::kRoot
                                                                 : unwind::End::kBroken};
    for (size_t i = 0; i < found->count; ++i) {
      const bool is_return = found->lookup_addresses[i] == found->addresses[i] - 1;
      stack.frames.push_back(
          {{RuntimeAddress(found->addresses[i]), is_return}, found->hides_caller[i]});
    }
    std::vector<unwind::FrameAddress> truth;
    truth.reserve(program.true_frames.size());
    for (const auto [address, is_return] : program.true_frames)
      truth.push_back({RuntimeAddress(address), is_return});
    EXPECT_EQ((program.can_be_unwound ? CheckWhole : CheckSound)(stack, truth), std::nullopt);
    whole_stacks += stack.is_whole() ? 1 : 0;
  });
  EXPECT_GT(whole_stacks, 20);
}

}  // namespace
}  // namespace sanesym::props
