#include "model/dense.hpp"

#include <omp.h>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

// From OpenBLAS, which picks the processor's instructions at run time, as Eigen cannot.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgemm_(const char* transpose_a, const char* transpose_b, const int* rows, const int* columns,
            const int* depth, const double* alpha, const double* a, const int* a_pitch, const double* b,
            const int* b_pitch, const double* beta, double* c, const int* c_pitch);
void dtpqrt_(const int* rows, const int* columns, const int* trapezoid, const int* block, double* triangle,
             const int* triangle_pitch, double* below, const int* below_pitch, double* reflectors,
             const int* reflector_pitch, double* work, int* info);
void dtrtri_(const char* part, const char* diagonal, const int* size, double* triangle, const int* pitch,
             int* info);
}
// NOLINTEND(readability-identifier-naming)

namespace pdeid {
namespace {

/// These matrices are too small for OpenBLAS's threads to pay.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

Matrix blas_product(const char* transpose, const Matrix& left, const Matrix& right,
                    Eigen::Index result_rows) {
  Matrix result = Matrix::Zero(result_rows, right.cols());
  if (left.size() == 0 || right.size() == 0) return result;
  const auto rows = static_cast<int>(result_rows);
  const auto columns = static_cast<int>(right.cols());
  const auto depth = static_cast<int>(right.rows());
  const auto pitch = static_cast<int>(left.rows());
  const double one = 1;
  const OneThread alone;
  dgemm_(transpose, "N", &rows, &columns, &depth, &one, left.data(), &pitch, right.data(), &depth, &one,
         result.data(), &rows);
  return result;
}

}  // namespace

Matrix product(const Matrix& left, const Matrix& right) {
  return blas_product("N", left, right, left.rows());
}

Matrix inner_products(const Matrix& left, const Matrix& right) {
  return blas_product("T", left, right, left.cols());
}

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

/// The triangle of the QR factors of [1, 0; matrix, right] holds all three.
RidgeFit ridge_fit(const Matrix& matrix, const Vector& right) {
  const auto rows = static_cast<int>(matrix.rows());
  const auto size = static_cast<int>(matrix.cols());
  const int columns = size + 1;
  const int block = std::min(columns, 16);
  const int pitch = std::max(rows, 1);
  const int trapezoid = 0;
  Matrix triangle = Matrix::Identity(columns, columns);
  triangle(size, size) = 0;
  Matrix below = side_by_side(matrix, right);
  Matrix reflectors(block, columns);
  Matrix work(block, columns);
  int info = 0;
  const OneThread alone;
  dtpqrt_(&rows, &columns, &trapezoid, &block, triangle.data(), &columns, below.data(), &pitch,
          reflectors.data(), &block, work.data(), &info);
  const auto root = triangle.topLeftCorner(size, size);
  const Vector solution = root.triangularView<Eigen::Upper>().solve(triangle.col(size).head(size));
  dtrtri_("U", "N", &size, triangle.data(), &columns, &info);
  return {.minimum = triangle(size, size) * triangle(size, size), .solution = solution, .inverse_root = root};
}

Matrix side_by_side(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both << left, right;
  return both;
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
