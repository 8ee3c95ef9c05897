#pragma once

// Small dense algebra. The decompositions are slow to compile, so they are instantiated once, here.

#include <Eigen/Core>
#include <vector>

namespace pdeid {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// Eigenvalues in descending order, with their vectors as columns.
struct Spectrum {
  Vector values;
  Matrix vectors;
};

Spectrum symmetric_spectrum(const Matrix& matrix);

/// Solves with a symmetric positive semi-definite matrix.
Matrix solve_symmetric(const Matrix& matrix, const Matrix& right);

/// Minimises |matrix x - right|² + ridge² |x|² for each column.
Matrix least_squares(const Matrix& matrix, const Matrix& right, double ridge = 0);

inline std::vector<double> to_values(const Vector& vector) {
  return {vector.data(), vector.data() + vector.size()};
}

inline Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

}  // namespace pdeid
