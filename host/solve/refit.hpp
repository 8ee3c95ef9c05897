#pragma once

// A converged fit may leave a doubt that only another fit can settle.

#include "solve/movie.hpp"

namespace pdeid {

struct Fitted {
  Result result;
  bool undershoots = false;
  bool may_hide_dip = false;
  double jaggedness = 0;
  /// Whether the residuals show an error of the model.
  bool model_errs = false;
  /// For each entry of the problem, a D that might fit as well, or zero.
  Values rival_diffusions;
  /// How many modes of the fields the data decide, and by how much the noise's correlation raises a
  /// chi-square.
  double free_modes = 0;
  double inflation = 1;
  /// For each entry of the problem.
  Values sample_counts;
};

/// Throws what `fit` does.
Fitted fit_once(const Problem& problem, const Options& options);

/// Another fit after `first`, or nothing if it fails. Both then count the work of both. An exception from the
/// caller's `progress` or `save`, or over a checkpoint to resume from, passes through.
std::optional<Fitted> refit(const Problem& problem, Options options, Result& first);

/// Gives the checkpoints an entry that tells which of several fits they belong to.
void mark_checkpoints(const char* mark, Checkpointing& checkpoints);

inline bool is_cancelled(const Result& result) {
  return result.summary.stop_reason == StopReason::cancelled;
}

/// Replaces a verdict of `sound`, and drops the short formula, which only that vouches for.
void withhold_verdict(Verdict verdict, std::string explanation, Result& result);

/// For a result whose check by another fit was stopped.
void cancel_check(std::string explanation, Result& result);

/// Between the laws, as a share of that of `result`.
double distance_to(const Result& rival, const Result& result);

/// Whether that distance is below so many half-widths of the band of `result`, if it has one.
bool lies_within(double bands, const Result& rival, const Result& result);

/// Widens the bands of `result` on both sides, until they reach the law of `rival`. Returns that distance.
double widen_to(const Result& rival, Result& result);

}  // namespace pdeid
