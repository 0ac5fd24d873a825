#include <unistd.h>

#include "cli/commands.h"
#include "cli/io/json.h"
#include "core/file/output_directory.h"
#include "corpus/choices.h"
#include "corpus/debug_image.h"
#include "corpus/debug_scenarios.h"
#include "corpus/generator.h"
#include "corpus/scenarios.h"
#include "corpus/truth.h"

namespace sanesym::cli {
namespace {

constexpr const char* kLinesSuffix = ".lines.jsonl";

constexpr const char* kExamples =
    R"(Prints a description of the image, and writes the right answers to FILE.expected.jsonl, one JSON
object for each address. The right lines go to FILE.lines.jsonl, and a debug file to FILE.debug.
With no arguments, lists the scenarios.

Examples:
  sanesym generate s390x-kernel -o kernel.elf
  sanesym generate --seed 7 --lines -o random.elf)";

void WriteProbe(JsonWriter& json, const corpus::Probe& probe) {
  json.BeginObject();
  json.Key("address").Hex(probe.address.value);
  json.Key("file_offset").Hex(probe.offset.value);
  json.Key("in_file").Bool(probe.in_file);
  json.Key("true_names").TextList(probe.true_names);
  json.Key("required_names").TextList(probe.required_names);
  json.Key("fair_guesses").TextList(probe.fair_guesses);
  json.Key("symbol_offset");
  probe.required_names.empty() ? json.Null() : json.Hex(probe.address - probe.start);
  json.Key("quirks").BeginList();
  for (const corpus::Quirk quirk : probe.quirks.List()) json.Escaped(NameOf(quirk));
  json.EndList();
  json.EndObject();
  json.EndLine();
}

void WriteProbe(JsonWriter& json, const corpus::LineProbe& probe) {
  json.BeginObject();
  json.Key("address").Hex(probe.address.value);
  json.Key("frames").BeginList();
  for (const corpus::TrueFrame& frame : probe.frames) {
    json.BeginObject();
    json.Key("function").Text(frame.function);
    json.Key("file").Text(frame.file);
    json.Key("line").Number(frame.line);
    json.Key("column").Number(frame.column);
    json.EndObject();
  }
  json.EndList();
  json.Key("under_discarded_code").Bool(probe.under_discarded_code);
  json.EndObject();
  json.EndLine();
}

Buffer JsonLines(const auto& probes) {
  Output out;
  JsonWriter json(out);
  for (const auto& probe : probes) WriteProbe(json, probe);
  return {out.view().begin(), out.view().end()};
}

struct Generated {
  Generated(const corpus::Linked& linked, const std::vector<corpus::Probe>& probes)
      : description(Describe(linked.model)),
        files{{"", linked.bytes}, {".expected.jsonl", JsonLines(probes)}} {}

