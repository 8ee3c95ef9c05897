#pragma once

// The fused network kernel, with a block as the team. A tile's activations live in shared memory, or in
// global scratch for a network too large for that. Each block keeps a row of the gradient.

#include <algorithm>
#include <type_traits>

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/lanes.cuh"
#include "kernels/math/network.hpp"

namespace pdeid::kernels::cuda {

constexpr int kUnitsEach = 4;

template <class Real>
struct NetworkPlan {
  int tile_packs = 0;
  const Real* weights = nullptr;
  /// One tile, and one gradient, for each block.
  Packed<Real>* tiles = nullptr;
  double* gradients = nullptr;
};

static __global__ void __launch_bounds__(kMostThreads)
    narrow_kernel(const double* wide, float* narrow, int count) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) narrow[i] = static_cast<float>(wide[i]);
}

template <class Real, bool kShared>
__global__ void __launch_bounds__(kMostThreads, 2)
    network_kernel(const __grid_constant__ EvaluateNetwork stage, const NetworkPlan<Real> plan) {
  using L = Lanes<Real>;
  const BlockTeam team;
  const Index block = blockIdx.x;
  Packed<Real>* scratch = kShared ? reinterpret_cast<Packed<Real>*>(block_memory)
                                  : plan.tiles + block * scratch_rows(stage.layout) * plan.tile_packs;
  double* gradient = nullptr;
  if (stage.gradient != nullptr) {
    gradient = plan.gradients + block * stage.layout.parameters;
    for (int i = team.rank; i < stage.layout.parameters; i += team.size) gradient[i] = 0;
  }
  NetworkTile<L, BlockTeam, kUnitsEach, 1> tile(stage, team, plan.weights, scratch, gradient,
                                                plan.tile_packs);
  const Index packs = stage.count / L::kWidth;
  for (Index first = block * plan.tile_packs; first < packs; first += Index{gridDim.x} * plan.tile_packs) {
    tile.run(first * L::kWidth);
  }
}

template <class Real>
void evaluate_network(Stream& stream, const EvaluateNetwork& stage) {
  constexpr int kFewestPacks = 4;
  constexpr Index kBlocksEach = 6;
  constexpr Index kMostScratchBytes = Index{256} << 20;
  const cudaDeviceProp& device = stream.device();
  const auto shared_limit = static_cast<Index>(device.sharedMemPerBlockOptin);
  const Index packs = stage.count / Lanes<Real>::kWidth;
  const int parameters = stage.layout.parameters;

  // Tiles shrink until a few blocks fit on a multiprocessor and every multiprocessor has one.
  NetworkPlan<Real> plan{.tile_packs = kWarp};
  const auto tile_bytes = [&] {
    return Index{sizeof(Packed<Real>)} * scratch_rows(stage.layout) * plan.tile_packs;
  };
  while (plan.tile_packs > kFewestPacks &&
         (3 * tile_bytes() > shared_limit || packs < Index{device.multiProcessorCount} * plan.tile_packs)) {
    plan.tile_packs /= 2;
  }
  const bool shared = tile_bytes() <= shared_limit;

  const Index global_tile_bytes = shared ? 0 : tile_bytes();
  const Index block_bytes =
      global_tile_bytes + (stage.gradient != nullptr ? Index{sizeof(double)} * parameters : 0);
  const Index blocks =
      std::clamp<Index>(std::min(divide_up(packs, plan.tile_packs), kMostScratchBytes / (block_bytes + 1)), 1,
                        kBlocksEach * device.multiProcessorCount);
  char* scratch = static_cast<char*>(stream.scratch(blocks * block_bytes + sizeof(float) * parameters));
  plan.tiles = reinterpret_cast<Packed<Real>*>(scratch);
  plan.gradients = reinterpret_cast<double*>(scratch + blocks * global_tile_bytes);
  if constexpr (std::is_same_v<Real, float>) {
    auto* narrow = reinterpret_cast<float*>(scratch + blocks * block_bytes);
    stream.launch(narrow_kernel, {divide_up(parameters, kMostThreads), kMostThreads}, stage.parameters,
                  narrow, parameters);
    plan.weights = narrow;
  } else {
    plan.weights = stage.parameters;
  }

  const int threads = threads_for(divide_up(stage.layout.widest, kUnitsEach) * plan.tile_packs);
  if (shared) {
    // Always the limit, so that a later launch never lowers it below what a graph needs.
    check(cudaFuncSetAttribute(network_kernel<Real, true>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shared_limit)),
          "grant shared memory");
    stream.launch(network_kernel<Real, true>, {blocks, threads, static_cast<std::size_t>(tile_bytes())},
                  stage, plan);
  } else {
    stream.launch(network_kernel<Real, false>, {blocks, threads}, stage, plan);
  }
  add_rows(stream, blocks, {stage.gradient, plan.gradients, parameters, blocks});
}

}  // namespace pdeid::kernels::cuda
