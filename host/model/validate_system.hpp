#pragma once

// The parts of `validate` and `validate_fit` for species and joint laws.

#include "pdeid/options.hpp"

namespace pdeid {

void validate_system(const Problem& problem);
/// Also that every experiment has data.
void validate_system_fit(const Problem& problem, const Options& options);

}  // namespace pdeid
