#pragma once

#include "solve/noise.hpp"
#include "solve/outcome.hpp"

namespace pdeid {

/// Writes the verdict, its explanation and the warnings into the outcome's summary, and settles `converged`.
void judge(const Iterate& iterate, const Survey& survey, const NoiseReport& noise, Outcome& outcome);

/// The same for Landweber, whose state follows the data too loosely for its residuals to be evidence.
void leave_unjudged(Summary& summary);

}  // namespace pdeid
