#pragma once

// Landweber's projected step.

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

template <class Real>
PDEID_POINT Real step_length(const IterationState& state, const StepRule& rule) {
  return state.step_scale.as<Real>() * rule.step.as<Real>();
}

template <class L>
class March<Update, L> : public MarchBase<Update, L> {
  using Base = MarchBase<Update, L>;
  using Base::load, Base::real, Base::slice_, Base::stage_, Base::store;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  PDEID_POINT March(const Update& stage, int segment) : Base(stage, segment), state_(*stage.state) {}

  PDEID_POINT void enter(int slice) {
    slice_ = slice;
    rule_ = stage_.rules[slice];
  }

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* /*sums*/) const {
    if (state_.halt != Halt::running) return;
    const auto project = [&](const Pack& value) {
      return L::clamp(value, real(rule_.lower), real(rule_.upper));
    };
    Pack point = load(stage_.point, slice_, place);
    if (stage_.gradient) {
      point = project(point - step_length<Real>(state_, rule_) * load(stage_.gradient, slice_, place));
    }
    if (stage_.previous) {
      const Pack previous = load(stage_.previous, slice_, place);
      store(stage_.previous, slice_, place, point);
      point = project(point + real(state_.momentum) * (point - previous));
    }
    store(stage_.point, slice_, place, point);
  }

 private:
  IterationState state_;
  StepRule rule_;
};

template <class L>
class March<Restrain, L> : public MarchBase<Restrain, L> {
  using Base = MarchBase<Restrain, L>;
  using Base::load, Base::real, Base::slice_, Base::stage_, Base::store;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* /*sums*/) const {
    const StepRule& rule = stage_.rules[slice_];
    const Pack point = load(stage_.point, slice_, place);
    const Pack gradient = load(stage_.gradient, slice_, place);
    const Pack slack = L::each([](auto push, auto above, auto below) { return push > 0 ? above : below; },
                               gradient, point - real(rule.lower), real(rule.upper) - point);
    const Pack mask =
        L::each([](auto free, auto one) { return free <= 0 ? 0 * one : one; }, slack, L::all(1));
    store(stage_.mask, slice_, place, mask);
    store(stage_.gradient, slice_, place, mask * gradient);
  }
};

PDEID_POINT int item_count(const UpdateParameters& stage) {
  return stage.count;
}

template <class Real>
PDEID_POINT void run_item(const UpdateParameters& stage, int i) {
  if (stage.state->halt != Halt::running) return;
  const StepRule& rule = stage.rules[i];
  const auto project = [&](double value) {
    const double raised = value > rule.lower.wide ? value : rule.lower.wide;
    return raised < rule.upper.wide ? raised : rule.upper.wide;
  };
  double point = stage.point[i];
  if (stage.gradient != nullptr)
    point = project(point - step_length<double>(*stage.state, rule) * stage.gradient[i]);
  if (stage.previous != nullptr) {
    const double previous = stage.previous[i];
    stage.previous[i] = point;
    point = project(point + stage.state->momentum.wide * (point - previous));
  }
  stage.point[i] = point;
}

}  // namespace pdeid::kernels
