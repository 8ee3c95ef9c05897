#include "solve/resolution.hpp"

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

constexpr Index kWindow = std::ssize(kZigzag);

/// Where some runs of neighbouring nodes along an axis lie in a vector, one run after another. The first
/// frame is left out, since a start may be as rough as it likes.
std::vector<Index> windows_along(const Operator& op, int m, int axis, Index wanted) {
  const Grid& grid = op.grid();
  const std::vector<int>& levels = op.schedules()[m].frame_levels;
  std::array<Index, 3> room{1, 1, 1};
  for (int a = 0; a < grid.dimensions(); ++a) room[a] = grid.line(a).size - (a == axis ? kWindow - 1 : 0);
  const Index all = std::max<Index>(room[0] * room[1] * room[2], 0) * (std::ssize(levels) - 1);
  std::vector<Index> offsets;
  for (Index k = 0; k < std::min(all, wanted); ++k) {
    Index rest = all <= wanted ? k : static_cast<Index>(kernels::scramble(k + 1) % all);
    Node node{};
    for (int a = 0; a < 3; ++a) {
      node[a] = static_cast<int>(rest % room[a]);
      rest /= room[a];
    }
    std::array<Index, kWindow> run{};
    for (Index i = 0; i < kWindow; ++i, ++node[axis]) run[i] = grid.offset_of(node);
    if (!std::ranges::all_of(run, [&](Index offset) { return grid.is_inside(offset); })) continue;
    for (const Index offset : run)
      offsets.push_back((op.level_bounds()[m] + levels[1 + rest]) * grid.points() + offset);
  }
  return offsets;
}

/// A column for each window. The back end takes its offsets in order.
Matrix read_windows(const Reals& vector, const std::vector<Index>& offsets) {
  std::vector<Index> sorted = offsets;
  std::ranges::sort(sorted);
  const Values values = vector.gather(sorted);
  Matrix windows(kWindow, std::ssize(offsets) / kWindow);
  for (Index i = 0; i < windows.size(); ++i)
    windows(i) = values[std::ranges::lower_bound(sorted, offsets[i]) - sorted.begin()];
  return windows;
}

}  // namespace

double jaggedness(const Iterate& iterate) {
  constexpr Index kWindows = 1 << 13;
  const int trials = iterate.equation().trial_count();
  double zigzags = 0;
  double squares = 1e-100;
  double fourth_powers = 0;
  for (int m = 0; m < trials; ++m) {
    const Samples& samples = iterate.samples[m];
    const double noise = samples.count > 0 ? samples.noise : 0;
    for (int axis = 0; axis < iterate.op().grid().dimensions(); ++axis) {
      const std::vector<Index> offsets = windows_along(iterate.op(), m, axis, 1 + kWindows / trials);
      if (offsets.empty()) continue;
      const Matrix windows = read_windows(iterate.unknowns(), offsets);
      const Vector amplitudes = windows.transpose() * Eigen::Map<const Vector>(kZigzag.data(), kWindow);
      zigzags += (amplitudes.array().square() - square(noise)).max(0).sum();
      const Vector steps = windows.row(kWindow / 2 + 1) - windows.row(kWindow / 2);
      squares += steps.squaredNorm();
      fourth_powers += steps.cwiseAbs2().squaredNorm();
    }
  }
  // The fronts take up about squares² / fourth_powers windows.
  return std::sqrt(zigzags * fourth_powers) / squares;
}

}  // namespace pdeid
