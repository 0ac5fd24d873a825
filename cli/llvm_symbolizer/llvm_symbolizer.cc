// llvm-symbolizer and llvm-addr2line: their requests, with our answers.
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "cli/commands.h"
#include "cli/dropin/frames.h"
#include "cli/io/questions.h"
#include "cli/llvm_symbolizer/llvm_files.h"
#include "cli/llvm_symbolizer/llvm_options.h"
#include "cli/llvm_symbolizer/llvm_printer.h"
#include "cli/llvm_symbolizer/markup_filter.h"
#include "cli/llvm_symbolizer/source_context.h"
#include "cli/open_file.h"
#include "core/base/text.h"

namespace sanesym::cli {
namespace {

// How far --skip-line-zero looks back.
constexpr uint64_t kMaxSkippedBytes = 4096;

// Whether both are in the same function, reached by the same inlined calls.
bool AreInOneCall(std::span<const Frame> a, std::span<const Frame> b) {
  const auto call = [](const Frame& f) { return std::tie(f.function, f.file, f.line, f.column); };
  return a.size() == b.size() && a.front().function == b.front().function &&
         std::ranges::equal(a.subspan(1), b.subspan(1), {}, call, call);
}

std::string_view Below(std::string_view directory, std::string_view path) {
  if (directory.empty() || !path.starts_with(directory)) return path;
  const std::string_view rest = path.substr(directory.size());
  if (directory.ends_with('/')) return rest;
  return rest.starts_with('/') ? rest.substr(1) : path;
}

class LlvmResponder final : public Responder {
 public:
  LlvmResponder(LlvmFiles& files, const LlvmOptions& options)
      : files_(files), options_(options), printer_(options.style, answers) {}

  void Respond(const Questions& questions) override {
    const bool by_id = !options_.build_id.empty();
    const LlvmRequestRules rules{by_id ? options_.build_id : options_.path, by_id,
                                 options_.as_addr2line};
    requests_.clear();
    for (const std::string_view line : questions.lines) {
      const LlvmRequest& request = requests_.emplace_back(ParseLlvmRequest(line, rules));
      if (!request.fault.empty())
        options_.AppendError(fmt::format("'{}': {}", TrimBlanks(line), request.fault), complaints);
    }
    if (questions.are_arguments) printer_.BeginList();
    for (std::span<LlvmRequest> rest = requests_; !rest.empty();) {
      const LlvmRequest& first = rest.front();
      const auto other = std::ranges::find_if(rest.subspan(1), [&](const LlvmRequest& request) {
        return !request.address || !first.address || request.kind != first.kind ||
               request.is_build_id != first.is_build_id || request.path != first.path;
      });
      RespondToAlike({rest.begin(), other});
      rest = {other, rest.end()};
    }
    printer_.EndList();
  }

 private:
  // One request, or several addresses of one kind in one file.
  void RespondToAlike(std::span<LlvmRequest> requests) {
    LlvmRequest& first = requests.front();
    // perf knows llvm-addr2line's end of an answer only in binutils' form.
    if (first.name == kPerfsComma && options_.as_addr2line) return PrintUnknown({.address = 0});
    if (!first.address && first.name.empty()) return PrintUnknown(first);
    const LlvmFiles::File& file = files_.Get(first.path, first.is_build_id);
    if (first.is_build_id) {
      for (LlvmRequest& request : requests) request.path = file.name;
    }
    if (!file.handle) {
      for (const LlvmRequest& request : requests) PrintFailure(request, file.handle.error());
      return;
    }
    handle_ = file.handle->get();
    module_ = handle_->As<ElfModule>();
    first.address ? RespondToAddresses(requests) : RespondToName(first);
    module_ = nullptr;
  }

  void PrintFailure(const LlvmRequest& request, const Error& error) {
    if (options_.style.form == LlvmStyle::kJson)
      return printer_.PrintJsonError(request, error.message);
    options_.AppendError(fmt::format("'{}': {}", request.path, error.message), complaints);
    PrintUnknown(request);
  }

  void PrintUnknown(const LlvmRequest& request) { Print(request, {.miss = Miss::kNoFile}); }

  [[nodiscard]] Query QueryFor(LlvmRequest::Kind kind) const {
    const LlvmStyle& style = options_.style;
    return {
        .demangle = options_.demangle,
        .lines = kind == LlvmRequest::kCode,
        .declarations = options_.short_names || style.verbose || style.form == LlvmStyle::kJson};
  }

