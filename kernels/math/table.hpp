#pragma once

// Cubic Lagrange interpolation on even knots, and its transpose.

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

/// Where each lane's u lies: its interval, and the share of the way through it.
template <class L>
struct TablePosition {
  decltype(L::floor(typename L::Pack{})) interval;
  typename L::Pack t;
};

/// Beyond the knots the table is constant. The solvers move the knots before the state gets there.
template <class L>
PDEID_POINT TablePosition<L> locate(const Knots& knots, const typename L::Pack& u) {
  using Real = typename L::Real;
  const auto last = static_cast<Real>(knots.intervals);
  const auto x = L::clamp((u - knots.start.as<Real>()) * knots.inverse_spacing.as<Real>(), 0, last);
  const auto interval = L::floor(L::clamp(x, 0, last - 1));
  return {interval, x - interval};
}

template <class L>
struct TableValue {
  typename L::Pack value;
  typename L::Pack slope;
};

/// The coefficients of the cubic through the values at four knots, in the share of the way from the second to
/// the third.
template <class Real, class Value>
PDEID_POINT void cubic_through(const Value (&v)[4], Value (&c)[4]) {
  c[0] = v[1];
  c[2] = (v[0] + v[2]) / Real{2} - v[1];
  c[3] = (v[3] - v[0]) / Real{6} + (v[1] - v[2]) / Real{2};
  c[1] = v[2] - v[1] - c[2] - c[3];
}

template <class L>
PDEID_POINT TableValue<L> cubic_at(const typename L::Pack (&c)[4], const Knots& knots,
                                   const typename L::Pack& t) {
  using Real = typename L::Real;
  return {c[0] + t * (c[1] + t * (c[2] + t * c[3])),
          (c[1] + t * (Real{2} * c[2] + Real{3} * t * c[3])) * knots.inverse_spacing.as<Real>()};
}

template <class L>
PDEID_POINT TableValue<L> gather(const Knots& knots, Field table, const TablePosition<L>& position) {
  typename L::Pack c[4];
  L::gather(table.as<typename L::Real>(), position.interval, c);
  return cubic_at<L>(c, knots, position.t);
}

/// c + h' - f' at a pack of the state. The stage is a Residual or an Adjoint.
template <class L, class Stage>
PDEID_POINT typename L::Pack reaction_slope(const Stage& stage, const Run& run, const Level& level, int slice,
                                            const Place& place, const typename L::Pack& table_slope) {
  const Index points = stage.timeline.domain.shape.points();
  const auto load = [&](Field field, int at) {
    return L::load(static_cast<const typename L::Real*>(field.data) + at * points + place.offset);
  };
  auto slope = level.reaction_factor.as<typename L::Real>() * table_slope;
  if (stage.law_slope) slope = slope - load(stage.law_slope, slice);
  if (run.potential_slice != kNone) slope = slope + load(stage.unknowns, run.potential_slice);
  return slope;
}

/// How much of `amount` goes to each of an interval's four knots.
template <class L>
PDEID_POINT void knot_shares(const typename L::Pack& t, const typename L::Pack& amount,
                             typename L::Pack (&shares)[4]) {
  using Real = typename L::Real;
  const auto inner = t * (t - Real{1}) * amount * static_cast<Real>(1.0 / 6);
  const auto outer = (t + Real{1}) * (t - Real{2}) * amount * Real{0.5};
  shares[0] = inner * (Real{2} - t);
  shares[1] = outer * (t - Real{1});
  shares[2] = outer * (Real{0} - t);
  shares[3] = inner * (t + Real{1});
}

PDEID_POINT int item_count(const Tabulate& stage) {
  return stage.intervals;
}

/// The differences are taken in float64, so a float32 table has accurate slopes however fine it is.
template <class Real>
PDEID_POINT void run_item(const Tabulate& stage, int interval) {
  double v[4];
  PDEID_UNROLL
  for (int k = 0; k < 4; ++k) {
    v[k] = (stage.sink != nullptr ? stage.sink[interval + k] : 0) -
           (stage.law != nullptr ? stage.law[interval + k] : 0);
  }
  double cubic[4];
  cubic_through<double>(v, cubic);
  PDEID_UNROLL
  for (int k = 0; k < 4; ++k) *stage.table.as<Real>(Index{4} * interval + k) = static_cast<Real>(cubic[k]);
}

}  // namespace pdeid::kernels
