#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/address.h"
#include "core/module/module_handle.h"

namespace sanesym::cli {

// What to ask the symbolizer for one frame of a log.
struct FramePlace {
  const ModuleHandle* module = nullptr;
  ElfAddress address;
  // How far that is below the logged address.
  uint64_t moved_back = 0;
  bool is_data = false;
  // What the reader should know about the answer.
  std::string_view remark;
};

}  // namespace sanesym::cli