  std::string description;
  // Each with what its name adds to FILE. The image is the first.
  std::vector<std::pair<const char*, Buffer>> files;
};

Result<Generated> Make(const corpus::Model& model) {
  const Result<corpus::Linked> linked = Link(model);
  SANESYM_TRY(linked);
  return Generated(*linked, Probes(*linked));
}

Result<Generated> Make(const corpus::StubModel& model) {
  const Result<corpus::ImageWithStubs> image = MakeImageWithStubs(model);
  SANESYM_TRY(image);
  return Generated(image->linked, image->probes);
}

Result<Generated> Make(corpus::DebugModel model) {
  Result<corpus::DebugPair> pair;
  if (model.separation) {
    const Result<corpus::Linked> original = LinkWhole(model);
    SANESYM_TRY(original);
    pair = Separate(*original, *model.separation);
    SANESYM_TRY(pair);
    // The answers are for the addresses of the stripped file.
    model.model.program.base += model.separation->prelink_shift;
  }
  const Result<corpus::ImageWithLines> image = MakeImageWithLines(model);
  SANESYM_TRY(image);
  Generated generated(image->whole, Probes(image->whole));
  generated.description = Describe(model);
  generated.files.emplace_back(kLinesSuffix, JsonLines(image->probes));
  if (!model.separation) return generated;
  generated.files.front().second = std::move(pair->stripped);
  generated.files.emplace_back(".debug", std::move(pair->debug));
  return generated;
}

// Unset if there is no scenario of that name.
std::optional<Result<Generated>> MakeScenario(std::string_view name) {
  if (const corpus::Scenario* scenario = corpus::FindScenario(name)) return Make(scenario->model);
  for (const corpus::DebugScenario& scenario : corpus::DebugScenarios()) {
    if (scenario.name != name) continue;
    return std::visit([](const auto& model) { return Make(model); }, scenario.model);
  }
  return std::nullopt;
}

Result<Generated> MakeRandom(Bytes stream, bool with_lines) {
  if (!with_lines) return Make(corpus::Generate(stream));
  corpus::DebugModel model = corpus::GenerateDebugModel(stream);
  // A debug link would name a file that the user did not.
  model.separation.reset();
  return Make(std::move(model));
}

Result<void> WriteFiles(const Generated& generated, const std::string& path) {
  const auto& files = generated.files;
  for (const auto& file : files) SANESYM_TRY(CheckIsReplaceable(path + file.first));
  // That of an earlier image would pass for this one's truth.
  unlink((path + kLinesSuffix).c_str());
  // The image comes last, so that it never stands without its answers.
  for (size_t index = files.size(); index-- > 0;) {
    Result<void> written = WriteFile(path + files[index].first, files[index].second);
    if (written) continue;
    while (++index < files.size()) unlink((path + files[index].first).c_str());
    return written;
  }
  return {};
}

Result<ExitStatus> Print(std::string_view text) {
  Output out;
  SANESYM_TRY((out << text).FlushTo(STDOUT_FILENO));
  return kDone;
}

std::string ScenarioList() {
  std::string text;
  const auto add = [&](const auto& scenarios) {
    for (const auto& scenario : scenarios) {
      text += fmt::format("{:<26}{}\n", scenario.name, scenario.summary);
    }
  };
  add(corpus::Scenarios());
  add(corpus::DebugScenarios());
  return text;
}

}  // namespace

Result<ExitStatus> RunGenerate(Words words) {
  std::string name;
  std::optional<uint64_t> seed;
  std::string hex;
  bool with_lines = false;
  std::string path;
  Arguments arguments("sanesym generate", "Writes an ELF file whose right answers are known.",
                      kExamples);
  arguments.Value("SCENARIO", name, "The name of a scenario");
  arguments.Value("--seed", seed, "Generate the random image with this number");
  arguments.Value("--choices HEX", hex, "Generate the image that a failed property printed");
  arguments.Flag("--lines", with_lines, "Give the image of --seed or --choices debug data");
  arguments.Value("-o,--output FILE", path, "The FILE to write");
  if (const auto status = arguments.Parse(words)) return *status;

  const int sources = !name.empty() + seed.has_value() + !hex.empty();
  if (sources == 0 && path.empty()) return Print(ScenarioList());
  if (sources != 1) return arguments.WrongCall("give one of SCENARIO, --seed and --choices");
  if (with_lines && !name.empty()) return arguments.WrongCall("a scenario takes no --lines");
  const std::optional<Result<Generated>> scenario = MakeScenario(name);
  if (!name.empty() && !scenario) {
    return arguments.WrongCall(
        fmt::format("there is no scenario `{}`; `sanesym generate` lists them", name));
  }
  if (path.empty()) return arguments.WrongCall("name the file to write with -o");
  const Result<corpus::ChoiceStream> stream =
      seed ? corpus::StreamFromSeed(*seed) : corpus::StreamFromHex(hex);
  if (!stream) return arguments.WrongCall(stream.error().message);

  const Result<Generated> generated = scenario ? *scenario : MakeRandom(*stream, with_lines);
  SANESYM_TRY(generated);
  SANESYM_TRY(WriteFiles(*generated, path));
  return Print(generated->description);
}

}  // namespace sanesym::cli
