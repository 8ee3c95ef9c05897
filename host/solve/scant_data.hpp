#pragma once

// The band rests on the fitted state. Where the data hardly show that state, it is narrow about a wrong law.

#include <string>

#include "solve/survey.hpp"

namespace pdeid {

/// An explanation for the user if that is so, and else nothing. The data decide `free_modes` of the fields.
std::string what_data_lack(const Iterate& iterate, const Survey& survey, double free_modes);

/// Adds about the rates in the data to the law's standard deviation.
void widen_by_the_rates(const Iterate& iterate, const Survey& survey, Matrix& covariance);

}  // namespace pdeid
