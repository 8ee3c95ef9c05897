#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "kernels/types.hpp"

namespace pdeid::kernels::cpu {

/// The machine's memory, or less where a container or `ulimit -v` says so.
inline Index host_memory_limit() {
  Index limit = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (Index container = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> container) {
    limit = std::min(limit, container);
  }
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < static_cast<rlim_t>(limit)) {
    limit = static_cast<Index>(space.rlim_cur);
  }
  return limit;
}

}  // namespace pdeid::kernels::cpu
