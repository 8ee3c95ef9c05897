// Naive products of matrices stored by columns, as the BLAS defines them.

#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <vector>

struct EmulatedBlas {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace {

using Size = std::int64_t;

/// A batch of matrices op(X), each `rows` by `columns`.
template <class Real>
struct Operand {
  const Real* values;
  cublasOperation_t op;
  Size rows;
  Size columns;
  Size lead;
  Size stride;

  [[nodiscard]] Size at(Size batch, Size row, Size column) const {
    return batch * stride + (op == CUBLAS_OP_N ? row + column * lead : column + row * lead);
  }
  [[nodiscard]] const Real* end(Size batches) const {
    return values + at(batches - 1, rows - 1, columns - 1) + 1;
  }
  [[nodiscard]] bool valid(Size batches) const {
    return rows > 0 && columns > 0 && lead >= (op == CUBLAS_OP_N ? rows : columns) &&
           emulator::on_device(values, (end(batches) - values) * sizeof(Real));
  }
  [[nodiscard]] bool overlaps(const Operand& other, Size batches) const {
    return values < other.end(batches) && other.values < end(batches);
  }
  /// One matrix by columns, as the multiplier sees it.
  [[nodiscard]] std::vector<Real> read(Size batch, Real (*round)(Real)) const {
    std::vector<Real> matrix(rows * columns);
    for (Size column = 0; column < columns; ++column) {
      for (Size row = 0; row < rows; ++row)
        matrix[row + column * rows] = round(values[at(batch, row, column)]);
    }
    return matrix;
  }
};

template <class Real>
Real unrounded(Real value) {
  return value;
}

/// To the nearest number with ten bits of mantissa.
float to_tf32(float value) {
  if (!std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000U) & ~0x1fffU);
}

template <class Real>
cublasStatus_t multiply(cublasHandle_t handle, Real alpha, const Operand<Real>& a, const Operand<Real>& b,
                        Real beta, const Operand<Real>& c, Size batches, Real (*round)(Real)) {
  // Without a workspace the real library may allocate, which a graph should not.
  if (!handle->has_workspace || !a.valid(batches) || !b.valid(batches) || !c.valid(batches) ||
      c.overlaps(a, batches) || c.overlaps(b, batches)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  emulator::enqueue(handle->stream, [=] {
    std::vector<Real> sums(c.rows);
    for (Size batch = 0; batch < batches; ++batch) {
      const std::vector<Real> left = a.read(batch, round);
      const std::vector<Real> right = b.read(batch, round);
      for (Size column = 0; column < c.columns; ++column) {
        std::ranges::fill(sums, 0);
        for (Size k = 0; k < b.rows; ++k) {
          for (Size row = 0; row < c.rows; ++row)
            sums[row] += left[row + k * a.rows] * right[k + column * b.rows];
        }
        Real* out = const_cast<Real*>(c.values) + c.at(batch, 0, column);
        for (Size row = 0; row < c.rows; ++row)
          out[row] = alpha * sums[row] + (beta != 0 ? beta * out[row] : 0);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new EmulatedBlas;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {.stream = stream, .has_workspace = false};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  handle->has_workspace =
      reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 && emulator::on_device(workspace, bytes);
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : "invalid value";
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                                             cublasOperation_t op_b, Size m, Size n, Size k,
                                             const void* alpha, const void* a, cudaDataType type_a, Size lda,
                                             long long stride_a, const void* b, cudaDataType type_b, Size ldb,
                                             long long stride_b, const void* beta, void* c,
                                             cudaDataType type_c, Size ldc, long long stride_c, Size batches,
                                             cublasComputeType_t arithmetic, cublasGemmAlgo_t /*algorithm*/) {
  const cudaDataType type = arithmetic == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F;
  if (type_a != type || type_b != type || type_c != type) return CUBLAS_STATUS_INVALID_VALUE;
  const auto run = [&]<class Real>(Real (*round)(Real)) {
    const auto typed = [](const void* memory) { return static_cast<const Real*>(memory); };
    return multiply<Real>(handle, *typed(alpha), {typed(a), op_a, m, k, lda, stride_a},
                          {typed(b), op_b, k, n, ldb, stride_b}, *typed(beta),
                          {typed(c), CUBLAS_OP_N, m, n, ldc, stride_c}, batches, round);
  };
  if (type == CUDA_R_64F) return run(unrounded<double>);
  return run(arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 ? to_tf32 : unrounded<float>);
}

/// The matrix is m by n before `op`.
cublasStatus_t cublasDgemv_v2(cublasHandle_t handle, cublasOperation_t op, int m, int n, const double* alpha,
                              const double* a, int lda, const double* x, int incx, const double* beta,
                              double* y, int incy) {
  if (incx != 1 || incy != 1) return CUBLAS_STATUS_INVALID_VALUE;
  const Size rows = op == CUBLAS_OP_N ? m : n;
  const Size depth = op == CUBLAS_OP_N ? n : m;
  return multiply<double>(handle, *alpha, {a, op, rows, depth, lda, 0}, {x, CUBLAS_OP_N, depth, 1, depth, 0},
                          *beta, {y, CUBLAS_OP_N, rows, 1, rows, 0}, 1, unrounded<double>);
}
