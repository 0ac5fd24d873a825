// Asks the JVM for the names and lines of compiled methods.
#pragma once

#include <jvmti.h>
#include <jvmticmlr.h>

#include <map>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/jit/source_line.h"

namespace sanesym::jvmti {

// As in `java.util.Map$Entry.put(int[], java.lang.String)`.
std::string MethodName(jvmtiEnv& jvm, jmethodID method);

// The lines of one compiled method. Nothing is kept for the next, since a class can be redefined.
class MethodLines {
 public:
  // `compile_info` is what the CompiledMethodLoad event gives.
  MethodLines(jvmtiEnv& jvm, Bytes code, const void* compile_info);

  // At most one for each PC that the compiler recorded. They point into this.
  [[nodiscard]] const std::vector<SourceLine>& lines() const { return lines_; }

 private:
  struct Source {
    // As in `java/util/Map.java`.
    std::string file;
    // By bytecode index. Empty for a native method, or a class compiled without lines.
    std::vector<jvmtiLineNumberEntry> table;
  };

  void AddLines(Bytes code, const jvmtiCompiledMethodLoadInlineRecord& record);
  // Of the innermost of the frames that has one.
  SourceLine LineOf(const PCStackInfo& frames);
  const Source& SourceOf(jmethodID method);

  jvmtiEnv& jvm_;
  std::map<jmethodID, Source> sources_;
  std::vector<SourceLine> lines_;
};

}  // namespace sanesym::jvmti
