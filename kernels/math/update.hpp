#pragma once

// Landweber's projected step, and the control that steers it.

#include <cmath>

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

/// Compares the law and the cost with the last checkpoint's, and makes this iteration the next one.
/// Checkpoints thin out geometrically, since progress under momentum is polynomial in the count.
PDEID_POINT bool has_settled(const Steer& stage, IterationState& state, double cost) {
  constexpr int kShortestWait = 100;
  double change = 0;
  double size = 0;
  for (int k = 0; k < stage.knot_count; ++k) {
    const double moved = stage.law[k] - stage.checkpoint_law[k];
    change += stage.knot_occupancy[k] * moved * moved;
    size += stage.knot_occupancy[k] * stage.law[k] * stage.law[k];
    stage.checkpoint_law[k] = stage.law[k];
  }
  const bool settled =
      state.checkpoint_cost > 0 && (change <= stage.settled * stage.settled * size ||
                                    fabs(state.checkpoint_cost - cost) <= stage.insignificant * cost);
  state.checkpoint_cost = cost;
  state.next_checkpoint =
      state.iteration + (state.iteration / 2 > kShortestWait ? state.iteration / 2 : kShortestWait);
  return settled;
}

PDEID_POINT Halt reason_to_halt(const Steer& stage, IterationState& state, double cost) {
  if (!(cost < 1e30)) return Halt::diverged;
  if (cost <= stage.discrepancy) return Halt::discrepancy;
  if (stage.settled > 0 && state.iteration >= state.next_checkpoint && has_settled(stage, state, cost)) {
    return Halt::settled;
  }
  return state.iteration >= stage.max_iterations ? Halt::count : Halt::running;
}

PDEID_POINT int item_count(const Steer& /*stage*/) {
  return 1;
}

template <class Real>
PDEID_POINT void run_item(const Steer& stage, int /*item*/) {
  IterationState& state = *stage.state;
  if (state.halt != Halt::running) return;

  const double last_cost = state.equation + state.misfit;
  state.equation = state.misfit = 0;
  for (int m = 0; m < stage.run_count; ++m) stage.diffusion_gradient[stage.runs[m].diffusion_index] = 0;
  for (int m = 0; m < stage.run_count; ++m) {
    const double* weighed = stage.weigh_sums + Index{m} * Weigh::kSums;
    const double* adjoint = stage.adjoint_sums + Index{m} * Adjoint::kSums;
    state.equation += weighed[Weigh::kEquation] + weighed[Weigh::kInitial];
    state.misfit += adjoint[Adjoint::kMisfit] + adjoint[Adjoint::kFaceRoughness];
    if (stage.compare_sums != nullptr) state.misfit += stage.compare_sums[m];
    stage.diffusion_gradient[stage.runs[m].diffusion_index] += adjoint[Adjoint::kDiffusion];
  }
  const double cost = state.equation + state.misfit;
  state.halt = reason_to_halt(stage, state, cost);
  if (state.halt != Halt::running) return;

  // Rises within rounding say nothing. A rise soon after a restart means that the step is too long.
  constexpr double kRounding = sizeof(Real) == sizeof(float) ? 1e-5 : 1e-12;
  constexpr int kSoon = 8;
  if (last_cost > 0 && cost > last_cost * (1 + kRounding)) {
    if (!stage.momentum || state.steps_since_restart < kSoon) state.step_scale = 0.8 * state.step_scale.wide;
    state.steps_since_restart = 0;
  }
  state.momentum = stage.momentum ? state.steps_since_restart / (state.steps_since_restart + 3.0) : 0.0;
  ++state.steps_since_restart;
  ++state.iteration;
}

}  // namespace pdeid::kernels
