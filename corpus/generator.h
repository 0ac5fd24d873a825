#pragma once

#include "core/base/bytes.h"
#include "corpus/model.h"

namespace sanesym::corpus {

// The model that a stream of choices (choices.h) stands for. The first record describes the file,
// and each further one adds a function or variable with what surrounds it.
Model Generate(Bytes stream);

}  // namespace sanesym::corpus
