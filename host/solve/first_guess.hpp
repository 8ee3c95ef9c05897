#pragma once

#include "solve/iterate.hpp"

namespace pdeid {

/// Fits a polynomial law and one value for all unknown diffusions to the start, which is held fixed, and then
/// lays the state on the time steps that their rates call for.
void guess_law_and_diffusion(Iterate& iterate, const Options& options);

}  // namespace pdeid
