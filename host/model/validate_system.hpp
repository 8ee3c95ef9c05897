#pragma once

// The parts of `validate` and `validate_fit` for species and joint laws.

#include "pdeid/options.hpp"

namespace pdeid {

void validate_system(const Problem& problem);
/// Also that every experiment has data.
void validate_system_fit(const Problem& problem, const Options& options);
/// For a species whose start is the same everywhere. Unless something else fixes its scale, any multiple of
/// its change would fit the data as well.
void validate_flat_start(const Problem& problem, std::size_t species);

}  // namespace pdeid
