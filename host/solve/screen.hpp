#pragma once

#include <vector>

#include "solve/samples.hpp"

namespace pdeid {

/// Throws InputError for data that plainly determine no law: constant, pure noise, or a steady state where
/// nothing known sets the scale of the rates.
void screen(const Problem& problem, const std::vector<Samples>& samples);

}  // namespace pdeid
