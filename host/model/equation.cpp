#include "model/equation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/require.hpp"
#include "model/walls.hpp"

namespace pdeid {
namespace {

constexpr std::array kRoleNames{"potential", "source", "initial", "diffusion_field"};

bool changes_in_time(const Coefficient& coefficient, std::size_t dimensions) {
  if (const auto* function = std::get_if<Function>(&coefficient)) return function->depends_on_time;
  const auto* array = std::get_if<Array>(&coefficient);
  return array != nullptr && array->shape.size() > dimensions;
}

}  // namespace

double evaluate(const Function& function, const char* name, double t, const std::array<double, 3>& at) {
  const double value = function.evaluate(t, at[0], at[1], at[2]);
  if (!std::isfinite(value)) {
    throw InputError(
        fmt::format("{} is {} at t = {}, x = {}, y = {}, z = {}", name, value, t, at[0], at[1], at[2]));
  }
  return value;
}

double time_factor_at(const Model& model, double elapsed) {
  const auto* known = model.time_factor ? std::get_if<KnownFactor>(&*model.time_factor) : nullptr;
  const double value = known != nullptr ? (*known)(elapsed) : 1;
  require(value >= 0 && std::isfinite(value), "time_factor is {} at t = {}; it must be zero or positive",
          value, elapsed);
  return value;
}

double longest_duration(const Problem& problem) {
  double longest = 0;
  for (const Experiment& experiment : problem.experiments) {
    longest = std::max(longest, experiment.times.back() - experiment.times.front());
  }
  return longest;
}

std::pair<Index, double> bracket(std::span<const double> times, double time) {
  const Index after = std::upper_bound(times.begin() + 1, times.end() - 1, time) - times.begin();
  return {after - 1, (time - times[after - 1]) / (times[after] - times[after - 1])};
}

Equation::Equation(const Problem& problem, Grid grid, const Scaling& scaling, bool initial_fields,
                   const std::vector<Scaling>& further)
    : problem_(&problem), grid_(std::move(grid)), scalings_(problem.species_count(), scaling) {
  std::ranges::copy(further, scalings_.begin() + 1);
  size_factors();
  for (int a = 0; a < grid_.dimensions(); ++a) lifts_.push_back(line_operator(grid_.line(a)).lift);
  for (int m = 0; m < std::ssize(problem.experiments); ++m) {
    const Values& times = problem.experiments[m].times;
    Trial trial;
    for (const double t : times) trial.times.push_back((t - times[0]) / scaling.duration);
    trial.diffusion = add_diffusion(m);
    trial.potential = add_field(potential_of(problem, m), Role::potential, m);
    if (!has_forcing(m)) trial.source = add_field(source_of(problem, m), Role::source, m);
    const Chosen initial = initial_of(problem, m);
    if (initial_fields || initial.shared || !is_unknown(initial.term))
      trial.initial = add_field(initial, Role::initial, m);
    if (problem.model.diffusion_field)
      trial.medium = add_field({*problem.model.diffusion_field}, Role::medium, m);
    add_observer(m, trial);
    trials_.push_back(std::move(trial));
  }
  add_alphas();
  add_other_constants();
}

/// The scaled D carries the means of a known factor and of a known medium.
void Equation::size_factors() {
  const Model& model = problem_->model;
  if (model.diffusion_factor && !is_unknown(*model.diffusion_factor)) {
    const double mean = Vector::LinSpaced(16, 0.03, 0.97)
                            .unaryExpr([&](double v) { return known_diffusion_factor(v); })
                            .mean();
    require(mean != 0, "diffusion_factor is zero or negative over the whole range of u");
    if (std::isfinite(mean)) factor_size_ = mean;
  }
  if (!has_medium()) return;
  const bool known = model.diffusion_field && !is_unknown(*model.diffusion_field);
  const Values values = medium(known ? sampled(*model.diffusion_field, Role::medium, 0, 0) : Values{});
  medium_size_ = std::reduce(values.begin(), values.end()) / static_cast<double>(grid_.nodes());
  if (!suits_wide_stencils(grid_, values)) grid_.keep_to_nearest_neighbours();
}

Values Equation::medium(const Values& logarithm) const {
  Values values(grid_.points(), 0.0);
  grid_.for_each_node([&](const Node& /*node*/, Index offset) {
    if (grid_.is_inside(offset)) values[offset] = logarithm.empty() ? 1 : std::exp(logarithm[offset]);
  });
  return values;
}

void Equation::add_observer(int experiment, Trial& trial) const {
  const Experiment& given = problem_->experiments[experiment];
  for (int s = 0; s < species(); ++s) {
    const double weight = given.sum.empty() ? (s == experiment % species() ? 1 : 0) : given.sum[s];
    trial.seen.push_back(weight * (scaling(s).range / scaling(experiment).range));
    trial.seen_shift += trial.seen.back() * shift(s);
  }
  if (given.data.empty() || (!is_observed(experiment) && !given.count_unit)) return;
  trial.observer = make_observer(problem_->axes, given.observation);
  trial.data_unit = trial.observer->gain(problem_->axes);
  trial.observer->factors.front() /= trial.data_unit;
  // In the unit of the entry's own species.
  const double own = trial.seen[experiment % species()];
  trial.data_unit *= own;
  trial.seen_shift /= own;
  for (double& weight : trial.seen) weight /= own;
}

int Equation::gradient_inputs() const {
  const GradientInput gradient = problem_->model.gradient;
  return gradient == GradientInput::components ? grid_.dimensions()
                                               : (gradient == GradientInput::square ? 1 : 0);
}

Equation::Input Equation::input(int index) const {
  if (index < species()) return {index};
  return {(index - species()) / gradient_inputs(), (index - species()) % gradient_inputs()};
}

double Equation::known_diffusion_factor(double v) const {
  return std::max(std::get<KnownFactor>(*problem_->model.diffusion_factor)(scaling().unscaled(v)), 0.0) /
         factor_size_;
}

bool Equation::has_transport() const {
  const Model& model = problem_->model;
  return model.diffusion_factor || model.time_factor || !model.velocity.empty() || has_medium();
}

int Equation::add_field(const Chosen<Coefficient>& chosen, Role role, int experiment) {
  const Coefficient& coefficient = chosen.term;
  const bool shared = chosen.shared;
  const auto* constant = std::get_if<double>(&coefficient);
  if (role != Role::initial && constant != nullptr && *constant == 0) return kernels::kNone;
  auto field = !shared ? fields_.end() : std::ranges::find_if(fields_, [&](const CoefficientField& other) {
    return other.shared && other.role == role &&
           (role == Role::medium || (experiment - other.experiments.front()) % species() == 0);
  });
  if (field == fields_.end()) {
    field = fields_.insert(field, {.role = role, .shared = shared});
    if (const auto* bounds = std::get_if<Unknown>(&coefficient)) {
      field->given_bounds = *bounds;
      field->unknown = role == Role::medium ? Unknown{}
                                            : Unknown{scaled(role, experiment, bounds->lower),
                                                      scaled(role, experiment, bounds->upper)};
    } else {
      field->values = sampled(coefficient, role, experiment, 0);
    }
  }
  field->experiments.push_back(experiment);
  return static_cast<int>(field - fields_.begin());
}

Unknown Equation::given_state_box(int experiment, int level) const {
  Unknown box = state_bounds_of(*problem_, experiment);
  if (const auto* start =
          level == 0 ? std::get_if<Unknown>(&initial_of(*problem_, experiment).term) : nullptr) {
    box = {std::max(box.lower, start->lower), std::min(box.upper, start->upper)};
  }
  return box;
}

Unknown Equation::state_box(int experiment, int level) const {
  const Unknown box = given_state_box(experiment, level);
  return {scaling(experiment).scaled(box.lower), scaling(experiment).scaled(box.upper)};
}

bool Equation::has_unknown_fields() const {
  return std::ranges::any_of(fields_,
                             [](const CoefficientField& field) { return field.unknown.has_value(); });
}

double Equation::scaled(Role role, int trial, double value) const {
  const Scaling& own = scaling(trial);
  if (role == Role::initial) return own.scaled(value);
  if (role != Role::medium) return role == Role::source ? value / own.rate() : value * own.duration;
  require(
      value > 0,
      "diffusion_field has the value {}; it must be positive, and a domain marks where there is no medium",
      value);
  return std::log(value / medium_size_);
}

double Equation::unscaled(Role role, int trial, double value) const {
  const Scaling& own = scaling(trial);
  if (role == Role::initial) return own.unscaled(value);
  if (role == Role::medium) return medium_size_ * std::exp(value);
  return role == Role::source ? value * own.rate() : value / own.duration;
}

double Equation::user_time(int experiment, double time) const {
  return problem_->experiments[experiment].times.front() + time * scaling().duration;
}

Values Equation::sampled(const Coefficient& coefficient, Role role, int experiment, double time) const {
  const double t = user_time(experiment, time);
  if (const auto* array = std::get_if<Array>(&coefficient)) {
    const Index size = grid_.frame_size();
    Values frame(array->values.begin(), array->values.begin() + size);
    if (changes_in_time(coefficient, problem_->axes.size())) {
      const auto [before, share] = bracket(problem_->experiments[experiment].times, t);
      for (Index i = 0; i < size; ++i) {
        frame[i] = std::lerp(array->values[before * size + i], array->values[(before + 1) * size + i], share);
      }
    }
    // Scaling first keeps a medium positive between its samples.
    for (Index i = 0; i < size; ++i) {
      if (grid_.is_inside(grid_.sample_offset(i))) frame[i] = scaled(role, experiment, frame[i]);
    }
    if (grid_.inside().empty()) return grid_.interpolate(frame);
    return grid_.interpolate(grid_.sample(grid_.extended(grid_.embed(frame, std::nan("")))));
  }
  Values slice(grid_.points(), 0.0);
  const auto* function = std::get_if<Function>(&coefficient);
  grid_.for_each_node([&](const Node& node, Index offset) {
    if (!grid_.is_inside(offset)) return;
    slice[offset] = scaled(
        role, experiment,
        function != nullptr ? evaluate(*function, kRoleNames[static_cast<int>(role)], t, grid_.position(node))
                            : std::get<double>(coefficient));
  });
  return grid_.inside().empty() ? slice : grid_.extended(std::move(slice));
}

double Equation::sink(double v) const {
  const auto& sink = problem_->model.known_sink;
  return sink ? sink(scaling().unscaled(v)) / scaling().rate() : 0;
}

bool Equation::has_forcing(int experiment) const {
  return changes_in_time(source_of(*problem_, experiment).term, problem_->axes.size());
}

Values Equation::forcing(int experiment, double time) const {
  return sampled(source_of(*problem_, experiment).term, Role::source, experiment, time);
}

double Equation::forcing_formula(int experiment, double time, const Node& node) const {
  const auto* function = std::get_if<Function>(&source_of(*problem_, experiment).term);
  if (function == nullptr || !grid_.is_inside(grid_.offset_of(node))) return 0;
  return scaled(Role::source, experiment,
                evaluate(*function, "source", user_time(experiment, time), grid_.position(node)));
}

}  // namespace pdeid
