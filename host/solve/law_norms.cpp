#include "solve/law_norms.hpp"

#include <cmath>
#include <numbers>

namespace pdeid {
namespace {

/// A norm whose unit ball is an ellipsoid, with this factor.
PenalisedLaw quadratic(const Evidence& evidence, const Matrix& factor, const std::optional<double>& gamma,
                       double size) {
  const LawBasis& basis = evidence.iterate().basis();
  if (gamma) return {evidence(basis.pinned(factor / std::sqrt(*gamma))), *gamma};
  double amplitude = size / factor.norm();
  Candidate best = evidence.with_best_amplitude([&](double scale) { return basis.pinned(scale * factor); },
                                                {1e-5 * amplitude, 1e9 * amplitude}, amplitude);
  return {std::move(best), 1 / square(amplitude)};
}

/// The reproducing kernel of H^s on the line is Matérn's of the order s - 1/2.
Matrix sobolev_factor(const LawBasis& basis, double order) {
  const double smoothness = order - 0.5;
  const double variance = std::tgamma(smoothness) / std::tgamma(order) / (2 * std::sqrt(std::numbers::pi));
  const double width = basis.grid().range.upper - basis.grid().range.lower;
  return basis.lift(std::sqrt(variance) * basis.process({smoothness, std::sqrt(2 * smoothness) / width}),
                    basis.alphas().sobolev_scales(order));
}

/// By reweighting: γ |w| lies under the parabola γ w² / (2 |w₀|), up to a constant, and touches it at w₀.
PenalisedLaw lasso(const Evidence& evidence, const std::optional<double>& given, double size) {
  constexpr int kPasses = 400;
  const LawBasis& basis = evidence.iterate().basis();
  const std::vector<Index> weights = basis.weight_indices();
  PenalisedLaw fit = quadratic(evidence, basis.from_output(), {}, size);
  Vector deviations = Vector::Constant(basis.from_output().cols(), 100 * size);
  for (int pass = 0; pass < kPasses; ++pass) {
    Vector sizes = Vector(basis.to_output() * evidence.law_of(fit.candidate))(weights).cwiseAbs();
    if (!(sizes.sum() > 0)) break;
    // A weight on its way to zero never quite gets there.
    sizes = (sizes.array() > kLeastWeight * sizes.maxCoeff()).select(sizes, 0);
    // MacKay's rule: the penalty is as large as the number of coefficients that the data decide.
    if (pass < kPasses / 2) fit.gamma = given.value_or(2 * fit.candidate.degrees_of_freedom / sizes.sum());
    deviations(weights) = (2 * sizes / fit.gamma).cwiseSqrt();
    fit.candidate = evidence(basis.pinned(basis.from_output() * deviations.asDiagonal()));
  }
  return fit;
}

/// Lawson's algorithm: the largest square is the largest weighted mean of the squares.
PenalisedLaw lipschitz(const Evidence& evidence, const std::optional<double>& given, double size) {
  constexpr double kLeastShare = 1e-3;
  const LawBasis& basis = evidence.iterate().basis();
  const int passes = basis.joint() ? 50 : 200;
  const Matrix probes = basis.values_and_slopes(evidence.iterate().constants);
  const auto count = static_cast<double>(probes.rows());
  Vector shares = Vector::Constant(probes.rows(), 1 / count);
  PenalisedLaw fit{.gamma = given.value_or(1 / square(size))};
  for (int pass = 0; pass < passes; ++pass) {
    const Matrix precision = inner_products(probes, fit.gamma * shares.asDiagonal() * probes);
    fit.candidate = evidence(basis.pinned(leading_power(precision, -0.5, 1e-12)));
    const Vector sizes = (probes * evidence.law_of(fit.candidate)).cwiseAbs();
    if (!(shares.dot(sizes) > 0)) break;
    if (pass < passes / 2)
      fit.gamma = given.value_or(fit.candidate.degrees_of_freedom / square(sizes.maxCoeff()));
    shares = (shares.cwiseProduct(sizes) / shares.dot(sizes)).cwiseMax(kLeastShare / count);
  }
  return fit;
}

}  // namespace

PenalisedLaw penalise(const Evidence& evidence, LawNorm norm, double sobolev_order,
                      const std::optional<double>& gamma, double size) {
  const LawBasis& basis = evidence.iterate().basis();
  if (norm == LawNorm::l1) return lasso(evidence, gamma, size);
  if (norm == LawNorm::lipschitz) return lipschitz(evidence, gamma, size);
  return quadratic(evidence, norm == LawNorm::l2 ? basis.from_output() : sobolev_factor(basis, sobolev_order),
                   gamma, size);
}

/// Walks towards the best weights, holds each that meets a bound, and on arrival frees the one that is pulled
/// inwards most. The weights never leave their bounds, so an early end, where rounding cycles, is safe.
Candidate confine_weights(const Evidence& evidence, const Candidate& free, const Unknown& bounds) {
  constexpr int kMostReleases = 1000;
  const LawBasis& basis = evidence.iterate().basis();
  const Matrix to_weights = basis.to_output()(basis.weight_indices(), Eigen::all);
  const Vector mean = to_weights * evidence.law_of(free);
  const Matrix spread = to_weights * free.spread.topRows(basis.size());
  const Matrix covariance = spread * spread.transpose();

  Vector weights = mean.cwiseMax(bounds.lower).cwiseMin(bounds.upper);
  // Each weight is free (0), or held at its lower (-1) or its upper (1) bound.
  Vector sides = (mean - weights).cwiseSign();
  Eigen::VectorX<Index> held;
  for (int releases = 0;;) {
    held.resize((sides.array() != 0).count());
    for (Index i = 0, found = 0; i < mean.size(); ++i) {
      if (sides(i) != 0) held(found++) = i;
    }
    Vector pushes = Vector::Zero(mean.size());
    if (held.size() > 0) pushes(held) = solve_symmetric(covariance(held, held), mean(held) - weights(held));
    Vector step = mean - covariance * pushes - weights;
    step(held).setZero();
    double length = 1;
    Index blocked = -1;
    for (Index i = 0; i < mean.size(); ++i) {
      const double room = (step(i) < 0 ? bounds.lower : bounds.upper) - weights(i);
      if (std::abs(length * step(i)) <= std::abs(room)) continue;
      length = std::abs(room / step(i));
      blocked = i;
    }
    weights += length * step;
    if (blocked >= 0) {
      sides(blocked) = std::copysign(1.0, step(blocked));
      continue;
    }
    Index loose = 0;
    if (!(sides.cwiseProduct(pushes).minCoeff(&loose) < 0) || ++releases > kMostReleases) break;
    sides(loose) = 0;
  }
  const Vector targets = weights(held);
  return held.size() == 0 ? free : evidence(conditioned(free.prior, to_weights(held, Eigen::all), targets));
}

}  // namespace pdeid
