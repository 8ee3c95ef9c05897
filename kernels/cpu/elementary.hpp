#pragma once

// Elementary functions of whole packs, to a few units of rounding. The compiler vectorises the standard ones
// only under -ffast-math, which would also remove the checks for NaN.

#include <limits>
#include <numbers>

#include "kernels/cpu/vectors.hpp"

namespace pdeid::kernels::cpu {

template <class T>
class PackFunctions {
 public:
  using Real = T;
  using Pack = typename Vectors<Real>::Pack;

  PDEID_POINT static Pack fabs(const Pack& x) { return x < 0 ? -x : x; }

  PDEID_POINT static Pack exp(const Pack& x) {
    const Exponential parts = split_exponential(x);
    return parts.power * parts.excess + parts.power;
  }

  PDEID_POINT static Pack expm1(const Pack& x) {
    const Exponential parts = split_exponential(x);
    return parts.power * parts.excess + (parts.power - 1);
  }

  /// Near ±1 it is taken as a distance from there, since the slope 1 - tanh² magnifies its rounding.
  PDEID_POINT static Pack tanh(const Pack& x) {
    const Pack grown = expm1(2 * fabs(x));
    const auto near_one = grown > 2;
    const Pack ratio = (near_one ? Pack{} + 2 : grown) / (grown + 2);
    const Pack size = near_one ? 1 - ratio : ratio;
    return x < 0 ? -size : size;
  }

  /// For x from 0 to 1 only, by the series of 2 atanh(x / (2 + x)).
  PDEID_POINT static Pack log1p(const Pack& x) {
    const Pack s = x / (2 + x);
    Pack sum{};
#pragma GCC unroll 17
    for (int power = kNarrow ? 15 : 33; power > 0; power -= 2)
      sum = sum * (s * s) + Real{2} / static_cast<Real>(power);
    return s * sum;
  }

 private:
  static constexpr bool kNarrow = sizeof(Real) == sizeof(float);

  /// exp(x) = power * (1 + excess), with a power of two.
  struct Exponential {
    Pack power;
    Pack excess;
  };

  /// Saturates near the ends of the range of Real, and passes NaN on.
  PDEID_POINT static Exponential split_exponential(Pack x) {
    using Limits = std::numeric_limits<Real>;
    using Bits = decltype(x < 0);
    constexpr Real kLargest = kNarrow ? 86 : 707;
    x = x < -kLargest ? Pack{} - kLargest : x;
    x = x > kLargest ? Pack{} + kLargest : x;

    // Adding this rounds to an integer, and leaves that integer's biased exponent in the lowest bits.
    constexpr Real kRounder = Real{1.5} / Limits::epsilon() + (Limits::max_exponent - 1);
    const Pack rounded = x * std::numbers::log2e_v<Real> + kRounder;
    const Pack doublings = rounded - kRounder;
    // The first part of log 2 is short enough for its multiples to be exact.
    constexpr Real kLogTwoHead = 355.0 / 512;
    constexpr auto kLogTwoTail = static_cast<Real>(-2.1219444005469058277e-4);
    const Pack rest = (x - doublings * kLogTwoHead) - doublings * kLogTwoTail;

    constexpr int kDegree = kNarrow ? 7 : 13;
    Pack series{};
#pragma GCC unroll 13
    for (int power = kDegree; power > 0; --power) series = series * rest + inverse_factorial(power);
    const Bits exponent = __builtin_bit_cast(Bits, rounded) & (2 * Limits::max_exponent - 1);
    return {__builtin_bit_cast(Pack, exponent << (Limits::digits - 1)), series * rest};
  }

  PDEID_POINT static constexpr Real inverse_factorial(int n) {
    double factorial = 1;
#pragma GCC unroll 13
    for (int k = 2; k <= n; ++k) factorial *= k;
    return static_cast<Real>(1 / factorial);
  }
};

}  // namespace pdeid::kernels::cpu
