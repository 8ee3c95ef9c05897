#include <cuda_runtime.h>
#include <cusparse.h>

#include "tests/kernels/time_systems.hpp"

namespace pdeid::test {
namespace {

using Cusparse = OnBackend;
PDEID_TEST_ON(Cusparse, "cuda");

TEST_P(Cusparse, AgreesWithTheTimeSweep) {
  constexpr int kPivoting = 1;
  const TimeSystems systems;
  const auto backend = open(Width::float64);
  const kernels::Buffer lower(*backend, systems.lower);
  const kernels::Buffer diagonal(*backend, systems.diagonal);
  const kernels::Buffer upper(*backend, systems.upper);
  const kernels::Buffer solution(*backend, systems.right);

  cusparseHandle_t handle = nullptr;
  ASSERT_EQ(cusparseCreate(&handle), CUSPARSE_STATUS_SUCCESS);
  const std::shared_ptr<void> owner(handle, cusparseDestroy);
  std::size_t bytes = 0;
  ASSERT_EQ(cusparseDgtsvInterleavedBatch_bufferSizeExt(handle, kPivoting, TimeSystems::kLevels, lower.data(),
                                                        diagonal.data(), upper.data(), solution.data(),
                                                        TimeSystems::kModes, &bytes),
            CUSPARSE_STATUS_SUCCESS);
  const kernels::Buffer<char> workspace(*backend, bytes);
  // cuSPARSE runs in another stream than the back end.
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  ASSERT_EQ(
      cusparseDgtsvInterleavedBatch(handle, kPivoting, TimeSystems::kLevels, lower.data(), diagonal.data(),
                                    upper.data(), solution.data(), TimeSystems::kModes, workspace.data()),
      CUSPARSE_STATUS_SUCCESS);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);

  for (const Width width : kWidths) {
    EXPECT_LT(relative_error(systems.sweep(*open(width)).values, solution.read()), rounding(width));
  }
}

}  // namespace
}  // namespace pdeid::test
