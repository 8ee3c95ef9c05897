#pragma once

// An unknown source can trade a constant with f, and an unknown potential a multiple of u.

#include "solve/iterate.hpp"

namespace pdeid {

/// Whether that trade is open: the role is unknown in every experiment, and no pin closes it.
bool needs_gauge(const Equation& equation, Role role);

/// Makes those fields' overall mean zero. Returns the coefficients of what the law must gain for it.
Vector fix_gauge(const Iterate& iterate);

}  // namespace pdeid
