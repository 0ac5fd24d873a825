// Raw symbols straight into the sanitizer, whose answers must be those of the naive oracle.
#include "corpus/loose_symbols.h"
#include "fuzz/require.h"
#include "props/symbol_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sanesym;
  const Result<corpus::LooseSymbols> loose = corpus::GenerateLooseSymbols({data, size});
  fuzz::Require(loose.has_value(), "any choices give symbols");
  fuzz::Require(props::CheckSanitizer(loose->set, loose->functions));
  fuzz::Require(props::CheckSlices(loose->set));
  return 0;
}
