#pragma once

// Elementary functions of whole packs, to a few units of rounding. The compiler vectorises the standard ones
// only under -ffast-math, which would also remove the checks for NaN.

#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/cpu/vectors.hpp"

namespace pdeid::kernels::cpu {

template <class T, int kBytes>
class PackFunctions {
 public:
  using Real = T;
  using Pack = typename Vectors<Real, kBytes>::Pack;

  PDEID_POINT static Pack fabs(const Pack& x) { return Vectors<Real, kBytes>::magnitude(x); }

  PDEID_POINT static Pack exp(const Pack& x) {
    const Exponential parts = split_exponential(capped(-capped(-x)));
    return parts.power * parts.excess + parts.power;
  }

  PDEID_POINT static Pack expm1(const Pack& x) { return expm1_in_range(capped(-capped(-x))); }

  /// Near ±1 it is taken as a distance from there, since the slope 1 - tanh² magnifies its rounding.
  PDEID_POINT static Pack tanh(const Pack& x) {
    const Pack grown = expm1_in_range(capped(2 * fabs(x)));
    const auto near_one = grown > 2;
    const Pack ratio = (near_one ? Pack{} + 2 : grown) / (grown + 2);
    return __builtin_bit_cast(Pack, bits_of(near_one ? 1 - ratio : ratio) | (bits_of(x) & kSign));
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

  using Word = typename Vectors<Real, kBytes>::Word;
  using Bits = typename Vectors<Real, kBytes>::Bits;
  static constexpr Word kSign = std::numeric_limits<Word>::min();
  PDEID_POINT static Bits bits_of(const Pack& x) { return __builtin_bit_cast(Bits, x); }

  /// To where the exponential nears the end of the range of Real. NaN passes.
  PDEID_POINT static Pack capped(const Pack& x) {
    const Pack largest = Pack{} + (kNarrow ? 86 : 707);
    return largest < x ? largest : x;
  }

  PDEID_POINT static Pack expm1_in_range(const Pack& x) {
    const Exponential parts = split_exponential(x);
    return parts.power * parts.excess + (parts.power - 1);
  }

  PDEID_POINT static Exponential split_exponential(const Pack& x) {
    using Limits = std::numeric_limits<Real>;
    // Adding this rounds to an integer, and leaves that integer's biased exponent in the lowest bits.
    constexpr Real kRounder = Real{1.5} / Limits::epsilon() + (Limits::max_exponent - 1);
    const Pack rounded = x * std::numbers::log2e_v<Real> + kRounder;
    const Pack doublings = rounded - kRounder;
    // The first part of log 2 is short enough for its multiples to be exact.
    constexpr Real kLogTwoHead = 355.0 / 512;
    constexpr auto kLogTwoTail = static_cast<Real>(-2.1219444005469058277e-4);
    const Pack rest = (x - doublings * kLogTwoHead) - doublings * kLogTwoTail;

    constexpr int kDegree = kNarrow ? 7 : 13;
    Pack series = Pack{} + inverse_factorial(kDegree);
#pragma GCC unroll 13
    for (int power = kDegree - 1; power > 0; --power) series = series * rest + inverse_factorial(power);
    using Unsigned = typename VectorOf<std::make_unsigned_t<Word>, kBytes / sizeof(Real)>::Type;
    return {__builtin_bit_cast(Pack, __builtin_bit_cast(Unsigned, rounded) << (Limits::digits - 1)),
            series * rest};
  }

  PDEID_POINT static constexpr Real inverse_factorial(int n) {
    double factorial = 1;
#pragma GCC unroll 13
    for (int k = 2; k <= n; ++k) factorial *= k;
    return static_cast<Real>(1 / factorial);
  }
};

}  // namespace pdeid::kernels::cpu
