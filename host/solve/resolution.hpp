#pragma once

// A front that is a node or two wide moves at a speed of the grid's making, and a fit bends the law to make
// up for that. Its residuals need not show it, but its state does.

#include "solve/iterate.hpp"

namespace pdeid {

/// The sixth difference, which gives the amplitude of a zigzag and next to nothing of a smooth state.
inline constexpr std::array<double, 7> kZigzag{1.0 / 64,  -6.0 / 64, 15.0 / 64, -20.0 / 64,
                                               15.0 / 64, -6.0 / 64, 1.0 / 64};
/// Below this share of the state's range, the grid leaves no mark.
constexpr double kSmoothZigzag = 0.002;

/// The amplitude of the zigzag from node to node at the state's fronts, beyond the noise, as a share of its
/// range.
double jaggedness(const Iterate& iterate);

}  // namespace pdeid
