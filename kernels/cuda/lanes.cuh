#pragma once

// Packs of 16 bytes, the widest load of a thread.

#include <cmath>

#include "kernels/math/activation.hpp"

namespace pdeid::kernels::cuda {

template <class Real>
class alignas(16) Packed {
 public:
  static constexpr int kWidth = 16 / sizeof(Real);

  Packed() = default;
  /// Implicit, so that a real may stand on either side of an operator.
  PDEID_POINT Packed(Real value) {
    PDEID_UNROLL
    for (int lane = 0; lane < kWidth; ++lane) lanes_[lane] = value;
  }

  template <class Formula>
  PDEID_POINT static Packed from(Formula of_lane) {
    Packed pack;
    PDEID_UNROLL
    for (int lane = 0; lane < kWidth; ++lane) pack[lane] = of_lane(lane);
    return pack;
  }

  PDEID_POINT Real& operator[](int lane) { return lanes_[lane]; }
  PDEID_POINT Real operator[](int lane) const { return lanes_[lane]; }

  PDEID_POINT friend Packed operator+(Packed a, Packed b) {
    return from([&](int lane) { return a[lane] + b[lane]; });
  }
  PDEID_POINT friend Packed operator-(Packed a, Packed b) {
    return from([&](int lane) { return a[lane] - b[lane]; });
  }
  PDEID_POINT friend Packed operator*(Packed a, Packed b) {
    return from([&](int lane) { return a[lane] * b[lane]; });
  }
  PDEID_POINT friend Packed operator/(Packed a, Packed b) {
    return from([&](int lane) { return a[lane] / b[lane]; });
  }

 private:
  Real lanes_[kWidth];
};

template <class T>
struct Lanes {
  using Real = T;
  using Pack = Packed<Real>;
  using Functions = StandardFunctions<Real>;
  static constexpr int kWidth = Pack::kWidth;

  PDEID_POINT static Pack all(Real value) { return value; }
  PDEID_POINT static Pack load(const Real* from) { return *reinterpret_cast<const Pack*>(from); }
  PDEID_POINT static Pack load_within(const Real* from, int room) { return room > 0 ? load(from) : all(0); }
  PDEID_POINT static void store(Real* to, const Pack& value, int /*room*/) {
    *reinterpret_cast<Pack*>(to) = value;
  }
  PDEID_POINT static Pack load_shifted(const Real* from) {
    return Pack::from([&](int lane) { return from[lane]; });
  }

  /// Only the total is widened, since conversions run at a fraction of the rate of additions.
  PDEID_POINT static double sum(const Pack& value) {
    Real total = value[0];
    PDEID_UNROLL
    for (int lane = 1; lane < kWidth; ++lane) total += value[lane];
    return total;
  }

  PDEID_POINT static void add_sums(const Pack (&packs)[1], double* totals, int /*count*/) {
    *totals += sum(packs[0]);
  }

  PDEID_POINT static Pack clamp(const Pack& value, Real lower, Real upper) {
    return Pack::from([&](int lane) { return std::fmin(std::fmax(value[lane], lower), upper); });
  }
  PDEID_POINT static Pack zero_if_nan(const Pack& probe, const Pack& value) {
    return Pack::from([&](int lane) { return std::isnan(probe[lane]) ? Real{0} : value[lane]; });
  }
  template <class Formula, class... Packs>
  PDEID_POINT static Pack each(Formula formula, const Packs&... packs) {
    return Pack::from([&](int lane) { return formula(packs[lane]...); });
  }
  PDEID_POINT static Pack split_at(int first, const Pack& below, const Pack& rest) {
    return Pack::from([&](int lane) { return lane < first ? below[lane] : rest[lane]; });
  }
  PDEID_POINT static Pack floor(const Pack& value) {
    return Pack::from([&](int lane) { return std::floor(value[lane]); });
  }

  PDEID_POINT static void gather(const Real* table, const Pack& interval, Pack (&out)[4]) {
    PDEID_UNROLL
    for (int lane = 0; lane < kWidth; ++lane) {
      const Real* piece = table + 4 * static_cast<int>(interval[lane]);
      PDEID_UNROLL
      for (int first = 0; first < 4; first += kWidth) {
        const Pack coefficients = load(piece + first);
        PDEID_UNROLL
        for (int k = 0; k < kWidth; ++k) out[first + k][lane] = coefficients[k];
      }
    }
  }
};

}  // namespace pdeid::kernels::cuda
