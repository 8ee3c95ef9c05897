// The operator's memory: its levels, its parts, its data and its norms.

#include <limits>
#include <ranges>

#include "model/operator.hpp"

namespace pdeid {
namespace {

using kernels::Adjoint;
using kernels::Weigh;

Values times(Values values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

}  // namespace

Operator::Operator(Backend& backend, const Equation& equation, std::vector<Schedule> schedules,
                   double layer_width)
    : backend_(&backend),
      equation_(&equation),
      schedules_(std::move(schedules)),
      space_(backend, equation.grid(), layer_width) {
  for (const Schedule& schedule : schedules_) {
    level_bounds_.push_back(level_bounds_.back() + schedule.levels());
    const bool measured = equation.trials()[frame_bounds_.size() - 1].observer.has_value();
    frame_bounds_.push_back(frame_bounds_.back() +
                            (measured ? 0 : static_cast<int>(schedule.frame_levels.size())));
  }
  const kernels::Shape& shape = grid().shape();
  whole_ = make_part(0, equation.trial_count(), 0);
  vector_partition_ = {backend, shape, {0, slices()}};
  field_partition_ = {backend, shape, {0, slices() - levels()}};

  const std::size_t runs = schedules_.size();
  runs_ = {backend, runs};
  norm_ = {backend, static_cast<std::size_t>(levels())};
  sums_ = {backend, runs * (int{Weigh::kSums} + int{Adjoint::kSums} + 1)};
  riesz_sums_ = {backend, runs};
  quadrature_ = {backend, space_.quadrature};
  eigenvalues_ = {backend, space_.eigenvalues};
  initial_residual_weights_ = {backend, equation.trial_count() * points()};
  initial_state_weights_ = {backend, equation.trial_count() * points()};
  data_ = {backend, frame_bounds_.back() * points()};
  residuals_ = make_vector();
  multipliers_ = make_vector();
  scratch_ = make_vector();
  allocate_levels();
  store_levels();
  if (equation.alpha_size() > 0) split();
  plan_collection(whole_, passes());
  if (equation.problem().model.known_part) own_term_.emplace(backend, equation, levels());
  if (equation.has_joint_law()) {
    coupling_.emplace(backend, equation, levels());
    no_table_ = {backend, 4};
  }
  inside_ = {backend, grid().inside()};
  if (equation.has_transport()) {
    transport_.emplace(backend, equation, levels());
    no_diffusion_ = {backend, equation.diffusions().size()};
  }
  for (int m = 0; m < equation.trial_count(); ++m) {
    if (equation.trials()[m].observer && !schedules_[m].frame_levels.empty()) {
      measurements_.try_emplace(m, backend, equation, m, schedules_[m], level_bounds_[m]);
    }
  }
  set_metrics(std::vector<Metric>(runs));
}

const FieldSpace& Operator::field_space() const {
  if (!field_space_) field_space_.emplace(*backend_, grid());
  return *field_space_;
}

void Operator::allocate_levels() {
  levels_ = {*backend_, static_cast<std::size_t>(levels())};
  if (equation_->lift_depends_on_time()) {
    lift_ = {*backend_, levels() * points()};
  } else if (!equation_->lift(0, 0).empty()) {
    lift_ = {*backend_, equation_->species() * points()};
    for (int s = 0; s < equation_->species(); ++s) write_slice(lift_, s, equation_->lift(s, 0));
  }
  int forced_levels = 0;
  for (int m = 0; m < equation_->trial_count(); ++m) {
    if (equation_->has_forcing(m)) forced_levels += schedules_[m].levels();
  }
  forcing_ = {*backend_, forced_levels * points()};
}

void Operator::retime(std::vector<Schedule> schedules) {
  schedules_ = std::move(schedules);
  store_levels();
}

void Operator::store_levels() {
  const bool lift_varies = equation_->lift_depends_on_time();
  std::vector<kernels::Level> all(levels());
  for (int m = 0, forced = 0; m < equation_->trial_count(); ++m) {
    const Schedule& schedule = schedules_[m];
    for (int n = 0; n < schedule.levels(); ++n) {
      const int slice = level_bounds_[m] + n;
      kernels::Level& level = all[slice];
      if (n > 0) {
        level.step = schedule.times[n] - schedule.times[n - 1];
        level.inverse_step = 1 / level.step.wide;
      }
      if (lift_.size() > 0) level.lift_slice = lift_varies ? slice : m % equation_->species();
      if (lift_varies) write_slice(lift_, slice, equation_->lift(m, schedule.times[n]));
      if (equation_->has_forcing(m)) {
        level.forcing_slice = forced++;
        write_slice(forcing_, level.forcing_slice, equation_->forcing(m, schedule.times[n]));
      }
    }
    for (int frame = 0; frame < frame_bounds_[m + 1] - frame_bounds_[m]; ++frame) {
      all[level_bounds_[m] + schedule.frame_levels[frame]].data_slice = frame_bounds_[m] + frame;
    }
  }
  levels_.write(all);
  host_levels_ = std::move(all);
}

Operator::Part Operator::make_part(int first, int end, int first_segment) const {
  const std::vector bounds(level_bounds_.begin() + first, level_bounds_.begin() + end + 1);
  std::vector<kernels::Segment> first_species;
  std::vector<kernels::Segment> enclosed;
  for (int m = first; m < end; ++m) {
    if (equation_->has_joint_law() && m == equation_->first_in_group(m))
      first_species.push_back({(m - first) / equation_->species(), level_bounds_[m], level_bounds_[m + 1]});
    // The roughness of an initial state is taken over the box, into which the state then extends smoothly.
    const int skipped = equation_->trials()[m].initial == kernels::kNone ? 1 : 0;
    if (!grid().inside().empty())
      enclosed.push_back({m - first, level_bounds_[m] + skipped, level_bounds_[m + 1]});
  }
  const auto cut = [&](const std::vector<kernels::Segment>& groups) {
    return groups.empty() ? kernels::Partition()
                          : kernels::Partition::with_gaps(*backend_, grid().shape(), groups);
  };
  return {.first = first,
          .end = end,
          .first_segment = first_segment,
          .levels = {*backend_, grid().shape(), bounds},
          .runs = {*backend_, grid().shape(), bounds, levels()},
          .first_species = cut(first_species),
          .enclosed = cut(enclosed)};
}

void Operator::split() {
  for (int m = 0, segments = 0; m < equation_->trial_count(); m += equation_->species()) {
    segments += static_cast<int>(
        singles_.emplace_back(make_part(m, m + equation_->species(), segments)).levels.segments().size());
  }
  // The last one first, since it needs the most room.
  for (Part& part : std::views::reverse(singles_)) plan_collection(part, {&part, 1});
}

void Operator::focus(int group) {
  if (singles_.empty() && group != kernels::kNone) split();
  focus_ = group;
}

std::span<const Operator::Part> Operator::passes() const {
  if (focus_ == kernels::kNone && equation_->alpha_size() > 0) return singles_;
  return {&scope(), 1};
}

/// Each segment of the adjoint leaves partial gradients in the fields, which are then added by field.
void Operator::plan_collection(Part& part, std::span<const Part> marched) {
  std::vector<std::vector<int>> by_field(equation_->fields().size());
  for (const Part& pass : marched) {
    int partial = pass.first_segment * Adjoint::kPartials;
    for (const kernels::Segment& segment : pass.levels.segments()) {
      const int m = pass.first + segment.group;
      const Trial& trial = equation_->trials()[m];
      for (const int field :
           {trial.potential, trial.source, segment.begin == level_bounds_[m] ? trial.initial : kernels::kNone,
            trial.medium}) {
        if (field != kernels::kNone && equation_->fields()[field].unknown) by_field[field].push_back(partial);
        ++partial;
      }
    }
  }
  std::vector<int> starts{0};
  std::vector<int> sources;
  for (const std::vector<int>& partials : by_field) {
    sources.insert(sources.end(), partials.begin(), partials.end());
    starts.push_back(static_cast<int>(sources.size()));
  }
  const Part& last = marched.back();
  const Index room =
      (last.first_segment + std::ssize(last.levels.segments())) * Adjoint::kPartials * points();
  if (equation_->has_unknown_fields() && partials_.size() < room) partials_ = {*backend_, room};
  part.collection_starts = {*backend_, starts};
  part.collection_sources = {*backend_, sources};
}

Values Operator::read_slice(const Reals& vector, int slice) const {
  return vector.read(slice * points(), points());
}

void Operator::write_slice(const Reals& vector, int slice, const Values& values) const {
  vector.write(values, slice * points());
}

Index Operator::data_offset(int experiment, int frame) const {
  return (frame_bounds_[experiment] + frame) * points();
}

void Operator::set_data(int experiment, int frame, std::span<const double> values) {
  if (measurements_.contains(experiment)) return measurements_.at(experiment).set_data(frame, values);
  data_.write(grid().embed(values, std::numeric_limits<double>::quiet_NaN()), data_offset(experiment, frame));
}

void Operator::set_data_weights(int experiment, int frame, std::span<const double> weights) {
  if (measurements_.contains(experiment)) return measurements_.at(experiment).set_weights(frame, weights);
  if (data_weights_.size() == 0) {
    data_weights_ = {*backend_, data_.size()};
    const Values ones(points(), 1.0);
    for (int slice = 0; slice < frame_bounds_.back(); ++slice) write_slice(data_weights_, slice, ones);
  }
  data_weights_.write(grid().embed(weights, 0), data_offset(experiment, frame));
}

void Operator::set_metrics(const std::vector<Metric>& metrics) {
  metrics_ = metrics;
  std::vector<kernels::Run> runs;
  for (int m = 0; m < equation_->trial_count(); ++m) {
    const Trial& trial = equation_->trials()[m];
    runs.push_back({.first_level = level_bounds_[m],
                    .end_level = level_bounds_[m + 1],
                    .potential_slice = field_slice(trial.potential),
                    .source_slice = field_slice(trial.source),
                    .initial_slice = field_slice(trial.initial),
                    .diffusion_index = trial.diffusion,
                    .shares_diffusion = equation_->constants()[trial.diffusion].shared,
                    .shift = equation_->shift(m),
                    .metric_diffusion = metrics[m].diffusion,
                    .kappa = metrics[m].kappa,
                    .equation_weight = metrics[m].equation_weight,
                    .misfit_weight = metrics[m].misfit_weight});
  }
  runs_.write(runs);
}

void Operator::set_initial_weights(int experiment, const Values& residual_weights,
                                   const Values& state_weights) {
  write_slice(initial_residual_weights_, experiment, residual_weights);
  write_slice(initial_state_weights_, experiment, state_weights);
}

void Operator::set_face_stiffness(double stiffness) {
  if (!grid().has_free_faces()) return;
  node_stiffness_ = {*backend_, times(space_.free_nodes, stiffness)};
  mode_stiffness_ = {*backend_, times(space_.free_modes, stiffness)};
}

void Operator::set_state_norm(const std::vector<kernels::NormLevel>& norm, bool trapezoid) {
  norm_.write(norm);
  trapezoid_ = trapezoid;
}

}  // namespace pdeid
