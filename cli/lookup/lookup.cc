#include <utility>

#include "cli/commands.h"
#include "cli/io/questions.h"
#include "cli/io/typed_address.h"
#include "cli/lookup/resolver.h"
#include "cli/open_image.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Addresses are hexadecimal, with or without 0x. With no ADDR they come from standard input,
one a line, and each is answered as soon as no more input is waiting.

Examples:
  sanesym lookup ./program 0x4004da
  sanesym lookup --offset libc.so.6 77980
  sanesym lookup --explain vmlinux ffffffff81000010
  sanesym lookup --time 81234567890 jit-4242.dump 7f3a5c0412e0
  sanesym lookup --pid 1234 7f3a5c277980
  sanesym lookup --kernel ffffffffa1200010
  sanesym lookup --json --no-lines ./program < addresses.txt)";

class LookupResponder final : public Responder {
 public:
  LookupResponder(Resolver& resolver, ReplyStyle style)
      : resolver_(resolver), printer_(style, answers) {}

  void Respond(const Questions& questions) override {
    uint64_t number = questions.first_number;
    for (const std::string_view line : questions.lines) {
      if (const std::optional<uint64_t> address = ParseAddress(line)) {
        pending_.push_back(*address);
      } else if (const std::string_view typed = TrimBlanks(line);
                 !typed.empty() || questions.are_arguments) {
        ResolvePending();
        Reject(typed, questions.are_arguments ? "argument" : "line", number);
      }
      ++number;
    }
    ResolvePending();
  }

 private:
  void ResolvePending() {
    if (!pending_.empty()) resolver_.Resolve(pending_, printer_);
    pending_.clear();
  }

  void Reject(std::string_view typed, std::string_view noun, uint64_t number) {
    constexpr size_t kMaxQuoted = 60;
    printer_.Print({.reason = "not an address"});
    AppendComplaint(
        fmt::format("{} {}: `{}{}` is not a hexadecimal address of at most 64 bits", noun, number,
                    typed.substr(0, kMaxQuoted), typed.size() > kMaxQuoted ? "..." : ""),
        complaints);
  }

  Resolver& resolver_;
  ReplyPrinter printer_;
  std::vector<uint64_t> pending_;
};

Result<std::unique_ptr<Resolver>> OpenResolver(const LookupOptions& options) {
  if (options.pid) return OpenProcessResolver(*options.pid, options);
  if (options.kernel) return OpenKernelResolver(options);
  const Result<InputFile> file = OpenInput(options.path);
  SANESYM_TRY(file);
  if (options.style.by_offset && file->format != FileFormat::kElf)
    return Fail("{}: --offset needs an ELF file", options.path);
  const bool is_jit = file->format == FileFormat::kJitDump || file->format == FileFormat::kPerfMap;
  if (!is_jit && (options.jit.time || options.jit.line_bias))
    PrintNote(options.path, {"only a jitdump has use for --time and --line-bias"});
  switch (file->format) {
    case FileFormat::kElf:
      return OpenElfResolver(options);
    case FileFormat::kJitDump:
      return OpenJitDumpResolver(*file, options);
    case FileFormat::kKallsyms:
      return OpenKallsymsResolver(*file, options);
    case FileFormat::kPerfMap:
      return OpenPerfMapResolver(*file, options);
  }
  std::unreachable();
}

// Empty if the options go together.
std::string_view Contradiction(const LookupOptions& options) {
  if (options.pid && options.kernel) return "give either --pid or --kernel";
  if (!options.kernel && !(options.vmlinux.empty() && options.kallsyms.empty())) {
    return "--vmlinux and --kallsyms need --kernel";
  }
  if (!options.pid && !options.kernel) return options.path.empty() ? "FILE is required" : "";
  if (options.style.by_offset) return "--offset needs a FILE";
  return options.jit.time || options.jit.line_bias ? "--time and --line-bias need a FILE" : "";
}

}  // namespace

Result<ExitStatus> RunLookup(Words words) {
  LookupOptions options;
  Arguments arguments("sanesym lookup", "Turns addresses into symbols and lines.", kExamples);
  arguments.Flag("--offset", options.style.by_offset,
                 "The questions are file offsets, not ELF addresses");
  arguments.Flag("--json", options.style.names.json, "Print one JSON object a line");
  arguments.Flag("--explain", options.explain,
                 "Show the arithmetic, the symbols that lost and the files tried");
  arguments.Flag("!--no-lines", options.lines, "Give no files, lines or inlined calls");
  arguments.Flag("!--no-demangle", options.style.names.demangle,
                 "Show names as the file spells them");
  AddDebugSearch(arguments, options.debug);
  AddTimeOption(arguments, options.jit);
  AddLineBiasOption(arguments, options.jit);
  arguments.Value("--pid", options.pid, "In place of FILE: ask about this running process");
  arguments.Flag("--kernel", options.kernel, "In place of FILE: ask about the running kernel");
  arguments.Value("--vmlinux FILE", options.vmlinux, "With --kernel: its uncompressed image");
  arguments.Value("--kallsyms FILE", options.kallsyms,
                  "With --kernel: a saved kallsyms, in place of the running kernel");
  arguments.Value("FILE", options.path, fmt::format("Either {}", kKnownFormats));
  arguments.List("ADDR", options.addresses, "Addresses as nm and objdump show them");
  if (const auto status = arguments.Parse(words)) return *status;
  if (const std::string_view wrong = Contradiction(options); !wrong.empty()) {
    return arguments.WrongCall(wrong);
  }
  if ((options.pid || options.kernel) && !options.path.empty()) {
    options.addresses.insert(options.addresses.begin(), options.path);
  }

  const Result<std::unique_ptr<Resolver>> resolver = OpenResolver(options);
  SANESYM_TRY(resolver);
  const Result<bool> complained = AnswerAll(options.addresses, [&] {
    return std::make_unique<LookupResponder>(**resolver, options.style);
  });
  SANESYM_TRY(complained);
  return *complained ? kFailed : kDone;
}

}  // namespace sanesym::cli
