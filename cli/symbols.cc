#include <unistd.h>

#include <utility>

#include "cli/commands.h"
#include "cli/io/json.h"
#include "cli/io/names.h"
#include "cli/labels.h"
#include "cli/open_image.h"
#include "cli/open_jit.h"
#include "core/base/limits.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Each row is one range: its first and last address, the symbol's type, and its name. A symbol
that resumes after a nested one has several rows; its aliases are on the first.

Examples:
  sanesym symbols ./program
  sanesym symbols --json --no-demangle libc.so.6)";

struct Row {
  uint64_t first, last;
  // Where the symbol starts.
  uint64_t start;
  std::string_view name;
  std::string_view source;
  SymbolType type = SymbolType::kFunction;
  bool size_inferred = false;
  std::vector<std::string_view> aliases;
  // Instead of a name, if the range is ambiguous.
  std::vector<std::string_view> candidates;
};

class Listing {
 public:
  Listing(NameStyle style, bool is_64_bit)
      : digits_(is_64_bit ? 16 : 8), as_json_(style.json), names_(style) {}

  Result<void> Print(const Row& row) {
    as_json_ ? PrintJson(row) : PrintText(row);
    if (bytes_left_ < 0) {
      return Fail("the listing is over the limit of {} bytes, and {} more for each name",
                  kMaxListedBytes, kMaxListedBytesPerName);
    }
    return out_.FlushIfLarge();
  }

  Result<void> Finish() { return out_.FlushTo(STDOUT_FILENO); }

 private:
  // Names may share their bytes, so a small file can hold terabytes of them.
  std::string_view Show(std::string_view name) {
    if (bytes_left_ < 0) return {};
    const std::string_view rendered = names_.Render(name);
    bytes_left_ += static_cast<int64_t>(kMaxListedBytesPerName - rendered.size());
    return rendered;
  }

  void PrintText(const Row& row) {
    const std::string_view type = Label(row.type);
    out_.Hex(row.first, digits_) << '-';
    out_.Hex(row.last, digits_) << ' ' << type << std::string_view("         ").substr(type.size());
    out_ << OrUnknown(Show(row.name));
    if (row.first != row.start) (out_ << '+').Hex(row.first - row.start);
    if (row.size_inferred) out_ << " (size inferred)";
    for (const std::string_view alias : row.aliases) out_ << " = " << Show(alias);
    if (!row.candidates.empty()) out_ << " (ambiguous)";
    for (const std::string_view name : row.candidates) out_ << " | " << Show(name);
    out_ << '\n';
  }

  void PrintJsonList(std::string_view key, std::span<const std::string_view> names) {
    json_.Key(key).BeginList();
    for (const std::string_view name : names) json_.Escaped(Show(name));
    json_.EndList();
  }

  void PrintJson(const Row& row) {
    json_.BeginObject();
    json_.Key("address").Hex(row.first);
    json_.Key("last").Hex(row.last);
    json_.Key("size").Number(row.last - row.first + 1);
    json_.Key("symbol").EscapedOrNull(Show(row.name));
    json_.Key("symbol_offset").Hex(row.first - row.start);
    json_.Key("size_inferred").Bool(row.size_inferred);
    json_.Key("type").Escaped(Label(row.type));
    json_.Key("source").Escaped(row.source);
    PrintJsonList("aliases", row.aliases);
    if (!row.candidates.empty()) PrintJsonList("candidates", row.candidates);
    json_.EndObject();
    json_.EndLine();
  }

  int digits_;
  bool as_json_;
  int64_t bytes_left_ = kMaxListedBytes;
  NameRenderer names_;
  Output out_;
  JsonWriter json_{out_};
};

struct SymbolsOptions {
  NameStyle style;
  OpenOptions open;
  JitOptions jit;
};

Result<void> ListIndex(const SymbolIndex& index, Listing&& listing) {
  for (RangeId id = 0; id < index.size(); ++id) {
    constexpr RangeId kPrefetchDistance = 16;
    if (id + kPrefetchDistance < index.size())
      __builtin_prefetch(index.spelled_name(id + kPrefetchDistance));
    const Symbol symbol = index[id];
    Row row{symbol.range.first.value, symbol.range.last.value,
            symbol.start.value,       symbol.name(),
            Label(symbol.source),     symbol.type,
            symbol.size_inferred};
    if (row.first == row.start) row.aliases = index.Aliases(id);
    SANESYM_TRY(listing.Print(row));
  }
  return listing.Finish();
}

Result<void> ListElf(const InputFile& file, const SymbolsOptions& options) {
  const Result<Image> image = OpenImage(file.path, options.open);
  SANESYM_TRY(image);
  return ListIndex(image->symbols(), Listing(options.style, image->file().elf.is_64_bit()));
}

Result<void> ListKallsyms(const InputFile& file, const SymbolsOptions& options) {
  const Result<Kallsyms> list = OpenKallsyms(file);
  SANESYM_TRY(list);
  return ListIndex(list->symbols(), Listing(options.style, list->is_64_bit()));
}

Result<void> ListJitDump(const InputFile& file, const SymbolsOptions& options) {
  const Result<JitDump> dump = OpenJitDump(file, options.jit);
  SANESYM_TRY(dump);
  Listing listing(options.style, dump->is_64_bit());
  for (const auto [first, last, claim] : dump->timeline().Snapshot(options.jit.moment())) {
    SANESYM_TRY(
        listing.Print({first.value, last.value, dump->timeline().claims()[claim].first.value,
                       dump->FunctionOf(claim)->name, "jitdump"}));
  }
  return listing.Finish();
}

Result<void> ListPerfMap(const InputFile& file, const SymbolsOptions& options) {
  const Result<PerfMap> map = OpenPerfMap(file, options.jit);
  SANESYM_TRY(map);
  Listing listing(options.style, /*is_64_bit=*/true);
  for (const auto& [first, last, hit] : map->Ranges()) {
    Row row{.first = first.value, .last = last.value, .start = first.value, .source = "perf map"};
    if (hit.entry != nullptr) {
      row.start = hit.entry->start.value;
      row.name = hit.entry->name;
    } else {
      row.candidates = CandidateNames(*map, first);
    }
    SANESYM_TRY(listing.Print(row));
  }
  return listing.Finish();
}

Result<void> List(const InputFile& file, const SymbolsOptions& options) {
  switch (file.format) {
    case FileFormat::kElf:
      return ListElf(file, options);
    case FileFormat::kJitDump:
      return ListJitDump(file, options);
    case FileFormat::kKallsyms:
      return ListKallsyms(file, options);
    case FileFormat::kPerfMap:
      return ListPerfMap(file, options);
  }
  std::unreachable();
}

}  // namespace

Result<ExitStatus> RunSymbols(Words words) {
  std::string path;
  SymbolsOptions options;
  Arguments arguments("sanesym symbols", "Lists the sanitized symbol table.", kExamples);
  arguments.Flag("--json", options.style.json, "Print one JSON object a line");
  arguments.Flag("!--no-demangle", options.style.demangle, "Show names as the file spells them");
  AddDebugSearch(arguments, options.open.debug);
  AddTimeOption(arguments, options.jit);
  arguments.Value("FILE", path, fmt::format("Either {}", kKnownFormats), Arguments::kRequired);
  if (const auto status = arguments.Parse(words)) return *status;

  const Result<InputFile> file = OpenInput(path);
  SANESYM_TRY(file);
  SANESYM_TRY(List(*file, options));
  return kDone;
}

}  // namespace sanesym::cli
