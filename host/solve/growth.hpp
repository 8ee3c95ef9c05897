#pragma once

// Where the state rests and its diffusion fades, a law that makes it unstable magnifies the least change of
// the start, and so lets each node follow the noise and the grid's errors at no cost. The evidence, which is
// linearised, does not see the price of that freedom, and would make the law ever steeper.

#include "solve/survey.hpp"

namespace pdeid {

/// That price as a deviance: twice the logarithm of the growth, summed over the modes that diffusion does not
/// damp. Only growth well beyond that under the `plain` law counts. Zero without a factor on the diffusion.
double price_of_growth(const Iterate& iterate, const Survey& survey, const Vector& law, const Vector& plain);

}  // namespace pdeid
