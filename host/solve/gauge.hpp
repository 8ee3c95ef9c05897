#pragma once

// An unknown source can trade a constant with f, and an unknown potential a multiple of u.

#include "solve/iterate.hpp"

namespace pdeid {

/// Whether that trade is open: the role is unknown in every experiment of the species, and no pin closes it.
/// A medium always has one, with D.
bool needs_gauge(const Equation& equation, Role role, int species);

/// Makes the overall mean of such sources and potentials zero. Returns the line that each species' law must
/// gain for it.
Matrix fix_gauge(const Iterate& iterate);

}  // namespace pdeid
