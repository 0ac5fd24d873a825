// ARC (ARCompact and ARCv2). A symbol's value is its address and there are no mapping symbols, so
// the general rules are complete. Pages are 8 KiB by default, and programs are linked at 0x10000:
// an offset is never an address.
#include "core/adjust/architecture.h"

namespace sanesym {

const Architecture kArc{.name = "ARC"};

}  // namespace sanesym
