// The generator's choices. The image that they stand for is checked against its truth.
#include "corpus/generator.h"
#include "fuzz/require.h"
#include "props/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sanesym;
  fuzz::Require(props::CheckModel(corpus::Generate({data, size})));
  return 0;
}
