#pragma once

#include <optional>

#include "solve/information.hpp"

namespace pdeid {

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
Posterior infer(const Iterate& iterate, const LinearModel& model, double variance, double size,
                const std::optional<double>& gamma);

}  // namespace pdeid
