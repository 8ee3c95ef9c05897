#pragma once

// The knots of a law of two inputs.

#include <array>
#include <functional>

#include "model/law.hpp"

namespace pdeid {

/// How many lie along each input.
using PlaneCounts = std::array<int, 2>;
using Plane = std::array<KnotGrid, 2>;
/// Takes points as rows, and gives a column for each species.
using PlaneLaw = std::function<Matrix(const Matrix&)>;

Plane plane_over(const Ranges& ranges, const PlaneCounts& counts);

/// As rows, in the order of the table.
Matrix plane_points(const Plane& plane);

/// How far the cubics along each input miss the law within `needed`: the root mean square over the law's.
Eigen::Array2d plane_errors(const Plane& plane, const Ranges& needed, const PlaneLaw& law);

}  // namespace pdeid
