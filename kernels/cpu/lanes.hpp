#pragma once

// The CPU's lanes, as math/march.hpp describes them.

#include <cstring>

#include "kernels/cpu/edge_packs.hpp"
#include "kernels/cpu/elementary.hpp"
#include "kernels/cpu/vectors.hpp"

namespace pdeid::kernels::cpu {

template <class T>
struct Lanes {
  using Real = T;
  using Pack = typename Vectors<Real>::Pack;
  using Quad = typename Vectors<Real>::Quad;
  using Integers = typename Vectors<Real>::Integers;
  using Functions = PackFunctions<Real>;
  static constexpr int kWidth = sizeof(Pack) / sizeof(Real);

  /// By a shuffle, since GCC would build a plain broadcast lane by lane in the clones.
  PDEID_POINT static Pack all(Real value) {
    const Pack first{value};
    if constexpr (kWidth == 8) {
      return __builtin_shufflevector(first, first, 0, 0, 0, 0, 0, 0, 0, 0);
    } else {
      return __builtin_shufflevector(first, first, 0, 0, 0, 0);
    }
  }
  PDEID_POINT static void prefetch(const Real* from) { __builtin_prefetch(from); }
  PDEID_POINT static Pack load(const Real* from) { return *reinterpret_cast<const Pack*>(from); }
  PDEID_POINT static void store(Real* to, const Pack& value) { *reinterpret_cast<Pack*>(to) = value; }
  PDEID_POINT static Pack load_shifted(const Real* from) {
    Pack value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  PDEID_POINT static double sum(const Pack& value) {
    using Wide = Vectors<double>::Pack;
    Wide total = __builtin_convertvector(__builtin_shufflevector(value, value, 0, 1, 2, 3), Wide);
    if constexpr (kWidth == 8) {
      total += __builtin_convertvector(__builtin_shufflevector(value, value, 4, 5, 6, 7), Wide);
    }
    return (total[0] + total[2]) + (total[1] + total[3]);
  }

  PDEID_POINT static Pack clamp(const Pack& value, Real lower, Real upper) {
    const Pack raised = value > all(lower) ? value : all(lower);
    return raised < all(upper) ? raised : all(upper);
  }
  PDEID_POINT static Pack zero_if_nan(const Pack& probe, const Pack& value) {
    return probe == probe ? value : Pack{};  // NOLINT(misc-redundant-expression)
  }

  struct Whole {
    Integers lanes;

    PDEID_POINT friend Pack operator-(const Pack& value, const Whole& whole) {
      return value - __builtin_convertvector(whole.lanes, Pack);
    }
  };
  PDEID_POINT static Whole floor(const Pack& value) { return {__builtin_convertvector(value, Integers)}; }

  /// Loading whole entries and transposing them beats the processor's gather instruction.
  PDEID_POINT static void gather(const Real* table, const Whole& interval, Pack (&out)[4]) {
    Quad entries[kWidth];
    PDEID_UNROLL
    for (int lane = 0; lane < kWidth; ++lane) {
      entries[lane] = reinterpret_cast<const Quad*>(table)[interval.lanes[lane]];
    }
    Vectors<Real>::to_packs(entries, out);
  }

  PDEID_POINT static Pack apply_edge(const AxisStencil& axis, int first, const Real* values,
                                     const Pack& bulk) {
    return static_cast<const EdgePacks<Real>*>(axis.edge_packs)
        ->apply(axis, first, values, load(values), bulk);
  }
};

}  // namespace pdeid::kernels::cpu
