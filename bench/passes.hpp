#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "bench/workload.hpp"

namespace pdeid::bench {

/// Something to time, which owns its memory.
struct Pass {
  std::function<void()> run;
  /// The arrays of the size of the state that it must read or write. Zero for a pass over the knots alone.
  int trips = 0;
};

struct NamedPass {
  std::string_view name;
  /// Checks the answer, and throws if it is wrong.
  Pass (*prepare)(Workload& workload);
};

/// The first is a plain copy, which the others are measured against.
const std::vector<NamedPass>& passes();

}  // namespace pdeid::bench
