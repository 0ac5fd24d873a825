#include <algorithm>
#include <array>
#include <csignal>
#include <new>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/io/output.h"
#include "core/base/text.h"
#include "core/file/descriptor.h"

namespace sanesym::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  Result<ExitStatus> (*run)(Words);
};

constexpr auto kCommands = std::to_array<Command>({
    {"lookup", "Turn addresses or file offsets into symbols and lines", RunLookup},
    {"filter", "Add names and lines to the backtraces in a log", RunFilter},
    {"symbols", "List the sanitized symbol table", RunSymbols},
    {"check", "Report what had to be repaired in a file's symbols, and why", RunCheck},
    {"index", "Save a file's answers, so that later questions need no parsing", RunIndex},
    {"record", "Run `perf record` with the options that make a report right", RunRecord},
    {"report", "Report where the samples of a perf recording fell", RunReport},
    {"jit2elf", "Write an ELF file for each function of a jitdump", RunJit2Elf},
    {"generate", "Write an ELF file whose right answers are known", RunGenerate},
    {"verify", "Check sanesym and other symbolizers against known truth", RunVerify},
    {"addr2line", "Behave as binutils' addr2line", RunAddr2line},
    {"llvm-symbolizer", "Behave as llvm-symbolizer", RunLlvmSymbolizer},
    {"llvm-addr2line", "Behave as llvm-addr2line", RunLlvmAddr2line},
});

constexpr const char* kExamples = R"(Examples:
  sanesym lookup ./program 0x4004da
  sanesym lookup --json vmlinux < addresses.txt
  sanesym check --verbose libfoo.so

Exit status: 0 when the job was done (a miss is an answer), 1 for bad input or findings,
2 for a wrong call.)";

Result<ExitStatus> Run(std::string_view program, Words words) {
  // Links may be named like `s390x-linux-gnu-addr2line` or `llvm-symbolizer-19`.
  program = BaseName(program);
  if (program.contains("llvm-addr2line")) return RunLlvmAddr2line(words);
  if (program.contains("addr2line")) return RunAddr2line(words);
  if (program.contains("llvm-symbolizer")) return RunLlvmSymbolizer(words);

  if (!words.empty() && words.front() == "help") {
    std::vector<std::string> asked(words.begin() + 1, words.end());
    asked.emplace_back("--help");
    return Run(program, asked);
  }
  const std::string_view first = words.empty() ? std::string_view() : words.front();
  if (const auto* command = std::ranges::find(kCommands, first, &Command::name);
      command != kCommands.end()) {
    return command->run(words.subspan(1));
  }
  Arguments arguments("sanesym", "Turns addresses into the right symbols and lines.", kExamples);
  if (!first.starts_with('-')) {
    return arguments.WrongCall(words.empty() ? "name a command"
                                             : fmt::format("there is no command `{}`", first));
  }
  arguments.Version("--version", fmt::format("sanesym {}", kVersion));
  for (const Command& command : kCommands)
    arguments.Subcommand(std::string(command.name), std::string(command.summary));
  const std::optional<ExitStatus> status = arguments.Parse(words);
  return status ? *status : arguments.WrongCall("name a command");
}

}  // namespace
}  // namespace sanesym::cli

int main(int argc, char** argv) {
  using namespace sanesym::cli;
  if (argc == 0) return kWrongCall;
  // A limit on file size is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::vector<std::string> words(argv, argv + argc);
    const sanesym::Result<ExitStatus> status = Run(words.front(), std::span(words).subspan(1));
    if (status) return *status;
    Complain(status.error().message);
  } catch (const std::bad_alloc& shortage) {
    Complain(sanesym::DescribeShortage(shortage));
  }
  return kFailed;
}
