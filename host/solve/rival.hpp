#pragma once

#include "solve/refit.hpp"

namespace pdeid {

/// Fits again with the diffusions held at their rival values, if there are any. If the data bear those too,
/// the result is undetermined, and its band and intervals reach that far.
void try_rival_diffusions(const Problem& problem, Options options, Fitted& fitted);

}  // namespace pdeid
