#include "kernels/cuda/blas.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include "kernels/transform_plan.hpp"

namespace pdeid::kernels::cuda {
namespace {

/// The entry points, typed by the header. The library stays loaded until the process ends.
class Library {
 public:
  Library() {
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    for (const std::string& path : {PDEID_CUDA_LIBRARY_DIR "/" + name, name}) {
      if (library_ == nullptr) library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    if (library_ == nullptr) {
      obstacle = std::string("cuBLAS cannot be loaded: ") + dlerror();
      return;
    }
    bind(create, "cublasCreate_v2");
    bind(destroy, "cublasDestroy_v2");
    bind(set_stream, "cublasSetStream_v2");
    bind(set_workspace, "cublasSetWorkspace_v2");
    bind(describe, "cublasGetStatusString");
    bind(gemm, "cublasGemmStridedBatchedEx_64");
    bind(gemv, "cublasDgemv_v2");
  }

  std::string obstacle;
  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasDestroy_v2) destroy = nullptr;
  decltype(&cublasSetStream_v2) set_stream = nullptr;
  decltype(&cublasSetWorkspace_v2) set_workspace = nullptr;
  decltype(&cublasGetStatusString) describe = nullptr;
  decltype(&cublasGemmStridedBatchedEx_64) gemm = nullptr;
  decltype(&cublasDgemv_v2) gemv = nullptr;

 private:
  template <class Function>
  void bind(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library_, name));
    if (function == nullptr) obstacle = std::string("this cuBLAS has no ") + name;
  }

  void* library_ = nullptr;
};

const Library& cublas() {
  static const Library library;
  return library;
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLAS failed to ") + doing + ": " + cublas().describe(status));
}

cublasOperation_t operation(const MatrixProduct::Factor& factor) {
  return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/// cuBLAS stores by columns, so it sees each of our matrices transposed and is asked for Cᵀ = Bᵀ Aᵀ.
template <class Real>
void multiply(cublasHandle_t handle, const MatrixProduct& p, cudaDataType type,
              cublasComputeType_t arithmetic) {
  const Real one = 1;
  const Real zero = 0;
  check(cublas().gemm(handle, operation(p.b), operation(p.a), p.columns, p.rows, p.depth, &one,
                      p.b.values.data, type, p.b.pitch, p.b.batch_stride, p.a.values.data, type, p.a.pitch,
                      p.a.batch_stride, &zero, p.c.values.data, type, p.c.pitch, p.c.batch_stride, p.batches,
                      arithmetic, CUBLAS_GEMM_DEFAULT),
        "transform an axis");
}

}  // namespace

std::string blas_obstacle() {
  return cublas().obstacle;
}

Blas::Blas(Backend& backend, const Stream& stream) : width_(backend.width()) {
  // With a workspace of its own cuBLAS adds no allocations to a graph. These are the sizes it recommends.
  const std::size_t bytes = std::size_t{stream.device().major >= 9 ? 32U : 4U} << 20U;
  workspace_ = backend.allocate(bytes);
  cublasHandle_t handle = nullptr;
  check(cublas().create(&handle), "start");
  handle_.reset(handle, cublas().destroy);
  // Setting the stream drops the workspace, so it comes first.
  check(cublas().set_stream(handle, stream.get()), "take the stream");
  check(cublas().set_workspace(handle, workspace_.get(), bytes), "take the workspace");
}

void Blas::run(const Transform& stage) const {
  for (int axis = 0; stage.slices > 0 && axis < stage.shape.dimensions; ++axis) {
    if (width_ == Width::float32) {
      multiply<float>(handle_.get(), axis_product(stage, axis), CUDA_R_32F,
                      stage.basis.full_precision ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32);
    } else {
      multiply<double>(handle_.get(), axis_product(stage, axis), CUDA_R_64F, CUBLAS_COMPUTE_64F);
    }
  }
}

void Blas::run(const MatrixVector& stage) const {
  const double one = 1;
  const double zero = 0;
  check(cublas().gemv(handle_.get(), CUBLAS_OP_T, stage.columns, stage.rows, &one, stage.matrix,
                      stage.columns, stage.in, 1, &zero, stage.out, 1),
        "multiply a vector");
}

}  // namespace pdeid::kernels::cuda
