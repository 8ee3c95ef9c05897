#pragma once

// The data less the state, and how their size follows the state.

#include <vector>

#include "solve/iterate.hpp"

namespace pdeid {

/// One experiment's state, and its errors times the root of their given weights. Plateaus have none.
struct Residuals {
  int species = 0;
  std::vector<Lattice> lattices;
  Excerpt state;
  Excerpt errors;
  bool skips_plateaus = false;
  /// How many errors `sample_errors` visits, and their deviation.
  Index judged = 0;
  double deviation = 0;
  Index first_judged = 0;
};

/// Visits states and their errors. The first frame is left out where it can be, since an unknown initial
/// state fits much of its noise.
template <class Visit>
void sample_errors(const Residuals& residuals, Visit visit) {
  const Movie& states = residuals.state.along(0);
  const Movie& errors = residuals.errors.along(0);
  for (Index k = residuals.first_judged; k < errors.size(); ++k) {
    if (!std::isnan(errors.values[k])) visit(states.values[k], errors.values[k]);
  }
}

/// Where an experiment's statistics are taken.
std::vector<Lattice> lattices_of(const Iterate& iterate, int m);

inline double error_of(const Samples& samples, Index i, double state) {
  return (samples.data.values[i] - state) * std::sqrt(samples.given_weight(i));
}

/// Once errors are `lasting`, the first frame is never judged.
Residuals residuals_of(const Iterate& iterate, int m, bool lasting);

/// The noise's deviation, relative to its experiment's, as a broken line over the state.
class Profile {
 public:
  Profile() = default;
  Profile(const std::vector<Residuals>& all, int species);

  /// Whether the bins differ by more than chance, and by enough to matter. Correlated samples are worth
  /// `inflation` times fewer.
  [[nodiscard]] bool stands_out(double inflation) const {
    if (deviations_.size() < 2) return false;
    const Eigen::ArrayXd logarithms = to_vector(deviations_).array().log();
    return (logarithms - logarithms.mean()).square().mean() > std::max(5 * scatter_ * inflation, square(0.1));
  }

  double operator()(double state) const {
    if (deviations_.size() < 2) return 1;
    const auto [bin, share] = bracket(states_, state);
    return std::lerp(deviations_[bin], deviations_[bin + 1], std::clamp(share, 0.0, 1.0));
  }

 private:
  /// No sample may count for more than a hundred.
  static constexpr double kLeast = 0.1;
  Values states_;
  Values deviations_;
  double scatter_ = 0;
};

}  // namespace pdeid
