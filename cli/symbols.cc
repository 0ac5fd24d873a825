#include <unistd.h>

#include "cli/commands.h"
#include "cli/io/json.h"
#include "cli/io/names.h"
#include "cli/labels.h"
#include "cli/open_image.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Each row is one range: its first and last address, the symbol's type, and its name. A symbol
that resumes after a nested one has several rows; its aliases are on the first.

Examples:
  sanesym symbols ./program
  sanesym symbols --json --no-demangle libc.so.6)";

class Listing {
 public:
  Listing(const Image& image, NameStyle style)
      : index_(image.symbols()),
        digits_(image.file().elf.is_64_bit() ? 16 : 8),
        as_json_(style.json),
        names_(style) {}

  Result<void> Print() {
    for (RangeId id = 0; id < index_.size(); ++id) {
      constexpr RangeId kPrefetchDistance = 16;
      if (id + kPrefetchDistance < index_.size())
        __builtin_prefetch(index_.spelled_name(id + kPrefetchDistance));
      const Symbol symbol = index_[id];
      const auto aliases =
          symbol.range.first == symbol.start ? index_.Aliases(id) : std::vector<std::string_view>();
      as_json_ ? PrintJson(symbol, aliases) : PrintText(symbol, aliases);
      SANESYM_TRY(out_.FlushIfLarge());
    }
    return out_.FlushTo(STDOUT_FILENO);
  }

 private:
  void PrintText(const Symbol& symbol, std::span<const std::string_view> aliases) {
    const std::string_view type = Label(symbol.type);
    out_.Hex(symbol.range.first.value, digits_) << '-';
    out_.Hex(symbol.range.last.value, digits_)
        << ' ' << type << std::string_view("         ").substr(type.size());
    out_ << names_.Render(symbol.name());
    if (symbol.range.first != symbol.start) (out_ << '+').Hex(symbol.range.first - symbol.start);
    if (symbol.size_inferred) out_ << " (size inferred)";
    for (const std::string_view alias : aliases) out_ << " = " << names_.Render(alias);
    out_ << '\n';
  }

  void PrintJson(const Symbol& symbol, std::span<const std::string_view> aliases) {
    json_.BeginObject();
    json_.Key("address").Hex(symbol.range.first.value);
    json_.Key("last").Hex(symbol.range.last.value);
    json_.Key("size").Number(symbol.range.size());
    json_.Key("symbol").Escaped(names_.Render(symbol.name()));
    json_.Key("symbol_offset").Hex(symbol.range.first - symbol.start);
    json_.Key("size_inferred").Bool(symbol.size_inferred);
    json_.Key("type").Escaped(Label(symbol.type));
    json_.Key("source").Escaped(Label(symbol.source));
    json_.Key("aliases").BeginList();
    for (const std::string_view alias : aliases) json_.Escaped(names_.Render(alias));
    json_.EndList();
    json_.EndObject();
    json_.EndLine();
  }

  const SymbolIndex& index_;
  int digits_;
  bool as_json_;
  NameRenderer names_;
  Output out_;
  JsonWriter json_{out_};
};

}  // namespace

Result<ExitStatus> RunSymbols(Words words) {
  std::string path;
  NameStyle style;
  OpenOptions options;
  Arguments arguments("sanesym symbols", "Lists the sanitized symbol table.", kExamples);
  arguments.Flag("--json", style.json, "Print one JSON object a line");
  arguments.Flag("!--no-demangle", style.demangle, "Show names as the file spells them");
  AddDebugSearch(arguments, options.debug);
  arguments.Value("FILE", path, "An ELF file", Arguments::kRequired);
  if (const auto status = arguments.Parse(words)) return *status;

  const Result<Image> image = OpenImage(path, options);
  SANESYM_TRY(image);
  SANESYM_TRY(Listing(*image, style).Print());
  return kDone;
}

}  // namespace sanesym::cli
