#include "model/plane.hpp"

namespace pdeid {

Plane plane_over(const Ranges& ranges, const PlaneCounts& counts) {
  return {KnotGrid(ranges[0], counts[0]), KnotGrid(ranges[1], counts[1])};
}

Matrix plane_points(const Plane& plane) {
  const Index along = plane[0].positions.size();
  const Index across = plane[1].positions.size();
  Matrix points(along * across, 2);
  points << plane[0].positions.replicate(across, 1),
      Matrix(plane[1].positions.transpose().replicate(along, 1)).reshaped();
  return points;
}

Eigen::Array2d plane_errors(const Plane& plane, const Ranges& needed, const PlaneLaw& law) {
  Eigen::Array2d errors = Eigen::Array2d::Zero();
  for (int input = 0; input < 2; ++input) {
    const Vector& knots = plane[input].positions;
    const Vector middles = midpoints(plane[input]);
    const double half = (knots(1) - knots(0)) / 2;
    const Vector counted =
        (middles.array() > needed[input].lower - half && middles.array() < needed[input].upper + half)
            .cast<double>();
    double size = 1e-300;
    for (const double share : {0.1, 0.5, 0.9}) {
      const auto along = [&](const Vector& positions) {
        const Interval& other = needed[1 - input];
        Matrix points = Matrix::Constant(positions.size(), 2, std::lerp(other.lower, other.upper, share));
        points.col(input) = positions;
        return law(points);
      };
      const Matrix exact = along(middles);
      errors(input) += counted.dot((cubics_at_midpoints(along(knots)) - exact).rowwise().squaredNorm());
      size += counted.dot(exact.rowwise().squaredNorm());
    }
    errors(input) = std::sqrt(errors(input) / size);
  }
  return errors;
}

}  // namespace pdeid
