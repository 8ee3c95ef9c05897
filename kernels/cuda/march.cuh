#pragma once

// Marches on the GPU. A thread takes one pack through a segment, with its carry in registers. A task is a
// block's worth of neighbouring packs in one segment; it leaves a row of sums, which a second kernel adds up.

#include <algorithm>
#include <type_traits>

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/spread.cuh"
#include "kernels/math/all.hpp"

namespace pdeid::kernels::cuda {

constexpr int kMarchThreads = 128;
/// The blocks that must fit on a multiprocessor. With more, registers would spill.
template <class Stage>
constexpr int kResidentBlocks = std::is_same_v<Stage, Adjoint> ? 3 : 5;
template <class Stage>
  requires requires(const Stage& stage) { stage.terms; }
constexpr int kResidentBlocks<Stage> = 2;
template <>
inline constexpr int kResidentBlocks<React<JointForm::table>> = 4;
template <>
inline constexpr int kResidentBlocks<ReactAdjoint<JointForm::table>> = 3;

struct MarchPlan {
  /// The tasks in each segment.
  Index tiles = 0;
  /// Null where the sums are not wanted.
  double* task_sums = nullptr;
  SpreadPlan spread;
};

template <class Real, class Stage>
__device__ __forceinline__ void march_task(const Stage& stage, const MarchPlan& plan, Index task,
                                           Spread<Real>& spread) {
  using L = Lanes<Real>;
  using Kernel = March<Stage, L>;
  constexpr int kSums = kSumsOf<Stage>;
  const Domain& domain = domain_of(stage);
  const int segment_index = static_cast<int>(task / plan.tiles);
  const Segment segment = domain.segments[segment_index];
  const Place place = place_of(domain.shape, (task % plan.tiles * blockDim.x + threadIdx.x) * L::kWidth);
  // Threads past the end of the slice stay for the barriers.
  const bool has_pack = place.offset < domain.shape.points();

  Kernel kernel(stage, segment_index);
  typename Kernel::Carry carry{};
  double sums[kSums + 1] = {};
  const auto walk = [&](int begin, int end, auto&... extra) {
    for (int slice = begin; has_pack && slice < end; ++slice) {
      typename L::Pack slice_sums[kSums + 1] = {};
      kernel.enter(slice);
      kernel.step(place, carry, slice_sums, extra...);
      PDEID_UNROLL
      for (int k = 0; k != kSums; ++k) sums[k] += L::sum(slice_sums[k]);
    }
  };

  if (has_pack) kernel.start(place, carry);
  if constexpr (Spreads<Stage>) {
    for (int begin = segment.begin; begin < segment.end; begin += kSpreadSlices) {
      const int end = begin + kSpreadSlices < segment.end ? begin + kSpreadSlices : segment.end;
      if (plan.spread.knots > 0)
        spread.choose_scale(has_pack ? kernel.largest_share(place, begin, end) : 0, end - begin);
      walk(begin, end, spread);
      spread.flush();
    }
  } else {
    walk(segment.begin, segment.end);
  }
  if constexpr (Kernel::kReturns) {
    for (int slice = segment.end - 1; has_pack && slice >= segment.begin; --slice) {
      kernel.step_back(slice, place, carry);
    }
  }
  if (has_pack) kernel.finish(place, carry);

  if (plan.task_sums == nullptr) return;
  PDEID_UNROLL
  for (int k = 0; k != kSums; ++k) {
    const double sum = sum_block(sums[k]);
    if (threadIdx.x == 0) plan.task_sums[task * kSums + k] = sum;
  }
}

template <class Real, class Stage>
__global__ void __launch_bounds__(kMarchThreads, kResidentBlocks<Stage>)
    march_kernel(const __grid_constant__ Stage stage, const __grid_constant__ MarchPlan plan) {
  Spread<Real> spread(plan.spread);
  const Index tasks = plan.tiles * domain_of(stage).segment_count;
  for (Index task = blockIdx.x; task < tasks; task += gridDim.x) march_task(stage, plan, task, spread);
}

/// Short segments until every multiprocessor has work, then long ones until there are several waves of
/// blocks, so that the last matters little. Each segment pays for about one slice more than it covers.
template <class Real>
int march_segments(const cudaDeviceProp& device, const Shape& shape, int slices) {
  constexpr Index kWaves = 8;
  const Index wave =
      Index{device.multiProcessorCount} * kResidentBlocks<Residual> * kMarchThreads * Lanes<Real>::kWidth;
  const Index to_fill = std::min<Index>(wave / shape.points(), slices / 2);
  const Index to_balance = std::min<Index>(kWaves * wave / shape.points(), slices / kSpreadSlices);
  return static_cast<int>(std::max<Index>({to_fill, to_balance, 1}));
}

template <class Real, class Stage>
void march(Stream& stream, const Stage& stage) {
  constexpr int kSums = kSumsOf<Stage>;
  // Bounds the grid, and with it the rows of the spread.
  constexpr Index kBlocksEach = 48;
  const Domain& domain = domain_of(stage);
  if (domain.segment_count == 0) return;

  const Index packs = domain.shape.points() / Lanes<Real>::kWidth;
  const int processors = stream.device().multiProcessorCount;
  const int threads =
      threads_for(std::min<Index>({packs, packs * domain.segment_count / processors, kMarchThreads}));
  MarchPlan plan{.tiles = divide_up(packs, threads)};
  const Index tasks = plan.tiles * domain.segment_count;
  const Index blocks = std::min(tasks, kBlocksEach * processors);

  double* sums = nullptr;
  if constexpr (kSums > 0) sums = stage.sums;
  if constexpr (Spreads<Stage>) plan.spread = plan_spread<Real>(stage, threads);
  const Index spread_size = blocks * plan.spread.knots;
  plan.spread.rows = static_cast<double*>(stream.scratch(sizeof(double) * (spread_size + tasks * kSums)));
  if (sums != nullptr) plan.task_sums = plan.spread.rows + spread_size;

  stream.launch(march_kernel<Real, Stage>, {blocks, threads, plan.spread.shared_bytes}, stage, plan);
  PartialSums knot_sums;
  if constexpr (Spreads<Stage>) {
    knot_sums = {stage.knot_gradient, plan.spread.rows, plan.spread.knots, blocks};
  }
  add_rows(stream, std::max(tasks / domain.group_count, knot_sums.rows_each),
           {sums, plan.task_sums, kSums, plan.tiles, domain.group_starts, domain.group_count}, knot_sums);
}

}  // namespace pdeid::kernels::cuda
