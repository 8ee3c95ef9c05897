#include "model/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace pdeid {

Spectrum symmetric_spectrum(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Matrix solve_symmetric(const Matrix& matrix, const Matrix& right) {
  return matrix.ldlt().solve(right);
}

Matrix least_squares(const Matrix& matrix, const Matrix& right, double ridge) {
  Matrix tall(matrix.rows() + matrix.cols(), matrix.cols());
  tall << matrix, ridge * Matrix::Identity(matrix.cols(), matrix.cols());
  Matrix padded = Matrix::Zero(tall.rows(), right.cols());
  padded.topRows(right.rows()) = right;
  return tall.householderQr().solve(padded);
}

}  // namespace pdeid
