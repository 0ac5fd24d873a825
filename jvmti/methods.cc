#include "jvmti/methods.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace sanesym::jvmti {
namespace {

// Memory that the JVM hands out. It stays null if the call fails.
template <typename Element>
class Allocated {
 public:
  explicit Allocated(jvmtiEnv& jvm) : jvm_(jvm) {}
  Allocated(const Allocated&) = delete;
  Allocated& operator=(const Allocated&) = delete;
  ~Allocated() {
    if (data != nullptr) jvm_.Deallocate(reinterpret_cast<unsigned char*>(data));
  }

  [[nodiscard]] std::string_view text() const { return data == nullptr ? "" : data; }

  Element* data = nullptr;

 private:
  jvmtiEnv& jvm_;
};

// The reference is freed when the event's callback returns.
jclass ClassOf(jvmtiEnv& jvm, jmethodID method) {
  jclass owner = nullptr;
  jvm.GetMethodDeclaringClass(method, &owner);
  return owner;
}

std::string_view PrimitiveName(char letter) {
  constexpr std::string_view kLetters = "BCDFIJSZ";
  constexpr std::string_view kNames[] = {"byte", "char", "double", "float",
                                         "int",  "long", "short",  "boolean"};
  const size_t place = kLetters.find(letter);
  return place == kLetters.npos ? "?" : kNames[place];
}

// Takes one type off a descriptor such as `[ILjava/lang/String;`, and spells it as Java does.
void AppendType(std::string_view& descriptor, std::string& out) {
  const size_t dimensions = std::min(descriptor.find_first_not_of('['), descriptor.size());
  descriptor.remove_prefix(dimensions);
  size_t length = 1;
  if (descriptor.starts_with('L')) {
    const std::string_view name = descriptor.substr(1, descriptor.find(';') - 1);
    // The one dot in a hidden class's descriptor is a slash in its name.
    for (const char c : name) out += c == '/' ? '.' : (c == '.' ? '/' : c);
    length = name.size() + 2;
  } else {
    out += PrimitiveName(descriptor.empty() ? '\0' : descriptor.front());
  }
  descriptor.remove_prefix(std::min(length, descriptor.size()));
  for (size_t dimension = 0; dimension < dimensions; ++dimension) out += "[]";
}

std::string SourceFile(jvmtiEnv& jvm, jmethodID method) {
  const jclass owner = ClassOf(jvm, method);
  Allocated<char> file(jvm);
  if (jvm.GetSourceFileName(owner, &file.data) != JVMTI_ERROR_NONE) return {};
  Allocated<char> descriptor(jvm);
  jvm.GetClassSignature(owner, &descriptor.data, nullptr);
  const size_t slash = descriptor.text().rfind('/');
  std::string path(slash == std::string_view::npos ? "" : descriptor.text().substr(1, slash));
  return path += file.text();
}

}  // namespace

std::string MethodName(jvmtiEnv& jvm, jmethodID method) {
  Allocated<char> owner(jvm);
  Allocated<char> name(jvm);
  Allocated<char> signature(jvm);
  if (jvm.GetClassSignature(ClassOf(jvm, method), &owner.data, nullptr) != JVMTI_ERROR_NONE ||
      jvm.GetMethodName(method, &name.data, &signature.data, nullptr) != JVMTI_ERROR_NONE) {
    // The code must still be recorded, or it would keep the name of what was there before.
    return "<unloaded Java method>";
  }
  std::string out;
  std::string_view descriptor = owner.text();
  AppendType(descriptor, out);
  ((out += '.') += name.text()) += '(';
  descriptor = signature.text().substr(1);
  while (!descriptor.empty() && !descriptor.starts_with(')')) {
    if (!out.ends_with('(')) out += ", ";
    AppendType(descriptor, out);
  }
  return out += ')';
}

MethodLines::MethodLines(jvmtiEnv& jvm, Bytes code, const void* compile_info) : jvm_(jvm) {
  const auto* header = static_cast<const jvmtiCompiledMethodLoadRecordHeader*>(compile_info);
  while (header != nullptr && header->kind != JVMTI_CMLR_INLINE_INFO) header = header->next;
  if (header != nullptr)
    AddLines(code, *reinterpret_cast<const jvmtiCompiledMethodLoadInlineRecord*>(header));
}

// HotSpot's record of a PC describes the code before that PC: both compilers note an instruction's
// end, and nmethod::pc_desc_near takes the first record at or after an address. A jitdump's entry
// describes the code after its address. So each entry starts at the PC of the record before.
void MethodLines::AddLines(Bytes code, const jvmtiCompiledMethodLoadInlineRecord& record) {
  lines_.reserve(record.numpcs);
  uint32_t start = 0;
  for (const PCStackInfo& frames : std::span(record.pcinfo, record.numpcs)) {
    const uintptr_t end =
        reinterpret_cast<uintptr_t>(frames.pc) - reinterpret_cast<uintptr_t>(code.data());
    if (end <= start || end > code.size()) continue;
    SourceLine line = LineOf(frames);
    line.offset = start;
    start = end;
    // An entry without a line is needed only to end one that has a line.
    if (line.line == 0) {
      if (lines_.empty() || lines_.back().line == 0) continue;
      line.file = lines_.back().file;
    }
    lines_.push_back(line);
  }
  // The handlers and stubs that follow the last PC belong to no line.
  if (start < code.size() && !lines_.empty() && lines_.back().line != 0)
    lines_.push_back({.offset = start, .file = lines_.back().file});
}

SourceLine MethodLines::LineOf(const PCStackInfo& frames) {
  // The index of a method's prologue, which HotSpot itself counts to the first bytecode.
  constexpr jint kMethodEntry = -1;
  for (jint frame = 0; frame < frames.numstackframes; ++frame) {
    const Source& source = SourceOf(frames.methods[frame]);
    const jlocation index = frames.bcis[frame] == kMethodEntry ? 0 : frames.bcis[frame];
    const auto after =
        std::ranges::upper_bound(source.table, index, {}, &jvmtiLineNumberEntry::start_location);
    if (after != source.table.begin())
      return {.line = static_cast<uint32_t>(after[-1].line_number), .file = source.file};
  }
  return {};
}

const MethodLines::Source& MethodLines::SourceOf(jmethodID method) {
  const auto [place, is_new] = sources_.try_emplace(method);
  Source& source = place->second;
  Allocated<jvmtiLineNumberEntry> table(jvm_);
  jint size = 0;
  if (is_new && jvm_.GetLineNumberTable(method, &size, &table.data) == JVMTI_ERROR_NONE) {
    // A class file may list its lines in any order.
    source.table.assign(table.data, table.data + size);
    std::ranges::sort(source.table, {}, &jvmtiLineNumberEntry::start_location);
    source.file = SourceFile(jvm_, method);
  }
  return source;
}

}  // namespace sanesym::jvmti
