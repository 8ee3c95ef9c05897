#pragma once

// The control of Landweber's iteration. A team shares out the experiments and the knots. Each of its threads
// takes the same decisions on its own copy of the state, and the first stores them.

#include <cmath>

#include "kernels/math/team.hpp"
#include "kernels/stages.hpp"

namespace pdeid::kernels {

template <class Team>
PDEID_POINT void add_up_costs(const Steer& stage, const Team& team, IterationState& state) {
  double equation = 0;
  double misfit = 0;
  for (int m = team.rank; m < stage.run_count; m += team.size) {
    const double* weighed = stage.weigh_sums + Index{m} * Weigh::kSums;
    const double* adjoint = stage.adjoint_sums + Index{m} * Adjoint::kSums;
    equation += weighed[Weigh::kEquation] + weighed[Weigh::kInitial];
    misfit += adjoint[Adjoint::kMisfit] + adjoint[Adjoint::kFaceRoughness];
    if (stage.compare_sums != nullptr) misfit += stage.compare_sums[m];
  }
  state.equation = team.sum(equation);
  state.misfit = team.sum(misfit);
}

template <class Team>
PDEID_POINT void gather_diffusion_gradient(const Steer& stage, const Team& team, int species) {
  int shared = kNone;
  double part = 0;
  for (int m = species + team.rank * stage.species; m < stage.run_count; m += team.size * stage.species) {
    const double gradient = stage.adjoint_sums[Index{m} * Adjoint::kSums + Adjoint::kDiffusion];
    if (stage.runs[m].shares_diffusion) {
      shared = stage.runs[m].diffusion_index;
      part += gradient;
    } else {
      stage.diffusion_gradient[stage.runs[m].diffusion_index] = gradient;
    }
  }
  // Whichever threads know the place write the same total.
  const double total = team.sum(part);
  if (shared != kNone) stage.diffusion_gradient[shared] = total;
}

/// Compares the law and the cost with the last checkpoint's, and makes this iteration the next one.
/// Checkpoints thin out geometrically, since progress under momentum is polynomial in the count.
template <class Team>
PDEID_POINT bool has_settled(const Steer& stage, const Team& team, IterationState& state, double cost) {
  constexpr int kShortestWait = 100;
  double change = 0;
  double size = 0;
  for (int k = team.rank; k < stage.knot_count; k += team.size) {
    const double moved = stage.law[k] - stage.checkpoint_law[k];
    change += stage.knot_occupancy[k] * moved * moved;
    size += stage.knot_occupancy[k] * stage.law[k] * stage.law[k];
    stage.checkpoint_law[k] = stage.law[k];
  }
  change = team.sum(change);
  size = team.sum(size);
  const bool settled =
      state.checkpoint_cost > 0 && (change <= stage.settled * stage.settled * size ||
                                    fabs(state.checkpoint_cost - cost) <= stage.insignificant * cost);
  state.checkpoint_cost = cost;
  state.next_checkpoint =
      state.iteration + (state.iteration / 2 > kShortestWait ? state.iteration / 2 : kShortestWait);
  return settled;
}

template <class Team>
PDEID_POINT Halt reason_to_halt(const Steer& stage, const Team& team, IterationState& state, double cost) {
  if (!(cost < 1e30)) return Halt::diverged;
  if (cost <= stage.discrepancy) return Halt::discrepancy;
  if (stage.settled > 0 && state.iteration >= state.next_checkpoint &&
      has_settled(stage, team, state, cost)) {
    return Halt::settled;
  }
  return state.iteration >= stage.max_iterations ? Halt::count : Halt::running;
}

template <class Real>
PDEID_POINT void pace_next_step(const Steer& stage, IterationState& state, double last_cost, double cost) {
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

template <class Real, class Team>
PDEID_POINT void steer(const Steer& stage, const Team& team) {
  IterationState state = *stage.state;
  if (state.halt != Halt::running) return;

  const double last_cost = state.equation + state.misfit;
  add_up_costs(stage, team, state);
  for (int species = 0; species < stage.species; ++species) gather_diffusion_gradient(stage, team, species);
  const double cost = state.equation + state.misfit;
  state.halt = reason_to_halt(stage, team, state, cost);
  if (state.halt == Halt::running) pace_next_step<Real>(stage, state, last_cost, cost);
  if (team.rank == 0) *stage.state = state;
}

}  // namespace pdeid::kernels
