#include "model/operator.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

using kernels::Adjoint;
using kernels::Weigh;

/// Where a trial's table starts among the values of all.
Index first_value(const Equation& equation, const Point& point, int trial) {
  if (equation.alpha_size() == 0) return 0;
  return Index{trial} * (equation.has_joint_law() ? point.joint.values() : point.knots.count());
}

const kernels::Knots kOneInterval{.intervals = 1};

}  // namespace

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
                    .net_sink = coupling_ ? coupling_->net_sink() : Field{},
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
    for (Index first = 0; first < size; first += length) {
      Index bucket = first / length * 4099 % length;
      for (Index i = first; i < std::min(first + length, size); ++i) {
        folded[part * length + bucket] += sums[i];
        if (++bucket == length) bucket = 0;
      }
    }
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
          .species = equation_->species(),
          .weigh_sums = sums_.data(),
          .adjoint_sums = adjoint_sums(),
          .compare_sums = compare_sums()};
}

}  // namespace pdeid
