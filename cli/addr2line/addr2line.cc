// binutils' addr2line: its flags and its output, with our answers.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "cli/addr2line/demangle_style.h"
#include "cli/addr2line/name_request.h"
#include "cli/commands.h"
#include "cli/dropin/frames.h"
#include "cli/dropin/response_files.h"
#include "cli/io/names.h"
#include "cli/io/questions.h"
#include "cli/io/typed_address.h"
#include "cli/open_file.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(ADDR is hexadecimal, or SYMBOL+OFFSET[/SIZE]. With none, they come from standard input.
@FILE stands for the words in FILE. Long options may be cut short.

Examples:
  sanesym addr2line -fipC -e ./program 0x4004da
  ln -s /usr/bin/sanesym ~/bin/addr2line && perf report --sort srcline)";

struct Options {
  std::string path = "a.out";
  std::string section;
  std::vector<std::string> addresses;
  bool print_address = false;
  DemangleStyle demangle = DemangleStyle::kNone;
  bool functions = false;
  bool inlines = false;
  bool pretty = false;
  bool base_names = false;
  FileSearch search;
};

class Addr2lineResponder final : public Responder {
 public:
  Addr2lineResponder(const Symbolizer& symbolizer, const OpenedFile& file,
                     const ElfSection* section, const Options& options)
      : symbolizer_(symbolizer),
        handle_(*file.handle),
        file_(static_cast<const ElfModule&>(*file.module).elf()),
        section_(section),
        options_(options) {}

  void Respond(const Questions& questions) override {
    module_ = handle_.As<ElfModule>();
    asked_.clear();
    addresses_.clear();
    for (const std::string_view line : questions.lines) {
      // What is no address is echoed as 0, like binutils does, but is not looked up there.
      const Question question = Parse(TrimBlanks(line)).value_or(Question{.overlay = overlay_});
      if (question.overlay != overlay_) AnswerAsked();
      overlay_ = question.overlay;
      asked_.push_back(question.echoed);
      addresses_.push_back(question.address);
    }
    AnswerAsked();
  }

 private:
  struct Question {
    uint64_t echoed = 0;
    ElfAddress address = kNowhere;
    const ElfSection* overlay = nullptr;
  };

  void AnswerAsked() {
    auto asked = asked_.begin();
    const Query query{.demangle = options_.demangle == DemangleStyle::kAuto,
                      .lines = true,
                      .max_candidates = 0,
                      .overlay = overlay_};
    symbolizer_.Symbolize(handle_, addresses_, query, [&](std::span<const Answer> found) {
      for (const Answer& answer : found) {
        WarnOnceOfDamagedIndex(answer, module_.get());
        FramesOf(answer, module_.get(), frames_);
        escape_.SkipChecks(HasPlainText(found) && !IsOneLanguage(options_.demangle));
        Print(*asked++, answer);
        answers.EndAnswer();
      }
    });
    asked_.clear();
    addresses_.clear();
  }

  [[nodiscard]] std::optional<Question> Parse(std::string_view typed) const {
    if (const auto asked = ParseBareAddress(typed)) return ForNumber(*asked);
    if (const auto request = ParseNameRequest(typed))
      return request->name.empty() ? ForNumber(request->offset) : ForName(*request);
    // An x86 kernel prints the code segment's selector first.
    if (typed.starts_with("00") && typed.find(':') == 4 && typed.find_first_of(" \t") != 5 &&
        typed.size() > 5) {
      typed.remove_prefix(5);
    }
    // Like binutils, take the `4004da` of a pasted `4004da: push %rbp` or `4004dah,`.
    const bool is_number = !typed.empty() && IsDigit(typed[0]);
    const size_t end =
        is_number ? typed.find_first_not_of("0123456789abcdefABCDEF", HasHexPrefix(typed) ? 2 : 0)
                  : typed.find_first_of(" \t:,");
    if (const auto asked = ParseAddress(typed.substr(0, end))) return ForNumber(*asked);
    if (typed.empty() || typed == kPerfsComma) return std::nullopt;
    return ForName({typed});
  }

  [[nodiscard]] Question ForNumber(uint64_t asked) const { return {asked, Place(asked), section_}; }

  [[nodiscard]] std::optional<Question> ForName(NameRequest request) const {
    request.section = section_;
    const std::optional<NamedPlace> place = module_ ? module_->Find(request) : std::nullopt;
    if (!place) return std::nullopt;
    const uint64_t byte = section_ == nullptr ? module_->ToSectionRelative(place->byte)
                                              : place->byte - section_->address;
    return Question{byte + (place->address - place->byte), place->byte, place->overlay};
  }

  [[nodiscard]] ElfAddress Place(uint64_t asked) const {
    if (section_ == nullptr) return AddressMeantBy(asked, module_.get());
    return section_->extent && asked < section_->size ? section_->address + asked : kNowhere;
  }

  void Print(uint64_t asked, const Answer& answer) {
    if (options_.print_address) {
      answers.Hex(asked & file_.max_address(), file_.is_64_bit() ? 16 : 8)
          << (options_.pretty ? ": " : "\n");
    }
    if (frames_.empty()) {
      if (options_.functions) answers << (options_.pretty ? "?? " : "??\n");
      answers << "??:0\n";
      return;
    }
    // perf takes `??:?` for a place and shows it. Only `??:0` makes it show the symbol instead.
    if (answer.frames.empty() && answer.name.ends_with("@plt")) {
      PrintFunction(answer.name);
      answers << "??:0\n";
      return;
    }
    PrintFrame(frames_.front());
    if (!options_.inlines) return;
    for (const Frame& caller : std::span(frames_).subspan(1)) {
      if (options_.pretty) answers << " (inlined by) ";
      PrintFrame(caller);
    }
  }

