// The properties, over streams of choices from RapidCheck. docs/harness.md has the long mode.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>

#include "core/base/text.h"
#include "corpus/choices.h"
#include "corpus/generator.h"
#include "corpus/loose_symbols.h"
#include "props/debug_properties.h"
#include "props/go_properties.h"
#include "props/jit_properties.h"
#include "props/logs/checks.h"
#include "props/owner_properties.h"
#include "props/process/checks.h"
#include "props/process/placement.h"
#include "props/properties.h"
#include "props/recording_properties.h"
#include "props/relocation_properties.h"
#include "props/symbol_checks.h"
#include "props/unwind/checks.h"
#include "props/unwind/recorded.h"

namespace sanesym::props {
namespace {

using corpus::ChoiceStream;

// Shown in the form that `sanesym generate --choices` and SANESYM_CHOICES take.
struct Stream {
  friend std::ostream& operator<<(std::ostream& out, const Stream& stream) {
    return out << ToHex(stream.bytes);
  }

  ChoiceStream bytes;
};

rc::Gen<Stream> AnyStream() {
  const auto byte = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint8_t>());
  const auto bytes = rc::gen::withSize([=](int size) {
    return rc::gen::container<ChoiceStream>((2 + size / 4) * corpus::kRecordBytes, byte);
  });
  // Whole records go first, which takes far fewer steps than RapidCheck's way with a vector.
  const auto shrinking = rc::gen::shrink(rc::gen::noShrink(bytes), [](const ChoiceStream& stream) {
    return rc::seq::fromContainer(corpus::SimplerStreams(stream));
  });
  return rc::gen::construct<Stream>(shrinking);
}

bool IsReplay() { return std::getenv("SANESYM_CHOICES") != nullptr; }

void ForAllStreams(const char* what, const std::function<Failure(Bytes)>& check) {
  if (IsReplay()) {
    const Result<ChoiceStream> stream = corpus::StreamFromHex(std::getenv("SANESYM_CHOICES"));
    ASSERT_TRUE(stream) << stream.error().message;
    const Failure failure = check(*stream);
    ASSERT_FALSE(failure) << *failure;
    return;
  }
  ASSERT_TRUE(rc::check(what, [&] {
    const Stream stream = *AnyStream();
    if (const Failure failure = check(stream.bytes)) RC_FAIL("violated " + *failure);
  }));
}

TEST(Random, Images) {
  std::array<size_t, corpus::kQuirkCount> images_with{};
  ForAllStreams("generated images", [&](Bytes stream) -> Failure {
    const corpus::Model model = corpus::Generate(stream);
    const Result<Sample> sample = Sample::Make(model);
    const Failure failure = sample ? CheckAll(*sample) : "opens: " + sample.error().message;
    if (failure) return *failure + '\n' + Describe(model);
    corpus::Quirks quirks;
    for (const corpus::Probe& probe : sample->probes) quirks.Add(probe.quirks);
    for (const corpus::Quirk quirk : quirks.List()) ++images_with[std::to_underlying(quirk)];
    return std::nullopt;
  });
  if (HasFailure() || IsReplay()) return;
  for (size_t quirk = 0; quirk < images_with.size(); ++quirk) {
    const std::string_view name = NameOf(static_cast<corpus::Quirk>(quirk));
    fmt::print("{:>26} {:>7} images\n", name, images_with[quirk]);
    EXPECT_GT(images_with[quirk], 0U) << name << " was never generated";
  }
}

// Counts the images that have each quirk, and fails if none had one of them.
class QuirkCounts {
 public:
  void Add(const auto& names) {
    for (const auto& name : names) ++images_with_[std::string(name)];
  }

  void Require(const auto& names) {
    if (testing::Test::HasFailure() || IsReplay()) return;
    for (const auto& name : names) {
      const size_t images = images_with_[std::string(name)];
      fmt::print("{:>26} {:>7} images\n", name, images);
      EXPECT_GT(images, 0U) << name << " was never generated";
    }
  }

