#pragma once

// That no species is used up where there is none of it, as linear inequalities on the law.

#include "solve/law_basis.hpp"

namespace pdeid {

/// rows * law ≥ floors.
struct Inequalities {
  Matrix rows;
  Vector floors;
};

/// f ≥ 0 at some points where its species is zero and no other is negative. A species that keeps far from
/// zero has none.
Inequalities positivity(const LawBasis& basis, const Values& constants);

/// The multipliers of the nearest law that meets them, in the metric of a covariance with this factor. That
/// law is law + factor (rows factor)ᵀ multipliers.
Vector multipliers_for(const Inequalities& inequalities, const Vector& law, const Matrix& factor);

/// A law that was learnt on a relation of the species, with the least slopes across it that make it positive.
/// Where those cannot help, it moves as its covariance allows.
Vector positive_across_relations(const LawBasis& basis, const Values& constants, const Vector& law,
                                 const Matrix& covariance, const Vector& on_relations, double size);

}  // namespace pdeid
