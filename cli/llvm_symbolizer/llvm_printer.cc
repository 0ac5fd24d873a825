#include "cli/llvm_symbolizer/llvm_printer.h"

#include "core/base/text.h"

namespace sanesym::cli {

void LlvmPrinter::BeginList() {
  in_list_ = as_json();
  if (in_list_) json_.BeginList();
}

void LlvmPrinter::EndList() {
  if (!in_list_) return;
  json_.EndList();
  json_.EndLine();
}

void LlvmPrinter::Begin(const LlvmRequest& request) {
  if (as_json()) {
    json_.BeginObject();
    if (request.address) json_.Key("Address").Hex(*request.address);
  } else if (style_.print_address && request.address) {
    out_.Hex(*request.address) << (style_.pretty ? ": " : "\n");
  }
}

void LlvmPrinter::End() {
  if (style_.form == LlvmStyle::kLlvm) out_ << '\n';
  if (as_json()) json_.EndObject();
  if (as_json() && !in_list_) json_.EndLine();
  out_.EndAnswer();
}

std::string_view LlvmPrinter::Path(std::string_view path) {
  return escape_(style_.base_names ? BaseName(path) : path);
}

// Keys are in LLVM's order, which is alphabetical.
void LlvmPrinter::PrintJsonSubject(const LlvmRequest& request) {
  json_.Key("ModuleName").Text(request.path);
  if (!request.name.empty()) json_.Key("SymName").Text(request.name);
}

void LlvmPrinter::PrintCode(const LlvmRequest& request, const LlvmPlace& place) {
  Begin(request);
  if (as_json()) {
    PrintJsonSubject(request);
    json_.Key("Symbol").BeginList();
  }
  PrintPlace(place);
  if (as_json()) json_.EndList();
  End();
}

void LlvmPrinter::BeginPlaces(const LlvmRequest& request) {
  Begin(request);
  if (as_json()) json_.Key("Loc").BeginList();
}

void LlvmPrinter::PrintPlace(const LlvmPlace& place) {
  for (size_t i = 0; i < place.frames.size(); ++i) {
    const std::string_view context =
        place.contexts.empty() ? std::string_view() : place.contexts[i];
    const bool is_approximate = place.is_approximate && i == 0;
    if (as_json()) {
      PrintJsonFrame(place.frames[i], context, is_approximate);
    } else {
      if (style_.functions && style_.pretty && i != 0) out_ << " (inlined by) ";
      PrintFrame(place.frames[i], context, is_approximate);
    }
  }
}

void LlvmPrinter::EndPlaces(const LlvmRequest& request, bool found_any) {
  if (as_json()) {
    json_.EndList();
    PrintJsonSubject(request);
  } else if (!found_any) {
    PrintFrame({}, {}, /*is_approximate=*/false);
  }
  End();
}

void LlvmPrinter::PrintFrame(const Frame& frame, std::string_view context, bool is_approximate) {
  if (style_.functions)
    out_ << OrUnknown(escape_(frame.function)) << (style_.pretty ? " at " : "\n");
  if (style_.verbose) return PrintVerboseLocation(frame, is_approximate);
  (out_ << OrUnknown(Path(frame.file)) << ':').Decimal(frame.line);
  if (style_.form == LlvmStyle::kLlvm) (out_ << ':').Decimal(frame.column);
  if (is_approximate) out_ << " (approximate)";
  if (style_.form == LlvmStyle::kGnu && frame.discriminator != 0)
    (out_ << " (discriminator ").Decimal(frame.discriminator) << ')';
  out_ << '\n';
  if (!context.empty()) PrintContext(context);
}

// Of all control characters, only tabs and line feeds pass.
void LlvmPrinter::PrintContext(std::string_view context) {
  while (!context.empty()) {
    const size_t end = context.find_first_of("\t\n");
    AppendForTerminal(context.substr(0, end), out_);
    if (end == std::string_view::npos) return;
    out_ << context[end];
    context.remove_prefix(end + 1);
  }
}

void LlvmPrinter::PrintVerboseLocation(const Frame& frame, bool is_approximate) {
  out_ << "  Filename: " << OrUnknown(Path(frame.file)) << '\n';
  if (frame.declaration_line != 0) {
    out_ << "  Function start filename: " << Path(frame.declaration_file) << '\n';
    (out_ << "  Function start line: ").Decimal(frame.declaration_line) << '\n';
  }
  if (frame.start && style_.form == LlvmStyle::kLlvm)
    (out_ << "  Function start address: ").Hex(frame.start->value) << '\n';
  (out_ << "  Line: ").Decimal(frame.line) << '\n';
  (out_ << "  Column: ").Decimal(frame.column) << '\n';
  if (frame.discriminator != 0) (out_ << "  Discriminator: ").Decimal(frame.discriminator) << '\n';
  if (is_approximate) out_ << "  Approximate: true\n";
}

[[gnu::flatten]] void LlvmPrinter::PrintJsonFrame(const Frame& frame, std::string_view context,
                                                  bool is_approximate) {
  json_.BeginObject();
  if (is_approximate) json_.Key("Approximate").Bool(true);
  json_.Key("Column").Number(frame.column);
  json_.Key("Discriminator").Number(frame.discriminator);
  json_.Key("FileName").Escaped(Path(frame.file));
  json_.Key("FunctionName").Escaped(style_.functions ? escape_(frame.function) : "");
  json_.Key("Line").Number(frame.line);
  if (!context.empty()) json_.Key("Source").Text(context);
  json_.Key("StartAddress");
  frame.start ? json_.Hex(frame.start->value) : json_.Escaped("");
  json_.Key("StartFileName").Escaped(Path(frame.declaration_file));
  json_.Key("StartLine").Number(frame.declaration_line);
  json_.EndObject();
}

void LlvmPrinter::PrintData(const LlvmRequest& request, const Variable& variable, uint64_t start) {
  Begin(request);
  if (as_json()) {
    json_.Key("Data").BeginObject();
    json_.Key("Name").Escaped(escape_(variable.name));
    json_.Key("Size").Hex(variable.size.value_or(0));
    json_.Key("Start").Hex(start);
    json_.EndObject();
    PrintJsonSubject(request);
  } else {
    (out_ << OrUnknown(escape_(variable.name)) << '\n').Decimal(start) << ' ';
    out_.Decimal(variable.size.value_or(0)) << '\n';
    if (variable.file.empty()) {
      out_ << "??:?\n";
    } else {
      (out_ << Path(variable.file) << ':').Decimal(variable.line) << '\n';
    }
  }
  End();
}

void LlvmPrinter::PrintLocals(const LlvmRequest& request, std::span<const Variable> locals) {
  Begin(request);
  if (as_json()) {
    json_.Key("Frame").BeginList();
    for (const Variable& local : locals) PrintJsonLocal(local);
    json_.EndList();
    PrintJsonSubject(request);
  } else {
    for (const Variable& local : locals) PrintLocal(local);
    if (locals.empty()) out_ << "??\n";
  }
  End();
}

void LlvmPrinter::PrintLocal(const Variable& local) {
  const auto text = [](const auto& number) { return number ? std::to_string(*number) : "??"; };
  out_ << OrUnknown(escape_(local.function)) << '\n';
  out_ << OrUnknown(escape_(local.name)) << '\n';
  (out_ << OrUnknown(Path(local.file)) << ':').Decimal(local.line) << '\n';
  out_ << text(local.frame_offset) << ' ' << text(local.size) << ' ' << text(local.tag_offset)
       << '\n';
}

void LlvmPrinter::PrintJsonLocal(const Variable& local) {
  json_.BeginObject();
  json_.Key("DeclFile").Escaped(Path(local.file));
  json_.Key("DeclLine").Number(local.line);
  if (local.frame_offset) json_.Key("FrameOffset").Signed(*local.frame_offset);
  json_.Key("FunctionName").Escaped(escape_(local.function));
  json_.Key("Name").Escaped(escape_(local.name));
  json_.Key("Size");
  local.size ? json_.Hex(*local.size) : json_.Escaped("");
  json_.Key("TagOffset");
  local.tag_offset ? json_.Hex(*local.tag_offset) : json_.Escaped("");
  json_.EndObject();
}

void LlvmPrinter::PrintJsonError(const LlvmRequest& request, std::string_view message) {
  Begin(request);
  json_.Key("Error").BeginObject();
  json_.Key("Message").Text(message);
  json_.EndObject();
  PrintJsonSubject(request);
  End();
}

}  // namespace sanesym::cli
