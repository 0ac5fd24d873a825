// What a file's code says about an address that may be a return address. Many logs do not say which
// frame a signal interrupted, and have no build ID to show that the file is the one that ran.
#pragma once

#include <cstdint>

#include "cli/filter/frame_place.h"
#include "core/module/elf_module.h"

namespace sanesym::cli {

enum class CallSite : uint8_t {
  // The file has no code, or its machine is one whose calls we cannot tell.
  kUnknown,
  kAfterCall,
  // The code that a signal handler returns to. The next frame is the interrupted instruction.
  kSignalReturn,
  // No call precedes it, but makecontext and the like return to the start of a function.
  kFunctionStart,
  kNoCall,
};

CallSite ClassifyReturnAddress(const ElfModule& module, ElfAddress address);

bool IsInCode(const ElfFile& file, ElfAddress address);

// Without the bit that selects Thumb or microMIPS.
ElfAddress WithoutIsaBit(const ElfFile& file, ElfAddress address);

// The last byte of the call that returns to `address`.
FramePlace PlaceOfCall(const ModuleHandle& handle, const ElfFile& file, ElfAddress address);

}  // namespace sanesym::cli
