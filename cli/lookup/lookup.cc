#include <unistd.h>

#include <functional>
#include <utility>

#include "cli/commands.h"
#include "cli/io/pasted_addresses.h"
#include "cli/io/questions.h"
#include "cli/io/typed_address.h"
#include "cli/lookup/answer_printer.h"
#include "cli/open_file.h"
#include "core/module/kallsyms_module.h"
#include "core/space/kernel.h"
#include "core/space/live_process.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Addresses are hexadecimal, with or without 0x. Commas, quotes, brackets and a trailing comment
do no harm. With no ADDR they come from standard input, and each is answered as soon as no more
input is waiting.

Examples:
  sanesym lookup ./program 0x4004da
  sanesym lookup --offset libc.so.6 77980
  sanesym lookup --explain vmlinux ffffffff81000010
  sanesym lookup --time 81234567890 jit-4242.dump 7f3a5c0412e0
  sanesym lookup --pid 1234 7f3a5c277980
  sanesym lookup --kernel ffffffffa1200010
  sanesym lookup --json --no-lines ./program < addresses.txt)";

struct LookupOptions {
  std::string path;
  // Empty if they come from standard input.
  std::vector<std::string> addresses;
  AnswerStyle style;
  Query query{.lines = true};
  FileSearch search;
  std::optional<uint64_t> time;
  std::optional<uint64_t> line_bias;
  // In place of FILE.
  std::optional<uint64_t> pid;
  bool kernel = false;
  // The files of --kernel, if they are named.
  std::string vmlinux;
  std::string kallsyms;
};

// `ask` takes questions of this type, and what to do with their answers.
template <typename Question>
using Ask = std::function<void(std::span<const Question>, const TakeAnswers&)>;

template <typename Question>
class LookupResponder final : public Responder {
 public:
  LookupResponder(const Ask<Question>& ask, AnswerStyle style)
      : ask_(ask), printer_(style, answers) {}

  void Respond(const Questions& questions) override {
    uint64_t number = questions.first_number;
    for (const std::string_view line : questions.lines) {
      if (const std::optional<uint64_t> address = ParseAddress(line)) {
        pending_.emplace_back(*address);
      } else {
        TakePasted(TrimBlanks(line), questions.are_arguments, number);
      }
      ++number;
    }
    ResolvePending();
  }

 private:
  [[gnu::noinline]] void TakePasted(std::string_view typed, bool is_argument, uint64_t number) {
    if (ParsePastedAddresses(typed, pasted_) && !(is_argument && typed.empty())) {
      for (const uint64_t address : pasted_) pending_.emplace_back(address);
      return;
    }
    ResolvePending();
    Reject(typed, is_argument ? "argument" : "line", number);
  }

  void ResolvePending() {
    if (!pending_.empty())
      ask_(pending_, [&](std::span<const Answer> found) { printer_.Print(found); });
    pending_.clear();
  }

  void Reject(std::string_view typed, std::string_view noun, uint64_t number) {
    constexpr size_t kMaxQuoted = 60;
    printer_.Print(std::array{Answer{.reason = "not an address"}});
    AppendComplaint(
        fmt::format("{} {}: `{}{}` is not a hexadecimal address of at most 64 bits", noun, number,
                    typed.substr(0, kMaxQuoted), typed.size() > kMaxQuoted ? "..." : ""),
        complaints);
  }

  const Ask<Question>& ask_;
  AnswerPrinter printer_;
  std::vector<Question> pending_;
  std::vector<uint64_t> pasted_;
};

// Gives whether there were complaints.
template <typename Question>
Result<bool> AnswerFrom(const auto& source, const Symbolizer& symbolizer,
                        const LookupOptions& options, bool large_batches = false) {
  const Ask<Question> ask = [&](std::span<const Question> questions, const TakeAnswers& take) {
    symbolizer.Symbolize(source, questions, options.query, take);
  };
  return AnswerAll(
      options.addresses,
      [&] { return std::make_unique<LookupResponder<Question>>(ask, options.style); },
      large_batches);
}

Result<bool> AnswerFromFile(const Symbolizer& symbolizer, const LookupOptions& options) {
  const Result<OpenedFile> file = OpenFile(symbolizer, options.path, {}, options.line_bias);
  SANESYM_TRY(file);
  const ModuleKind kind = file->module->kind();
  if (options.style.by_offset && kind != ModuleKind::kElf)
    return Fail("{}: --offset needs an ELF file", options.path);
  std::vector<std::string> remarks = file->module->Notes();
  if (kind == ModuleKind::kPerfMap && options.time) {
    remarks.emplace_back("a perf map has no times, so --time changes nothing");
  } else if (kind != ModuleKind::kJitDump && (options.time || options.line_bias)) {
    remarks.emplace_back("only a jitdump has use for --time and --line-bias");
  }
  if (options.search.trust) remarks.emplace_back("only --kernel has use for --trust");
  PrintNote(options.path, remarks);
  return options.style.by_offset
             ? AnswerFrom<FileOffset>(*file->handle, symbolizer, options)
             : AnswerFrom<ElfAddress>(*file->handle, symbolizer, options,
                                      file->module->GainsFromOrder(options.query));
}