 private:
  std::map<std::string, size_t> images_with_;
};

TEST(Random, Lines) {
  std::string scratch = testing::TempDir() + "sanesym-XXXXXX";
  ASSERT_NE(mkdtemp(scratch.data()), nullptr);
  QuirkCounts counts;
  ForAllStreams("images with lines", [&](Bytes stream) -> Failure {
    const Result<corpus::ImageWithLines> image = corpus::GenerateImageWithLines(stream);
    if (!image) return "opens: " + image.error().message;
    counts.Add(QuirksOf(*image));
    const Failure failure = CheckImageWithLines(*image, scratch);
    return failure ? *failure + '\n' + Describe(image->model) : Failure();
  });
  counts.Require(corpus::DebugQuirks());
}

TEST(Random, Logs) {
  const std::string root = testing::TempDir() + "/logs";
  QuirkCounts counts;
  ForAllStreams("logs with backtraces", [&](Bytes stream) -> Failure {
    const Result<corpus::ImageWithLines> image = corpus::GenerateImageWithLines(stream);
    if (!image) return "opens: " + image.error().message;
    const corpus::BacktraceLog log = WriteBacktraceLog(*image, image->whole.bytes.size());
    std::set<std::string_view> forms;
    for (const corpus::LogLine& line : log.lines) forms.insert(line.form);
    counts.Add(forms);
    const Failure failure = CheckBacktraceLog(log, root);
    return failure ? *failure + '\n' + Describe(image->model) : Failure();
  });
  counts.Require(corpus::LogForms());
}

TEST(Random, Stubs) {
  QuirkCounts counts;
  ForAllStreams("images with stubs", [&](Bytes stream) -> Failure {
    const corpus::StubModel model = corpus::GenerateStubModel(stream);
    const Result<corpus::ImageWithStubs> image = MakeImageWithStubs(model);
    if (!image) return "opens: " + image.error().message;
    counts.Add(QuirksOf(model));
    const Failure failure = CheckImageWithStubs(*image);
    return failure ? *failure + '\n' + Describe(image->linked.model) : Failure();
  });
  counts.Require(corpus::StubQuirks());
}

TEST(Random, SharedPlaces) {
  QuirkCounts counts;
  ForAllStreams("places with several owners", [&](Bytes stream) -> Failure {
    const Result<corpus::SharedPlaces> image = corpus::GenerateSharedPlaces(stream);
    if (!image) return "opens: " + image.error().message;
    counts.Add(image->quirks);
    return CheckSharedPlaces(*image);
  });
  counts.Require(corpus::SharedPlaceQuirks());
}

TEST(Random, GoPrograms) {
  QuirkCounts counts;
  ForAllStreams("Go programs", [&](Bytes stream) -> Failure {
    const Result<corpus::GoProgram> program = corpus::GenerateGoProgram(stream);
    if (!program) return "opens: " + program.error().message;
    counts.Add(program->quirks);
    return CheckGoProgram(*program);
  });
  counts.Require(corpus::GoProgramQuirks());
}

TEST(Random, Relocations) {
  ForAllStreams("tables of relocations",
                [](Bytes stream) { return CheckRelocations(corpus::GenerateRelocations(stream)); });
}

TEST(Random, LooseSymbols) {
  ForAllStreams("loose symbols", [](Bytes stream) -> Failure {
    const Result<corpus::LooseSymbols> loose = corpus::GenerateLooseSymbols(stream);
    if (!loose) return loose.error().message;
    const Failure failure = CheckSanitizer(loose->set, loose->functions).or_else([&] {
      return CheckSlices(loose->set);
    });
    return failure ? "loose-symbols: " + *failure + '\n' + Describe(*loose) : Failure();
  });
}

TEST(Random, JitHistories) {
  ForAllStreams("JIT histories",
                [](Bytes stream) { return CheckJitHistory(corpus::GenerateJitHistory(stream)); });
}

TEST(Random, Stacks) {
  QuirkCounts counts;
  unwind::Unwinder unwinder(unwind::RuleCache(8));
  ForAllStreams("stopped programs", [&](Bytes stream) -> Failure {
    const Result<corpus::StoppedProgram> program = corpus::GenerateStoppedProgram(stream);
    if (!program) return "opens: " + program.error().message;
    counts.Add(program->quirks);
    return CheckStoppedProgram(*program, unwinder);
  });
  counts.Require(corpus::StoppedProgramQuirks());
}

TEST(Random, RecordedStacks) {
  const std::string root = testing::TempDir() + "/stacks";
  ForAllStreams("recorded stacks", [&](Bytes stream) -> Failure {
    const corpus::StoppedProgram program = corpus::GenerateStoppedProgram(stream).value();
    return program.has_sections ? CheckRecordedStacks(program, stream.size(), root) : std::nullopt;
  });
}

TEST(Random, Timelines) { ForAllStreams("timelines", CheckTimeline); }

TEST(Random, AddressSpaces) {
  ForAllStreams("mappings over time", [](Bytes stream) {
    const corpus::ProcessHistory history = corpus::GenerateHistory(stream);
    return CheckHistory(history).or_else([&] { return CheckMapsText(history); });
  });
  ForAllStreams("loaded images", [](Bytes stream) -> Failure {
    const corpus::Model model = corpus::Generate(stream);
    const corpus::Linked linked = Link(model).value();
    Failure failure;
    for (const auto check :
         {CheckLoads, CheckLoadFromArchive, CheckMovedCode, CheckCodeOverZeros}) {
      if (!failure) failure = check(linked);
    }
    return failure ? "loads: " + *failure + '\n' + Describe(model) : Failure();
  });
}

TEST(Random, KernelLists) {
  ForAllStreams("kallsyms",
                [](Bytes stream) { return CheckKernel(corpus::GenerateKernel(stream)); });
}

TEST(Random, Recordings) {
  const std::string root = testing::TempDir() + "/recordings";
  ForAllStreams("recordings", [&](Bytes stream) -> Failure {
    const corpus::Session session = corpus::GenerateSession(stream);
    if (const Result<void> written = session.WriteFiles(root); !written)
      return written.error().message;
    uint64_t state = stream.size() + session.story.size();
    Failure failure = CheckSession(session, root);
    if (!failure) failure = CheckFilter(session, root, corpus::NextRandom(state));
    if (!failure) {
      failure = CheckCutRecording(session.recording,
                                  corpus::NextRandom(state) % session.recording.size());
    }
    return failure ? *failure + '\n' + session.story : Failure();
  });
}

TEST(Random, LostRecords) { ForAllStreams("recordings that lost records", CheckLostRecords); }

}  // namespace
}  // namespace sanesym::props
