#pragma once

#include <utility>
#include <vector>

#include "kernels/cpu/lanes.hpp"

namespace pdeid::kernels::cpu {

/// One thread's bins for the gradient in the knots. They are empty between tasks.
template <class Real>
class Spread {
  using L = Lanes<Real>;
  /// Each lane has its own copy, so that neighbours on one plateau do not wait for each other.
  struct Bin {
    typename L::Quad copies[L::kWidth];
  };

 public:
  void resize(int intervals) { bins_.resize(intervals); }

  PDEID_POINT void operator()(const typename L::Whole& interval, typename L::Pack (&shares)[4]) {
    typename L::Quad quads[L::kWidth];
    Vectors<Real>::to_quads(shares, quads);
    Bin* bins = bins_.data();
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) bins[interval.lanes[lane]].copies[lane] += quads[lane];
  }

  /// Moves the bins into float64 sums, before their rounding adds up.
  PDEID_POINT void flush(double* knots) {
    // What the intervals so far owe to the next three knots.
    double owed[3] = {};
    for (Bin& bin : bins_) {
      typename L::Quad sum{};
      PDEID_UNROLL
      for (auto& copy : bin.copies) sum += std::exchange(copy, typename L::Quad{});
      *knots++ += owed[0] + sum[0];
      owed[0] = owed[1] + sum[1];
      owed[1] = owed[2] + sum[2];
      owed[2] = sum[3];
    }
    for (int k = 0; k < 3; ++k) knots[k] += owed[k];
  }

 private:
  std::vector<Bin> bins_;
};

}  // namespace pdeid::kernels::cpu
