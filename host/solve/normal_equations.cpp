#include "solve/normal_equations.hpp"

#include <numeric>

namespace pdeid {
namespace {

constexpr int kMostInnerSteps = 400;
constexpr std::size_t kQuickSolve = 40;

/// The sum of the last few gains estimates the error that conjugate gradients had before them.
double recent(const Values& gains, std::size_t count) {
  return std::reduce(gains.end() - static_cast<Index>(std::min(count, gains.size())), gains.end());
}

}  // namespace

NormalEquations::NormalEquations(Iterate& iterate)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      has_unknown_fields_(
          std::ranges::any_of(iterate.equation().fields(),
                              [](const CoefficientField& field) { return field.unknown.has_value(); })),
      field_space_(backend_, op_.grid()),
      field_partition_(backend_, op_.grid().shape(), {0, op_.slices() - op_.levels()}),
      diffusion_(backend_, iterate.diffusion.size()),
      diffusion_change_(backend_, iterate.diffusion.size()),
      sum_(backend_, 1),
      offset_(op_.make_vector()) {
  for (Reals* slices : {&field_penalties_, &field_inverses_, &field_scratch_, &field_result_}) {
    *slices = {backend_, (op_.slices() - op_.levels()) * op_.points()};
  }
  if (iterate.equation().has_unknown_diffusion()) diffusion_term_ = op_.make_vector();
  for (Unknowns* vector : {&remainder_, &step_, &search_, &product_, &preconditioned_, &origin_, &heading_}) {
    vector->fields = op_.make_vector();
  }
}

void NormalEquations::set_law_prior(const LawPrior& prior, double variance, const Matrix& curvature) {
  variance_ = variance;
  if (prior.factor.size() == prior_.factor.size() && prior.factor == prior_.factor) return;
  prior_ = prior;
  const LawBasis& basis = iterate_.basis();
  table_ = {backend_, basis.grid().knots, basis.sink()};
  table_change_ = {backend_, basis.grid().knots, Vector::Zero(basis.sink().size())};
  knot_gradient_ = {backend_, table_.law().size()};
  const Index size = iterate_.law.size();
  const Spectrum spectrum = symmetric_spectrum(
      valleys_.fields.empty() ? curvature : Matrix(valleys_.curvature.topLeftCorner(size, size)));
  const Matrix root = spectrum.values.cwiseMax(0).cwiseSqrt().asDiagonal() * spectrum.vectors.transpose();
  whitened_ = least_squares(root * prior.factor, root * (iterate_.law - prior.mean), std::sqrt(variance));
  const Vector change = prior.mean + prior.factor * whitened_ - iterate_.law;
  iterate_.law += change;
  if (valleys_.fields.empty()) return;
  add_valleys(valleys_.amounts.leftCols(size) * change, iterate_.unknowns());
}

void NormalEquations::forget_law() {
  prior_ = {};
  valleys_ = {};
}

void NormalEquations::add_valleys(const Vector& amounts, Field to) const {
  for (Index j = 0; j < amounts.size(); ++j) {
    combine_fields(amounts(j), valleys_.fields[j], 1, to, to);
  }
}

void NormalEquations::set_field_penalties(const FieldPenalties& penalties, const Values& inverse_curvatures) {
  field_penalties_.write(penalties.fields);
  field_inverses_.write(inverse_curvatures);
  const Values& eigenvalues = op_.space().eigenvalues;
  for (int m = 0; m < iterate_.equation().trial_count(); ++m) {
    if (iterate_.equation().trials()[m].initial != kernels::kNone) {
      const Values tie(op_.points(), op_.metrics()[m].equation_weight);
      op_.set_initial_weights(m, tie, tie);
      continue;
    }
    // The first residual is A u, whose modes are λ times the state's.
    Values weights = penalties.initial_states[m];
    for (std::size_t k = 0; k < weights.size(); ++k)
      weights[k] = weights[k] > 0 ? weights[k] / square(eigenvalues[k]) : 0;
    op_.set_initial_weights(m, weights, penalties.initial_states[m]);
  }
}

void NormalEquations::precondition_for(const Survey& survey) {
  op_.set_state_norm(fitted_norm(iterate_, survey), false);
  const Index size = iterate_.law.size();
  Matrix curvature = valleys_.curvature;
  if (valleys_.fields.empty()) {
    curvature = Matrix::Zero(size + diffusion_count(), size + diffusion_count());
    curvature.topLeftCorner(size, size) = law_curvature(iterate_, survey);
    curvature.diagonal().tail(diffusion_count()) = diffusion_curvature(iterate_, survey);
  }
  Matrix unwhiten = Matrix::Zero(curvature.rows(), law_size() + diffusion_count());
  unwhiten.topLeftCorner(size, law_size()) = prior_.factor;
  unwhiten.bottomRightCorner(diffusion_count(), diffusion_count()).setIdentity();
  valley_amounts_ =
      valleys_.fields.empty() ? Matrix(0, unwhiten.cols()) : Matrix(valleys_.amounts * unwhiten);
  scalar_curvature_ = unwhiten.transpose() * curvature * unwhiten;
  scalar_curvature_.diagonal() *= 1 + 1e-13;
  scalar_curvature_.diagonal().head(law_size()).array() += variance_;
  scalar_curvature_.diagonal().tail(diffusion_count()) += diffusion_damping();
}

/// The barriers' curvature, and a little more, which shortens steps that the data hardly determine.
Vector NormalEquations::diffusion_damping() const {
  Vector damping = Vector::Zero(diffusion_count());
  for (Index d = 0; d < diffusion_count(); ++d) {
    damping(d) = iterate_.equation().diffusions()[d].unknown ? variance_ / square(iterate_.diffusion[d]) : 1;
  }
  for (const Barrier& barrier : barriers_) {
    const double value = iterate_.diffusion[barrier.diffusion];
    if (value < 1.1 * barrier.ceiling) damping(barrier.diffusion) += barrier.weight / 2 / square(value);
  }
  return damping;
}

Point NormalEquations::point() const {
  return {.unknowns = iterate_.unknowns(),
          .diffusion = diffusion_.data(),
          .knots = iterate_.basis().grid().knots,
          .table = table_.table(),
          .diffusion_term = diffusion_term_,
          .offset = offset_};
}

Direction NormalEquations::direction(Field fields, const Vector& law, const Vector& diffusion) {
  table_change_.set(iterate_.basis().at_knots() * law);
  diffusion_change_.write(to_values(diffusion));
  return {.fields = fields, .diffusion = diffusion_change_.data(), .table = table_change_.table()};
}

/// Multiplies the modes of the fields in `in` by `weights`, into `out`.
void NormalEquations::filter_fields(Field in, const Reals& weights, const Reals& out, double* energy) {
  const int count = op_.slices() - op_.levels();
  const Field fields = backend_.advance(in, op_.levels() * op_.points());
  const Field modes = field_space_.basis.to_modes(count, fields, field_scratch_, out);
  backend_.run(kernels::Product{.domain = field_partition_, .x = modes, .y = weights, .out = modes});
  field_space_.basis.from_modes(count, field_scratch_, out);
  if (energy == nullptr) return;
  backend_.run(kernels::Product{.domain = field_partition_, .x = fields, .y = out, .sums = sum_.data()});
  *energy = sum_.read()[0];
}

/// Goes on from the residual to half the gradient of all terms but the law's penalty. Returns their sum.
double NormalEquations::differentiate(Field varied, bool linear, Unknowns& out, Vector& law_gradient) {
  // The line search compares costs to more digits than TF32 has; conjugate gradients do without them.
  op_.weigh(linear ? Weighing::fast : Weighing::exact);
  op_.adjoint(point(), {.fields = out.fields, .knots = knot_gradient_.data()}, linear ? varied : Field{});
  ++iterate_.applications;
  double penalty = 0;
  if (has_unknown_fields_) {
    filter_fields(varied, field_penalties_, field_result_, &penalty);
    const Field tail = out.fields.from(op_.levels() * op_.points());
    backend_.run(kernels::Combine{
        .domain = field_partition_, .a = 1, .x = field_result_, .b = 1, .y = tail, .out = tail});
  }
  const Costs costs = op_.costs();
  if (!linear) costs_ = costs;
  law_gradient = -iterate_.basis().at_knots().transpose() * to_vector(knot_gradient_.read());
  out.scalars.resize(law_size() + diffusion_count());
  out.scalars << prior_.factor.transpose() * law_gradient, to_vector(costs.diffusion_gradient);
  return costs.total() + penalty;
}

double NormalEquations::evaluate() {
  table_.set(iterate_.law_at_knots());
  diffusion_.write(iterate_.diffusion);
  op_.residual(point());
  double cost = differentiate(iterate_.unknowns(), false, remainder_, law_remainder_);
  remainder_.scalars.head(law_size()) += variance_ * whitened_;
  cost += variance_ * whitened_.squaredNorm();
  for (const Barrier& barrier : barriers_) {
    const double value = iterate_.diffusion[barrier.diffusion];
    const double share = std::min(value / barrier.ceiling, 1.0);
    cost += barrier.weight * (share - 1 - std::log(share));
    remainder_.scalars(law_size() + barrier.diffusion) += barrier.weight * (share - 1) / (2 * value);
  }
  return cost;
}

void NormalEquations::multiply(const Unknowns& in, Unknowns& out) {
  const auto law = in.scalars.head(law_size());
  const auto diffusion = in.scalars.tail(diffusion_count());
  op_.linearised(point(), direction(in.fields, prior_.factor * law, diffusion));
  differentiate(in.fields, true, out, law_product_);
  out.scalars.head(law_size()) += variance_ * law;
  out.scalars.tail(diffusion_count()) += diffusion_damping().cwiseProduct(diffusion);
}

void NormalEquations::precondition(const Unknowns& in, Unknowns& out, bool with_scalars) {
  op_.riesz(in.fields, out.fields);
  if (has_unknown_fields_) {
    filter_fields(in.fields, field_inverses_, field_result_, nullptr);
    const Field tail = out.fields.from(op_.levels() * op_.points());
    backend_.copy(tail.data, Field(field_result_).data, field_result_.size() * backend_.real_bytes());
  }
  out.scalars = Vector::Zero(in.scalars.size());
  if (!with_scalars) return;
  Vector pulls(valley_amounts_.rows());
  for (Index j = 0; j < pulls.size(); ++j) pulls(j) = dot({valleys_.fields[j], {}}, {in.fields, {}});
  out.scalars = scalar_inverse_ * (in.scalars + valley_amounts_.transpose() * pulls);
  add_valleys(valley_amounts_ * out.scalars, out.fields);
}

double NormalEquations::dot(const Unknowns& x, const Unknowns& y) const {
  backend_.run(
      kernels::Product{.domain = op_.vector_domain(), .x = x.fields, .y = y.fields, .sums = sum_.data()});
  return sum_.read()[0] + x.scalars.dot(y.scalars);
}

/// out = a x + b y.
void NormalEquations::combine_fields(double a, Field x, double b, Field y, Field out) const {
  backend_.run(kernels::Combine{.domain = op_.vector_domain(), .a = a, .x = x, .b = b, .y = y, .out = out});
}

/// y = a x + b y.
void NormalEquations::combine(double a, const Unknowns& x, double b, Unknowns& y) const {
  combine_fields(a, x.fields, b, y.fields, y.fields);
  y.scalars = a * x.scalars + b * y.scalars;
}

/// Solves H step = -remainder. The new direction is made conjugate to the last explicitly, which tolerates a
/// preconditioner that rounds to TF32. `finished` sees the gain of each step so far, and the share of the
/// preconditioned residual's square that is left.
template <class Finished>
double NormalEquations::conjugate_gradients(bool with_scalars, Finished finished) {
  for (Unknowns* vector : {&step_, &search_}) {
    vector->fields.zero();
    vector->scalars = Vector::Zero(remainder_.scalars.size());
  }
  Values gains;
  double first_size = 0;
  double curvature = 0;
  while (std::ssize(gains) < kMostInnerSteps) {
    precondition(remainder_, preconditioned_, with_scalars);
    const double size = dot(remainder_, preconditioned_);
    if (gains.empty()) first_size = size;
    if (!(size > 0) || (!gains.empty() && finished(gains, size / first_size))) break;
    combine(-1, preconditioned_, gains.empty() ? 0 : dot(preconditioned_, product_) / curvature, search_);
    multiply(search_, product_);
    curvature = dot(search_, product_);
    if (!(curvature > 0)) break;
    const double length = size / curvature;
    combine(length, search_, 1, step_);
    combine(length, product_, 1, remainder_);
    law_remainder_ += length * law_product_;
    gains.push_back(length * size);
  }
  return recent(gains, gains.size());
}

Unknown NormalEquations::diffusion_bounds(Index d) const {
  const double value = iterate_.diffusion[d];
  return iterate_.equation().diffusions()[d].unknown.value_or(Unknown{value, value});
}

double NormalEquations::solve(double negligible, std::size_t most_iterations) {
  constexpr double kTolerance = 0.03;
  Vector movable = Vector::Ones(scalar_curvature_.rows());
  for (Index d = 0; d < diffusion_count(); ++d) {
    const Unknown bounds = diffusion_bounds(d);
    const double value = iterate_.diffusion[d];
    const bool falls = remainder_.scalars(law_size() + d) > 0;
    if (falls ? value <= bounds.lower * (1 + 1e-9) : value >= bounds.upper * (1 - 1e-9))
      movable(law_size() + d) = 0;
  }
  Matrix curvature = movable.asDiagonal() * scalar_curvature_ * movable.asDiagonal();
  curvature.diagonal() = scalar_curvature_.diagonal();
  scalar_inverse_ = solve_symmetric(curvature, Matrix(movable.asDiagonal()));
  return conjugate_gradients(true, [&](const Values& gains, double left) {
    const double latest = recent(gains, std::max<std::size_t>(4, gains.size() / 4));
    return gains.size() > 4 && (gains.size() >= most_iterations || latest < negligible ||
                                (latest < kTolerance * recent(gains, gains.size()) && left < kTolerance));
  });
}

double NormalEquations::longest_share() const {
  double share = 1;
  for (Index d = 0; d < diffusion_count(); ++d) {
    const double change = step_.scalars(law_size() + d);
    if (change == 0) continue;
    const Unknown bounds = diffusion_bounds(d);
    const double value = iterate_.diffusion[d];
    const double room = (change < 0 ? std::max(bounds.lower, value / 3) : bounds.upper) - value;
    if (room / change > 1e-6) share = std::min(share, room / change);
  }
  return share;
}

void NormalEquations::begin_search() {
  origin_.fields.copy_from(iterate_.unknowns());
  origin_.scalars.resize(step_.scalars.size());
  origin_.scalars << whitened_, to_vector(iterate_.diffusion);
  std::swap(heading_, step_);
}

void NormalEquations::move(double share) {
  combine_fields(share, heading_.fields, 1, origin_.fields, iterate_.unknowns());
  const Vector scalars = origin_.scalars + share * heading_.scalars;
  whitened_ = scalars.head(law_size());
  iterate_.law = prior_.mean + prior_.factor * whitened_;
  for (Index d = 0; d < diffusion_count(); ++d) {
    const Unknown bounds = diffusion_bounds(d);
    iterate_.diffusion[d] = std::clamp(scalars(law_size() + d), bounds.lower, bounds.upper);
  }
}

void NormalEquations::correct() {
  conjugate_gradients(false, [](const Values& gains, double /*left*/) {
    return gains.size() >= 30 || (gains.size() > 2 && recent(gains, 2) < 0.01 * recent(gains, gains.size()));
  });
  const Field unknowns = iterate_.unknowns();
  combine_fields(1, step_.fields, 1, unknowns, unknowns);
}

/// What the fields have left to gain reappears in the law's gradient, magnified by how much softer the
/// valley's floor is than its walls. Hence the tight tolerance.
Vector NormalEquations::reduced_gradient() {
  conjugate_gradients(false, [&](const Values& gains, double /*left*/) {
    fields_are_soft_ = gains.size() >= kQuickSolve;
    return gains.size() >= 3 * kQuickSolve || (gains.size() > 2 && recent(gains, 3) < 1e-3 * variance_);
  });
  Vector gradient(law_remainder_.size() + diffusion_count());
  gradient << law_remainder_, remainder_.scalars.tail(diffusion_count());
  return gradient;
}

/// At the fixed point, offset + w = stiffening w, so the gradient is that of the stiffer functional.
void NormalEquations::update_multipliers(double stiffening) {
  combine_fields(1 - 1 / stiffening, op_.residuals(), 0, offset_, offset_);
  for (int m = 0; m < iterate_.equation().trial_count(); ++m) {
    // A first residual that measures roughness is a penalty, not a part of the equation.
    if (iterate_.equation().trials()[m].initial == kernels::kNone) {
      offset_.zero(op_.level_bounds()[m] * op_.points(), op_.points());
    }
  }
}

Vector NormalEquations::follow(const Vector& law_change, const Vector& diffusion_change, double prior) {
  step_.fields.zero();
  op_.linearised(point(), direction(step_.fields, law_change, diffusion_change));
  const double rigid = differentiate(step_.fields, true, remainder_, law_remainder_);
  // Where the fields have soft modes, as ahead of a front, the gains pause long before they end.
  const double tolerance = fields_are_soft_ ? 0.01 : 0.1;
  conjugate_gradients(false, [&](const Values& gains, double /*left*/) {
    const double rise = rigid - recent(gains, gains.size());
    return recent(gains, std::max<std::size_t>(2, gains.size() / 3)) < tolerance * (rise + prior);
  });

  op_.linearised(point(), direction(step_.fields, law_change, diffusion_change));
  ++iterate_.applications;
  const Vector sketch = to_vector(op_.sketch(step_.fields));
  Values modes;
  for (int slice = op_.levels(); slice < op_.slices(); ++slice) {
    const Values more = field_space_.basis.read_modes(step_.fields.from(slice * op_.points()));
    modes.insert(modes.end(), more.begin(), more.end());
  }
  Vector both(sketch.size() + std::ssize(modes));
  both << sketch, to_vector(modes).cwiseProduct(to_vector(field_penalties_.read()).cwiseSqrt());
  return both;
}

}  // namespace pdeid