Result<std::unique_ptr<const AddressSpace>> OpenSpace(const Symbolizer& symbolizer,
                                                      const LookupOptions& options) {
  if (options.pid > UINT32_MAX) return Fail("there is no process {}", *options.pid);
  if (options.pid) return OpenLiveProcess(*options.pid, symbolizer.modules());
  KernelDescription kernel;
  const std::string& root = options.search.sysroot;
  if (!options.kallsyms.empty()) {
    std::vector<std::string> notes;
    kernel.modules = ModulesBeside(options.kallsyms, notes);
    PrintNote(options.kallsyms, notes);
  } else if (root.empty() || access((root + "/proc/kallsyms").c_str(), F_OK) == 0) {
    kernel = DescribeRunningKernel(root);
  } else {
    return Fail(
        "--sysroot {}: it has no proc/kallsyms to tell which kernel ran; pass --kallsyms, or "
        "--debug-dir for the running kernel's files",
        root);
  }
  kernel.vmlinux = options.vmlinux;
  kernel.kallsyms = options.kallsyms;
  return OpenKernel(std::move(kernel), symbolizer.modules());
}

Result<bool> AnswerFromSpace(const Symbolizer& symbolizer, const LookupOptions& options) {
  const auto space = OpenSpace(symbolizer, options);
  SANESYM_TRY(space);
  return AnswerFrom<RuntimeAddress>(**space, symbolizer, options);
}

// Empty if the options go together.
std::string_view Contradiction(const LookupOptions& options) {
  if (options.pid && options.kernel) return "give either --pid or --kernel";
  if (!options.kernel && !(options.vmlinux.empty() && options.kallsyms.empty())) {
    return "--vmlinux and --kallsyms need --kernel";
  }
  if (!options.pid && !options.kernel) return options.path.empty() ? "FILE is required" : "";
  if (options.style.by_offset) return "--offset needs a FILE";
  return options.time || options.line_bias ? "--time and --line-bias need a FILE" : "";
}

}  // namespace

Result<ExitStatus> RunLookup(Words words) {
  LookupOptions options;
  Arguments arguments("sanesym lookup", "Turns addresses into symbols and lines.", kExamples);
  arguments.Flag("--offset", options.style.by_offset,
                 "The questions are file offsets, not ELF addresses");
  arguments.Flag("--json", options.style.json, "Print one JSON object a line");
  arguments.Flag("--explain", options.query.explain,
                 "Show the arithmetic, the symbols that lost and the files tried");
  arguments.Flag("!--no-lines", options.query.lines, "Give no files, lines or inlined calls");
  arguments.Flag("!--no-demangle", options.query.demangle, "Show names as the file spells them");
  AddFileSearch(arguments, options.search);
  AddTimeOption(arguments, options.time);
  AddLineBiasOption(arguments, options.line_bias);
  arguments.Value("--pid", options.pid, "In place of FILE: ask about this running process");
  arguments.Flag("--kernel", options.kernel, "In place of FILE: ask about the running kernel");
  arguments.Value("--vmlinux FILE", options.vmlinux, "With --kernel: its uncompressed image");
  arguments.Value("--kallsyms FILE", options.kallsyms,
                  "With --kernel: a saved kallsyms, in place of the running kernel");
  arguments.Flag("--trust", options.search.trust,
                 "With --kernel: use the named files whatever speaks against them");
  arguments.Value("FILE", options.path, fmt::format("Either {}", kKnownFormats));
  arguments.List("ADDR", options.addresses, "Addresses as nm and objdump show them");
  if (const auto status = arguments.Parse(words)) return *status;
  if (const std::string_view wrong = Contradiction(options); !wrong.empty()) {
    return arguments.WrongCall(wrong);
  }
  if ((options.pid || options.kernel) && !options.path.empty()) {
    options.addresses.insert(options.addresses.begin(), options.path);
  }

  options.query.time = options.time.value_or(kLatest);
  options.query.aliases = options.query.file_offsets = options.style.json;

  SANESYM_TRY(CheckDirectories(options.search));
  const Symbolizer& symbolizer = LastingSymbolizer(options.search);
  const Result<bool> complained = options.pid || options.kernel
                                      ? AnswerFromSpace(symbolizer, options)
                                      : AnswerFromFile(symbolizer, options);
  SANESYM_TRY(complained);
  return *complained ? kFailed : kDone;
}

}  // namespace sanesym::cli
