#include "model/operator.hpp"

#include "kernels/math/vector.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

namespace pdeid {
namespace {

using kernels::Adjoint;
using kernels::Weigh;

Values times(Values values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

/// Where a trial's table starts among the values of all.
Index first_value(const Equation& equation, const Point& point, int trial) {
  if (equation.alpha_size() == 0) return 0;
  return Index{trial} * (equation.has_joint_law() ? point.joint.values() : point.knots.count());
}

const kernels::Knots kOneInterval{.intervals = 1};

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

kernels::Timeline Operator::timeline(const Part& part, const kernels::Domain& domain) const {
  return {.domain = domain, .levels = levels_.data(), .runs = runs_.data() + part.first};
}

Field Operator::table_of(const Part& part, const Point& point, Field tables) const {
  if (!tables) return {};
  const Index entries = point.joint.form() == kernels::JointForm::network ? 1 : 4;
  return backend_->advance(tables, entries * first_value(*equation_, point, part.first));
}

Field Operator::partials_of(const Part& part) const {
  return partials_.size() > 0 ? partials_.from(Index{part.first_segment} * Adjoint::kPartials * points())
                              : Field{};
}

Field Operator::first_rate() const {
  return coupling_ ? coupling_->rate() : (own_term_ ? own_term_->rate() : Field{});
}

Coupling::Context Operator::coupling_context(const Part& part, const Point& point) const {
  return {.levels = part.levels,
          .first_species = timeline(part, part.first_species),
          .layout = point.joint,
          .table = table_of(part, point, point.table),
          .unknowns = point.unknowns};
}

void Operator::enclose(const Part& part, Field vector) const {
  if (inside_.size() == 0) return;
  backend_->run(
      kernels::Product{.domain = part.enclosed, .x = vector, .y = inside_, .y_repeats = true, .out = vector});
}

std::vector<OwnTerm::Level> Operator::levels_in_scope() const {
  std::vector<OwnTerm::Level> all;
  for (int m = scope().first; m < scope().end; ++m) {
    for (int n = 0; n < schedules_[m].levels(); ++n) {
      all.push_back({level_bounds_[m] + n, equation_->user_time(m, schedules_[m].times[n])});
    }
  }
  return all;
}

Transport::Context Operator::transport_context(const Part& part, const Point& point) const {
  return {.terms = {.timeline = timeline(part, part.levels),
                    .diffusion = point.diffusion,
                    .knots = point.knots,
                    .table = table_of(part, point, point.table),
                    .unknowns = point.unknowns,
                    .lift = lift_,
                    .diffusion_term = point.diffusion_term},
          .space = &space_,
          .base = first_rate(),
          .partials = partials_of(part)};
}

void Operator::move_transport(const Point& point) {
  Values times;
  for (const Schedule& schedule : schedules_)
    times.insert(times.end(), schedule.times.begin(), schedule.times.end());
  const Values factors = transport_->move_to(point.unknowns, point.diffusion, point.knots, times);
  if (factors.empty()) return;
  for (std::size_t n = 0; n < factors.size(); ++n) host_levels_[n].reaction_factor = factors[n];
  levels_.write(host_levels_);
}

template <class InModes>
void Operator::through_modes(const StoredBasis& basis, Field in, Field scratch, Field out,
                             InModes in_modes) const {
  const Index offset = level_bounds_[scope().first] * points();
  const int count = level_bounds_[scope().end] - level_bounds_[scope().first];
  const auto from = [&](Field vector) { return backend_->advance(vector, offset); };
  in_modes(backend_->advance(basis.to_modes(count, from(in), from(scratch), from(out)), -offset));
  basis.from_modes(count, from(scratch), from(out));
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

kernels::Residual Operator::residual_stage(const Part& part, const Point& point) const {
  return {.timeline = timeline(part, part.levels),
          .laplacian = space_.laplacian,
          .knots = coupling_ ? kOneInterval : point.knots,
          .table = coupling_ ? no_table_ : table_of(part, point, point.table),
          .unknowns = point.unknowns,
          .diffusion = own_diffusion(point),
          .lift = lift_,
          .forcing = forcing_,
          .law = point.law,
          .law_slope = point.law_slope,
          .extra_rate = transport_ ? transport_->rate() : first_rate(),
          .offset = point.offset,
          .diffusion_term = point.diffusion_term,
          .out = residuals_};
}

void Operator::residual(const Point& point) {
  if (own_term_) own_term_->evaluate(levels_in_scope(), point.unknowns, point.diffusion);
  if (transport_) move_transport(point);
  for (const Part& part : passes()) {
    kernels::Residual stage = residual_stage(part, point);
    if (coupling_ && !point.law) coupling_->evaluate(coupling_context(part, point));
    if (transport_) transport_->evaluate(transport_context(part, point), {});
    if (stage.diffusion != point.diffusion) stage.diffusion_term = {};
    backend_->run(stage);
    enclose(part, residuals_);
  }
}

void Operator::linearised(const Point& point, const Direction& direction) {
  if (own_term_) {
    own_term_->linearise(levels_in_scope(), point.unknowns, point.diffusion, direction.fields,
                         direction.diffusion);
  }
  if (transport_) transport_->set_direction(direction.diffusion);
  for (const Part& part : passes()) {
    const Field table_change = table_of(part, point, direction.table);
    if (coupling_) coupling_->linearise(coupling_context(part, point), direction.fields, table_change);
    if (transport_) transport_->evaluate(transport_context(part, point), direction.fields);
    kernels::Residual stage = residual_stage(part, point);
    stage.table_change = coupling_ ? no_table_ : table_change;
    stage.direction = direction.fields;
    stage.diffusion_change = direction.diffusion;
    stage.offset = {};
    backend_->run(stage);
    enclose(part, residuals_);
  }
}

kernels::Weigh Operator::weigh_stage(Field in, Field out) const {
  const Part& part = scope();
  return {.timeline = timeline(part, part.levels),
          .eigenvalues = eigenvalues_,
          .initial_weights = initial_residual_weights_.from(part.first * points()),
          .in = in,
          .out = out,
          .sums = sums_.data() + Index{part.first} * Weigh::kSums};
}

void Operator::weigh(Weighing weighing) {
  // These take differences of the multiplier, which would magnify the rounding of TF32.
  if (transport_ || equation_->gradient_inputs() > 0) weighing = Weighing::exact;
  through_modes(
      weighing == Weighing::exact ? space_.residual_basis.in_full_precision() : space_.residual_basis,
      residuals_, scratch_, multipliers_, [&](Field modes) { backend_->run(weigh_stage(modes, modes)); });
  enclose(multipliers_);
}

double* Operator::adjoint_sums() const {
  return sums_.data() + schedules_.size() * Weigh::kSums;
}

double* Operator::compare_sums() const {
  return adjoint_sums() + schedules_.size() * Adjoint::kSums;
}

void Operator::run_adjoint(const Part& part, const Point& point, const Gradient& gradient,
                           Field direction) const {
  backend_->run(Adjoint{.timeline = timeline(part, part.levels),
                        .transposed = space_.transposed,
                        .face_terms = space_.face_terms,
                        .knots = coupling_ ? kOneInterval : point.knots,
                        .table = coupling_ ? no_table_ : table_of(part, point, point.table),
                        .unknowns = point.unknowns,
                        .direction = direction,
                        .diffusion = own_diffusion(point),
                        .quadrature = quadrature_,
                        .residual = residuals_,
                        .multiplier = multipliers_,
                        .law_slope = point.law_slope,
                        .diffusion_term = point.diffusion_term,
                        .data = data_,
                        .data_weights = data_weights_,
                        .face_stiffness = node_stiffness_,
                        .out = gradient.fields,
                        .partials = partials_of(part),
                        .knot_gradient = coupling_ ? nullptr : gradient.knots,
                        .point_gradient = gradient.points,
                        .sums = adjoint_sums() + Index{part.first} * Adjoint::kSums});
  if (coupling_)
    coupling_->transpose(coupling_context(part, point), gradient.points, gradient.fields, gradient.knots);
}

void Operator::adjoint(const Point& point, const Gradient& gradient, Field direction) {
  if ((own_term_ || transport_ || coupling_) && !gradient.points && mean_multiplier_.size() == 0)
    mean_multiplier_ = make_vector();
  const Field means = gradient.points ? gradient.points : mean_multiplier_;
  own_gradient_.assign(equation_->constants().size(), 0.0);
  for (const Part& pass : passes()) {
    double* knots =
        gradient.knots != nullptr ? gradient.knots + first_value(*equation_, point, pass.first) : nullptr;
    run_adjoint(pass, point, {gradient.fields, knots, means}, direction);
    if (transport_)
      transport_->transpose(transport_context(pass, point), means, gradient.fields, own_gradient_);
  }
  const Part& part = scope();
  backend_->run(kernels::Collect{.domain = field_partition_,
                                 .starts = part.collection_starts.data(),
                                 .sources = part.collection_sources.data(),
                                 .in = partials_,
                                 .out = backend_->advance(gradient.fields, levels() * points())});
  for (auto at = measurements_.lower_bound(part.first); at != measurements_.lower_bound(part.end); ++at) {
    const auto& [m, measurement] = *at;
    measurement.compare(point.unknowns, direction, metrics_[m].misfit_weight, gradient.fields,
                        compare_sums() + m);
  }
  if (!own_term_) return;
  const Values in_parameters =
      own_term_->transpose(levels_in_scope(), point.unknowns, point.diffusion, means, gradient.fields);
  own_gradient_ = to_values(to_vector(own_gradient_) + to_vector(in_parameters));
}

kernels::TimeSolve Operator::time_solve_stage(Field values, Field scratch) const {
  const Part& part = scope();
  return {.timeline = timeline(part, part.runs),
          .norm = norm_.data(),
          .trapezoid = trapezoid_,
          .eigenvalues = eigenvalues_,
          .initial_weights = initial_state_weights_.from(part.first * points()),
          .face_stiffness = mode_stiffness_,
          .values = values,
          .scratch = scratch,
          .sums = riesz_sums_.data() + part.first};
}

void Operator::riesz(Field in, Field out) {
  const StoredBasis& basis = space_.state_basis;
  through_modes(basis, in, residuals_, out,
                [&](Field modes) { backend_->run(time_solve_stage(modes, basis.spare(residuals_, out))); });
}

Values Operator::sketch(Field direction) {
  // Inner products of k vectors then err by about sqrt(k / kLength).
  constexpr Index kLength = 1 << 15;
  const Index wanted = kLength / points() + 1;
  const kernels::Partition partition(*backend_, grid().shape(), level_bounds_,
                                     static_cast<int>(std::max<Index>(levels() / wanted, 1)));
  const Field modes = space_.residual_basis.to_modes(levels(), residuals_, scratch_, multipliers_);
  const Field weighted = space_.residual_basis.spare(scratch_, multipliers_);
  backend_->run(weigh_stage(modes, weighted));

  // The residuals are spent, and have room for a slice for each segment.
  const Index size = std::ssize(partition.segments()) * points();
  const Index length = std::min(size, kLength);
  Values folded(2 * length, 0.0);
  const std::array<kernels::Sketch, 2> parts{
      {{.timeline = timeline(partition), .values = modes, .weighted = weighted, .out = residuals_},
       {.timeline = timeline(partition),
        .values = direction,
        .data = data_,
        .data_weights = data_weights_,
        .out = residuals_}}};
  for (int part = 0; part < 2; ++part) {
    backend_->run(parts[part]);
    const Values sums = residuals_.read(0, size);
    // The shift keeps the same mode of different segments out of one bucket.
    for (Index i = 0; i < size; ++i) folded[part * length + (i + i / length * 4099) % length] += sums[i];
  }
  for (const auto& [m, measurement] : measurements_) {
    const Values values = measurement.whitened(direction, metrics_[m].misfit_weight);
    const std::size_t first = folded.size();
    const std::size_t buckets = std::min<std::size_t>(values.size(), kLength);
    folded.resize(first + buckets);
    for (std::size_t i = 0; i < values.size(); ++i) {
      folded[first + i % buckets] += (kernels::scramble(i + 1) & 1U) != 0 ? values[i] : -values[i];
    }
  }
  return folded;
}

Costs Operator::costs() const {
  const Values sums = sums_.read();
  Costs costs{.diffusion_gradient = own_gradient_};
  costs.diffusion_gradient.resize(equation_->constants().size());
  for (Index m = scope().first; m < scope().end; ++m) {
    const double* weighed = &sums[m * Weigh::kSums];
    const double* adjoint = &sums[adjoint_sums() - sums_.data() + m * Adjoint::kSums];
    costs.equation += weighed[Weigh::kEquation];
    costs.initial += weighed[Weigh::kInitial];
    costs.misfit += adjoint[Adjoint::kMisfit] + sums[compare_sums() - sums_.data() + m];
    costs.face_roughness += adjoint[Adjoint::kFaceRoughness];
    costs.diffusion_gradient[equation_->trials()[m].diffusion] += adjoint[Adjoint::kDiffusion];
  }
  return costs;
}

double Operator::riesz_energy() const {
  const Values sums = riesz_sums_.read();
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

kernels::Steer Operator::steering() const {
  return {.runs = runs_.data(),
          .run_count = equation_->trial_count(),
          .weigh_sums = sums_.data(),
          .adjoint_sums = adjoint_sums(),
          .compare_sums = compare_sums()};
}

}  // namespace pdeid
