#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/io/json.h"
#include "core/file/output_directory.h"
#include "corpus/choices.h"
#include "corpus/generator.h"
#include "corpus/scenarios.h"
#include "corpus/truth.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Prints a description of the image, and writes the right answers to FILE.expected.jsonl, one JSON
object for each address. With no arguments, lists the scenarios.

Examples:
  sanesym generate s390x-kernel -o kernel.elf
  sanesym generate --seed 7 -o random.elf)";

void WriteNames(JsonWriter& json, std::string_view key, std::span<const std::string> names) {
  json.Key(key).BeginList();
  for (const std::string& name : names) json.Text(name);
  json.EndList();
}

void WriteProbe(JsonWriter& json, const corpus::Probe& probe) {
  json.BeginObject();
  json.Key("address").Hex(probe.address.value);
  json.Key("file_offset").Hex(probe.offset.value);
  json.Key("in_file").Bool(probe.in_file);
  WriteNames(json, "true_names", probe.true_names);
  WriteNames(json, "required_names", probe.required_names);
  WriteNames(json, "fair_guesses", probe.fair_guesses);
  json.Key("symbol_offset");
  probe.required_names.empty() ? json.Null() : json.Hex(probe.address - probe.start);
  json.Key("quirks").BeginList();
  for (const corpus::Quirk quirk : probe.quirks.List()) json.Escaped(NameOf(quirk));
  json.EndList();
  json.EndObject();
  json.EndLine();
}

// Writing replaces the name, which must not happen to a device or a directory.
Result<void> CheckIsReplaceable(const std::string& path) {
  struct stat status{};
  if (path.ends_with('/') || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    return Fail("{}: not a regular file", path);
  }
  return {};
}

Result<void> WriteFiles(const corpus::Linked& linked, const std::string& path) {
  constexpr const char* kSuffix = ".expected.jsonl";
  SANESYM_TRY(CheckIsReplaceable(path));
  SANESYM_TRY(CheckIsReplaceable(path + kSuffix));
  Output answers;
  JsonWriter json(answers);
  for (const corpus::Probe& probe : Probes(linked)) WriteProbe(json, probe);

  const size_t slash = path.rfind('/');
  const std::string name = path.substr(slash + 1);
  const auto directory = OutputDirectory::Open(
      slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1)));
  SANESYM_TRY(directory);
  SANESYM_TRY(directory->Write(name + kSuffix, AsBytes(answers.view())));
  Result<void> written = directory->Write(name, linked.bytes);
  if (!written) unlink((path + kSuffix).c_str());
  return written;
}

Result<ExitStatus> Print(std::string_view text) {
  Output out;
  SANESYM_TRY((out << text).FlushTo(STDOUT_FILENO));
  return kDone;
}

std::string ScenarioList() {
  std::string text;
  for (const corpus::Scenario& scenario : corpus::Scenarios()) {
    text += fmt::format("{:<26}{}\n", scenario.name, scenario.summary);
  }
  return text;
}

}  // namespace

Result<ExitStatus> RunGenerate(Words words) {
  std::string name;
  std::optional<uint64_t> seed;
  std::string hex;
  std::string path;
  Arguments arguments("sanesym generate", "Writes an ELF file whose right answers are known.",
                      kExamples);
  arguments.Value("SCENARIO", name, "The name of a scenario");
  arguments.Value("--seed", seed, "Generate the random image with this number");
  arguments.Value("--choices", hex, "Generate the image that a failed property printed");
  arguments.Value("-o,--output", path, "The FILE to write");
  if (const auto status = arguments.Parse(words)) return *status;

  const int sources = !name.empty() + seed.has_value() + !hex.empty();
  if (sources == 0 && path.empty()) return Print(ScenarioList());
  if (sources != 1) return arguments.WrongCall("give one of SCENARIO, --seed and --choices");
  const corpus::Scenario* scenario = corpus::FindScenario(name);
  if (!name.empty() && scenario == nullptr) {
    return arguments.WrongCall(
        fmt::format("there is no scenario `{}`; `sanesym generate` lists them", name));
  }
  if (path.empty()) return arguments.WrongCall("name the file to write with -o");
  const Result<corpus::ChoiceStream> stream =
      seed ? corpus::StreamFromSeed(*seed) : corpus::StreamFromHex(hex);
  if (!stream) return arguments.WrongCall(stream.error().message);

  const Result<corpus::Linked> linked =
      Link(scenario != nullptr ? scenario->model : corpus::Generate(*stream));
  SANESYM_TRY(linked);
  SANESYM_TRY(WriteFiles(*linked, path));
  return Print(Describe(linked->model));
}

}  // namespace sanesym::cli
