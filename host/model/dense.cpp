#include "model/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace pdeid {
namespace {

Eigen::HouseholderQR<Matrix> factorise(const Matrix& matrix, double ridge) {
  Matrix tall(matrix.rows() + matrix.cols(), matrix.cols());
  tall << matrix, ridge * Matrix::Identity(matrix.cols(), matrix.cols());
  return tall.householderQr();
}

}  // namespace

Spectrum symmetric_spectrum(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Matrix solve_symmetric(const Matrix& matrix, const Matrix& right) {
  return matrix.ldlt().solve(right);
}

Matrix least_squares(const Matrix& matrix, const Matrix& right, double ridge) {
  Matrix padded = Matrix::Zero(matrix.rows() + matrix.cols(), right.cols());
  padded.topRows(right.rows()) = right;
  return factorise(matrix, ridge).solve(padded);
}

RidgeFit ridge_fit(const Matrix& matrix, const Vector& right) {
  const Eigen::Index size = matrix.cols();
  const Eigen::HouseholderQR<Matrix> factors = factorise(matrix, 1);
  Matrix padded = Matrix::Zero(matrix.rows() + size, 1);
  padded.topRows(right.size()) = right;
  const Vector solution = factors.solve(padded);
  return {.minimum = (matrix * solution - right).squaredNorm() + solution.squaredNorm(),
          .solution = solution,
          .inverse_root = factors.matrixQR().topRows(size).triangularView<Eigen::Upper>().solve(
              Matrix::Identity(size, size))};
}

Matrix kronecker(const Matrix& outer, const Matrix& inner) {
  return Matrix::NullaryExpr(
      outer.rows() * inner.rows(), outer.cols() * inner.cols(), [&](Eigen::Index i, Eigen::Index j) {
        return outer(i / inner.rows(), j / inner.cols()) * inner(i % inner.rows(), j % inner.cols());
      });
}

Matrix leading_power(const Matrix& matrix, double power, double floor) {
  const Spectrum spectrum = symmetric_spectrum(matrix);
  const auto rank = std::max<Eigen::Index>((spectrum.values.array() > floor * spectrum.values(0)).count(), 1);
  return spectrum.vectors.leftCols(rank) *
         spectrum.values.head(rank).array().abs().pow(power).matrix().asDiagonal();
}

}  // namespace pdeid
