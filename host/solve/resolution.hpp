#pragma once

// A front that is a node or two wide moves at a speed of the grid's making, and a fit bends the law to make
// up for that. Its residuals need not show it, but its state does.

#include "solve/iterate.hpp"

namespace pdeid {

/// The amplitude of the zigzag from node to node at the state's fronts, beyond the noise, as a share of its
/// range.
double jaggedness(const Iterate& iterate);

}  // namespace pdeid
