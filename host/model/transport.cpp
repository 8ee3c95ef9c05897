#include "model/transport.hpp"

namespace pdeid {
namespace {

using kernels::kFactorTerms;
using kernels::TransportAdjoint;

/// The integrals of the columns from the first knot, by the cubics through four knots.
Matrix integrals(const Matrix& values, double spacing) {
  Matrix sums = Matrix::Zero(values.rows(), values.cols());
  const Index last = values.rows() - 1;
  for (Index k = 0; k < last; ++k) {
    const auto at = [&](Index offset) { return values.row(std::clamp<Index>(k + offset, 0, last)); };
    sums.row(k + 1) = sums.row(k) + spacing / 24 * (13 * (at(0) + at(1)) - at(-1) - at(2));
  }
  // Float32 resolves the differences best about zero.
  return sums.rowwise() - Eigen::RowVectorXd(sums.row(last / 2));
}

}  // namespace

Transport::Transport(Backend& backend, const Equation& equation, int levels)
    : backend_(&backend),
      equation_(&equation),
      timed_(levels),
      stored_timed_(backend, timed_),
      sums_(backend, static_cast<std::size_t>(equation.trial_count()) * TransportAdjoint::kSums) {
  const Model& model = equation.problem().model;
  const Grid& grid = equation.grid();
  terms_.times_diffusion = model.time_factor && model.timed != Timed::reaction;
  terms_.times_reaction = model.time_factor && model.timed != Timed::diffusion;
  terms_.diffuses = terms_.times_diffusion || model.diffusion_factor || equation.has_medium();
  terms_.advects = !model.velocity.empty();
  terms_.timed = stored_timed_.data();
  for (int a = 0; a < grid.dimensions() && terms_.advects; ++a) {
    slopes_.emplace_back(backend, grid.line(a), false);
    transposed_slopes_.emplace_back(backend, grid.line(a), true);
  }
  rate_ = {backend, levels * grid.points()};
  if (terms_.diffuses) diffusion_term_ = {backend, rate_.size()};
  if (equation.has_medium()) {
    const int field = equation.trials().front().medium;
    terms_.medium = medium_ = {backend, grid.points()};
    store_medium(field != kernels::kNone ? equation.fields()[field].values : Values{});
    if (field != kernels::kNone && equation.fields()[field].unknown) terms_.medium_slice = levels + field;
  }
  if (!model.diffusion_factor) return;
  potential_ = {backend, rate_.size()};
  // Only the derivatives in a medium read K(u) again.
  potential_change_ = terms_.medium_slice != kernels::kNone ? Reals(backend, rate_.size()) : potential_;
}

bool Transport::needs_host() const {
  const Model& model = equation_->problem().model;
  return model.diffusion_factor || model.time_factor || terms_.advects ||
         terms_.medium_slice != kernels::kNone;
}

void Transport::store_medium(const Values& logarithm) const {
  medium_.write(to_values(to_vector(equation_->medium(logarithm)).cwiseSqrt()));
}

Vector Transport::read(const double* constants, ConstantKind kind) const {
  const auto [first, count] = equation_->block(kind);
  Vector values = Vector::Zero(count);
  if (count > 0 && constants != nullptr)
    backend_->download(values.data(), constants + first, count * sizeof(double));
  return values;
}

void Transport::tabulate_potential(const kernels::Knots& knots, const Vector& coefficients) {
  const bool same_knots = knots.intervals == knots_.intervals && knots.start.wide == knots_.start.wide &&
                          knots.inverse_spacing.wide == knots_.inverse_spacing.wide;
  if (same_knots && coefficients == shape_) return;
  const double spacing = 1 / knots.inverse_spacing.wide;
  const Vector positions =
      Vector::LinSpaced(knots.count(), -1, knots.count() - 2).array() * spacing + knots.start.wide;
  if (!same_knots) {
    const Vector none = Vector::Zero(knots.count());
    potential_table_ = {*backend_, knots, none};
    change_table_ = {*backend_, knots, none};
    shape_tables_ = {*backend_, knots, none, kFactorTerms};
  }
  knots_ = knots;
  shape_ = coefficients;
  // A table holds the negative of the law that it is given.
  if (std::holds_alternative<KnownFactor>(*equation_->problem().model.diffusion_factor)) {
    const Scaling& scaling = equation_->scaling();
    const auto factor = [&](double v) { return equation_->known_diffusion_factor(v); };
    const double middle = positions.mean();
    potential_table_.set(
        -integrals(finite_values(factor, positions, {middle, middle}, "diffusion_factor", scaling), spacing));
    shape_slopes_ = Matrix(knots.count(), 0);
    return;
  }
  potential_table_.set(-integrals(factor_(positions, coefficients), spacing));
  shape_slopes_ = integrals(factor_.slopes(positions, coefficients), spacing);
  shape_tables_.set(-shape_slopes_.reshaped());
}

Values Transport::move_to(Field unknowns, const double* constants, const kernels::Knots& knots,
                          const Values& times) {
  const Model& model = equation_->problem().model;
  if (terms_.medium_slice != kernels::kNone) {
    backend_->copy(terms_.medium.data, backend_->advance(unknowns, terms_.medium_slice * medium_.size()).data,
                   medium_.size() * backend_->real_bytes());
    store_medium(medium_.read());
  }
  const Vector velocity = read(constants, ConstantKind::velocity);
  for (Index a = 0; a < velocity.size(); ++a) terms_.velocity[a] = velocity(velocity.size() - 1 - a);
  if (model.diffusion_factor) tabulate_potential(knots, read(constants, ConstantKind::diffusion_factor));
  if (!model.time_factor) return {};

  Vector factors = to_vector(times);
  if (std::holds_alternative<KnownFactor>(*model.time_factor)) {
    // The floor keeps the factor something to divide by.
    for (double& value : factors)
      value = std::max(time_factor_at(model, value * equation_->scaling().duration), 1e-12);
    time_slopes_ = Matrix(factors.size(), 0);
  } else {
    const Vector coefficients = read(constants, ConstantKind::time_factor);
    time_slopes_ = factor_.slopes(factors, coefficients);
    factors = factor_(factors, coefficients);
  }
  for (Index n = 0; n < factors.size(); ++n) {
    timed_[n].factor = factors(n);
    for (Index j = 0; j < time_slopes_.cols(); ++j) timed_[n].slopes[j] = time_slopes_(n, j);
  }
  stored_timed_.write(timed_);
  return terms_.times_reaction ? to_values(factors) : Values{};
}

void Transport::set_direction(const double* constant_changes) {
  const Vector velocity = read(constant_changes, ConstantKind::velocity);
  for (Index a = 0; a < velocity.size(); ++a) velocity_change_[a] = velocity(velocity.size() - 1 - a);
  if (potential_.size() > 0)
    change_table_.set(-shape_slopes_ * read(constant_changes, ConstantKind::diffusion_factor));
  if (time_slopes_.size() == 0) return;
  const Vector changes = time_slopes_ * read(constant_changes, ConstantKind::time_factor);
  for (Index n = 0; n < changes.size(); ++n) timed_[n].change = changes(n);
  stored_timed_.write(timed_);
}

kernels::TransportTerms Transport::terms_in(const Context& context) const {
  kernels::TransportTerms terms = terms_;
  terms.timeline = context.terms.timeline;
  terms.diffusion = context.terms.diffusion;
  terms.knots = context.terms.knots;
  terms.table = context.terms.table;
  terms.net_sink = context.terms.net_sink;
  terms.unknowns = context.terms.unknowns;
  terms.potential = potential_.size() > 0 ? potential_ : context.terms.unknowns;
  terms.laplacian = context.space->laplacian;
  terms.lift = context.terms.lift;
  terms.diffusion_term = context.terms.diffusion_term ? context.terms.diffusion_term : diffusion_term_;
  if (potential_.size() > 0) terms.potential_table = potential_table_.table();
  return terms;
}

void Transport::evaluate(const Context& context, Field direction) const {
  kernels::Transport stage{.terms = terms_in(context),
                           .direction = direction,
                           .potential_change = direction,
                           .base = context.base,
                           .out = rate_};
  std::ranges::copy(slopes_, stage.slopes);
  std::ranges::copy(velocity_change_, stage.velocity_change);
  if (potential_.size() > 0) {
    stage.potential_change = potential_change_;
    backend_->run(kernels::Kirchhoff{.domain = stage.terms.timeline.domain,
                                     .knots = stage.terms.knots,
                                     .table = potential_table_.table(),
                                     .table_change = change_table_.table(),
                                     .unknowns = stage.terms.unknowns,
                                     .direction = direction,
                                     .out = direction ? potential_change_ : potential_});
  }
  backend_->run(stage);
}

void Transport::transpose(const Context& context, Field mean, Field gradient, Values& in_constants) const {
  TransportAdjoint stage{.terms = terms_in(context),
                         .transposed = context.space->transposed,
                         .shape_tables = shape_slopes_.size() > 0 ? shape_tables_.table() : Field{},
                         .mean = mean,
                         .gradient = gradient,
                         .partials = context.partials,
                         .sums = sums_.data()};
  std::ranges::copy(transposed_slopes_, stage.slopes);
  backend_->run(stage);
  if (!needs_host()) return;
  const Values all = sums_.read();
  const Vector sums =
      Eigen::Map<const Matrix>(all.data(), TransportAdjoint::kSums, stage.terms.timeline.domain.group_count)
          .rowwise()
          .sum();
  const auto add = [&](ConstantKind kind, int first_sum, bool reversed) {
    const auto [first, count] = equation_->block(kind);
    for (int j = 0; j < count; ++j)
      in_constants[first + j] += sums(first_sum + (reversed ? count - 1 - j : j));
  };
  add(ConstantKind::velocity, TransportAdjoint::kVelocity, true);
  add(ConstantKind::diffusion_factor, TransportAdjoint::kShape, false);
  add(ConstantKind::time_factor, TransportAdjoint::kTime, false);
}

}  // namespace pdeid
