#include "cli/llvm_symbolizer/markup_filter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "cli/dropin/frames.h"
#include "cli/filter/markup.h"
#include "cli/io/build_id.h"
#include "cli/io/input.h"
#include "cli/llvm_symbolizer/markup_colours.h"
#include "core/demangle/demangle.h"

namespace sanesym::cli {
namespace {

std::string_view OrInvalid(std::string_view text) { return text.empty() ? "<invalid>" : text; }

class MarkupFilter {
 public:
  MarkupFilter(LlvmFiles& files, bool demangle, bool has_colours)
      : files_(files), demangle_(demangle), colours_(out_, has_colours) {}

  // With its line feed. Of a line with a contextual element, only what comes before may be shown.
  void TakeLine(std::string_view line) {
    line_ = line;
    ending_ = line.ends_with("\r\n") ? "\r\n" : "\n";
    colours_.Reset();
    const std::vector<MarkupNode> nodes = SplitMarkup(line);
    const auto context = std::ranges::find_if(nodes, &MarkupNode::is_contextual);
    if (context == nodes.end()) return BeginLine(nodes);
    TakeContext(*context, {nodes.begin(), context});
    ReportFaults();
  }

  void Finish() {
    EndSummary();
    colours_.Reset();
  }

  Result<void> Flush() {
    std::ignore = errors_.FlushTo(STDERR_FILENO);
    return out_.FlushTo(STDOUT_FILENO);
  }

 private:
  void BeginLine(std::span<const MarkupNode> nodes) {
    ReportFaults();
    EndSummary();
    for (const MarkupNode& node : nodes) {
      Print(node);
      ReportFaults();
    }
  }

  void TakeContext(const MarkupNode& element, std::span<const MarkupNode> before) {
    if (const MarkupModule* module = reader_.AddModule(element)) {
      BeginLine(before);
      BeginSummary(*module);
      out_ << "; BuildID=";
      colours_.Value(module->build_id);
    } else if (const MarkupMapping* mapping = reader_.AddMapping(element)) {
      if (summarized_ != mapping->module) {
        BeginLine(before);
        BeginSummary(*mapping->module);
        out_ << "; adds";
      }
      mappings_.push_back(*mapping);
    } else if (element.tag == "reset" && reader_.CheckFields(element, 0, 0) && !reader_.empty()) {
      BeginLine(before);
      PrintRaw(element);
      out_ << ending_;
      reader_.Reset();
    }
  }

  // A module and the mappings that follow it become one line.
  void BeginSummary(const MarkupModule& module) {
    colours_.BeginElement();
    out_ << "[[[ELF module";
    colours_.Value(fmt::format(" #{:#x} ", module.id));
    out_ << '"';
    colours_.Value(module.name);
    out_ << '"';
    summarized_ = &module;
  }

  void EndSummary() {
    if (summarized_ == nullptr) return;
    std::ranges::sort(mappings_, {}, &MarkupMapping::start);
    for (const MarkupMapping& mapping : mappings_) {
      out_ << (&mapping == mappings_.data() ? " [" : ",[");
      colours_.Value(fmt::format("{:#x}", mapping.start));
      out_ << '-';
      colours_.Value(fmt::format("{:#x}", mapping.start + mapping.size - 1));
      out_ << "](";
      colours_.Value(mapping.mode);
      out_ << ')';
    }
    out_ << "]]]" << ending_;
    colours_.EndElement();
    summarized_ = nullptr;
    mappings_.clear();
  }

  void Print(const MarkupNode& node) {
    if (node.tag.empty()) {
      colours_.Text(node.text);
    } else if (std::ranges::any_of(node.tag, [](char c) { return c < 'a' || c > 'z'; })) {
      reader_.faults.push_back({"tags must be all lowercase characters", node.tag.begin()});
    } else if (node.tag == "symbol") {
      if (!reader_.CheckFields(node, 1, 1)) return;
      std::string name;
      AppendDemangled(node.fields[0], name);
      PrintName(name);
    } else if (const std::optional<MarkupQuestion> question = reader_.ReadQuestion(node)) {
      if (!Ask(*question, node)) PrintRaw(node);
    } else if (reader_.faults.empty()) {
      out_ << node.text;
    }
  }

  void PrintName(std::string_view name) {
    colours_.BeginElement();
    AppendForTerminal(name, out_);
    colours_.EndElement();
  }

  void PrintRaw(const MarkupNode& element) {
    colours_.BeginElement();
    out_ << "[[[";
    colours_.Value(element.tag);
    for (const std::string_view field : element.fields) {
      out_ << ':';
      colours_.Value(field);
    }
    out_ << "]]]";
    colours_.EndElement();
  }

  // LLVM goes by the path in a debug directory alone. So do we for a file that states no ID.
  const ModuleHandle* Open(const MarkupModule& module) {
    const LlvmFiles::File& file = files_.Get(module.build_id, /*is_build_id=*/true);
    if (file.handle) return file.handle->get();
    const FileFinder& finder = files_.symbolizer().modules().finder();
    for (const SearchPath& path : finder.ByBuildId(ParseBuildId(module.build_id))) {
      const auto& placed = files_.Get(finder.Spell(path), /*is_build_id=*/false).handle;
      const auto elf = placed ? (*placed)->Get() : nullptr;
      if (elf != nullptr && elf->build_id().empty()) return placed->get();
    }
    ReportFaults();
    errors_ << "error: could not find build ID\n";
    return nullptr;
  }

