#pragma once

// The Riesz maps of W and V, in the eigenbasis of B.

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

template <class L>
class March<Weigh, L> : public TimeMarch<Weigh, L> {
  using Base = TimeMarch<Weigh, L>;
  using Base::level_, Base::load, Base::real, Base::run_, Base::slice_, Base::stage_;
  using Pack = typename L::Pack;

 public:
  using Base::Base;
  struct Carry {
    Pack weight;
  };

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    carry.weight = real(run_.equation_weight) / this->metric(load(stage_.eigenvalues, 0, place));
  }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums) const {
    const Pack value = load(stage_.in, slice_, place);
    Pack weighted;
    if (this->at_first()) {
      weighted = value * load(stage_.initial_weights, this->segment_.group, place);
      sums[Weigh::kInitial] = sums[Weigh::kInitial] + weighted * value;
    } else {
      weighted = value * carry.weight * real(level_.step);
      sums[Weigh::kEquation] = sums[Weigh::kEquation] + weighted * value;
    }
    this->store(stage_.out, slice_, place, weighted);
  }
};

/// Gaussian elimination in the form of an information filter. Every term of a pivot is positive, so float32
/// survives steps that are tiny against the decay time, where the usual recurrence cancels.
/// On the way out `values` takes right-hand sides over pivots and `scratch` the multipliers.
template <class L>
class March<TimeSolve, L> : public TimeMarch<TimeSolve, L> {
  using Base = TimeMarch<TimeSolve, L>;
  using Base::level_, Base::load, Base::real, Base::run_, Base::slice_, Base::stage_, Base::store;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using Base::Base;
  static constexpr bool kReturns = true;
  struct Carry {
    /// What the levels so far say about this one: a curvature and a right-hand side.
    Pack information;
    Pack value;
    Pack decay;
    Pack weight;
  };

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    const Pack eigenvalues = load(stage_.eigenvalues, 0, place);
    carry = {load(stage_.initial_weights, this->segment_.group, place), L::all(0),
             real(run_.metric_diffusion) * eigenvalues,
             real(run_.equation_weight) / this->metric(eigenvalues)};
  }

  PDEID_POINT void enter(int slice) {
    Base::enter(slice);
    const int next = this->at_last() ? slice : slice + 1;
    next_level_ = this->at_last() ? Level{} : stage_.timeline.levels[next];
    norm_ = stage_.norm[slice];
    next_rate_ = real(stage_.norm[next].rate);
  }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums) const {
    const Pack information = carry.information + diagonal(carry);
    const Pack value = carry.value + load(stage_.values, slice_, place);
    const Link link =
        this->at_last() ? Link{L::all(0), L::all(0), L::all(0), L::all(0)} : link_ahead(place, carry);
    const Pack inverse_pivot = Real{1} / (information + link.here);
    const Pack multiplier = link.coupling * inverse_pivot;
    store(stage_.values, slice_, place, value * inverse_pivot);
    store(stage_.scratch, slice_, place, multiplier);
    sums[TimeSolve::kEnergy] = sums[TimeSolve::kEnergy] + value * (value * inverse_pivot);
    carry.information = link.there * (information * inverse_pivot) + link.determinant * inverse_pivot;
    carry.value = multiplier * value;
  }

  /// The last level has no link ahead, so the carried value starts at zero.
  PDEID_POINT void step_back(int slice, const Place& place, Carry& carry) const {
    carry.value = load(stage_.values, slice, place) + load(stage_.scratch, slice, place) * carry.value;
    store(stage_.values, slice, place, carry.value);
  }

 private:
  /// The matrix [here, -coupling; -coupling, there] of the step from this level to the next.
  struct Link {
    Pack here;
    Pack there;
    Pack coupling;
    Pack determinant;
  };

  [[nodiscard]] PDEID_POINT Pack diagonal(const Carry& carry) const {
    const Real share = Real{0.5} * (real(level_.step) + real(next_level_.step));
    Pack square = L::all(real(norm_.rate_variance));
    if (stage_.trapezoid) square = (carry.decay + real(run_.kappa)) * (carry.decay + real(run_.kappa));
    return real(norm_.mass) + share * carry.weight * square;
  }

  [[nodiscard]] PDEID_POINT Link link_ahead(const Place& place, const Carry& carry) const {
    const Real inverse_step = real(next_level_.inverse_step);
    const Real half = stage_.trapezoid ? Real{0} : Real{0.5};
    const Pack decay_here = half * (carry.decay + real(norm_.rate));
    const Pack decay_there = half * (carry.decay + next_rate_);
    const Pack here = inverse_step - decay_here;
    const Pack there = inverse_step + decay_there;
    const Pack weight = carry.weight * real(next_level_.step);
    const Pack stiffness =
        stage_.face_stiffness ? load(stage_.face_stiffness, 0, place) * inverse_step : L::all(0);
    const Pack gap = decay_here + decay_there;
    return {weight * here * here + stiffness, weight * there * there + stiffness,
            weight * here * there + stiffness, weight * stiffness * gap * gap};
  }

  Level next_level_;
  NormLevel norm_;
  Real next_rate_ = 0;
};

}  // namespace pdeid::kernels
