#pragma once

#include "pdeid/options.hpp"

namespace pdeid {

/// Fills in what the options leave open and depends on other options, or by the a-priori rules on `noise`:
/// its standard deviation as a share of the state's range.
void settle_rules(Options& options, bool joint, double noise);

}  // namespace pdeid
