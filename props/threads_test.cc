// Small and apart from the others, to be cheap to build with --config=tsan.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <latch>
#include <thread>

#include "core/module/image.h"
#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/generator.h"
#include "corpus/link.h"
#include "corpus/many_functions.h"
#include "corpus/many_rows.h"
#include "props/interface/tour.h"
#include "props/symbolized_image.h"

namespace sanesym {
namespace {

constexpr size_t kThreads = 6;

// Asks every kind of question about the start of each segment.
std::string Transcript(const props::SymbolizedImage& image) {
  constexpr uint64_t kBytes = 300;
  std::string text;
  std::vector<ElfAddress> addresses;
  for (const Segment& segment : image->layout().segments()) {
    for (uint64_t distance = 0; distance < kBytes; distance += 3) {
      const ElfAddress address = addresses.emplace_back(segment.address + distance);
      const Answer answer = image.Lookup(segment.offset + distance);
      text += fmt::format("{} {}\n", answer.name,
                          image->FunctionBounds(address).value_or(Extent{}).size());
    }
  }
  image->symbols().Prepare(addresses);
  for (const ElfAddress address : addresses) {
    if (const std::optional<Symbol> symbol = image->symbols().Find(address))
      text += fmt::format("{} {}\n", symbol->name(), image->symbols().Aliases(*symbol).size());
  }
  return text + std::to_string(image->RunAudit().value().log.size());
}

std::vector<std::string> InAllThreads(const std::function<std::string()>& work,
                                      size_t count = kThreads) {
  std::vector<std::string> transcripts(count);
  std::latch start(static_cast<ptrdiff_t>(count));
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::string& transcript : transcripts) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      transcript = work();
    });
  }
  for (std::thread& thread : threads) thread.join();
  return transcripts;
}

// The shared image is fresh, so that the threads race for whatever it reads on first use.
void ExpectThreadsToAgree(Bytes bytes) {
  constexpr int64_t kBudgetForSomeQuestions = 20'000;
  const props::SymbolizedImage shared(Image::FromBytes(bytes, kBudgetForSomeQuestions).value());
  const std::vector<std::string> transcripts = InAllThreads([&] { return Transcript(shared); });
  const std::string alone = Transcript(props::SymbolizedImage(Image::FromBytes(bytes).value()));
  for (const std::string& transcript : transcripts) EXPECT_EQ(transcript, alone);
}

TEST(Threads, AgreeOnGeneratedImages) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    ExpectThreadsToAgree(Link(corpus::Generate(corpus::StreamFromSeed(seed))).value().bytes);
  }
}

TEST(Threads, AgreeOnAnImageThatIsLoadedInParallel) {
  ExpectThreadsToAgree(corpus::ManyFunctions{.count = 20'000}.Write().value());
}

// The first batch passes over the units, and the second keeps them. Threads mix the two.
void ExpectTrueFramesInLargeBatches(const corpus::ImageWithLines& sample, size_t threads) {
  if (sample.probes.empty()) return;
  std::vector<const corpus::LineProbe*> probes(20'000);
  std::vector<ElfAddress> addresses;
  addresses.reserve(probes.size());
  uint64_t state = 1;
  for (const corpus::LineProbe*& probe : probes) {
    probe = &sample.probes[corpus::NextRandom(state) % sample.probes.size()];
    addresses.push_back(probe->address);
  }
  const Buffer bytes = corpus::PaddedToBeLarge(sample.whole.bytes);
  const props::SymbolizedImage image(Image::FromBytes(bytes).value());
  const Query query{.demangle = false, .lines = true};
  ASSERT_EQ(image.handle().Get()->GainsFromOrder(query), image->dwarf_file() != nullptr);
  const auto is_true = [](const Frame& found, const corpus::TrueFrame& truth) {
    return found.function == truth.function && found.file == truth.file &&
           found.line == truth.line && found.column == truth.column;
  };
  const auto count_right = [&] {
    size_t next = 0, right = 0;
    props::PlainSymbolizer().Symbolize(
        image.handle(), addresses, query, [&](std::span<const Answer> answers) {
          for (const Answer& answer : answers)
            right += std::ranges::equal(answer.frames, probes[next++]->frames, is_true) ? 1 : 0;
        });
    return std::to_string(right);
  };
  for (int batch = 0; batch < 2; ++batch) {
    for (const std::string& right : InAllThreads(count_right, threads))
      EXPECT_EQ(right, std::to_string(probes.size()));
  }
}

TEST(Threads, GiveTrueFramesInLargeBatches) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    ExpectTrueFramesInLargeBatches(
        corpus::GenerateImageWithLines(corpus::StreamFromSeed(seed)).value(), 1);
  }
  const corpus::ImageWithLines many_units = MakeImageWithLines(corpus::ManyRows(1'600, 1)).value();
  for (const size_t threads : {1, 3}) ExpectTrueFramesInLargeBatches(many_units, threads);
}

// Each thread also opens and frees sources of its own, and refreshes those that all are using.
TEST(Threads, AgreeOnEveryFunctionOfTheCInterface) {
  const props::Tour tour(testing::TempDir() + "/tour", 20'000);
  const std::string alone = tour.OpenAndAsk(1);
  ASSERT_FALSE(alone.contains("FAILED"));
  // With room for two files, the cache keeps dropping what other threads need.
  for (const size_t max_files : {0, 2}) {
    const sanesym_config config = tour.Config(/*threads=*/3, max_files);
    props::Tour::Objects shared;
    ASSERT_EQ(tour.Open(config, shared), "");
    const auto work = [&] {
      props::Tour::Objects own;
      const std::string opening = tour.OpenSources(shared.symbolizer, own);
      return opening + tour.Ask(shared);
    };
    for (const std::string& transcript : InAllThreads(work)) EXPECT_TRUE(transcript == alone);
  }
}

}  // namespace
}  // namespace sanesym
