#include "cli/lookup/reply.h"

#include "cli/io/escape.h"

namespace sanesym::cli {

void ReplyPrinter::Name(const JitCode& code, RuntimeAddress address, Reply& reply, Frame* frame) {
  // It was never linked, so the address that it ran at is the only one that it has.
  reply.address = ElfAddress(address.value);
  reply.symbol = names_.RenderOnce(code.name);
  reply.symbol_offset = address - code.start;
  reply.symbol_size = code.size;
  if (code.name.empty()) reply.reason = JitCode::kUnnamed;
  if (frame != nullptr && code.line != nullptr) reply.frames = {&(*frame = code.frame()), 1};
}

void ReplyPrinter::PrintText(const Reply& reply) {
  if (reply.runtime) {
    (out_ << "runtime ").Hex(reply.runtime->value) << (reply.address ? " address " : " ");
  }
  if (style_.by_offset && reply.offset) {
    (out_ << "offset ").Hex(reply.offset->value) << (reply.address ? " address " : " ");
  }
  if (!reply.symbol.empty()) {
    PrintSymbol(*reply.address, reply.symbol, reply.symbol_offset);
    if (reply.size_inferred) out_ << " (size inferred)";
  } else {
    if (reply.address) out_.Hex(reply.address->value) << ' ';
    out_ << "?? (" << reply.reason << ')';
    if (reply.function) {
      (out_ << " in the function at ").Hex(reply.function->first.value) << '-';
      out_.Hex(reply.function->last.value);
    }
  }
  if (!reply.object.empty()) out_ << " in " << names_.RenderPath(reply.object);
  if (style_.by_offset && reply.in_file == false) out_ << " (zero-filled, not in the file)";
  out_ << '\n';
  for (const std::string_view name : reply.candidates)
    out_ << "  candidate " << names_.RenderOnce(name) << '\n';
  if (!reply.frames.empty()) PrintFrames(reply.frames);
  for (const std::string& line : reply.explanation) {
    AppendLine(line, out_ << "  # ");
  }
}

void ReplyPrinter::PrintFrames(std::span<const Frame> frames) {
  for (const Frame& frame : frames) {
    out_ << (&frame == frames.data() ? "  " : "  inlined in ");
    out_ << OrUnknown(names_.RenderOnce(frame.function)) << " at "
         << OrUnknown(names_.RenderPath(frame.file));
    if (frame.line != 0) (out_ << ':').Decimal(frame.line);
    if (frame.line != 0 && frame.column != 0) (out_ << ':').Decimal(frame.column);
    out_ << '\n';
  }
}

void ReplyPrinter::PrintJson(const Reply& reply) {
  const bool hit = !reply.symbol.empty();
  json_.BeginObject();
  if (reply.runtime) json_.Key("runtime_address").Hex(reply.runtime->value);
  if (reply.runtime || !reply.object.empty()) {
    json_.Key("dso").EscapedOrNull(names_.RenderPath(reply.object));
  }
  json_.Key("address").Hex(reply.address);
  json_.Key("file_offset").Hex(reply.offset);
  json_.Key("in_file").Bool(reply.in_file);
  json_.Key("symbol").EscapedOrNull(reply.symbol);
  json_.Key("symbol_offset");
  hit ? json_.Hex(reply.symbol_offset) : json_.Null();
  json_.Key("symbol_size").NumberOrNull(reply.symbol_size);
  json_.Key("size_inferred").Bool(hit ? std::optional(reply.size_inferred) : std::nullopt);
  json_.Key("aliases").BeginList();
  for (const std::string_view alias : reply.aliases) json_.Escaped(names_.RenderOnce(alias));
  json_.EndList();
  json_.Key("reason").EscapedOrNull(reply.reason);
  if (reply.function) {
    json_.Key("function_start").Hex(reply.function->first.value);
    json_.Key("function_size").Number(reply.function->size());
  }
  if (!reply.candidates.empty()) {
    json_.Key("candidates").BeginList();
    for (const std::string_view name : reply.candidates) json_.Escaped(names_.RenderOnce(name));
    json_.EndList();
  }
  json_.Key("frames").BeginList();
  for (const Frame& frame : reply.frames) {
    json_.BeginObject();
    json_.Key("function").EscapedOrNull(names_.RenderOnce(frame.function));
    json_.Key("file").EscapedOrNull(names_.RenderPath(frame.file));
    json_.Key("line").NumberOrNull(frame.line);
    json_.Key("column").NumberOrNull(frame.column);
    json_.EndObject();
  }
  json_.EndList();
  if (!reply.explanation.empty()) {
    json_.Key("explanation").BeginList();
    for (const std::string& line : reply.explanation) json_.Text(line);
    json_.EndList();
  }
  json_.EndObject();
  json_.EndLine();
}

}  // namespace sanesym::cli
