#pragma once
// The learnt law and the true one, side by side.

#include <cstddef>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::cli {

/// A value of one species, and its f there.
struct LawPoint {
  double u;
  double found;
  double wanted;
};

/// For each species. A law of u alone is compared between the 1% and 99% quantiles of the true states that it
/// serves, and a joint law at true states.
std::vector<std::vector<LawPoint>> compare_laws(const Result& result, const Problem& problem,
                                                const io::Truth& truth, const std::vector<Array>& states);

}  // namespace pdeid::cli
