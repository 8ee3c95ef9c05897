#pragma once

// First derivatives along an axis.

#include "kernels/math/stencil.hpp"

namespace pdeid::kernels {

template <class L>
PDEID_POINT typename L::Pack apply_slope(const AxisSlope& slope, int axis, const Shape& shape,
                                         const Place& place, const typename L::Real* values) {
  using Real = typename L::Real;
  const AxisStencil listed = slope.listed();
  const Index stride = shape.stride(axis);
  const auto at = [&](int offset) { return L::load_shifted(values + offset * stride); };
  // An index that varies would put the place on a GPU's stack.
  const int across = axis == 1 ? place.at[1] : place.at[2];
  if (axis > 0 && listed.is_explicit(across)) return apply_row<Real>(explicit_row(listed, across), at(0), at);
  const auto sum = slope.weights[0].as<Real>() * (at(1) - at(-1)) +
                   slope.weights[1].as<Real>() * (at(2) - at(-2)) +
                   slope.weights[2].as<Real>() * (at(3) - at(-3));
  if (axis > 0) return sum;
  return first_lanes<L>(with_edges<L>(listed, place.at[0], values, at(0), sum), slope.size - place.at[0]);
}

template <class L>
class March<Differentiate, L> : public MarchBase<Differentiate, L> {
  using Base = MarchBase<Differentiate, L>;
  using Base::load, Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/,
                        typename L::Pack* /*sums*/) const {
    auto out = this->real(stage_.scale) * apply_slope<L>(stage_.slope, stage_.axis, stage_.domain.shape,
                                                         place, this->address(stage_.in, slice_, place));
    if (stage_.factor) out = out * load(stage_.factor, slice_, place);
    if (stage_.base) out = out + load(stage_.base, slice_, place);
    this->store(stage_.out, slice_, place, out);
  }
};

}  // namespace pdeid::kernels