  void RespondToAddresses(std::span<const LlvmRequest> requests) {
    addresses_.clear();
    for (const LlvmRequest& request : requests) {
      addresses_.push_back(
          *request.address == UINT64_MAX
              ? kNowhere
              : AddressMeantBy(*request.address - options_.adjust_vma.value_or(0), module_.get()));
    }
    auto request = requests.begin();
    files_.symbolizer().Symbolize(*handle_, addresses_, QueryFor(request->kind),
                                  [&](std::span<const Answer> found) {
                                    for (const Answer& answer : found) Print(*request++, answer);
                                  });
  }

  // CODE lists each place of the name. The other kinds have room for one.
  void RespondToName(const LlvmRequest& request) {
    std::vector<NamedPlace> places;
    if (module_ != nullptr) places = module_->FindAll({request.name, request.offset});
    const bool is_code = request.kind == LlvmRequest::kCode;
    if (!is_code && places.size() != 1) return PrintUnknown(request);
    if (is_code) printer_.BeginPlaces(request);
    Query query = QueryFor(request.kind);
    for (const NamedPlace& place : places) {
      query.overlay = place.overlay;
      files_.symbolizer().Symbolize(
          *handle_, {&place.byte, 1}, query, [&](std::span<const Answer> found) {
            if (!is_code) return Print(request, found.front());
            printer_.PrintPlace(PlaceOf(found.front(), /*inlines=*/false));
            answers.EndAnswer();
          });
    }
    if (is_code) printer_.EndPlaces(request, !places.empty());
  }

  void Print(const LlvmRequest& request, const Answer& answer) {
    WarnOnceOfDamagedIndex(answer, module_.get());
    if (request.kind == LlvmRequest::kCode)
      return printer_.PrintCode(request, PlaceOf(answer, options_.inlines));
    printer_.SkipChecks(false);
    if (request.kind == LlvmRequest::kData) return PrintData(request, answer);
    const bool is_there = module_ != nullptr && answer.address && answer.address != kNowhere;
    if (is_there && module_->is_only_index()) {
      options_.AppendError(fmt::format("'{}': a saved index keeps no variables", request.path),
                           complaints);
    }
    printer_.PrintLocals(request,
                         is_there ? module_->LocalsAt(*answer.address) : std::vector<Variable>());
  }

  void PrintData(const LlvmRequest& request, const Answer& answer) {
    if (module_ == nullptr || !HasSymbol(answer)) return printer_.PrintData(request, {}, 0);
    const ElfAddress start = SymbolStart(answer);
    Variable variable;
    // The line costs a reading of all debug data, and JSON has no place for it.
    if (options_.style.form != LlvmStyle::kJson) {
      variable = module_->VariableAt(start).value_or(Variable());
      if (variable.file.empty()) variable = {.file = module_->FileOfSymbolAt(start)};
    }
    variable.name = answer.name;
    variable.size = answer.symbol_size;
    printer_.PrintData(request, variable, module_->ToSectionRelative(start));
  }

  // Valid until the next call.
  LlvmPlace PlaceOf(const Answer& answer, bool inlines) {
    LlvmPlace place;
    frames_.clear();
    if (module_ != nullptr) FramesOf(answer, module_.get(), frames_);
    if (frames_.empty()) return {.frames = {&frames_.emplace_back(), 1}};
    const bool has_lines = !answer.frames.empty();
    if (options_.skip_line_zero && has_lines && frames_.front().line == 0)
      place.is_approximate = TakeEarlierLine(answer, frames_.front());
    if (HasSymbol(answer)) ShowCopyByItsName(answer, frames_.back());
    for (Frame& frame : frames_) {
      if (frame.start) frame.start = ElfAddress(module_->ToSectionRelative(*frame.start));
      if (options_.short_names && !frame.name.empty()) frame.function = frame.name;
    }
    // LLVM's manual has this style show the outermost function with the innermost line. That
    // takes debug data which says that the one holds the other.
    if (!inlines && options_.style.form != LlvmStyle::kGnu && options_.style.functions &&
        !options_.short_names && frames_.size() == answer.frames.size()) {
      frames_.front().function = frames_.back().function;
      frames_.front().start = frames_.back().start;
    }
    if (!inlines) frames_.resize(1);
    if (has_lines && options_.context_lines > 0) place.contexts = ReadContexts(*answer.address);
    if (has_lines && options_.relative_names) MakePathsRelative(*answer.address);
    place.frames = frames_;
    printer_.SkipChecks(HasPlainText({&answer, 1}));
    return place;
  }

