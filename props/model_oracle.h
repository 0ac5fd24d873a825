#pragma once

#include "corpus/link.h"
#include "props/oracle.h"

namespace sanesym::props {

// From the record of what the generator's linker wrote, so that reading and adjusting are checked
// too. Nothing is parsed.
Oracle OracleFor(const corpus::Linked& linked);

}  // namespace sanesym::props
