// Images with a procedure linkage table. Its stubs are the only real instructions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/result.h"
#include "corpus/link.h"
#include "corpus/truth.h"

namespace sanesym::corpus {

struct StubModel {
  // x86-64, i386, AArch64, ARM, RISC-V or s390x.
  Target target;
  Linker linker = Linker::kGnuLd;
  uint64_t base = 0;
  bool position_independent = false;
  // x86 and AArch64: a stub opens with a landing pad for indirect branches.
  bool protected_branches = false;
  // For each stub, its slot, which is also the position of its relocation: 0 to n - 1 in any order.
  std::vector<size_t> slots;
  // If there is such a slot, it is for an indirect function of the file itself.
  size_t indirect_slot = 0;
};

StubModel GenerateStubModel(Bytes stream);

struct ImageWithStubs {
  Linked linked;
  // The probes in a stub require `callee@plt`.
  std::vector<Probe> probes;
};

Result<ImageWithStubs> MakeImageWithStubs(const StubModel& model);

// What makes a table hard, and all that could.
std::vector<std::string> QuirksOf(const StubModel& model);
std::vector<std::string> StubQuirks();

}  // namespace sanesym::corpus
