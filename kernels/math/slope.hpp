#pragma once

// First derivatives along an axis.

#include "kernels/math/stencil.hpp"

namespace pdeid::kernels {

template <class L>
PDEID_POINT typename L::Pack apply_slope(const AxisSlope& slope, int axis, const Shape& shape,
                                         const Place& place, const typename L::Real* values) {
  using Real = typename L::Real;
  const auto listed = [&](int at) { return at < slope.margin || at >= slope.size - slope.margin; };
  const auto row = [&](int at) -> const StencilRow& {
    return slope.rows[at < slope.margin ? at : at - slope.size + 2 * slope.margin];
  };
  const Index stride = shape.stride(axis);
  const auto at = [&](int offset) { return L::load_shifted(values + offset * stride); };
  // An index that varies would put the place on a GPU's stack.
  const int across = axis == 1 ? place.at[1] : place.at[2];
  if (axis > 0 && listed(across)) return apply_row<Real>(row(across), at(0), at);
  auto sum = slope.weights[0].as<Real>() * (at(1) - at(-1)) + slope.weights[1].as<Real>() * (at(2) - at(-2)) +
             slope.weights[2].as<Real>() * (at(3) - at(-3));
  if (axis > 0 || (!listed(place.at[0]) && !listed(place.at[0] + L::kWidth - 1))) return sum;
  PDEID_UNROLL
  for (int lane = 0; lane < L::kWidth; ++lane) {
    const int node = place.at[0] + lane;
    if (node >= slope.size) {
      sum[lane] = 0;
    } else if (listed(node)) {
      sum[lane] = apply_row<Real>(row(node), values[lane], [&](int offset) { return values[lane + offset]; });
    }
  }
  return sum;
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
