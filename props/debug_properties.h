// The properties of lines, debug files and stubs. A failure reads `name: what went wrong`.
#pragma once

#include <string>

#include "corpus/debug_image.h"
#include "corpus/stubs.h"
#include "props/failure.h"

namespace sanesym::props {

// A debug pair is written below `scratch`, an existing directory, and its files are removed again.
Failure CheckImageWithLines(const corpus::ImageWithLines& image, const std::string& scratch);

Failure CheckImageWithStubs(const corpus::ImageWithStubs& image);

}  // namespace sanesym::props
