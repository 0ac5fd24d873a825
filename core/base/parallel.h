#pragma once

#include <cstddef>
#include <functional>

namespace sanesym {

// The number of cores that this process may run on.
size_t CoreCount();

// Calls `work` once for each index below `count`, starting them in order, on as many cores as that
// can use. The caller's thread takes part, and no thread outlives the call.
void ParallelFor(size_t count, const std::function<void(size_t index)>& work);

}  // namespace sanesym
