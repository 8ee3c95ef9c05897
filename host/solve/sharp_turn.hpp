#pragma once

// A joint network blurs a sharp turn of the law, but still shows where it lies.

#include "solve/survey.hpp"

namespace pdeid {

/// Where a learnt joint law turns more sharply than its even units can follow, if it does.
std::optional<Turn> sharpest_turn(const Iterate& iterate, const Survey& survey);

}  // namespace pdeid
