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
  /// Where the law will move under this prior, and how far, squared and in standard deviations.
  Vector law;
  double movement = 0;
  /// Of the law's coefficients and then the constants, over all priors as far as they are likely.
  Matrix covariance;

  void persist(Archive& archive) { archive(prior, gamma, degrees_of_freedom, law, movement, covariance); }
};

/// A smooth prior for laws of about this size, before the data have been heard.
LawPrior smooth_prior(const LawBasis& basis, double size);
/// The one that a fit starts under.
LawPrior first_prior(const LawBasis& basis, double size);

/// The likeliest of a family of Gaussian processes, or the penalty that the options ask for.
Posterior infer(const Iterate& iterate, const Survey& survey, const LinearModel& model, double variance,
                double size, const Options& options);

}  // namespace pdeid
