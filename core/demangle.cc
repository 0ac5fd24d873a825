#include "core/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <csetjmp>

#include "core/base/limits.h"

namespace sanesym {
namespace {

struct Sink {
  std::string& out;
  size_t limit;
  std::jmp_buf too_long;
};

// libiberty's callbacks cannot fail, so the way out of an exponential name is a jump.
void Collect(const char* text, size_t size, void* opaque) {
  Sink& sink = *static_cast<Sink*>(opaque);
  if (sink.out.size() + size > sink.limit) std::longjmp(sink.too_long, 1);
  sink.out.append(text, size);
}

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool Try(Demangler demangler, const char* name, std::string& out) {
  const size_t before = out.size();
  Sink sink{out, before + kMaxDemangledBytes};
  if (setjmp(sink.too_long) == 0) {
    if (demangler(name, DMGL_PARAMS | DMGL_ANSI, Collect, &sink) != 0) return true;
  }
  out.resize(before);
  return false;
}

}  // namespace

void AppendDemangled(std::string_view name, std::string& out) {
  if (LooksMangled(name)) {
    const std::string mangled(name.substr(0, name.find('@')));
    // Rust's older names are valid C++ names too, so Rust goes first.
    if (Try(rust_demangle_callback, mangled.c_str(), out) ||
        Try(cplus_demangle_v3_callback, mangled.c_str(), out)) {
      name.remove_prefix(mangled.size());
    }
  }
  out.append(name);
}

}  // namespace sanesym
