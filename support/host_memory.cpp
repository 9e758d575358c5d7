#include "support/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

namespace tpusim {

int64_t host_memory_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (int64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  rlimit own{};
  if (getrlimit(RLIMIT_AS, &own) == 0 && std::cmp_less(own.rlim_cur, bytes)) bytes = static_cast<int64_t>(own.rlim_cur);
  return bytes;
}

}  // namespace tpusim
