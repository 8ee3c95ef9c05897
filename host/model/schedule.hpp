#pragma once

#include <vector>

#include "model/grid.hpp"

namespace pdeid {

/// The solver's times for one experiment. They contain the data's.
struct Schedule {
  Values times;
  /// The level of each of the data's frames.
  std::vector<int> frame_levels;

  [[nodiscard]] int levels() const { return static_cast<int>(times.size()); }
  bool operator==(const Schedule&) const = default;
};

/// Cuts each interval of `frame_times` evenly into steps no longer than its entry of `longest_steps`.
/// Steps then shrink geometrically towards the start, down to `first_step`: Crank-Nicolson damps a mode only
/// in a step near its decay time, and would otherwise let a rough start ring.
Schedule make_schedule(const Values& frame_times, const Values& longest_steps, double first_step);

}  // namespace pdeid
