#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pdeid/formula.hpp"
#include "pdeid/network.hpp"
#include "pdeid/options.hpp"
#include "pdeid/problem.hpp"

namespace pdeid {

/// The law over the range of the state. Only Tikhonov gives the 95% band; otherwise it is empty.
struct Reaction {
  std::vector<double> u;
  std::vector<double> f;
  std::vector<double> lower;
  std::vector<double> upper;
  /// A joint law is given at states that were visited, spread over all of them. `u` then has a row of
  /// `inputs` values for each, and the others a row of `outputs`.
  std::size_t inputs = 1;
  std::size_t outputs = 1;
};

struct Estimate {
  double value = 0;
  /// A 95% interval for an unknown, from Tikhonov.
  std::optional<Interval> interval;
};

/// Recovered coefficients. What is known, or belongs to another scope, is left out.
struct Estimates {
  /// Present when known too.
  std::optional<double> diffusion;
  /// A 95% interval, from Tikhonov.
  std::optional<Interval> diffusion_interval;
  std::optional<Array> potential;
  std::optional<Array> source;
  std::optional<Array> initial;
  /// λ of the known part.
  std::vector<Estimate> parameters;
  std::vector<Estimate> law_constants;
  std::vector<Estimate> velocity;
  /// b(x).
  std::optional<Array> diffusion_field;
};

/// The network is the factor itself. The curve of a diffusion's is its product with the first experiment's D,
/// and that of a factor in time has the time since the start in `u`.
struct LearntFactor {
  Network network;
  Reaction curve;
};

struct ExperimentResult {
  /// At the data's times and the grid's nodes. Like every field, it is zero outside the domain.
  Array state;
  /// What this experiment does not share.
  Estimates own;
  /// The standard deviation of the noise, as given or as estimated. Zero without data.
  double noise = 0;
  /// The root mean square of state minus data.
  double misfit = 0;
  int time_steps = 0;
  /// With an observation or a sum, what it gives for the state: shaped like a replicate of the data.
  std::optional<Array> predicted;
  /// For a law f(α, u): this experiment's α, and the law there.
  std::vector<Estimate> alpha;
  std::optional<Reaction> reaction;
};

enum class StopReason { converged, discrepancy, count, iteration_limit, stalled, undetermined, cancelled };

/// `unchecked`: the fit stopped short, or the method gives no verdict.
enum class Verdict { sound, model_mismatch, undetermined, unchecked };

struct Summary {
  /// Whether the fit met its stopping rule.
  bool converged = false;
  StopReason stop_reason = StopReason::iteration_limit;
  Verdict verdict = Verdict::unchecked;
  /// The verdict and its evidence, in plain words.
  std::string explanation;
  std::vector<std::string> warnings;
  /// The root mean square of the experiments' noise levels.
  double noise = 0;
  /// The residuals' correlation between neighbouring samples along t, x, y and z.
  std::vector<double> residual_correlation;
  /// The share of the samples that were discounted as outliers.
  double outlier_share = 0;
  /// The range of u over which the data constrain the law. For a joint law, this and `observed_range` are
  /// those of the first species.
  Interval constrained_range;
  /// The GPU's name, or the number of CPU threads.
  std::string device_name;
  int iterations = 0;
  /// Passes over the whole space-time grid: each residual, gradient or Gauss-Newton product counts one.
  std::int64_t operator_applications = 0;
  double solve_seconds = 0;
  std::int64_t peak_bytes = 0;
  std::vector<Progress> history;
  /// The options with each automatic choice filled in.
  Options settings;
  /// The range of the state where and when it is observed.
  Interval observed_range;
};

/// Everything is in the user's units.
struct Result {
  Network network;
  /// For a law f(α, u), that of the first experiment.
  Reaction reaction;
  Estimates shared;
  /// One for each of the problem's entries.
  std::vector<ExperimentResult> experiments;
  Summary summary;
  /// From Tikhonov, where one fits inside the band.
  std::optional<Formula> formula;
  std::optional<LearntFactor> diffusion_factor;
  std::optional<LearntFactor> time_factor;
  /// In a system, the diffusion and the fields of each species that the experiments share.
  std::vector<Estimates> species;
};

}  // namespace pdeid
