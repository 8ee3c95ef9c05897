#pragma once

// On one travelling front or one wave, Δu is itself a function of the law's inputs, so the law can stand in
// for the diffusion. The linearised problem hides that: the noise that the start has absorbed passes for
// information on D. Only a fit at another D tells.

#include "solve/outcome.hpp"

namespace pdeid {

/// For each diffusion, a scaled value that such a fit should try, or zero where there is no cause for doubt.
/// `law_size` is that of the priors, and the data decide `free_modes` of the fields.
Values rival_diffusions(const Iterate& iterate, const Survey& survey, const Matrix& likelihood,
                        double law_size, double free_modes);

}  // namespace pdeid
