#include "solve/normal_equations.hpp"

#include <numeric>

namespace pdeid {
namespace {

constexpr int kMostInnerSteps = 400;

/// The sum of the last few gains estimates the error that conjugate gradients had before them.
double recent(const Values& gains, std::size_t count) {
  return std::reduce(gains.end() - static_cast<Index>(std::min(count, gains.size())), gains.end());
}

}  // namespace

NormalEquations::NormalEquations(Iterate& iterate)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      regulariser_(iterate),
      preconditioner_(iterate, regulariser_),
      constants_(backend_, iterate.constants.size()),
      constant_changes_(backend_, iterate.constants.size()),
      offset_(op_.make_vector()) {
  if (iterate.equation().has_unknown_diffusion()) diffusion_term_ = op_.make_vector();
  for (Unknowns* vector : {&remainder_, &step_, &search_}) {
    vector->fields = op_.make_vector();
  }
  product_.fields = op_.scratch();
  preconditioned_.fields = op_.multipliers();
}

void NormalEquations::make_tables() {
  table_ = iterate_.basis().make_table(backend_, false);
  table_change_ = iterate_.basis().make_table(backend_, true);
  knot_gradient_ = {backend_, table_.law().size()};
}

void NormalEquations::persist(Archive& archive) {
  archive(penalties_, prior_, variance_, whitened_, barriers_, factor_barriers_, longest_solve_);
  archive.contents(offset_);
  if (archive.loads()) {
    make_tables();
    set_field_penalties(penalties_);
  }
  archive(regulariser_);
}

void NormalEquations::set_law_prior(const LawPrior& prior, double variance, const Matrix& curvature) {
  variance_ = variance;
  if (prior.factor.size() == prior_.factor.size() && prior.factor == prior_.factor) return;
  prior_ = prior;
  make_tables();
  const Index size = iterate_.law.size();
  const Spectrum spectrum = symmetric_spectrum(
      valleys_.fields.empty() ? curvature : Matrix(valleys_.curvature.topLeftCorner(size, size)));
  const Matrix root = spectrum.values.cwiseMax(0).cwiseSqrt().asDiagonal() * spectrum.vectors.transpose();
  whitened_ =
      least_squares(product(root, prior.factor), root * (iterate_.law - prior.mean), std::sqrt(variance));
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
  kernels::Combine stage{.domain = op_.vector_domain(), .a = 1, .x = to, .out = to};
  for (Index j = 0; j < amounts.size();) {
    stage.b = amounts(j);
    stage.y = valleys_.fields[j++];
    for (int k = 0; k < kernels::kVectorsAtOnce; ++k) {
      const bool left = j < amounts.size();
      stage.amounts[k] = left ? amounts(j) : 0;
      stage.more[k] = left ? Field(valleys_.fields[j++]) : Field{};
    }
    backend_.run(stage);
  }
}

void NormalEquations::set_field_penalties(const FieldPenalties& penalties) {
  penalties_ = penalties;
  regulariser_.set(penalties);
}

void NormalEquations::precondition_for(const Survey& survey) {
  preconditioner_.fit(survey, penalties_);
  const Index size = iterate_.law.size();
  Matrix curvature = valleys_.curvature;
  if (valleys_.fields.empty()) {
    curvature = Matrix::Zero(size + constant_count(), size + constant_count());
    curvature.topLeftCorner(size, size) = law_curvature(iterate_, survey);
    curvature.diagonal().tail(constant_count()) = first_curvatures(survey);
  }
  Matrix unwhiten = Matrix::Zero(curvature.rows(), law_size() + constant_count());
  unwhiten.topLeftCorner(size, law_size()) = prior_.factor;
  unwhiten.bottomRightCorner(constant_count(), constant_count()).setIdentity();
  valley_amounts_ =
      valleys_.fields.empty() ? Matrix(0, unwhiten.cols()) : Matrix(valleys_.amounts * unwhiten);
  scalar_curvature_ = inner_products(unwhiten, product(curvature, unwhiten));
  scalar_curvature_.diagonal() *= 1 + 1e-13;
  scalar_curvature_.diagonal().head(law_size()).array() += variance_;
  scalar_curvature_.diagonal().tail(constant_count()) += damping();
  scalar_curvature_.bottomRightCorner(factor_curvature_.rows(), factor_curvature_.cols()) +=
      factor_curvature_;
}

/// In each constant, with the state held fixed. Those after α have no estimate, and are tried.
Vector NormalEquations::first_curvatures(const Survey& survey) {
  Vector curvatures = constant_curvatures(iterate_, survey);
  for (const Index k : iterate_.equation().unknown_constants()) {
    if (k < iterate_.equation().first_parameter()) continue;
    search_.fields.zero();
    op_.linearised(point(), direction(search_.fields, Vector::Zero(iterate_.law.size()),
                                      Vector::Unit(curvatures.size(), k)));
    op_.weigh(Weighing::fast);
    curvatures(k) = op_.costs().equation;
  }
  return curvatures;
}

Vector NormalEquations::prior_weights() const {
  Vector weights = Vector::Zero(constant_count());
  for (Index k = 0; k < weights.size(); ++k) {
    if (const auto& spread = iterate_.equation().constants()[k].spread)
      weights(k) = variance_ / square(*spread);
  }
  return weights;
}

/// The curvature of the barriers and of the constants' priors. Without a prior a little, which shortens steps
/// that the data hardly determine.
Vector NormalEquations::damping() const {
  Vector amounts = Vector::Zero(constant_count());
  for (Index d = 0; d < constant_count(); ++d) {
    amounts(d) = iterate_.equation().constants()[d].unknown ? variance_ / square(iterate_.scale_of(d)) : 1;
  }
  for (const Barrier& barrier : barriers_) {
    const double value = iterate_.constants[barrier.diffusion];
    if (value < 1.1 * barrier.ceiling) amounts(barrier.diffusion) += barrier.weight / 2 / square(value);
  }
  return amounts;
}

Point NormalEquations::point() const {
  Point at = iterate_.point(table_, constants_.data(), diffusion_term_);
  at.offset = offset_;
  return at;
}

Direction NormalEquations::direction(Field fields, const Vector& law, const Vector& constants) {
  Vector change(law.size() + constants.size());
  change << law, constants;
  table_change_.set(iterate_.basis().table_change(iterate_.law, iterate_.constants, change));
  constant_changes_.write(to_values(constants));
  return {.fields = fields, .diffusion = constant_changes_.data(), .table = table_change_.table()};
}

/// Goes on from the residual, or from its linearisation in a direction, to half the gradient of the
/// operator's terms.
Costs NormalEquations::differentiate(Field direction, Unknowns& out, Vector& law_gradient) {
  // The line search compares costs to more digits than TF32 has; conjugate gradients do without them.
  op_.weigh(direction ? Weighing::fast : Weighing::exact);
  op_.adjoint(point(), {.fields = out.fields, .knots = knot_gradient_.data()}, direction);
  ++iterate_.applications;
  Costs costs = op_.costs();
  const Vector through_table =
      -iterate_.basis().pull_back(iterate_.law, iterate_.constants, to_vector(knot_gradient_.read()));
  law_gradient = through_table.head(iterate_.law.size());
  out.scalars.resize(law_size() + constant_count());
  out.scalars << prior_.factor.transpose() * law_gradient,
      to_vector(costs.diffusion_gradient) + through_table.tail(constant_count());
  return costs;
}

double NormalEquations::evaluate() {
  table_.set(iterate_.law_at_knots());
  constants_.write(iterate_.constants);
  op_.residual(point());
  costs_ = differentiate({}, remainder_, law_remainder_);
  double cost = costs_.total() + regulariser_.differentiate({}, remainder_.fields);
  remainder_.scalars.head(law_size()) += variance_ * whitened_;
  const Vector constants = to_vector(iterate_.constants);
  remainder_.scalars.tail(constant_count()) += prior_weights().cwiseProduct(constants);
  cost += variance_ * whitened_.squaredNorm() + prior_weights().dot(constants.cwiseAbs2());
  for (const Barrier& barrier : barriers_) {
    const double value = iterate_.constants[barrier.diffusion];
    const double share = std::min(value / barrier.ceiling, 1.0);
    cost += barrier.weight * (share - 1 - std::log(share));
    remainder_.scalars(law_size() + barrier.diffusion) += barrier.weight * (share - 1) / (2 * value);
  }
  return cost_ = cost + add_factor_barriers();
}

double NormalEquations::add_factor_barriers() {
  if (factor_barriers_.empty()) return 0;
  const FactorNetwork& factor = factor_network();
  double cost = 0;
  factor_curvature_ = Matrix::Zero(constant_count(), constant_count());
  for (const auto& [kind, points, weights] : factor_barriers_) {
    const auto [first, count] = iterate_.equation().block(kind);
    const Vector coefficients = to_vector(iterate_.constants).segment(first, count);
    const Vector values = factor(points, coefficients);
    const Matrix slopes = values.cwiseInverse().asDiagonal() * factor.slopes(points, coefficients);
    cost -= weights.dot(Vector(values.array().log()));
    remainder_.scalars.segment(law_size() + first, count) -= slopes.transpose() * weights / 2;
    factor_curvature_.block(first, first, count, count) =
        slopes.transpose() * weights.asDiagonal() * slopes / 2;
  }
  return cost;
}

void NormalEquations::multiply(const Unknowns& in, Unknowns& out) {
  const auto law = in.scalars.head(law_size());
  const auto constants = in.scalars.tail(constant_count());
  op_.linearised(point(), direction(in.fields, prior_.factor * law, constants));
  differentiate(in.fields, out, law_product_);
  regulariser_.multiply(in.fields, out.fields);
  out.scalars.head(law_size()) += variance_ * law;
  out.scalars.tail(constant_count()) += damping().cwiseProduct(constants);
  if (factor_curvature_.size() > 0) out.scalars.tail(constant_count()) += factor_curvature_ * constants;
}

void NormalEquations::multiply_fields(const Direction& change, Unknowns& out) {
  op_.linearised(point(), change);
  op_.weigh(Weighing::fast);
  op_.adjoint(point(), {.fields = out.fields}, change.fields);
  ++iterate_.applications;
  regulariser_.multiply(change.fields, out.fields);
  out.scalars = Vector::Zero(law_size() + constant_count());
  law_product_ = Vector::Zero(iterate_.law.size());
}

NormalEquations::Preconditioned NormalEquations::precondition(bool with_scalars, bool after_product) {
  preconditioner_.apply(remainder_.fields, preconditioned_.fields);
  const Index valleys = with_scalars ? valley_amounts_.rows() : 0;
  std::vector<std::pair<Field, Field>> pairs;
  for (Index j = 0; j < valleys; ++j) pairs.emplace_back(valleys_.fields[j], remainder_.fields);
  pairs.emplace_back(preconditioned_.fields, remainder_.fields);
  if (after_product) pairs.emplace_back(preconditioned_.fields, product_.fields);
  const Vector sums = dots(pairs);

  Preconditioned result{
      .pulls = sums.head(valleys), .size = sums(valleys), .overlap = after_product ? sums(valleys + 1) : 0};
  preconditioned_.scalars = Vector::Zero(remainder_.scalars.size());
  if (!with_scalars) return result;
  const Vector pull = remainder_.scalars + valley_amounts_.transpose() * result.pulls;
  preconditioned_.scalars = scalar_inverse_ * pull;
  result.amounts = valley_amounts_ * preconditioned_.scalars;
  result.size += pull.dot(preconditioned_.scalars);
  if (after_product) result.overlap += preconditioned_.scalars.dot(product_.scalars);
  return result;
}

/// Neighbours with the same second field share a pass through memory. All come in one download, since each
/// makes the host wait for a GPU.
Vector NormalEquations::dots(const std::vector<std::pair<Field, Field>>& pairs) {
  // A projection writes all its sums, and the next stage overwrites those that it did not need.
  const std::size_t room = pairs.size() + kernels::Project::kSums;
  if (sums_.size() < room) sums_ = {backend_, room};
  for (std::size_t first = 0, count = 0; first < pairs.size(); first += count) {
    kernels::Project stage{
        .domain = op_.vector_domain(), .x = pairs[first].second, .sums = sums_.data() + first};
    for (count = 0; count < kernels::kVectorsAtOnce && first + count < pairs.size() &&
                    pairs[first + count].second.data == stage.x.data;
         ++count) {
      stage.onto[count] = pairs[first + count].first;
    }
    if (count > 1) {
      backend_.run(stage);
    } else {
      backend_.run(
          kernels::Product{.domain = stage.domain, .x = stage.onto[0], .y = stage.x, .sums = stage.sums});
    }
  }
  return to_vector(sums_.read()).head(std::ssize(pairs));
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
/// preconditioned residual's square that is left. It is first asked with all of that left, which often spares
/// the last preconditioning.
template <class Finished>
double NormalEquations::conjugate_gradients(Moves moves, Finished finished) {
  for (Unknowns* vector : {&step_, &search_}) {
    vector->fields.zero();
    vector->scalars = Vector::Zero(remainder_.scalars.size());
  }
  Direction alone =
      direction(search_.fields, Vector::Zero(iterate_.law.size()), Vector::Zero(constant_count()));
  if (iterate_.basis().joint()) alone.table = {};
  Values gains;
  double first_size = 0;
  double curvature = 0;
  double length = 0;
  Vector last_pulls;
  while (gains.empty() || (std::ssize(gains) < kMostInnerSteps && !finished(gains, 1))) {
    const auto [amounts, pulls, size, overlap] = precondition(moves == Moves::all, !gains.empty());
    if (gains.empty()) first_size = size;
    if (!(size > 0) || (!gains.empty() && finished(gains, size / first_size))) break;
    // The last product is what moved the remainder, so the pulls' change gives its overlap with the valleys.
    const double kept = gains.empty() ? 0 : (overlap + amounts.dot(pulls - last_pulls) / length) / curvature;
    last_pulls = pulls;
    combine(-1, preconditioned_, kept, search_);
    add_valleys(-amounts, search_.fields);
    moves == Moves::fields ? multiply_fields(alone, product_) : multiply(search_, product_);
    curvature = dots({{search_.fields, product_.fields}})(0) + search_.scalars.dot(product_.scalars);
    if (!(curvature > 0)) break;
    length = size / curvature;
    combine(length, search_, 1, step_);
    combine(length, product_, 1, remainder_);
    law_remainder_ += length * law_product_;
    gains.push_back(length * size);
  }
  return recent(gains, gains.size());
}

Unknown NormalEquations::bounds_of(Index d) const {
  const double value = iterate_.constants[d];
  return iterate_.equation().constants()[d].unknown.value_or(Unknown{value, value});
}

double NormalEquations::solve(double negligible, std::size_t most_iterations) {
  constexpr double kTolerance = 0.03;
  Vector movable = Vector::Ones(scalar_curvature_.rows());
  for (Index d = 0; d < constant_count(); ++d) {
    const Unknown bounds = bounds_of(d);
    const double value = iterate_.constants[d];
    const bool falls = remainder_.scalars(law_size() + d) > 0;
    const double slack = 1e-9 * std::abs(value);
    if (falls ? value <= bounds.lower + slack : value >= bounds.upper - slack) movable(law_size() + d) = 0;
  }
  Matrix curvature = movable.asDiagonal() * scalar_curvature_ * movable.asDiagonal();
  curvature.diagonal() = scalar_curvature_.diagonal();
  scalar_inverse_ = solve_symmetric(curvature, Matrix(movable.asDiagonal()));
  return conjugate_gradients(Moves::all, [&](const Values& gains, double left) {
    const double latest = recent(gains, std::max<std::size_t>(4, gains.size() / 4));
    return gains.size() > 4 && (gains.size() >= most_iterations || latest < negligible ||
                                (latest < kTolerance * recent(gains, gains.size()) && left < kTolerance));
  });
}

double NormalEquations::longest_share() const {
  double share = 1;
  for (Index d = 0; d < constant_count(); ++d) {
    const double change = step_.scalars(law_size() + d);
    if (change == 0) continue;
    const Unknown bounds = bounds_of(d);
    const double value = iterate_.constants[d];
    const double least = d < std::ssize(iterate_.equation().diffusions()) ? value / 3 : bounds.lower;
    const double room = (change < 0 ? std::max(bounds.lower, least) : bounds.upper) - value;
    if (room / change > 1e-6) share = std::min(share, room / change);
  }
  return share;
}

void NormalEquations::begin_search() {
  search_.fields.copy_from(iterate_.unknowns());
  search_line_ = {.origin = Vector(step_.scalars.size()), .heading = step_.scalars};
  search_line_->origin << whitened_, to_vector(iterate_.constants);
}

void NormalEquations::move(double share) {
  auto& [origin, heading, parked] = search_line_.value();
  if (!parked.empty()) {
    upload(backend_, parked[0], search_.fields);
    upload(backend_, parked[1], step_.fields);
    parked.clear();
  }
  combine_fields(share, step_.fields, 1, search_.fields, iterate_.unknowns());
  const Vector scalars = origin + share * heading;
  whitened_ = scalars.head(law_size());
  iterate_.law = prior_.mean + prior_.factor * whitened_;
  for (Index d = 0; d < constant_count(); ++d) {
    const Unknown bounds = bounds_of(d);
    iterate_.constants[d] = std::clamp(scalars(law_size() + d), bounds.lower, bounds.upper);
  }
}

void NormalEquations::correct() {
  if (search_line_ && search_line_->parked.empty()) {
    for (const Reals& fields : {search_.fields, step_.fields})
      search_line_->parked.push_back(download(backend_, fields));
  }
  conjugate_gradients(Moves::fields, [](const Values& gains, double /*left*/) {
    return gains.size() >= 30 || (gains.size() > 2 && recent(gains, 2) < 0.01 * recent(gains, gains.size()));
  });
  add_step(1);
}

double NormalEquations::keep_if_better() {
  const double before = cost_;
  if (evaluate() < before) return cost_;
  add_step(-1);
  return evaluate();
}

void NormalEquations::add_step(double share) const {
  combine_fields(share, step_.fields, 1, iterate_.unknowns(), iterate_.unknowns());
}

/// What the fields have left to gain reappears in the law's gradient, magnified by how much softer the
/// valley's floor is than its walls. Hence the tight tolerance.
Vector NormalEquations::reduced_gradient() {
  conjugate_gradients(Moves::fields_with_gradient, [&](const Values& gains, double /*left*/) {
    longest_solve_ = std::max(longest_solve_, gains.size());
    return gains.size() >= 120 || (gains.size() > 2 && recent(gains, 3) < 1e-3 * variance_);
  });
  Vector gradient(law_remainder_.size() + constant_count());
  gradient << law_remainder_,
      remainder_.scalars.tail(constant_count()) - prior_weights().cwiseProduct(to_vector(iterate_.constants));
  // The next step would have to find this change again.
  add_step(1);
  keep_if_better();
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

Vector NormalEquations::follow(const Vector& law_change, const Vector& constant_change, double prior,
                               const Reals* start, double share) {
  // Noise decides which points lie on their bounds, so those must not narrow the band.
  regulariser_.release_bounds(true);
  step_.fields.zero();
  if (start != nullptr) step_.fields.copy_from(*start);
  op_.linearised(point(), direction(step_.fields, law_change, constant_change));
  double first = differentiate(step_.fields, remainder_, law_remainder_).total();
  if (start != nullptr) first += regulariser_.differentiate(step_.fields, remainder_.fields);
  // Where the fields have soft modes, as ahead of a front, the gains pause long before they end.
  const double tolerance = share * std::min(0.07, 1.2 / static_cast<double>(longest_solve_));
  conjugate_gradients(Moves::fields, [&](const Values& gains, double /*left*/) {
    const double rise = first - recent(gains, gains.size());
    const auto window = std::max<std::size_t>({2, gains.size() / 4, longest_solve_ / 30});
    return gains.size() >= window && recent(gains, window) < tolerance * (rise + prior);
  });
  if (start != nullptr) combine_fields(1, *start, 1, step_.fields, step_.fields);

  op_.linearised(point(), direction(step_.fields, law_change, constant_change));
  regulariser_.release_bounds(false);
  ++iterate_.applications;
  const Vector sketch = to_vector(op_.sketch(step_.fields));
  const Vector penalised = to_vector(regulariser_.whitened(step_.fields));
  Vector both(sketch.size() + penalised.size());
  both << sketch, penalised;
  return both;
}

}  // namespace pdeid
