#pragma once

#include "solve/confidence.hpp"
#include "solve/short_formula.hpp"
#include "solve/survey.hpp"

namespace pdeid {

/// What a solver leaves besides its iterate.
struct Outcome {
  /// The hidden layers are the network's, and `outputs` holds an output layer for each line of the law.
  LawNetwork network;
  Vector outputs;
  /// Whether their zeros or bounds matter more than the gauge.
  bool keeps_weights = false;
  /// Of the law's coefficients and then the constants. Empty where the method gives none.
  Matrix covariance;
  /// The data alone give the chi-square |likelihood x + likelihood_residual|², for x the law's coefficients
  /// and then changes of the constants. Empty likewise.
  Matrix likelihood;
  Vector likelihood_residual;
  /// For each diffusion, a value that might fit as well, or zero. Empty likewise.
  Values rival_diffusions;
  /// How many modes of the fields the data decide, and by how much the noise's correlation raises a
  /// chi-square.
  double free_modes = 0;
  double inflation = 1;
  bool model_errs = false;
  Summary summary;
};

/// Throws, for a fit that has diverged, unless this holds.
void require_finite(bool finite);

/// Of one table's law.
Vector law_variances(const Iterate& iterate, const Matrix& points, int table, const Matrix& covariance);

/// The root mean square, over the state, of the law's standard deviation, relative to the rates in the data.
double relative_uncertainty(const Iterate& iterate, const Survey& survey, const Matrix& covariance);

/// Logs a step and reports it. Returns false if the user wants to stop.
/// The costs are in units of the reference variance, and `equation` is without the weight β.
bool record_progress(const Iterate& iterate, const Options& options, int iteration, double equation,
                     double misfit, Summary& summary);

/// Fixes the gauge, and takes everything to the user's units. Throws rather than return a NaN.
Result assemble(const Iterate& iterate, Outcome outcome);

}  // namespace pdeid
