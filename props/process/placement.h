// Properties of code that is not simply mapped from its own file.
#pragma once

#include "corpus/link.h"
#include "props/failure.h"

namespace sanesym::props {

// Mapped from inside an archive, beside another member, every byte has its ELF address.
Failure CheckLoadFromArchive(const corpus::Linked& linked);
// With some or all pages of its code replaced by anonymous memory, code keeps its ELF address,
// unless the file may have been closed before, or the memory holds other bytes.
Failure CheckMovedCode(const corpus::Linked& linked);

// A recording shows no munmap, so a JIT may put code where the .bss of a closed library seems to
// be.
Failure CheckCodeOverZeros(const corpus::Linked& linked);

}  // namespace sanesym::props