  // False if it has printed nothing.
  bool Ask(const MarkupQuestion& question, const MarkupNode& element) {
    const uint64_t runtime = question.address - (question.is_return_address() ? 1 : 0);
    const MarkupMapping* const mapping = reader_.MappingAt(runtime);
    if (mapping == nullptr) {
      reader_.faults.push_back({"no mmap covers address", element.fields[0].begin()});
      return false;
    }
    const ModuleHandle* const handle = Open(*mapping->module);
    if (handle == nullptr) return false;
    const auto module = handle->As<ElfModule>();
    const ElfAddress address = AddressMeantBy(mapping->ToElf(runtime), module.get());
    const Query query{.demangle = demangle_, .lines = question.kind != MarkupQuestion::kData};
    bool has_printed = true;
    files_.symbolizer().Symbolize(
        *handle, std::span(&address, 1), query, [&](std::span<const Answer> answers) {
          const Answer& answer = answers.front();
          if (!query.lines) return PrintName(OrInvalid(HasSymbol(answer) ? answer.name : ""));
          std::vector<Frame> frames;
          if (module != nullptr) FramesOf(answer, module.get(), frames);
          if (HasSymbol(answer)) ShowCopyByItsName(answer, frames.back());
          if (question.kind == MarkupQuestion::kFrame)
            return PrintFrames(question.frame_number, runtime, *mapping, frames);
          has_printed = !frames.empty();
          if (has_printed) PrintCode(frames.back().function, frames.front());
        });
    return has_printed;
  }

  void PrintCode(std::string_view function, const Frame& innermost) {
    colours_.BeginElement();
    colours_.Value(OrInvalid(function));
    out_ << '[';
    colours_.Value(OrInvalid(innermost.file));
    out_ << ':';
    colours_.Value(std::to_string(innermost.line));
    out_ << ']';
    colours_.EndElement();
  }

  void PrintFrames(uint64_t number, uint64_t runtime, const MarkupMapping& mapping,
                   std::span<const Frame> frames) {
    const std::string digits = std::to_string(number);
    colours_.BeginElement();
    for (size_t index = 0; index < std::max<size_t>(frames.size(), 1); ++index) {
      const bool is_inlined = index + 1 < frames.size();
      out_ << fmt::format("{:>{}}", '#', 6 - std::min<size_t>(digits.size(), 5));
      colours_.Value(digits);
      out_ << (is_inlined ? "." : "   ");
      if (is_inlined) colours_.Value(fmt::format("{:<2}", index + 1));
      colours_.Value(fmt::format(" {:#018x} ", runtime));
      if (!frames.empty()) PrintSource(frames[index]);
      out_ << '(';
      colours_.Value(mapping.module->name);
      out_ << '+';
      colours_.Value(fmt::format("{:#x}", mapping.ToElf(runtime)));
      out_ << ')' << (is_inlined ? ending_ : "");
    }
    colours_.EndElement();
  }

  void PrintSource(const Frame& frame) {
    colours_.Value(OrInvalid(frame.function));
    out_ << ' ';
    colours_.Value(OrInvalid(frame.file));
    for (const uint32_t number : {frame.line, frame.column}) {
      out_ << ':';
      colours_.Value(std::to_string(number));
    }
    out_ << ' ';
  }

  // Each repeats the line, so a line of nothing but faults could make far more output than input.
  void ReportFaults() {
    constexpr size_t kMaxUnwritten = 1 << 20;
    for (const MarkupFault& fault : reader_.faults) {
      AppendLine(fault.message, errors_ << (fault.is_warning ? "warning: " : "error: "));
      errors_ << line_ << std::string(fault.where - line_.begin(), ' ') << "^\n";
      if (errors_.GetSize() > kMaxUnwritten) std::ignore = errors_.FlushTo(STDERR_FILENO);
    }
    reader_.faults.clear();
  }

  LlvmFiles& files_;
  bool demangle_;
  Output out_;
  Output errors_;
  MarkupColours colours_;
  MarkupReader reader_;
  std::string_view line_;
  std::string_view ending_;
  // The module whose line has been begun, and the mappings that will end it.
  const MarkupModule* summarized_ = nullptr;
  std::vector<MarkupMapping> mappings_;
};

}  // namespace

Result<void> FilterMarkup(LlvmFiles& files, bool demangle, bool has_colours) {
  MarkupFilter filter(files, demangle, has_colours);
  std::string line;
  for (std::array<char, 32 << 10> buffer;;) {
    const Result<size_t> count = ReadInput(std::span(buffer));
    SANESYM_TRY(count);
    if (*count == 0) break;
    for (const char c : std::span(buffer).first(*count)) {
      line += c;
      if (c != '\n') continue;
      filter.TakeLine(line);
      line.clear();
    }
    SANESYM_TRY(filter.Flush());
  }
  if (!line.empty()) filter.TakeLine(line += '\n');
  filter.Finish();
  return filter.Flush();
}

}  // namespace sanesym::cli