  void PrintFunction(std::string_view name) {
    if (!options_.functions) return;
    if (IsOneLanguage(options_.demangle)) name = DemangleAs(options_.demangle, name, demangled_);
    answers << OrUnknown(escape_(name)) << (options_.pretty ? " at " : "\n");
  }

  void PrintFrame(const Frame& frame) {
    PrintFunction(frame.function);
    answers << OrUnknown(escape_(options_.base_names ? BaseName(frame.file) : frame.file)) << ':';
    if (frame.line == 0) {
      answers << '?';
    } else {
      answers.Decimal(frame.line);
      if (frame.discriminator != 0)
        (answers << " (discriminator ").Decimal(frame.discriminator) << ')';
    }
    answers << '\n';
  }

  const Symbolizer& symbolizer_;
  const ModuleHandle& handle_;
  const ElfFile& file_;
  const ElfSection* section_;
  const Options& options_;
  std::shared_ptr<const ElfModule> module_;
  Escaper escape_;
  // The questions that wait for their answers, all of one overlay.
  const ElfSection* overlay_ = nullptr;
  std::vector<uint64_t> asked_;
  std::vector<ElfAddress> addresses_;
  std::vector<Frame> frames_;
  std::string demangled_;
};

// getopt_long takes any start of an option, and binutils' all begin with different letters. Our own
// must be spelled out, or they would make such starts ambiguous.
void SpellOut(std::string& word) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"--addresses", "--basenames", "--demangle", "--exe", "--functions", "--help", "--inlines",
       "--no-recurse-limit", "--no-recursion-limit", "--pretty-print", "--recurse-limit",
       "--recursion-limit", "--section", "--target", "--version"});
  const std::string start = word.substr(0, word.find('='));
  const auto fits = [&](std::string_view name) { return name.starts_with(start); };
  const auto* first = std::ranges::find_if(kNames, fits);
  if (start.size() > 2 && first != kNames.end()) word.replace(0, start.size(), *first);
}

// CLI11 has no values that may be left out.
std::vector<std::string> ToUsualSpelling(std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word == "--") break;
    SpellOut(word);
    if (word.starts_with("--demangle=")) word.insert(word.find('='), "-as");
  }
  return words;
}

}  // namespace

Result<ExitStatus> RunAddr2line(Words words) {
  Options options;
  bool ignored = false;
  bool demangle = false;
  std::string style;
  std::string target;
  Arguments arguments("sanesym addr2line", "Behaves as binutils' addr2line.", kExamples);
  arguments.Flag("-a,--addresses", options.print_address, "Print each address before its answer");
  arguments.Flag("-C,--demangle", demangle, "Demangle C++, Rust and D names");
  arguments.Choice("--demangle-as", style, DemangleStyleNames(), "Also as --demangle=STYLE");
  arguments.Value("-e,--exe FILE", options.path, "The ELF file (default: a.out)");
  arguments.Flag("-f,--functions", options.functions, "Print function names");
  arguments.Flag("-i,--inlines", options.inlines, "Print the callers of inlined functions");
  arguments.Value("-j,--section NAME", options.section,
                  "Addresses count from the start of this section");
  arguments.Flag("-p,--pretty-print", options.pretty, "Print one line for each frame");
  arguments.Flag("-s,--basenames", options.base_names, "Leave out directories");
  arguments.Value("-b,--target NAME", target, "Ignored: the file tells its format");
  arguments.Flag("-r,-R,--recurse-limit,--no-recurse-limit,--recursion-limit,--no-recursion-limit",
                 ignored, "Ignored");
  AddFileSearch(arguments, options.search);
  arguments.Version("-v,-V,--version", fmt::format("sanesym {}, as GNU addr2line", kVersion));
  arguments.List("ADDR", options.addresses, "Addresses");
  Result<std::vector<std::string>> expanded = ExpandResponseFiles(words);
  SANESYM_TRY(expanded);
  if (const auto status = arguments.Parse(ToUsualSpelling(std::move(*expanded)))) return *status;
  if (demangle) options.demangle = DemangleStyle::kAuto;
  if (!style.empty()) options.demangle = DemangleStyleNamed(style);

  SANESYM_TRY(CheckDirectories(options.search));
  const Symbolizer& symbolizer = LastingSymbolizer(options.search);
  const Result<OpenedFile> file = OpenFile(symbolizer, options.path, ModuleKind::kElf);
  SANESYM_TRY(file);
  const ElfSection* section = nullptr;
  if (!options.section.empty()) {
    section = static_cast<const ElfModule&>(*file->module).elf().FindSection(options.section);
    if (section == nullptr)
      return Fail("{}: there is no section {}", options.path, options.section);
  }
  SANESYM_TRY(AnswerAll(
      options.addresses,
      [&] { return std::make_unique<Addr2lineResponder>(symbolizer, *file, section, options); },
      file->module->GainsFromOrder({.lines = true})));
  return kDone;
}

}  // namespace sanesym::cli
