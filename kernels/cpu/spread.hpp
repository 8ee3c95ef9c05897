#pragma once

#include "kernels/cpu/lanes.hpp"
#include "kernels/cpu/vector_code.hpp"

namespace pdeid::kernels::cpu {

/// Fills a thread's bins. A stage uses one of the two ways only.
template <class L>
class Spread {
  using Pack = typename L::Pack;
  using Quad = typename L::Quad;
  static constexpr int kCopies = SpreadBins::kCopies;

 public:
  /// `room` is the number of lanes within the row.
  PDEID_POINT Spread(SpreadBins& bins, int room) : bins_(bins), overhangs_(L::overhangs(room)) {}

  PDEID_POINT void operator()(const typename L::Whole& interval, Pack (&shares)[4]) const {
    Quad quads[L::kWidth];
    L::V::to_quads(shares, quads);
    Quad* bins = reinterpret_cast<Quad*>(bins_.memory);
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      if (lane == kRowAlignment && overhangs_) break;
      interval.template entry<kCopies>(bins, lane)[lane % kCopies] += quads[lane];
    }
  }

  /// Every lane to the same knot.
  PDEID_POINT void add_to(int knot, const Pack& shares) const {
    reinterpret_cast<Pack*>(bins_.memory)[knot] +=
        overhangs_ ? first_lanes<L>(shares, kRowAlignment) : shares;
    bins_.by_whole_packs = true;
  }

  /// Moves the bins into float64 sums, before their rounding adds up.
  PDEID_POINT static void flush(SpreadBins& bins, double* knots) {
    if (std::exchange(bins.by_whole_packs, false)) {
      Pack* packs = reinterpret_cast<Pack*>(bins.memory);
      for (int knot = 0; knot < bins.knots; ++knot) knots[knot] += L::sum(std::exchange(packs[knot], Pack{}));
      return;
    }
    Quad* copy = reinterpret_cast<Quad*>(bins.memory);
    // What the intervals so far owe to the next three knots.
    double owed[3] = {};
    for (int knot = 0; knot < bins.knots; ++knot) {
      Quad sum{};
      PDEID_UNROLL
      for (int k = 0; k < kCopies; ++k) sum += std::exchange(*copy++, Quad{});
      knots[knot] += owed[0] + sum[0];
      owed[0] = owed[1] + sum[1];
      owed[1] = owed[2] + sum[2];
      owed[2] = sum[3];
    }
  }

 private:
  SpreadBins& bins_;
  bool overhangs_;
};

}  // namespace pdeid::kernels::cpu
