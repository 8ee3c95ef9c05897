#include "model/operator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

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
    frame_bounds_.push_back(frame_bounds_.back() + static_cast<int>(schedule.frame_levels.size()));
  }
  const kernels::Shape& shape = grid().shape();
  level_partition_ = {backend, shape, level_bounds_};
  run_partition_ = {backend, shape, level_bounds_, levels()};
  vector_partition_ = {backend, shape, {0, slices()}};
  field_partition_ = {backend, shape, {0, slices() - levels()}};

  const std::size_t runs = schedules_.size();
  runs_ = {backend, runs};
  norm_ = {backend, static_cast<std::size_t>(levels())};
  sums_ = {backend, runs * (int{Weigh::kSums} + int{Adjoint::kSums})};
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
  plan_collection();
  set_metrics(std::vector<Metric>(runs));
}

void Operator::allocate_levels() {
  levels_ = {*backend_, static_cast<std::size_t>(levels())};
  lift_ = equation_->lift_depends_on_time() ? Reals(*backend_, levels() * points())
                                            : Reals(*backend_, equation_->lift(0, 0));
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
      if (lift_.size() > 0) level.lift_slice = lift_varies ? slice : 0;
      if (lift_varies) write_slice(lift_, slice, equation_->lift(m, schedule.times[n]));
      if (equation_->has_forcing(m)) {
        level.forcing_slice = forced++;
        write_slice(forcing_, level.forcing_slice, equation_->forcing(m, schedule.times[n]));
      }
    }
    for (int frame = 0; frame < std::ssize(schedule.frame_levels); ++frame) {
      all[level_bounds_[m] + schedule.frame_levels[frame]].data_slice = frame_bounds_[m] + frame;
    }
  }
  levels_.write(all);
}

/// Each segment of the adjoint leaves partial gradients in the fields, which are then added by field.
void Operator::plan_collection() {
  const std::vector<kernels::Segment>& segments = level_partition_.segments();
  std::vector<int> starts{0};
  std::vector<int> sources;
  for (const CoefficientField& field : equation_->fields()) {
    for (int s = 0; field.unknown && s < std::ssize(segments); ++s) {
      const int m = segments[s].group;
      if (!std::ranges::binary_search(field.experiments, m)) continue;
      if (field.role == Role::initial && segments[s].begin != level_bounds_[m]) continue;
      sources.push_back(s * Adjoint::kPartials + static_cast<int>(field.role));
    }
    starts.push_back(static_cast<int>(sources.size()));
  }
  if (!sources.empty()) partials_ = {*backend_, std::ssize(segments) * Adjoint::kPartials * points()};
  collection_starts_ = {*backend_, starts};
  collection_sources_ = {*backend_, sources};
}

kernels::Timeline Operator::timeline(const kernels::Domain& domain) const {
  return {.domain = domain, .levels = levels_.data(), .runs = runs_.data()};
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
  data_.write(grid().embed(values, std::numeric_limits<double>::quiet_NaN()), data_offset(experiment, frame));
}

void Operator::set_data_weights(int experiment, int frame, std::span<const double> weights) {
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

kernels::Residual Operator::residual_stage(const Point& point) const {
  return {.timeline = timeline(level_partition_),
          .laplacian = space_.laplacian,
          .knots = point.knots,
          .table = point.table,
          .unknowns = point.unknowns,
          .diffusion = point.diffusion,
          .shift = equation_->shift(),
          .lift = lift_,
          .forcing = forcing_,
          .law = point.law,
          .law_slope = point.law_slope,
          .offset = point.offset,
          .diffusion_term = point.diffusion_term,
          .out = residuals_};
}

void Operator::residual(const Point& point) {
  backend_->run(residual_stage(point));
}

void Operator::linearised(const Point& point, const Direction& direction) {
  kernels::Residual stage = residual_stage(point);
  stage.table_change = direction.table;
  stage.direction = direction.fields;
  stage.diffusion_change = direction.diffusion;
  stage.offset = {};
  backend_->run(stage);
}

kernels::Weigh Operator::weigh_stage(Field in, Field out) const {
  return {.timeline = timeline(level_partition_),
          .eigenvalues = eigenvalues_,
          .initial_weights = initial_residual_weights_,
          .in = in,
          .out = out,
          .sums = sums_.data()};
}

void Operator::weigh(Weighing weighing) {
  const StoredBasis basis =
      weighing == Weighing::exact ? space_.residual_basis.in_full_precision() : space_.residual_basis;
  const Field modes = basis.to_modes(levels(), residuals_, scratch_, multipliers_);
  backend_->run(weigh_stage(modes, modes));
  basis.from_modes(levels(), scratch_, multipliers_);
}

double* Operator::adjoint_sums() const {
  return sums_.data() + schedules_.size() * Weigh::kSums;
}

void Operator::adjoint(const Point& point, const Gradient& gradient, Field direction) {
  backend_->run(Adjoint{.timeline = timeline(level_partition_),
                        .transposed = space_.transposed,
                        .face_terms = space_.face_terms,
                        .knots = point.knots,
                        .table = point.table,
                        .unknowns = point.unknowns,
                        .direction = direction,
                        .diffusion = point.diffusion,
                        .shift = equation_->shift(),
                        .quadrature = quadrature_,
                        .residual = residuals_,
                        .multiplier = multipliers_,
                        .law_slope = point.law_slope,
                        .diffusion_term = point.diffusion_term,
                        .data = data_,
                        .data_weights = data_weights_,
                        .face_stiffness = node_stiffness_,
                        .out = gradient.fields,
                        .partials = partials_,
                        .knot_gradient = gradient.knots,
                        .point_gradient = gradient.points,
                        .sums = adjoint_sums()});
  backend_->run(kernels::Collect{.domain = field_partition_,
                                 .starts = collection_starts_.data(),
                                 .sources = collection_sources_.data(),
                                 .in = partials_,
                                 .out = backend_->advance(gradient.fields, levels() * points())});
}

kernels::TimeSolve Operator::time_solve_stage(Field values, Field scratch) const {
  return {.timeline = timeline(run_partition_),
          .norm = norm_.data(),
          .trapezoid = trapezoid_,
          .eigenvalues = eigenvalues_,
          .initial_weights = initial_state_weights_,
          .face_stiffness = mode_stiffness_,
          .values = values,
          .scratch = scratch,
          .sums = riesz_sums_.data()};
}

void Operator::riesz(Field in, Field out) {
  const StoredBasis& basis = space_.state_basis;
  const Field modes = basis.to_modes(levels(), in, residuals_, out);
  backend_->run(time_solve_stage(modes, basis.spare(residuals_, out)));
  basis.from_modes(levels(), residuals_, out);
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
  return folded;
}

Costs Operator::costs() const {
  const Values sums = sums_.read();
  Costs costs{.diffusion_gradient = Values(equation_->diffusions().size(), 0.0)};
  for (std::size_t m = 0; m < schedules_.size(); ++m) {
    const double* weighed = &sums[m * Weigh::kSums];
    const double* adjoint = &sums[schedules_.size() * Weigh::kSums + m * Adjoint::kSums];
    costs.equation += weighed[Weigh::kEquation];
    costs.initial += weighed[Weigh::kInitial];
    costs.misfit += adjoint[Adjoint::kMisfit];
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
          .adjoint_sums = adjoint_sums()};
}

}  // namespace pdeid
