#pragma once

#include <utility>
#include <vector>

#include "kernels/cpu/lanes.hpp"

namespace pdeid::kernels::cpu {

/// One thread's bins for the gradient in the knots. They are empty between tasks, and a task fills them in
/// one of the two ways.
template <class Real>
class Spread {
  using L = Lanes<Real>;
  /// Each lane has its own copy, so that neighbours on one plateau do not wait for each other.
  struct Bin {
    typename L::Quad copies[L::kWidth];
  };
  struct Whole {
    typename L::Pack lanes{};
  };

 public:
  void resize(int intervals) {
    bins_.resize(intervals);
    wholes_.resize(intervals + 3);
  }

  PDEID_POINT void operator()(const typename L::Whole& interval, typename L::Pack (&shares)[4]) {
    typename L::Quad quads[L::kWidth];
    Vectors<Real>::to_quads(shares, quads);
    Bin* bins = bins_.data();
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) bins[interval.lanes[lane]].copies[lane] += quads[lane];
  }

  /// Every lane to the same knot.
  PDEID_POINT void add_to(int knot, const typename L::Pack& shares) {
    wholes_[knot].lanes += shares;
    has_wholes_ = true;
  }

  /// Moves the bins into float64 sums, before their rounding adds up.
  PDEID_POINT void flush(double* knots) {
    if (std::exchange(has_wholes_, false)) {
      for (Whole& whole : wholes_) *knots++ += L::sum(std::exchange(whole.lanes, typename L::Pack{}));
      return;
    }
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
  std::vector<Whole> wholes_;
  bool has_wholes_ = false;
};

}  // namespace pdeid::kernels::cpu
