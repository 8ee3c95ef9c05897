#include "model/equation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/factor.hpp"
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

double start_of(const Unknown& unknown, double usual) {
  if (unknown.start) return *unknown.start;
  if (usual >= unknown.lower && usual <= unknown.upper) return usual;
  const double between = std::midpoint(unknown.lower, unknown.upper);
  return std::isfinite(between) ? between : std::clamp(usual, unknown.lower, unknown.upper);
}

ConstantValue scaled_constant(const Constant& constant, double offset, double unit) {
  const auto scaled = [&](double value) { return (value - offset) / unit; };
  const auto* bounds = std::get_if<Unknown>(&constant);
  if (bounds == nullptr) return {.value = scaled(std::get<double>(constant)), .offset = offset, .unit = unit};
  return {.unknown = Unknown{scaled(bounds->lower), scaled(bounds->upper)},
          .value = scaled(std::clamp(bounds->start.value_or(offset), bounds->lower, bounds->upper)),
          .offset = offset,
          .unit = unit};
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

void Equation::add_other_constants() {
  const Model& model = problem_->model;
  const auto add_sized_by_start = [&](ConstantKind kind, const std::vector<Constant>& given) {
    for (const Constant& constant : given) {
      const auto* unknown = std::get_if<Unknown>(&constant);
      const double size = unknown != nullptr ? std::abs(unknown->start.value_or(1)) : 1;
      constants_.emplace_back(scaled_constant(constant, 0, size > 0 ? size : 1)).kind = kind;
    }
  };
  if (model.known_part) add_sized_by_start(ConstantKind::parameter, model.known_part->parameters);
  if (model.known_law) add_sized_by_start(ConstantKind::law, model.known_law->constants);
  for (const Constant& entry : model.velocity) {
    constants_.emplace_back(scaled_constant(entry, 0, grid_.length() / scaling().duration)).kind =
        ConstantKind::velocity;
  }
  const auto add_factor = [&](ConstantKind kind, const std::optional<Factor>& factor) {
    for (int j = 0; factor && std::holds_alternative<Unknown>(*factor) && j < kernels::kFactorTerms; ++j) {
      constants_.push_back({.kind = kind, .unknown = Unknown{}, .spread = FactorNetwork::spread(j)});
    }
  };
  add_factor(ConstantKind::diffusion_factor, model.diffusion_factor);
  add_factor(ConstantKind::time_factor, model.time_factor);
}

Equation::Block Equation::block(ConstantKind kind) const {
  const auto found = std::ranges::equal_range(constants_, kind, {}, &ConstantValue::kind);
  return {static_cast<int>(found.begin() - constants_.begin()), static_cast<int>(found.size())};
}

double Equation::known_diffusion_factor(double v) const {
  return std::max(std::get<KnownFactor>(*problem_->model.diffusion_factor)(scaling().unscaled(v)), 0.0) /
         factor_size_;
}

bool Equation::has_transport() const {
  const Model& model = problem_->model;
  return model.diffusion_factor || model.time_factor || !model.velocity.empty() || has_medium();
}

Values Equation::law_constants(const Values& constants) const {
  const auto [first, count] = block(ConstantKind::law);
  Values given;
  for (int k = first; k < first + count; ++k) given.push_back(constants_[k].unscaled(constants[k]));
  return given;
}

int Equation::add_diffusion(int experiment) {
  const auto [diffusion, shared] = diffusion_of(*problem_, experiment);
  const int own = experiment % species();
  const auto found =
      !shared ? constants_.end() : std::ranges::find_if(constants_, [&](const ConstantValue& other) {
        return other.shared && other.species == own;
      });
  if (found != constants_.end()) return static_cast<int>(found - constants_.begin());
  ConstantValue& added = constants_.emplace_back(scaled_constant(diffusion, 0, diffusion_unit()));
  added.shared = shared;
  added.species = own;
  if (added.unknown) added.unknown->lower = std::max(added.unknown->lower, 0.0);
  return static_cast<int>(constants_.size()) - 1;
}

/// Each entry is scaled so that its given values and starts run from -1 to 1.
void Equation::add_alphas() {
  std::vector<std::vector<Constant>> alphas;
  for (const Experiment& experiment : problem_->experiments) alphas.push_back(experiment.alpha);
  std::vector<std::array<double, 2>> spans(alpha_size(), {HUGE_VAL, -HUGE_VAL});
  for (int i = 0; i < alpha_size(); ++i) {
    const auto cover = [&](double value) {
      spans[i] = {std::min(spans[i][0], value), std::max(spans[i][1], value)};
    };
    for (const std::vector<Constant>& alpha : alphas) {
      if (const auto* known = std::get_if<double>(&alpha[i])) cover(*known);
    }
    const double middle = std::midpoint(spans[i][0], spans[i][1]);
    for (std::vector<Constant>& alpha : alphas) {
      if (auto* unknown = std::get_if<Unknown>(&alpha[i]))
        cover(*(unknown->start = start_of(*unknown, middle)));
    }
  }
  for (int m = 0; m < trial_count(); ++m) {
    if (m != first_in_group(m)) {
      trials_[m].alpha = trials_[m - 1].alpha;
      continue;
    }
    trials_[m].alpha = static_cast<int>(constants_.size());
    for (int i = 0; i < alpha_size(); ++i) {
      const auto [lowest, highest] = spans[i];
      auto& box = constants_
                      .emplace_back(scaled_constant(alphas[m][i], std::midpoint(lowest, highest),
                                                    highest > lowest ? (highest - lowest) / 2 : 1))
                      .unknown;
      constants_.back().kind = ConstantKind::alpha;
      if (box) box = {std::max(box->lower, -kAlphaReach), std::min(box->upper, kAlphaReach)};
    }
  }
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

bool Equation::has_unknown_diffusion() const {
  return std::ranges::any_of(diffusions(),
                             [](const ConstantValue& value) { return value.unknown.has_value(); });
}

Values Equation::first_constants() const {
  Values values;
  for (const ConstantValue& constant : constants_) values.push_back(constant.value);
  return values;
}

std::vector<Index> Equation::unknown_constants() const {
  std::vector<Index> indices;
  for (Index k = 0; k < std::ssize(constants_); ++k) {
    if (constants_[k].unknown) indices.push_back(k);
  }
  return indices;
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
