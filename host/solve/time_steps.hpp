#pragma once

#include <vector>

#include "solve/survey.hpp"

namespace pdeid {

/// Even steps for a state that nothing is known of yet.
Schedule first_schedule(const Values& times, const Discretisation& discretisation);

constexpr double kAnyAccuracy = std::numeric_limits<double>::infinity();

/// Steps short enough for the reaction's rate, and for Crank-Nicolson's relative error to stay near
/// `accuracy`.
std::vector<Schedule> schedules_for(const Iterate& iterate, const Survey& survey, double accuracy,
                                    const Discretisation& discretisation);

/// The time discretisation's accuracy that keeps its error below the noise's.
double accuracy_for(const std::vector<Samples>& samples);

}  // namespace pdeid
