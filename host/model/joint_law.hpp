#pragma once

// What a problem says of a law with several inputs, in scaled units. A scalar law is the case of one.

#include "model/dense.hpp"
#include "model/equation.hpp"

namespace pdeid {

/// Of each input of the law, under the species' scalings or else the equation's.
std::vector<Scaling> input_scalings(const Equation& equation, std::vector<Scaling> scalings = {});

/// The share of a law's size that the network is expected to have: less beside a known law, or next to none.
double network_share(const Model& model);

/// The network gives a few rates. This has a row for each, with what it adds to each species' f.
Matrix reaction_matrix(const Equation& equation);

/// Whether the network can change one species' f and leave the others'.
bool is_learnt_freely(const Model& model, std::size_t species);

/// A law in the user's units at scaled points, which are the rows. Where it is not finite, its value nearer
/// to `centre` stands in. Throws InputError, naming it, if it is not finite there.
Matrix joint_values(const Equation& equation, const JointLaw& law, const Matrix& points, const Vector& centre,
                    const char* name);

}  // namespace pdeid
