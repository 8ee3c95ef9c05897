#pragma once

namespace pdeid {

/// The half-width of every band and interval, in standard deviations.
constexpr double kDeviationsFor95 = 1.96;

}  // namespace pdeid
