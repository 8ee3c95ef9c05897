#pragma once

#include "solve/iterate.hpp"

namespace pdeid {

/// Notes the range of the state where it is observed, and warns if the state goes beyond that. This is the
/// condition of the paper's Remark 1, under which such data determine the law. `all` is the state's own
/// range, and in a system this is said of the first species.
void check_range_condition(const Iterate& iterate, const Interval& all, Result& result);

}  // namespace pdeid
