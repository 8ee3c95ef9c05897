#pragma once

#include "model/equation.hpp"
#include "solve/movie.hpp"

namespace pdeid {

/// Moves the starts of an experiment's species that no datum sees, by the known law at each node alone, as
/// the other species' starts drive it. They stay as they are if that runs away. `raw` is the unscaled
/// equation, and `first` the experiment's first trial.
void follow_known_law(const Equation& raw, int first, std::span<Movie> starts);

}  // namespace pdeid
