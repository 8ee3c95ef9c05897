#pragma once

// A team is the threads that do one piece of work together: a block on a GPU, and one thread on a CPU. Each
// has its `rank` below `size`. All of them must call `wait` and `sum`, which waits too and gives each the
// total.

#include "kernels/types.hpp"

namespace pdeid::kernels {

struct TeamOfOne {
  static constexpr int rank = 0;
  static constexpr int size = 1;
  PDEID_POINT void wait() const {}
  [[nodiscard]] PDEID_POINT static double sum(double value) { return value; }
};

}  // namespace pdeid::kernels