  // Takes no line of another function, be it inlined or the one before.
  bool TakeEarlierLine(const Answer& answer, Frame& innermost) const {
    const ElfAddress address = *answer.address;
    const uint64_t reach =
        std::min(kMaxSkippedBytes, answer.miss ? address.value : answer.symbol_offset);
    bool is_over = false;
    std::vector<ElfAddress> earlier;
    for (uint64_t back = 1; back <= reach && !is_over;) {
      for (earlier.clear(); back <= reach && earlier.size() < Module::kMaxBlock; ++back)
        earlier.push_back(address - back);
      files_.symbolizer().Symbolize(
          *handle_, earlier, QueryFor(LlvmRequest::kCode), [&](std::span<const Answer> found) {
            for (const Answer& other : found) {
              is_over |= other.frames.empty() || other.name != answer.name || innermost.line != 0;
              if (is_over || !AreInOneCall(answer.frames, other.frames)) continue;
              const Frame& frame = other.frames.front();
              if (frame.line == 0) continue;
              std::tie(innermost.file, innermost.line, innermost.column, innermost.discriminator) =
                  std::tie(frame.file, frame.line, frame.column, frame.discriminator);
            }
          });
    }
    return innermost.line != 0;
  }

  std::span<const std::string> ReadContexts(ElfAddress address) {
    contexts_.clear();
    for (const Frame& frame : frames_) {
      const std::string_view text = module_->SourceFileAt(address, frame.file).text;
      contexts_.push_back(text.empty()
                              ? LinesOfFileAround(std::string(frame.file), options_.search.sysroot,
                                                  frame.line, *options_.context_lines)
                              : LinesAround(text, frame.line, *options_.context_lines));
    }
    return contexts_;
  }

  void MakePathsRelative(ElfAddress address) {
    const std::string_view directory = module_->SourceFileAt(address, {}).compilation_directory;
    for (Frame& frame : frames_) {
      frame.file = Below(directory, frame.file);
      frame.declaration_file = Below(directory, frame.declaration_file);
    }
  }

  LlvmFiles& files_;
  const LlvmOptions& options_;
  LlvmPrinter printer_;
  // The file that is being asked. The module is null if that has changed.
  const ModuleHandle* handle_ = nullptr;
  std::shared_ptr<const ElfModule> module_;
  std::vector<LlvmRequest> requests_;
  std::vector<ElfAddress> addresses_;
  std::vector<Frame> frames_;
  std::vector<std::string> contexts_;
};

// For the file of --obj.
Result<ExitStatus> RefuseFile(const LlvmOptions& options, const Error& error) {
  if (options.style.form != LlvmStyle::kJson)
    return options.Report(fmt::format("'{}': {}", options.path, error.message), kFailed);
  Output out;
  LlvmPrinter(options.style, out)
      .PrintJsonError({.path = options.path, .address = 0}, error.message);
  SANESYM_TRY(out.FlushTo(STDOUT_FILENO));
  return kFailed;
}

Result<ExitStatus> Run(Words words, bool as_addr2line) {
  LlvmOptions options(as_addr2line);
  if (const auto status = options.Parse(words)) return *status;
  SANESYM_TRY(CheckDirectories(options.search));
  if (const std::string& dwp = options.search.dwp; !dwp.empty()) {
    if (const Result<OpenedElf> package = OpenElf(dwp); !package)
      return options.Report(fmt::format("'{}': {}", dwp, package.error().message), kFailed);
  }
  LlvmFiles files(LastingSymbolizer(options.search));
  if (options.filter_markup) {
    SANESYM_TRY(FilterMarkup(files, options.demangle, options.has_colours));
    return kDone;
  }
  bool large_batches = false;
  if (!options.path.empty()) {
    const LlvmFiles::File& file = files.Get(options.path, /*is_build_id=*/false);
    if (!file.handle) return RefuseFile(options, file.handle.error());
    const std::shared_ptr<const Module> module = (*file.handle)->Get();
    large_batches = module != nullptr && module->GainsFromOrder({.lines = true});
  }
  SANESYM_TRY(AnswerAll(
      options.requests, [&] { return std::make_unique<LlvmResponder>(files, options); },
      large_batches));
  return kDone;
}

}  // namespace

Result<ExitStatus> RunLlvmSymbolizer(Words words) { return Run(words, /*as_addr2line=*/false); }
Result<ExitStatus> RunLlvmAddr2line(Words words) { return Run(words, /*as_addr2line=*/true); }

}  // namespace sanesym::cli
