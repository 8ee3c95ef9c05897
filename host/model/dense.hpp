#pragma once

// Small dense algebra. The decompositions are slow to compile, so they are instantiated once, here.

#include <Eigen/Core>
#include <vector>

namespace pdeid {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// left * right and leftᵀ * right, for matrices that may have hundreds of rows and columns.
Matrix product(const Matrix& left, const Matrix& right);
Matrix inner_products(const Matrix& left, const Matrix& right);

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

Matrix side_by_side(const Matrix& left, const Matrix& right);

/// Each entry of `outer` times the whole of `inner`.
Matrix kronecker(const Matrix& outer, const Matrix& inner);

/// Columns of `vectors * values^power` for the eigenvalues above `floor` times the largest.
Matrix leading_power(const Matrix& matrix, double power, double floor);

/// A factor F of a covariance F Fᵀ.
inline Matrix square_root(const Matrix& covariance) {
  return leading_power(covariance, 0.5, 1e-15);
}

/// The minimum of |matrix x - right|² + |x|², where it lies, and a triangular factor of the inverse Hessian.
struct RidgeFit {
  double minimum = 0;
  Vector solution;
  Matrix inverse_root;
};

RidgeFit ridge_fit(const Matrix& matrix, const Vector& right);

inline std::vector<double> to_values(const Vector& vector) {
  return {vector.data(), vector.data() + vector.size()};
}

inline Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

}  // namespace pdeid
