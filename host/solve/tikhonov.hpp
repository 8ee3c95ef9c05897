#pragma once

#include "solve/outcome.hpp"

namespace pdeid {

/// Minimises the Tikhonov functional by Gauss-Newton, and chooses its weights from the data on the way.
Outcome tikhonov(Iterate& iterate, const Options& options);

}  // namespace pdeid
