#pragma once

// What the threads of a block do together. Blocks are whole warps, and sums have a fixed order, so that
// runs repeat bit for bit.

#include <algorithm>

#include "kernels/cuda/stream.hpp"

namespace pdeid::kernels::cuda {

constexpr int kWarp = 32;
constexpr int kMostThreads = 256;

/// The launch's dynamic shared memory.
extern __shared__ __align__(16) unsigned char block_memory[];

constexpr Index divide_up(Index count, Index by) {
  return (count + by - 1) / by;
}

/// The smallest block that gives each item a thread, or else the largest block.
constexpr int threads_for(Index items) {
  return static_cast<int>(std::clamp<Index>(divide_up(items, kWarp) * kWarp, kWarp, kMostThreads));
}

/// Every thread of the block must call it, and each gets the result.
template <class Join>
__device__ __forceinline__ double reduce_block(double value, Join join) {
  __shared__ double by_warp[kMostThreads / kWarp];
  PDEID_UNROLL
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = join(value, __shfl_down_sync(~0U, value, distance));
  }
  if (threadIdx.x % kWarp == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = by_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = join(value, by_warp[warp]);
  __syncthreads();
  return value;
}

__device__ __forceinline__ double sum_block(double value) {
  return reduce_block(value, [](double a, double b) { return a + b; });
}

struct BlockTeam {
  __device__ BlockTeam() : rank(static_cast<int>(threadIdx.x)), size(static_cast<int>(blockDim.x)) {}
  __device__ static void wait() { __syncthreads(); }
  __device__ static double sum(double value) { return sum_block(value); }

  int rank;
  int size;
};

/// Rows of partial sums. Group g owns the rows from group_starts[g] to group_starts[g + 1], both times
/// `rows_each`. Without `group_starts` there is one group, of `rows_each` rows. Without `out` nothing is
/// added.
struct PartialSums {
  double* out = nullptr;
  const double* rows = nullptr;
  int columns = 0;
  Index rows_each = 0;
  const int* group_starts = nullptr;
  int groups = 1;

  [[nodiscard]] PDEID_POINT unsigned totals() const { return out != nullptr ? groups * columns : 0; }
};

/// A block adds up one column of one group. Two sets of sums share the launch.
static __global__ void __launch_bounds__(kMostThreads)
    add_rows_kernel(const PartialSums first, const PartialSums second) {
  const bool in_first = blockIdx.x < first.totals();
  const PartialSums sums = in_first ? first : second;
  const unsigned total = blockIdx.x - (in_first ? 0 : first.totals());
  const unsigned group = total / sums.columns;
  const double* column = sums.rows + total % sums.columns;
  const Index begin = sums.group_starts != nullptr ? sums.group_starts[group] * sums.rows_each : 0;
  const Index end = (sums.group_starts != nullptr ? sums.group_starts[group + 1] : 1) * sums.rows_each;
  double sum = 0;
  for (Index row = begin + threadIdx.x; row < end; row += blockDim.x) sum += column[row * sums.columns];
  sum = sum_block(sum);
  if (threadIdx.x == 0) sums.out[total] = sum;
}

/// `rows` is about how many a group has.
inline void add_rows(const Stream& stream, Index rows, const PartialSums& first,
                     const PartialSums& second = {}) {
  const Index blocks = Index{first.totals()} + second.totals();
  if (blocks > 0) stream.launch(add_rows_kernel, {blocks, threads_for(rows)}, first, second);
}

}  // namespace pdeid::kernels::cuda
