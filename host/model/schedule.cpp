#include "model/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace pdeid {

Schedule make_schedule(const Values& frame_times, const Values& longest_steps, double first_step) {
  constexpr double kGrowth = 1.6;
  // Keeps the count from flipping with the rounding of the user's units.
  constexpr double kSlack = 1e-3;
  Schedule schedule{.times = {frame_times[0]}, .frame_levels = {0}};
  for (std::size_t frame = 1; frame < frame_times.size(); ++frame) {
    const double end = frame_times[frame];
    while (true) {
      const double now = schedule.times.back();
      const double graded = std::max(first_step, (kGrowth - 1) * (now - frame_times[0]));
      const double steps = std::ceil((end - now) / std::min(graded, longest_steps[frame - 1]) - kSlack);
      if (steps <= 1) break;
      schedule.times.push_back(now + (end - now) / steps);
    }
    schedule.frame_levels.push_back(schedule.levels());
    schedule.times.push_back(end);
  }
  return schedule;
}

}  // namespace pdeid
