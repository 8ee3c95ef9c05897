#include "kernels/backend.hpp"

#include <stdexcept>
#include <string>

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/fourier.cuh"
#include "kernels/cuda/march.cuh"
#include "kernels/cuda/memory.hpp"
#include "kernels/cuda/network.cuh"
#include "kernels/cuda/sparse.hpp"

namespace pdeid::kernels {
namespace cuda {
namespace {

template <class Real, Itemised Small>
__global__ void __launch_bounds__(kMostThreads) item_kernel(const __grid_constant__ Small stage) {
  const int item = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (item < item_count(stage)) run_item<Real>(stage, item);
}

template <class Real>
__global__ void __launch_bounds__(kMostThreads) steer_kernel(const __grid_constant__ Steer stage) {
  steer<Real>(stage, BlockTeam{});
}

template <class Real>
class CudaBackend final : public Backend {
 public:
  CudaBackend(Width width, const StreamHandle& stream)
      : Backend(width),
        memory_(stream),
        stream_(*this, stream),
        blas_(*this, stream_),
        fft_(width, stream_),
        sparse_(*this, stream_) {}

  [[nodiscard]] std::string name() const override { return stream_.device().name; }

  [[nodiscard]] Index free_bytes() const override {
    std::size_t available = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "measure the free memory");
    return static_cast<Index>(available);
  }

  [[nodiscard]] int segments_for(const Shape& shape, int slices) const override {
    return march_segments<Real>(stream_.device(), shape, slices);
  }

  /// Not measured, but estimated from separate passes on an H100 and rounded up. In ps a point, an FFT and
  /// two copies take 8.3 in float32 and twice that in float64, and a product over 1024 nodes 5.8 in TF32 and
  /// 36 in float64. They meet at 1470 and 470 nodes.
  [[nodiscard]] int fourier_crossover(bool /*mirrored*/) const override {
    return width() == Width::float32 ? 2048 : 768;
  }

  void upload(void* to, const void* from, std::size_t bytes) override { memory().upload(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override {
    memory().download(to, from, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0)
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.get()), "copy memory");
  }
  void zero(void* to, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(to, 0, bytes, stream_.get()), "clear memory");
  }

  void run(const Stage& stage) override {
    std::visit([this](const auto& chosen) { this->execute(chosen); }, stage);
  }

  [[nodiscard]] std::function<void()> record(std::function<void()> body) override {
    return stream_.capture(body);
  }

 private:
  [[nodiscard]] void* acquire(std::size_t bytes) override { return memory().acquire(bytes); }
  void release(void* block, std::size_t bytes) noexcept override { memory_.release(block, bytes); }

  Memory& memory() {
    if (stream_.capturing()) throw std::logic_error("only stages can be recorded");
    return memory_;
  }

  template <class Marching>
  void execute(const Marching& stage) {
    march<Real>(stream_, stage);
  }
  template <Itemised Small>
  void execute(const Small& stage) {
    const int items = item_count(stage);
    const int threads = threads_for(items);
    if (items > 0) stream_.launch(item_kernel<Real, Small>, {divide_up(items, threads), threads}, stage);
  }
  void execute(const Steer& stage) {
    stream_.launch(steer_kernel<Real>, {1, threads_for(stage.run_count)}, stage);
  }
  void execute(const Transform& stage) {
    for (int axis = 0; stage.slices > 0 && axis < stage.shape.dimensions; ++axis) {
      if (stage.basis.fourier[axis].length > 0) transform_by_fft<Real>(stream_, fft_, stage, axis);
      if (stage.basis.pitch[axis] > 0) blas_.run(stage, axis);
    }
  }
  void execute(const SparseProduct& stage) { sparse_.run(stage); }
  void execute(const MatrixVector& stage) { blas_.run(stage); }
  void execute(const EvaluateNetwork& stage) {
    stage.wide ? evaluate_network<double>(stream_, stage) : evaluate_network<Real>(stream_, stage);
  }

  /// First, since the others hold memory.
  Memory memory_;
  Stream stream_;
  Blas blas_;
  Fft fft_;
  Sparse sparse_;
};

std::string device_obstacle() {
  int count = 0;
  const cudaError_t found = cudaGetDeviceCount(&count);
  if (found == cudaErrorInsufficientDriver || found == cudaErrorStubLibrary) {
    return "there is no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + " or later";
  }
  if (found == cudaErrorNoDevice || (found == cudaSuccess && count == 0)) return "there is no NVIDIA GPU";
  if (found != cudaSuccess) return std::string("CUDA does not start: ") + cudaGetErrorString(found);

  // Only loading a kernel shows whether the build has code for this GPU, and whether the GPU is free.
  cudaFuncAttributes attributes{};
  const cudaError_t loaded = cudaFuncGetAttributes(&attributes, add_rows_kernel);
  if (loaded == cudaErrorNoKernelImageForDevice || loaded == cudaErrorInvalidDeviceFunction) {
    const cudaDeviceProp device = current_device();
    return std::string("the ") + device.name + " has compute capability " + std::to_string(device.major) +
           "." + std::to_string(device.minor) + ", which is too old for this build of pdeid";
  }
  return loaded == cudaSuccess ? "" : std::string("the GPU cannot be used: ") + cudaGetErrorString(loaded);
}

}  // namespace
}  // namespace cuda

std::string cuda_obstacle() {
  const std::string obstacle = cuda::device_obstacle();
  return obstacle.empty() ? cuda::blas_obstacle() : obstacle;
}

std::unique_ptr<Backend> make_cuda_backend(Width width, void* stream) {
  if (const std::string obstacle = cuda_obstacle(); !obstacle.empty()) throw std::runtime_error(obstacle);
  const cuda::StreamHandle handle = cuda::open_stream(static_cast<cudaStream_t>(stream));
  if (width == Width::float32) return std::make_unique<cuda::CudaBackend<float>>(width, handle);
  return std::make_unique<cuda::CudaBackend<double>>(width, handle);
}

void read_cuda_memory(void* to, const void* from, std::size_t bytes, void* stream) {
  if (const std::string obstacle = cuda::device_obstacle(); !obstacle.empty())
    throw std::runtime_error(obstacle);
  if (bytes == 0) return;
  cudaPointerAttributes memory{};
  cuda::check(cudaPointerGetAttributes(&memory, from), "identify a pointer");
  if (memory.type != cudaMemoryTypeDevice && memory.type != cudaMemoryTypeManaged) {
    throw std::runtime_error("the pointer does not point to CUDA device memory");
  }
  auto* callers = static_cast<cudaStream_t>(stream);
  cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, callers),
              ("read " + std::to_string(bytes) + " bytes of device memory").c_str());
  cuda::check(cudaStreamSynchronize(callers), "finish the stream's work");
}

}  // namespace pdeid::kernels
