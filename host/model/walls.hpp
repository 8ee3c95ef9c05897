#pragma once

#include "model/grid.hpp"

namespace pdeid {

/// Whether differences that reach past the nearest neighbours hold up in this medium, which is a slice that
/// is zero outside the domain. They would leak through a thin wall, and lose their sign at a large jump.
bool suits_wide_stencils(const Grid& grid, const Values& medium);

}  // namespace pdeid
