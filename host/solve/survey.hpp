#pragma once

#include <vector>

#include "solve/iterate.hpp"

namespace pdeid {

/// Means over space of one experiment's state. The slope is c + h' - f'.
struct TrialSurvey {
  /// For each level.
  Values mean_slope;
  Values slope_variance;
  /// Root mean squares of the first and second time derivatives, for each step and each level.
  Values speed;
  Values acceleration;
  /// Over space and time.
  double slope = 0;
  double mean = 0;
  double mean_square = 0;
  /// The time spent near each knot, and the same weighted by |∇u|².
  Vector occupancy;
  Vector steepness;

  /// Along one axis: four times the state's typical one, since the changes that are slow to solve for are
  /// finer.
  [[nodiscard]] double wavenumber_squared(int dimensions) const;
  /// The integral over time of the state's variance.
  [[nodiscard]] double spread() const { return occupancy.sum() * (mean_square - square(mean)); }

  void persist(Archive& archive) {
    archive(mean_slope, slope_variance, speed, acceleration, slope, mean, mean_square, occupancy, steepness);
  }
};

struct Survey {
  /// Of the law's inputs.
  Ranges ranges;
  int tables = 1;
  std::vector<TrialSurvey> trials;

  /// Shares of the time: over all experiments, and for one table after another.
  [[nodiscard]] Vector occupancy() const;
  [[nodiscard]] Vector table_occupancy() const;
  /// The mean over time of the root mean square of u_t.
  double speed = 0;

  /// A joint law has too many knots for those, and is judged at a sample of its inputs instead. The matrices
  /// hold the means there of the products of a line's basis functions, and of their gradients in space: one
  /// for each experiment with α, and else one in all.
  Matrix sites;
  std::vector<Matrix> grams;
  std::vector<Matrix> stiffnesses;

  void persist(Archive& archive) { archive(ranges, tables, trials, speed, sites, grams, stiffnesses); }
};

/// Takes the statistics that norms and time steps are chosen by, from a sample of the nodes of large grids.
/// It overwrites the operator's scratch vector.
Survey survey(const Iterate& iterate, const Vector& law_at_knots);

/// Of the iterate's law over the state, in the mean over the species.
double mean_square_law(const Iterate& iterate, const Survey& survey);

}  // namespace pdeid
