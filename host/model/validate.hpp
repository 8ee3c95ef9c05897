#pragma once

// Each function throws InputError, naming the first thing that is wrong.

#include "pdeid/options.hpp"
#include "pdeid/problem.hpp"

namespace pdeid {

/// The grid, the model and the experiments, which need not have data. The data's values are checked as they
/// are read.
void validate(const Problem& problem, const Discretisation& discretisation);

/// All of that, the presence of data, and the options.
void validate_fit(const Problem& problem, const Options& options);

void require_positive(const std::optional<double>& value, const std::string& name);
void check_bounds(const Unknown& bounds, const std::string& name);
void check_constant(const Constant& constant, const std::string& name);
void check_network(const std::vector<HiddenLayer>& network);

}  // namespace pdeid
