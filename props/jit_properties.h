// The properties of JIT code. The oracle replays a history on an array, one byte at a time.
#pragma once

#include "core/jit/jit_dump.h"
#include "corpus/jit_history.h"
#include "props/failure.h"

namespace sanesym::props {

// The first property that fails, as `name: what went wrong`.
Failure CheckJitHistory(const corpus::JitHistory& history);

// Makes claims of any choices, in no order of time, and compares a Timeline with painting them.
Failure CheckTimeline(Bytes stream);

// Holds for any dump: the ELF file of the function has its code, and its line at each address.
Failure CheckJitElf(const JitDump& dump, const JitFunction& function);

}  // namespace sanesym::props
