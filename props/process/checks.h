// Properties of address spaces and of the kernel's lists of symbols.
#pragma once

#include "core/base/bytes.h"
#include "corpus/link.h"
#include "corpus/process/model.h"
#include "props/failure.h"

namespace sanesym::props {

// At every time and page, each process has what a replay of the events into an array gives.
Failure CheckHistory(const corpus::ProcessHistory& history);
// Mappings that are printed as /proc prints them are read back as they were.
Failure CheckMapsText(const corpus::ProcessHistory& history);
// Loaded twice, side by side and by each loader, every byte has its ELF address in both loads.
Failure CheckLoads(const corpus::Linked& linked);
// Every byte of an entity has its name and module, and no hole has a name.
Failure CheckKernel(const corpus::KernelModel& kernel);

}  // namespace sanesym::props
