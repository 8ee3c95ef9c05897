#pragma once

#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::cli {

struct NamedError {
  std::string name;
  /// Relative, in the mean square over all experiments. Absolute where the truth is zero.
  double value = 0;
};

/// Of the law, of each kind of coefficient that `problem` leaves unknown, and of the state. In a system
/// each species has its own, such as "reaction_u".
std::vector<NamedError> errors_of(const Result& result, const Problem& problem, const io::Truth& truth,
                                  const std::vector<Array>& true_states);

}  // namespace pdeid::cli
