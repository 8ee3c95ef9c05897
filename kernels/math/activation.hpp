#pragma once

#include <cmath>

#include "kernels/types.hpp"

namespace pdeid::kernels {

constexpr double kLeak = 0.01;

/// What the activations are made of. `L::Functions` is this, or the same for whole packs.
template <class T>
struct StandardFunctions {
  using Real = T;
  PDEID_POINT static Real fabs(Real x) { return std::fabs(x); }
  PDEID_POINT static Real exp(Real x) { return std::exp(x); }
  PDEID_POINT static Real expm1(Real x) { return std::expm1(x); }
  PDEID_POINT static Real tanh(Real x) { return std::tanh(x); }
  PDEID_POINT static Real log1p(Real x) { return std::log1p(x); }
};

template <class Value, class F = StandardFunctions<Value>>
PDEID_POINT Value activate(Unit unit, Value z) {
  switch (unit) {
    case Unit::tanh:
      return F::tanh(z);
    case Unit::relu:
      return z > 0 ? z : Value{};
    case Unit::leaky_relu:
      return z > 0 ? z : static_cast<typename F::Real>(kLeak) * z;
    case Unit::softplus:
      return (z > 0 ? z : Value{}) + F::log1p(F::exp(-F::fabs(z)));
    case Unit::softsign:
      return z / (1 + F::fabs(z));
    case Unit::sigmoid:
      return 1 / (1 + F::exp(-z));
    default:
      return z;
  }
}

/// The derivative, from the activation `a` itself, so that nothing else has to be kept.
template <class Value, class F = StandardFunctions<Value>>
PDEID_POINT Value activation_slope(Unit unit, Value a) {
  const Value one = Value{} + 1;
  switch (unit) {
    case Unit::tanh:
      return 1 - a * a;
    case Unit::relu:
      return a > 0 ? one : Value{};
    case Unit::leaky_relu:
      return a > 0 ? one : static_cast<typename F::Real>(kLeak) * one;
    case Unit::softplus:
      return -F::expm1(-a);
    case Unit::softsign:
      return (1 - F::fabs(a)) * (1 - F::fabs(a));
    case Unit::sigmoid:
      return a * (1 - a);
    default:
      return one;
  }
}

template <class L>
PDEID_POINT typename L::Pack activated(Unit unit, const typename L::Pack& z) {
  return L::each([&]<class Value>(Value sum) { return activate<Value, typename L::Functions>(unit, sum); },
                 z);
}

}  // namespace pdeid::kernels
