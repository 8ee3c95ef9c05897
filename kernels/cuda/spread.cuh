#pragma once

// The transpose of the table's gather. Shares go to bins in shared memory as integers, whose atomic sums are
// fast and do not depend on their order. Lanes have their own copies of the bins, so that a warp on a
// plateau of u does not queue for one bin. After a few slices the bins move to the block's row of float64
// sums.

#include <cmath>
#include <stdexcept>
#include <string>

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/lanes.cuh"
#include "kernels/math/march.hpp"

namespace pdeid::kernels::cuda {

/// The slices between flushes. Each doubling costs the bins a bit of precision.
constexpr int kSpreadSlices = 32;

template <class Real>
struct FixedPoint;

/// kCapacity leaves a bit for rounding. kSmallest keeps the scale finite.
template <>
struct FixedPoint<float> {
  using Bin = unsigned;
  static constexpr double kCapacity = 0x1p30;
  static constexpr double kSmallest = 0x1p-90;
  __device__ static Bin encode(float value) { return __float2int_rn(value); }
  __device__ static double decode(Bin bin) { return static_cast<int>(bin); }
};

template <>
struct FixedPoint<double> {
  using Bin = unsigned long long;
  static constexpr double kCapacity = 0x1p62;
  static constexpr double kSmallest = 0x1p-900;
  __device__ static Bin encode(double value) { return __double2ll_rn(value); }
  __device__ static double decode(Bin bin) { return static_cast<double>(static_cast<long long>(bin)); }
};

/// No knots means that nothing is spread.
struct SpreadPlan {
  int knots = 0;
  /// A power of two, up to one for each lane of a warp.
  int copies = 1;
  std::size_t shared_bytes = 0;
  /// `knots` sums for each block.
  double* rows = nullptr;
};

template <class Real, Spreads Stage>
SpreadPlan plan_spread(const Stage& stage, int threads) {
  constexpr Index kMostBins = (32 << 10) / sizeof(typename FixedPoint<Real>::Bin);
  if (stage.knot_gradient == nullptr) return {};
  SpreadPlan plan{.knots = stage.spread_count(), .copies = kWarp};
  if (plan.knots > kMostBins) {
    throw std::invalid_argument("the table has " + std::to_string(plan.knots) + " knots, but the GPU takes " +
                                std::to_string(kMostBins) + " at most");
  }
  // More bins than points would take longer to flush than to fill.
  const Index points = Index{threads} * Lanes<Real>::kWidth * domain_of(stage).longest_segment;
  while (plan.copies > 1 && plan.knots * plan.copies > std::min(kMostBins, points)) plan.copies /= 2;
  plan.shared_bytes = sizeof(typename FixedPoint<Real>::Bin) * plan.knots * plan.copies;
  return plan;
}

/// Every thread of the block must construct it, and call `choose_scale` and `flush`.
template <class Real>
class Spread {
  using L = Lanes<Real>;
  using Fixed = FixedPoint<Real>;
  using Bin = typename Fixed::Bin;

 public:
  __device__ explicit Spread(const SpreadPlan& plan) : plan_(plan) {
    for (int bin = threadIdx.x; bin < plan_.knots * plan_.copies; bin += blockDim.x) bins()[bin] = 0;
    for (int knot = threadIdx.x; knot < plan_.knots; knot += blockDim.x) row()[knot] = 0;
  }

  /// For some slices, in none of which this thread has a share above `largest`, so that no bin can overflow.
  /// An infinite one makes the scale zero, and the sums NaN.
  __device__ void choose_scale(Real largest, int slices) {
    const auto larger = [](double a, double b) { return a > b ? a : b; };
    const int most_shares = static_cast<int>(blockDim.x) / plan_.copies * L::kWidth * slices;
    scale_ = static_cast<Real>(Fixed::kCapacity / most_shares /
                               larger(reduce_block(largest, larger), Fixed::kSmallest));
  }

  __device__ __forceinline__ void operator()(const typename L::Pack& interval,
                                             const typename L::Pack (&shares)[4]) const {
    Bin* own = bins() + (threadIdx.x & (plan_.copies - 1));
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      PDEID_UNROLL
      for (int k = 0; k < 4; ++k) {
        atomicAdd(own + (static_cast<int>(interval[lane]) + k) * plan_.copies,
                  Fixed::encode(shares[k][lane] * scale_));
      }
    }
  }

  /// Every lane to the same knot.
  __device__ __forceinline__ void add_to(int knot, const typename L::Pack& shares) const {
    Real sum = 0;
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) sum += shares[lane] * scale_;
    atomicAdd(bins() + (threadIdx.x & (plan_.copies - 1)) + knot * plan_.copies, Fixed::encode(sum));
  }

  /// The barriers in the next `choose_scale` order this before the next shares.
  __device__ void flush() const {
    if (plan_.knots == 0) return;
    __syncthreads();
    const double unit = 1 / static_cast<double>(scale_);
    for (int knot = threadIdx.x; knot < plan_.knots; knot += blockDim.x) {
      double sum = 0;
      for (int copy = 0; copy < plan_.copies; ++copy) {
        // Each thread starts at another copy, and so in another bank.
        Bin& bin = bins()[knot * plan_.copies + ((copy + knot) & (plan_.copies - 1))];
        sum += Fixed::decode(bin);
        bin = 0;
      }
      row()[knot] += sum * unit;
    }
  }

 private:
  [[nodiscard]] __device__ static Bin* bins() { return reinterpret_cast<Bin*>(block_memory); }
  [[nodiscard]] __device__ double* row() const { return plan_.rows + Index{blockIdx.x} * plan_.knots; }

  const SpreadPlan& plan_;
  Real scale_ = 0;
};

}  // namespace pdeid::kernels::cuda
