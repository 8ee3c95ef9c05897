#pragma once

#include "solve/refit.hpp"

namespace pdeid {

/// Whether the options' checkpoint is that of the fit below, and so cannot serve the first.
bool resumes_finer_fit(const Options& options);

/// Where the data's grid is too coarse for the fitted state, fits again on a finer one, which `options` then
/// have. If no grid has resolved the state, the result is not sound.
void refine_if_jagged(const Problem& problem, Options& options, Fitted& fitted);

}  // namespace pdeid
