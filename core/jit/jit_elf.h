// Makes an ELF file of one function of a jitdump, for tools that know nothing of JIT code.
#pragma once

#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/elf/writer.h"
#include "core/jit/jit_dump.h"

namespace sanesym {

// `jitted-PID-INDEX.so`, as `perf inject` names it.
std::string JitElfName(const JitFunction& function);

// Those that have code. Of several that would share a file name, only the last.
std::vector<const JitFunction*> FunctionsWithFiles(const JitDump& dump);

// A shared object for the dump's machine. Its code lies at the same address and offset.
Result<Buffer> WriteJitElf(const JitDump& dump, const JitFunction& function);

}  // namespace sanesym
