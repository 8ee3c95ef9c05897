#pragma once

#include "solve/probes.hpp"
#include "solve/survey.hpp"

namespace pdeid {

/// Adds a joint law's slopes to the trials, and fills in the survey's sites and Gram matrices. `readings` are
/// those of the unknowns, and then of each input from the gradient.
void survey_joint_law(const Iterate& iterate, const Probes& probes, const std::vector<Readings>& readings,
                      Survey& survey);

}  // namespace pdeid
