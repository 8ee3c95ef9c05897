#include "solve/information.hpp"

#include "solve/resources.hpp"

namespace pdeid {

Information::Information(const Iterate& iterate)
    : iterate_(iterate), unknown_(iterate.equation().unknown_constants()) {}

void Information::persist(Archive& archive) {
  std::size_t count = fields_.size();
  archive(changes_, amounts_, spreads_, sketches_, products_, inflations_, keeps_fields_, count);
  while (fields_.size() < std::min<std::size_t>(count, unknown_count() + changes_.cols()))
    fields_.push_back(iterate_.op().make_vector());
  for (const Reals& fields : fields_) archive.contents(fields);
}

Information::Information(const Iterate& iterate, const LawPrior& prior, const LawPrior& wider,
                         const Matrix& curvature)
    : Information(iterate) {
  const Spectrum spectrum =
      symmetric_spectrum(inner_products(prior.factor, product(curvature, prior.factor)));
  const Index rank = (spectrum.values.array() > 1e-14 * spectrum.values(0)).count();
  changes_ = prior.factor * spectrum.vectors.leftCols(rank) *
             spectrum.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  amounts_ = inner_products(changes_, curvature);
  spreads_ = spectrum.values.head(rank).cwiseMax(product(amounts_, wider.factor).rowwise().squaredNorm());
}

bool Information::forget(const Matrix& curvature) {
  constexpr double kMostOverlap = 0.2;
  const Matrix between = inner_products(changes_, product(curvature, changes_));
  const Vector sizes = between.diagonal().cwiseMax(1e-6).cwiseSqrt();
  const Matrix overlaps =
      between.cwiseQuotient(sizes * sizes.transpose()).topLeftCorner(measured(), measured());
  if ((overlaps - Matrix::Identity(measured(), measured())).lpNorm<Eigen::Infinity>() > kMostOverlap)
    return false;
  changes_ *= sizes.cwiseInverse().asDiagonal();
  amounts_ = sizes.asDiagonal() * amounts_;
  spreads_.array() *= sizes.array().square();
  for (Index j = unknown_count(); j < std::ssize(fields_); ++j) {
    iterate_.backend().run(kernels::Combine{.domain = iterate_.op().vector_domain(),
                                            .a = 1 / sizes(j - unknown_count()),
                                            .x = fields_[j],
                                            .y = fields_[j],
                                            .out = fields_[j]});
  }
  sketches_.clear();
  inflations_.clear();
  return true;
}

void Information::update_products(Index j) {
  const Index count = std::ssize(sketches_);
  products_.conservativeResize(count, count);
  for (Index i = 0; i < count; ++i) products_(i, j) = products_(j, i) = sketches_[i].dot(sketches_[j]);
}

/// The fields only speed the solves up, and the first few do the most. Those of the constants and three of
/// the law are worth some more memory than is spare, and so are all of a law with several lines.
Index Information::most_fields(const NormalEquations& equations, Index bytes_each) const {
  constexpr Index kAmpleBytes = Index{1} << 28;
  const Index ample = std::max<Index>(kAmpleBytes / bytes_each, 3);
  const bool single = iterate_.basis().lines() == 1 && !iterate_.basis().joint();
  return std::max(spare_vectors(iterate_.op()), single ? std::min(unknown_count() + 3, ample) : ample) -
         equations.preconditioner().vectors();
}

/// The sketch of a change. Its field, if one is kept, is the start and then the result.
Vector Information::follow(NormalEquations& equations, Index j, double variance, double share) {
  Vector law = Vector::Zero(changes_.rows());
  Vector constants = Vector::Zero(std::ssize(iterate_.constants));
  if (j < unknown_count()) {
    constants(unknown_[j]) = 1;
  } else {
    law = changes_.col(j - unknown_count());
  }
  const Reals* kept = j < std::ssize(fields_) ? &fields_[j] : nullptr;
  Vector sketch = equations.follow(law, constants, prior_of(j, variance), kept, share);
  if (kept != nullptr) kept->copy_from(equations.step().fields);
  return sketch;
}

void Information::add(NormalEquations& equations, const NoiseReport& noise, double variance) {
  sketches_.push_back(follow(equations, std::ssize(sketches_), variance, 1));
  update_products(std::ssize(sketches_) - 1);
  inflations_.push_back(noise.inflation(iterate_, equations.step().fields, false));

  const Reals& followed = equations.step().fields;
  if (fields_.size() >= sketches_.size()) return;
  const auto bytes = followed.size() * static_cast<Index>(iterate_.backend().real_bytes());
  const Index count = std::ssize(sketches_);
  // They get a third of the memory that was free without them.
  keeps_fields_ = keeps_fields_ && count <= most_fields(equations, bytes) &&
                  3 * count * bytes < iterate_.backend().free_bytes() + (count - 1) * bytes;
  if (keeps_fields_) fields_.emplace_back(iterate_.op().make_vector()).copy_from(followed);
}

/// The share of its curvature that a change keeps once the state has followed, judged by the last two.
double Information::softening() const {
  double largest = 0;
  for (Index j = std::max<Index>(measured() - 2, 0); j < measured(); ++j) {
    largest = std::max(largest, sketches_[unknown_count() + j].squaredNorm());
  }
  return measured() < 2 ? 1 : largest;
}

bool Information::measure(NormalEquations& equations, const NoiseReport& noise, Index count,
                          double variance) {
  const std::size_t before = sketches_.size();
  // Those of an earlier measurement make room.
  if (before == 0) equations.set_valleys({});
  while (measured() < std::min(count, changes_.cols())) add(equations, noise, variance);
  if (sketches_.size() == before) return false;
  if (!iterate_.basis().joint()) {
    sharpen(equations, static_cast<Index>(before), variance);
  } else if (4 * sketches_.size() > 5 * before) {
    measure_trades(equations, variance);
  }
  return true;
}

/// The curvature that the prior gives a change.
double Information::prior_of(Index j, double variance) const {
  return j < unknown_count() ? 0.01 * variance / square(iterate_.scale_of(unknown_[j]))
                             : variance / spreads_(j - unknown_count());
}

/// Where the others can stand in for most of a change, the error of its solve would swamp what is left, and
/// the evidence would take that for a rough law. So those solves go on.
void Information::sharpen(NormalEquations& equations, Index first, double variance) {
  constexpr double kLeastOwnShare = 0.1;
  const Index count = std::ssize(sketches_);
  Matrix all = products_;
  for (Index j = 0; j < count; ++j) all(j, j) += prior_of(j, variance);
  const Matrix inverse = solve_symmetric(all, Matrix::Identity(count, count));
  for (Index j = first; j < std::min(count, std::ssize(fields_)); ++j) {
    const double own_share = 1 / std::max(all(j, j) * inverse(j, j), 1.0);
    if (!(own_share < kLeastOwnShare)) continue;
    sketches_[j] = follow(equations, j, variance, std::max(own_share, 0.01));
    update_products(j);
  }
}

/// A joint law can stand in for much of a diffusion. What is left of that is smaller than the errors of the
/// separate solves, so each constant is measured again together with the change of the law that makes up for
/// it.
void Information::measure_trades(NormalEquations& equations, double variance) {
  const Index count = measured();
  Matrix of_law = products_.bottomRightCorner(count, count);
  of_law.diagonal() += variance * spreads_.head(count).cwiseInverse();
  const Matrix trades = -solve_symmetric(of_law, products_.bottomLeftCorner(count, unknown_count()));
  const bool all_fields = fields_.size() >= sketches_.size();
  for (Index j = 0; j < unknown_count(); ++j) {
    sketches_[j] =
        equations.follow(changes_.leftCols(count) * trades.col(j),
                         Vector::Unit(std::ssize(iterate_.constants), unknown_[j]), prior_of(j, variance));
    if (all_fields) fields_[j].copy_from(equations.step().fields);
    for (Index i = 0; i < count; ++i) {
      sketches_[j] -= trades(i, j) * sketches_[unknown_count() + i];
      if (!all_fields) continue;
      iterate_.backend().run(kernels::Combine{.domain = iterate_.op().vector_domain(),
                                              .a = -trades(i, j),
                                              .x = fields_[unknown_count() + i],
                                              .b = 1,
                                              .y = fields_[j],
                                              .out = fields_[j]});
    }
    update_products(j);
  }
}

double Information::inflation() const {
  // That of the changes in which prior and data compete.
  const Index count = std::min<Index>(measured(), 4);
  return std::exp(to_vector(inflations_).tail(count).array().log().mean());
}

/// A row for each change, measured or not.
Matrix Information::all_amounts() const {
  const Index law_size = changes_.rows();
  Matrix amounts = Matrix::Zero(unknown_count() + changes_.cols(), law_size + std::ssize(iterate_.constants));
  for (Index j = 0; j < unknown_count(); ++j) amounts(j, law_size + unknown_[j]) = 1;
  amounts.bottomLeftCorner(changes_.cols(), law_size) = amounts_;
  return amounts;
}

/// The curvature between the first changes, and a common value for the others.
Matrix Information::gram(Index count, double unmeasured) const {
  const Index size = unknown_count() + changes_.cols();
  Matrix products = unmeasured * Matrix::Identity(size, size);
  products.topLeftCorner(count, count) = products_.topLeftCorner(count, count);
  return products;
}

LinearModel Information::model(const Vector& gradient) const {
  const Index count = std::ssize(sketches_);
  const Matrix products = gram(count, 1.5 * softening());
  const Vector sizes = (products.diagonal().array() + 1e-100).sqrt();
  const Spectrum spectrum = symmetric_spectrum(products.cwiseQuotient(sizes * sizes.transpose()));
  const Vector roots = spectrum.values.cwiseMax(1e-12).cwiseSqrt();
  Vector pulls(products.rows());
  pulls << gradient.tail(std::ssize(iterate_.constants))(unknown_),
      changes_.transpose() * gradient.head(changes_.rows());
  Vector scales = sizes;
  scales.head(count).array() *= (inflation() / to_vector(inflations_).array()).sqrt();
  LinearModel model{
      .matrix = inner_products(scales.asDiagonal() * spectrum.vectors * roots.asDiagonal(), all_amounts()),
      .residual = (spectrum.vectors.transpose() * pulls.cwiseQuotient(sizes)).cwiseQuotient(roots)};
  // A known law's constants change f as its correction can. Two measurements of one change would differ a
  // little, and the prior lets that difference be large.
  const LawBasis& basis = iterate_.basis();
  const auto& known_law = iterate_.equation().problem().model.known_law;
  if (known_law && known_law->corrected &&
      basis.lines() == basis.alphas().size() * basis.equation().species()) {
    const auto [first, constants] = iterate_.equation().block(ConstantKind::law);
    model.matrix.middleCols(basis.size() + first, constants) =
        model.matrix.leftCols(basis.size()) * basis.known_slopes_as_laws(iterate_.constants);
  }
  return model;
}

Valleys Information::valleys() const {
  const Index count = std::min(std::ssize(fields_), std::ssize(sketches_));
  if (count < unknown_count() + 1) return {};
  const Matrix amounts = all_amounts();
  return {.fields = {fields_.begin(), fields_.begin() + count},
          .amounts = amounts.topRows(count),
          .curvature = inner_products(amounts, product(gram(count, 1), amounts))};
}

}  // namespace pdeid
