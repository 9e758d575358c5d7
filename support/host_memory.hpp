// How much memory this process may use.
#pragma once

#include <cstdint>

namespace tpusim {

// The least of the machine's memory, its container's, and the process's own limit.
int64_t host_memory_bytes();

}  // namespace tpusim
