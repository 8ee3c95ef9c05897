#pragma once

// Where a diffusion that depends on u fades, nothing fills a dip below zero. A wide stencil digs one at a
// steep front, and a law that is negative at zero deepens it. A fit can use that to follow a few frames, with
// a model that then predicts nothing.

#include "solve/iterate.hpp"

namespace pdeid {

struct Fitted {
  Result result;
  bool undershoots = false;
};

struct Attempt {
  Problem problem;
  Options options;
};

/// Whether the result has such a dip, although no sample is negative.
bool undershoots(const Iterate& iterate, const Result& result);

/// The same fit with the nearest neighbours alone, and with f(0) ≥ 0 unless other terms act at zero. A
/// bound on the state would hold it up where the equation does not, and so hide the dip from the fit alone.
Attempt without_undershoot(const Problem& problem, const Options& options);

/// The first result if the data clearly need its dip. Else the second if it converged, with a warning either
/// way; one that still dips is then not sound.
Result better_of(Result first, Fitted second);

}  // namespace pdeid
