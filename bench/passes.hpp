#pragma once

#include <string_view>
#include <vector>

#include "solve/bench_workload.hpp"

namespace pdeid::bench {

struct NamedPass {
  std::string_view name;
  /// Checks the answer, and throws if it is wrong.
  std::function<Pass(Workload& workload)> prepare;
};

/// Whole iterations, and before them each stage alone where the configuration is one that their checks know.
std::vector<NamedPass> passes(const Configuration& configuration);

}  // namespace pdeid::bench
