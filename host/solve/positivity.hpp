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

}  // namespace pdeid
