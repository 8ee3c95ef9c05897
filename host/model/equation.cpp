#include "model/equation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pdeid/error.hpp"

namespace pdeid {
namespace {

constexpr std::array kRoleNames{"potential", "source", "initial"};

double evaluate(const Function& function, const char* name, double t, const std::array<double, 3>& at) {
  const double value = function.evaluate(t, at[0], at[1], at[2]);
  if (!std::isfinite(value)) {
    throw InputError(
        fmt::format("{} is {} at t = {}, x = {}, y = {}, z = {}", name, value, t, at[0], at[1], at[2]));
  }
  return value;
}

bool changes_in_time(const Coefficient& coefficient, std::size_t dimensions) {
  if (const auto* function = std::get_if<Function>(&coefficient)) return function->depends_on_time;
  const auto* array = std::get_if<Array>(&coefficient);
  return array != nullptr && array->shape.size() > dimensions;
}

const Face& face_of(const Axis& axis, int side) {
  return side == 0 ? axis.low : axis.high;
}

}  // namespace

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

Equation::Equation(const Problem& problem, Grid grid, const Scaling& scaling, bool initial_fields)
    : problem_(&problem), grid_(std::move(grid)), scaling_(scaling) {
  for (int a = 0; a < grid_.dimensions(); ++a) lifts_.push_back(line_operator(grid_.line(a)).lift);
  const Model& model = problem.model;
  for (const Experiment& experiment : problem.experiments) {
    const int m = trial_count();
    Trial trial;
    for (const double t : experiment.times)
      trial.times.push_back((t - experiment.times[0]) / scaling.duration);
    trial.diffusion = add_diffusion(experiment.diffusion.value_or(model.diffusion), !experiment.diffusion);
    trial.potential = add_field(experiment.potential ? *experiment.potential : model.potential,
                                Role::potential, !experiment.potential, m);
    if (!has_forcing(m)) trial.source = add_field(source_of(m), Role::source, !experiment.source, m);
    const auto& initial = experiment.initial ? experiment.initial : model.initial;
    const bool shared = !experiment.initial && model.initial;
    if (initial_fields || shared || (initial && !std::holds_alternative<Unknown>(*initial))) {
      trial.initial = add_field(initial ? *initial : Unknown{}, Role::initial, shared, m);
    }
    trials_.push_back(std::move(trial));
  }
}

int Equation::add_diffusion(const Diffusion& diffusion, bool shared) {
  if (shared) {
    const auto found = std::ranges::find(diffusions_, true, &DiffusionValue::shared);
    if (found != diffusions_.end()) return static_cast<int>(found - diffusions_.begin());
  }
  DiffusionValue& added = diffusions_.emplace_back(DiffusionValue{.shared = shared});
  if (const auto* bounds = std::get_if<Unknown>(&diffusion)) {
    added.unknown = {std::max(bounds->lower, 0.0) / diffusion_unit(), bounds->upper / diffusion_unit()};
  } else {
    added.value = std::get<double>(diffusion) / diffusion_unit();
  }
  return static_cast<int>(diffusions_.size()) - 1;
}

int Equation::add_field(const Coefficient& coefficient, Role role, bool shared, int experiment) {
  const auto* constant = std::get_if<double>(&coefficient);
  if (role != Role::initial && constant != nullptr && *constant == 0) return kernels::kNone;
  auto field = !shared ? fields_.end() : std::ranges::find_if(fields_, [&](const CoefficientField& other) {
    return other.shared && other.role == role;
  });
  if (field == fields_.end()) {
    field = fields_.insert(field, {.role = role, .shared = shared});
    if (const auto* bounds = std::get_if<Unknown>(&coefficient)) {
      field->unknown = {scaled(role, bounds->lower), scaled(role, bounds->upper)};
    } else {
      field->values = sampled(coefficient, role, experiment, 0);
    }
  }
  field->experiments.push_back(experiment);
  return static_cast<int>(field - fields_.begin());
}

bool Equation::has_unknown_diffusion() const {
  return std::ranges::any_of(diffusions_,
                             [](const DiffusionValue& value) { return value.unknown.has_value(); });
}

double Equation::scaled(Role role, double value) const {
  if (role == Role::initial) return scaling_.scaled(value);
  return role == Role::source ? value / scaling_.rate() : value * scaling_.duration;
}

double Equation::unscaled(Role role, double value) const {
  if (role == Role::initial) return scaling_.unscaled(value);
  return role == Role::source ? value * scaling_.rate() : value / scaling_.duration;
}

double Equation::user_time(int experiment, double time) const {
  return problem_->experiments[experiment].times.front() + time * scaling_.duration;
}

const Coefficient& Equation::source_of(int experiment) const {
  const auto& own = problem_->experiments[experiment].source;
  return own ? *own : problem_->model.source;
}

Values Equation::sampled(const Coefficient& coefficient, Role role, int experiment, double time) const {
  const double t = user_time(experiment, time);
  Values slice(grid_.points(), 0.0);
  if (const auto* array = std::get_if<Array>(&coefficient)) {
    const Index size = grid_.frame_size();
    Values frame(array->values.begin(), array->values.begin() + size);
    if (changes_in_time(coefficient, problem_->axes.size())) {
      const auto [before, share] = bracket(problem_->experiments[experiment].times, t);
      for (Index i = 0; i < size; ++i) {
        frame[i] = std::lerp(array->values[before * size + i], array->values[(before + 1) * size + i], share);
      }
    }
    slice = grid_.interpolate(frame);
  }
  const auto* function = std::get_if<Function>(&coefficient);
  const auto* constant = std::get_if<double>(&coefficient);
  grid_.for_each_node([&](const Node& node, Index offset) {
    double& value = slice[offset];
    if (function != nullptr)
      value = evaluate(*function, kRoleNames[static_cast<int>(role)], t, grid_.position(node));
    value = scaled(role, constant != nullptr ? *constant : value);
  });
  return slice;
}

double Equation::sink(double v) const {
  const auto& sink = problem_->model.known_sink;
  return sink ? sink(scaling_.unscaled(v)) / scaling_.rate() : 0;
}

bool Equation::has_forcing(int experiment) const {
  return changes_in_time(source_of(experiment), problem_->axes.size());
}

Values Equation::forcing(int experiment, double time) const {
  return sampled(source_of(experiment), Role::source, experiment, time);
}

double Equation::forcing_formula(int experiment, double time, const Node& node) const {
  const auto* function = std::get_if<Function>(&source_of(experiment));
  if (function == nullptr) return 0;
  return scaled(Role::source,
                evaluate(*function, "source", user_time(experiment, time), grid_.position(node)));
}

double Equation::face_datum(int axis, int side, const Node& node, double user_time) const {
  const Face& face = face_of(grid_.data_axis(axis), side);
  if (!face.value) return 0;
  const auto* function = std::get_if<Function>(&*face.value);
  const double value = function != nullptr ? evaluate(*function, "boundary_value", user_time,
                                                      grid_.face_position(node, axis, side))
                                           : std::get<double>(*face.value);
  return face.kind == Boundary::dirichlet ? scaling_.scaled(value) : value * grid_.length() / scaling_.range;
}

Values Equation::lift(int experiment, double time) const {
  const double t = user_time(experiment, time);
  Values slice;
  for (int a = 0; a < grid_.dimensions(); ++a) {
    for (int side = 0; side < 2; ++side) {
      if (!face_of(grid_.data_axis(a), side).value) continue;
      for (const auto& entry : lifts_[a][side]) {
        slice.resize(grid_.points());
        grid_.for_each_node_at(a, entry.first, [&](const Node& node, Index offset) {
          slice[offset] += entry.second * face_datum(a, side, node, t);
        });
      }
    }
  }
  return slice;
}

bool Equation::face_depends_on_time(int axis, int side) const {
  const auto& value = face_of(grid_.data_axis(axis), side).value;
  const auto* function = value ? std::get_if<Function>(&*value) : nullptr;
  return function != nullptr && function->depends_on_time;
}

bool Equation::boundary_depends_on_time() const {
  for (int face = 0; face < 2 * grid_.dimensions(); ++face) {
    if (face_depends_on_time(face / 2, face % 2)) return true;
  }
  return false;
}

bool Equation::lift_depends_on_time() const {
  for (int face = 0; face < 2 * grid_.dimensions(); ++face) {
    if (!lifts_[face / 2][face % 2].empty() && face_depends_on_time(face / 2, face % 2)) return true;
  }
  return false;
}

void Equation::impose_boundary_values(int experiment, double time, std::span<double> slice) const {
  const double t = user_time(experiment, time);
  for (int a = 0; a < grid_.dimensions(); ++a) {
    for (int side = 0; side < 2; ++side) {
      if (grid_.line(a).ends[side] != End::fixed) continue;
      grid_.for_each_node_at(a, grid_.line(a).node(side, 0), [&](const Node& node, Index offset) {
        slice[offset] = face_datum(a, side, node, t);
      });
    }
  }
}

}  // namespace pdeid
