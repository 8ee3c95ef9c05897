// The law that an experiment is run with. A law of u alone is a joint law too, of one input and one output.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "io/law_names.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {

/// Refuses an α of the wrong length.
JointLaw law_at(const Network& network, const std::vector<double>& alpha);

/// Reads a row of inputs for each point, and writes a row of f.
void evaluate_rows(const JointLaw& law, const LawNames& names, std::size_t count, const double* inputs,
                   double* values);

/// From a formula for each species.
JointLaw law_of_formulas(const Problem& problem, const Names& formulas, const std::vector<double>& alpha);

/// The problem's known law, with its unknown constants from `learnt`. It must leave no species out.
JointLaw known_law_of(const Problem& problem, const std::map<std::string, double>& learnt);

/// Refuses a result that was learnt for other species, or for the same in another order.
void require_same_species(const Problem& problem, const LawNames& learnt);
/// Refuses other inputs too.
void require_same_inputs(const Problem& problem, const LawNames& learnt);

}  // namespace pdeid::io
