#pragma once

// Species may keep to a linear relation, such as a constant total. The data then say nothing of the law
// across it, and a fit would make that direction unstable, so as to amplify and follow the noise.

#include "model/equation.hpp"
#include "solve/samples.hpp"

namespace pdeid {

/// Orthonormal columns in the law's scaled inputs, along which the samples vary by their noise alone.
/// There are none where a known form is the whole law, or `positive` speaks of states off the relation.
Matrix linear_relations(const Equation& equation, const std::vector<Movie>& starts,
                        const std::vector<Samples>& samples);

}  // namespace pdeid
