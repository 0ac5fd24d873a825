// The steps of Link(). A new kind of table is declared in layout.cc and filled by a step here.
#pragma once

#include "corpus/link.h"

namespace sanesym::corpus {

// Adds all sections but .symtab's, in the linker's order. Only the program's own have a size yet.
void DeclareSections(Linked& linked);
// Gives them addresses and offsets, and makes the segments.
void PlaceSections(Linked& linked);

// These run before the placing, for the sizes, and again after it.
void ListSymbols(Linked& linked);
void FillDescriptors(Linked& linked);
void FillUnwindTables(Linked& linked);
void FillDynamicTables(Linked& linked);

}  // namespace sanesym::corpus
