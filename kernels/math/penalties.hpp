#pragma once

#include <cmath>

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

template <class L>
class March<Confine, L> : public MarchBase<Confine, L> {
  using Base = MarchBase<Confine, L>;
  using Base::load, Base::real, Base::slice_, Base::stage_, Base::store;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* sums) const {
    const StepRule& rule = stage_.rules[slice_];
    if (rule.step.narrow == 0) return;
    const Pack point = load(stage_.point, slice_, place);
    const bool clips = stage_.task == Confine::Task::clip;
    const Pack shifted = clips ? point : point + load(stage_.multipliers, slice_, place);
    const Pack inside = L::clamp(shifted, real(rule.lower), real(rule.upper));
    const Pack nodes = load(stage_.nodes, 0, place);
    Pack excess = nodes * (shifted - inside);
    if (stage_.task != Confine::Task::differentiate) {
      store(stage_.out, slice_, place, clips ? nodes * inside : real(stage_.carried) * excess);
      return;
    }
    if (stage_.direction) {
      const Pack direction = load(stage_.direction, slice_, place);
      excess = L::each([](auto out, auto along) { return out != 0 ? along : out; }, excess, direction);
    }
    const Pack pull = real(rule.step) * excess;
    sums[Confine::kCost] = sums[Confine::kCost] + pull * excess;
    store(stage_.out, slice_, place, load(stage_.out, slice_, place) + pull);
  }
};

/// What the two stages of a total variation share: the way to a pack's neighbours.
template <class Stage, class L>
class LatticeMarch : public MarchBase<Stage, L> {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using MarchBase<Stage, L>::MarchBase;

 protected:
  /// The neighbour one node up or down an axis. Where there is none it is the point itself, whose difference
  /// from itself adds nothing.
  [[nodiscard]] PDEID_POINT Pack neighbour(Field field, const Place& place, int axis, int side) const {
    const Real* here = this->address(field, this->slice_, place);
    const Lattice& lattice = this->stage_.lattice;
    const int size = lattice.size[axis];
    // From the node that has no neighbour on this side.
    const int end = side > 0 ? size - 1 : 0;
    const int wrap = lattice.periodic[axis] ? -side * (size - 1) : 0;
    if (axis > 0)
      return L::load(here + (place.at[axis] == end ? wrap : side) * this->stage_.domain.shape.stride(axis));
    const Pack shifted = L::load_shifted(here + side);
    const int lane = end - place.at[0];
    if (place.at[0] > 0 && place.at[0] + L::kWidth < size) return shifted;
    const Pack beyond = L::all(lane >= 0 && lane < L::kWidth ? here[lane + wrap] : 0);
    const Pack inside = L::split_at(lane, shifted, L::split_at(lane + 1, beyond, shifted));
    return L::split_at(size - place.at[0], inside, L::load(here));
  }

  [[nodiscard]] PDEID_POINT static Real squared(const Number& number) {
    return number.as<Real>() * number.as<Real>();
  }
};

template <class L>
class March<Steepness, L> : public LatticeMarch<Steepness, L> {
  using Base = LatticeMarch<Steepness, L>;
  using Base::load, Base::real, Base::slice_, Base::squared, Base::stage_;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* sums) const {
    const VariationRule& rule = stage_.lattice.rules[slice_];
    if (rule.weight.narrow == 0) return;
    const Pack value = load(stage_.values, slice_, place);
    Pack square = L::all(0);
    PDEID_UNROLL
    for (int a = 0; a < 3; ++a) {
      if (a < stage_.domain.shape.dimensions) {
        const Pack rise = this->neighbour(stage_.values, place, a, 1) - value;
        square = square + squared(stage_.lattice.inverse_spacing[a]) * rise * rise;
      }
    }
    if (rule.inverse_step.narrow != 0) {
      const Pack rise = load(stage_.values, slice_ + 1, place) - value;
      square = square + squared(rule.inverse_step) * rise * rise;
    }
    Pack size = square + squared(rule.softness);
    const Pack weight = first_lanes<L>(L::all(real(rule.weight)), stage_.lattice.size[0] - place.at[0]);
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) size[lane] = std::sqrt(size[lane]);
    sums[Steepness::kCost] =
        sums[Steepness::kCost] + Real{2} * weight * square / (size + real(rule.softness));
    this->store(stage_.weights, slice_, place, weight / size);
  }
};

template <class L>
class March<Flatten, L> : public LatticeMarch<Flatten, L> {
  using Base = LatticeMarch<Flatten, L>;
  using Base::load, Base::slice_, Base::squared, Base::stage_;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* sums) const {
    const VariationRule& rule = stage_.lattice.rules[slice_];
    if (rule.weight.narrow == 0) return;
    const Pack value = load(stage_.values, slice_, place);
    const Pack weight = load(stage_.weights, slice_, place);
    Pack pull = L::all(0);
    const auto link_ahead = [&](const Number& scale, const Pack& ahead) {
      const Pack flux = squared(scale) * weight * (ahead - value);
      sums[Flatten::kCost] = sums[Flatten::kCost] + flux * (ahead - value);
      pull = pull - flux;
    };
    const auto link_behind = [&](const Number& scale, const Pack& its_weight, const Pack& behind) {
      pull = pull + squared(scale) * its_weight * (value - behind);
    };
    PDEID_UNROLL
    for (int a = 0; a < 3; ++a) {
      if (a < stage_.domain.shape.dimensions) {
        const Number& scale = stage_.lattice.inverse_spacing[a];
        link_ahead(scale, this->neighbour(stage_.values, place, a, 1));
        link_behind(scale, this->neighbour(stage_.weights, place, a, -1),
                    this->neighbour(stage_.values, place, a, -1));
      }
    }
    if (rule.inverse_step.narrow != 0) link_ahead(rule.inverse_step, load(stage_.values, slice_ + 1, place));
    if (slice_ > 0 && stage_.lattice.rules[slice_ - 1].inverse_step.narrow != 0) {
      link_behind(stage_.lattice.rules[slice_ - 1].inverse_step, load(stage_.weights, slice_ - 1, place),
                  load(stage_.values, slice_ - 1, place));
    }
    this->store(stage_.out, slice_, place, load(stage_.out, slice_, place) + pull);
  }
};

template <class L>
class March<TimeNorm, L> : public TimeMarch<TimeNorm, L> {
  using Base = TimeMarch<TimeNorm, L>;
  using Base::level_, Base::load, Base::real, Base::slice_, Base::stage_;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using Base::Base;
  struct Carry {
    /// v̇ over the step that ends here.
    Pack speed;
  };

  PDEID_POINT void start(const Place& /*place*/, Carry& carry) const { carry.speed = L::all(0); }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums) const {
    const Level next = this->at_last() ? Level{} : stage_.timeline.levels[slice_ + 1];
    const Pack value = load(stage_.values, slice_, place);
    const Pack speed = this->at_last()
                           ? L::all(0)
                           : (load(stage_.values, slice_ + 1, place) - value) * real(next.inverse_step);
    const Pack metric = Real{1} + load(stage_.eigenvalues, 0, place);
    const Pack mass = (Real{0.5} * (real(level_.step) + real(next.step))) * metric * value;
    sums[TimeNorm::kCost] = sums[TimeNorm::kCost] +
                            real(stage_.weight) * (mass * value + real(next.step) * speed * speed / metric);
    this->store(stage_.values, slice_, place, real(stage_.weight) * (mass + (carry.speed - speed) / metric));
    carry.speed = speed;
  }
};

}  // namespace pdeid::kernels
