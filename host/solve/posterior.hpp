#pragma once

#include <vector>

#include "solve/noise.hpp"
#include "solve/normal_equations.hpp"

namespace pdeid {

/// What the data say of the law and the unknown diffusions once the state and the fields have followed them:
/// the Schur complement of the Gauss-Newton matrix. Only the changes of the law that the data can decide are
/// measured, each by one solve. The rest are estimated, on the high side.
class Information {
 public:
  /// The changes are those that diagonalise `curvature` and the covariance of `prior` together.
  Information(const Iterate& iterate, const LawPrior& prior, const Matrix& curvature);

  /// Measures changes until the data say little of the next against a prior of this factor.
  /// Returns whether there were any. `equations` must have been evaluated.
  bool measure(NormalEquations& equations, const NoiseReport& noise, const Matrix& prior_factor, double variance);

  /// In the law's coefficients and then the diffusions, in units of the cost. For correlated noise it
  /// is scaled so that `inflation()` times the noise's variance serves for all changes.
  [[nodiscard]] Matrix matrix() const;
  [[nodiscard]] double inflation() const;
  /// Empty if memory was short.
  [[nodiscard]] Valleys valleys() const;
  [[nodiscard]] Index measured() const { return std::ssize(sketches_) - unknown_diffusions(); }

 private:
  [[nodiscard]] Index unknown_diffusions() const { return std::ssize(diffusions_); }
  [[nodiscard]] double softening() const;
  [[nodiscard]] Matrix all_amounts() const;
  [[nodiscard]] Matrix curvature(const Vector& scales, double unmeasured) const;
  void add(NormalEquations& equations, const NoiseReport& noise, const Vector& law, const Vector& diffusion,
           double prior);

  const Iterate& iterate_;
  std::vector<Index> diffusions_;
  /// Columns of unit curvature, and the rows that take coefficients to their amounts.
  Matrix changes_;
  Matrix amounts_;
  /// The diffusions' first, then the law's.
  std::vector<Vector> sketches_;
  Values inflations_;
  std::vector<Reals> fields_;
  bool keeps_fields_ = true;
};

/// A prior for the law, and what follows from it in the linearised problem.
struct Posterior {
  LawPrior prior;
  /// The weight of the mean square of f''' that decides as many of the law's coefficients.
  double gamma = 0;
  double degrees_of_freedom = 0;
  /// How far the law will move under this prior, squared and in standard deviations.
  double movement = 0;
  /// Of the law's coefficients and then the diffusions, over all priors as far as they are likely.
  Matrix covariance;
};

/// A smooth prior for laws of about this size, before the data have been heard.
LawPrior first_prior(const LawBasis& basis, double size);

/// The likeliest of a family of Gaussian processes, or the penalty of the given weight.
/// `gradient` is half that of the cost without the law's penalty, in the same.
Posterior infer(const Iterate& iterate, const Matrix& information, const Vector& gradient, double variance,
                double size, const std::optional<double>& gamma);

}  // namespace pdeid
