#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>

#include "kernels/backend.hpp"

namespace pdeid::kernels::cuda {

/// Throws if the status is an error. `doing` completes "CUDA failed to ...".
void check(cudaError_t status, const char* doing);

cudaDeviceProp current_device();

struct Launch {
  Index blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
};

/// A stream on the current device, and the scratch memory of the kernels that run in it.
class Stream {
 public:
  explicit Stream(Backend& backend);

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] const cudaDeviceProp& device() const { return device_; }
  void wait() const;

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), const Launch& launch,
              const std::type_identity_t<Parameters>&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(launch.blocks));
    config.blockDim = dim3(launch.threads);
    config.dynamicSmemBytes = launch.shared_bytes;
    config.stream = get();
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  }

  /// Memory for one stage, aligned for packs. The next stage gets the same, or a larger block.
  [[nodiscard]] void* scratch(std::size_t bytes);

  /// Captures what `body` puts in the stream, and returns a function that launches it as a graph.
  [[nodiscard]] std::function<void()> capture(const std::function<void()>& body);

 private:
  Backend& backend_;
  cudaDeviceProp device_;
  std::shared_ptr<std::remove_pointer_t<cudaStream_t>> stream_;
  /// After the stream, since releasing memory waits for that.
  std::shared_ptr<void> scratch_;
  std::size_t scratch_bytes_ = 0;
  bool capturing_ = false;
};

}  // namespace pdeid::kernels::cuda
