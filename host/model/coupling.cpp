#include "model/coupling.hpp"

namespace pdeid {
namespace {

using kernels::JointForm;

/// Runs the stage in the form that its layout has. `complete` sets all but its terms.
template <template <JointForm> class Stage, class Complete>
void run_joint(Backend& backend, const kernels::JointTerms& terms, Complete complete) {
  const auto run = [&](auto stage) {
    complete(stage);
    backend.run(stage);
  };
  if (terms.layout.form() == JointForm::table) return run(Stage<JointForm::table>{terms});
  run(Stage<JointForm::network>{terms});
}

}  // namespace

Coupling::Coupling(Backend& backend, const Equation& equation, int levels)
    : backend_(&backend),
      equation_(&equation),
      squared_(equation.problem().model.gradient == GradientInput::square),
      rate_(backend, levels * equation.grid().points()) {
  const Grid& grid = equation.grid();
  if (equation.problem().model.time_factor) net_sink_ = {backend, rate_.size()};
  for (int a = grid.dimensions() - 1; a >= 0 && equation.gradient_inputs() > 0; --a) {
    slopes_.emplace_back(backend, grid.line(a), false);
    transposed_slopes_.emplace_back(backend, grid.line(a), true);
    derivatives_.emplace_back(backend, rate_.size());
  }
  for (int k = 0; k < equation.gradient_inputs(); ++k) {
    inputs_.push_back(squared_ ? Reals(backend, rate_.size()) : derivatives_[k]);
    changes_.emplace_back(backend, rate_.size());
  }
}

kernels::Differentiate Coupling::slope(const kernels::Domain& levels, int axis, bool transposed, Field in,
                                       Field out) const {
  return {.domain = levels,
          .slope = (transposed ? transposed_slopes_ : slopes_)[axis],
          .axis = levels.shape.dimensions - 1 - axis,
          .in = in,
          .out = out};
}

void Coupling::multiply_gradients(const kernels::Domain& levels, double scale, Field in, Field out) const {
  for (int a = 0; a < std::ssize(slopes_); ++a) {
    kernels::Differentiate stage = slope(levels, a, false, in, out);
    stage.scale = scale;
    stage.factor = derivatives_[a];
    if (a > 0) stage.base = out;
    backend_->run(stage);
  }
}

std::span<const Reals> Coupling::differentiate(const kernels::Domain& levels, Field unknowns) const {
  for (int a = 0; a < std::ssize(slopes_); ++a)
    backend_->run(slope(levels, a, false, unknowns, derivatives_[a]));
  if (squared_) multiply_gradients(levels, 1, unknowns, inputs_[0]);
  return inputs_;
}

void Coupling::arrange(Field species, std::span<const Reals> gradient,
                       Field (&inputs)[kernels::kMostInputs]) const {
  for (int i = 0; i < equation_->input_count(); ++i) {
    const int plane = equation_->input(i).plane;
    inputs[i] = plane == kernels::kNone ? species : gradient[plane];
  }
}

kernels::JointTerms Coupling::terms_in(const Context& context) const {
  kernels::JointTerms terms{.timeline = context.first_species,
                            .species = equation_->species(),
                            .inputs = equation_->input_count(),
                            .layout = context.layout,
                            .table = context.table};
  for (int i = 0; i < terms.inputs; ++i) terms.species_of[i] = equation_->input(i).species;
  arrange(context.unknowns, inputs_, terms.values);
  return terms;
}

void Coupling::evaluate(const Context& context) const {
  differentiate(context.levels, context.unknowns);
  run_joint<kernels::React>(*backend_, terms_in(context), [&](auto& stage) {
    stage.out = rate_;
    stage.net_sink = net_sink_;
  });
}

void Coupling::linearise(const Context& context, Field direction, Field table_change) const {
  if (squared_) multiply_gradients(context.levels, 2, direction, changes_[0]);
  for (int a = 0; a < std::ssize(slopes_) && !squared_; ++a)
    backend_->run(slope(context.levels, a, false, direction, changes_[a]));
  run_joint<kernels::React>(*backend_, terms_in(context), [&](auto& stage) {
    arrange(direction, changes_, stage.changes);
    stage.table_change = table_change;
    stage.out = rate_;
  });
}

void Coupling::transpose(const Context& context, Field mean, Field gradient, double* in_table) const {
  run_joint<kernels::ReactAdjoint>(*backend_, terms_in(context), [&](auto& stage) {
    arrange(gradient, changes_, stage.gradients);
    stage.mean = mean;
    stage.knot_gradient = in_table;
  });
  for (int a = 0; a < std::ssize(slopes_); ++a) {
    // The rate is spent once the residual is known.
    if (squared_)
      backend_->run(
          kernels::Product{.domain = context.levels, .x = derivatives_[a], .y = changes_[0], .out = rate_});
    kernels::Differentiate stage = slope(context.levels, a, true, squared_ ? rate_ : changes_[a], gradient);
    stage.scale = squared_ ? 2 : 1;
    stage.base = gradient;
    backend_->run(stage);
  }
}

}  // namespace pdeid
