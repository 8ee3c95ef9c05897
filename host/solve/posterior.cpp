#include "solve/posterior.hpp"

#include <algorithm>
#include <cmath>

#include "solve/growth.hpp"
#include "solve/law_norms.hpp"
#include "solve/positivity.hpp"

namespace pdeid {
namespace {

/// How a prior depends on α: each degree has `decay` times the amplitude of the one before, up to `degree`.
struct Dependence {
  double decay = 0.4;
  int degree = std::numeric_limits<int>::max();
};

/// The polynomials up to this degree are all but free, unless a known law is there. A joint law has so many
/// quadratics that their size is worth choosing.
int free_degree(const LawBasis& basis) {
  return basis.joint() ? 1 : 2;
}

/// The prior whose factor is that of `shape` beside those.
LawPrior prior_with(const LawBasis& basis, double size, const Matrix& shape,
                    const Dependence& dependence = {}) {
  const Matrix factor =
      side_by_side((basis.share() == 1 ? 3 : 1e-9) * size * basis.polynomials(free_degree(basis)), shape);
  Vector scales(basis.alphas().size());
  for (Index j = 0; j < scales.size(); ++j) {
    const int degree = basis.alphas().degree(j);
    scales(j) = degree > dependence.degree ? 0 : std::pow(dependence.decay, degree);
  }
  return basis.pinned(basis.lift(factor, scales));
}

/// The other polynomials up to this degree. The correction of a joint law has no free ones, and without the
/// linear ones it could not hold even a product of two species.
Matrix beyond_free(const LawBasis& basis, int degree) {
  Matrix all = basis.polynomials(degree);
  if (basis.joint() && basis.share() < 1) return all;
  return all.rightCols(all.cols() - basis.polynomials(free_degree(basis)).cols());
}

/// The factor of the process whose energy is the mean square of f''', or for a joint law of one as smooth.
Matrix third_derivative_shape(const LawBasis& basis) {
  if (basis.joint()) return 0.04 * basis.process({});
  const Vector nodes = basis.nodes();
  Matrix ramps(nodes.size(), nodes.size());
  for (Index j = 0; j < nodes.size(); ++j) ramps.col(j) = (nodes.array() - nodes(j)).max(0).square() / 2;
  const Matrix projected = basis.project(ramps);
  return square_root((nodes(1) - nodes(0)) * projected * projected.transpose());
}

/// Polynomials, and Gaussian processes from the smoothest down to what the network can resolve. The ways to
/// depend on α are tried with the likeliest of those.
std::vector<Candidate> smooth_family(const Evidence& evidence, double size) {
  const LawBasis& basis = evidence.iterate().basis();
  Matrix likeliest(basis.line_size(), 0);
  std::vector<Candidate> candidates{evidence(prior_with(basis, size, likeliest))};
  double least_deviance = candidates[0].deviance;
  double amplitude = size;
  Matrix base(basis.line_size(), 0);
  const auto consider = [&](const Matrix& shape) {
    const auto scaled = [&](double scale) { return side_by_side(base, scale * shape); };
    candidates.push_back(
        evidence.with_best_amplitude([&](double scale) { return prior_with(basis, size, scaled(scale)); },
                                     {1e-5 * size, 1e3 * size}, amplitude));
    if (candidates.back().deviance >= least_deviance) return;
    least_deviance = candidates.back().deviance;
    likeliest = scaled(amplitude);
  };
  for (int degree = free_degree(basis) + 1; degree <= basis.highest_degree(); ++degree)
    consider(beyond_free(basis, degree));
  // Along each input, a joint network has few units.
  const double resolution = basis.joint()
                                ? 2 * std::sqrt(basis.line_size()) / static_cast<double>(basis.inputs())
                                : static_cast<double>(basis.line_size());
  const Matrix polynomial = likeliest;
  for (const double order : {Smoothness::kGaussian, 2.5}) {
    const double ratio = order == Smoothness::kGaussian && !basis.joint() ? 1.35 : 2;
    const int count = static_cast<int>(std::log(std::max(resolution / 1.5, 1.0)) / std::log(ratio)) + 1;
    amplitude = size;
    for (int k = 0; k < count; ++k) consider(basis.process({order, std::pow(ratio, -k)}));
  }
  // With several inputs, a law that is all but a polynomial is far from both kinds.
  if (basis.joint()) {
    base = polynomial;
    amplitude = 0.03 * size;
    consider(basis.process({.length = 0.3}));
  }
  if (basis.turn()) {
    for (const Matrix& smooth :
         {Matrix(basis.line_size(), 0), Matrix(0.1 * size * beyond_free(basis, 2)), Matrix(likeliest)}) {
      base = smooth;
      amplitude = 0.3 * size;
      for (const int narrowest : {0, 1, 2}) consider(basis.turn_shapes(narrowest));
    }
  }
  for (int degree = 1; degree <= basis.alphas().highest_degree(); ++degree) {
    for (const double decay : {0.3, 0.1, 0.03})
      candidates.push_back(evidence(prior_with(basis, size, likeliest, {decay, degree})));
  }
  return candidates;
}

/// The weight of f''' under which the data decide as many coefficients, by bisection.
double equivalent_gamma(const Evidence& evidence, double size, double degrees_of_freedom) {
  const LawBasis& basis = evidence.iterate().basis();
  const Matrix shape = size * third_derivative_shape(basis);
  Interval exponent{-14, 8};
  for (int step = 0; step < 8; ++step) {
    const double middle = (exponent.lower + exponent.upper) / 2;
    const Candidate candidate = evidence(prior_with(basis, size, std::pow(10, -middle / 2) * shape));
    (candidate.degrees_of_freedom > degrees_of_freedom ? exponent.lower : exponent.upper) = middle;
  }
  return std::pow(10, (exponent.lower + exponent.upper) / 2) / square(size);
}

Candidate keep_positive(const Evidence& evidence, const Candidate& free) {
  const LawBasis& basis = evidence.iterate().basis();
  const Inequalities all = positivity(basis, evidence.iterate().constants);
  const Vector multipliers = multipliers_for(all, evidence.law_of(free), free.spread.topRows(basis.size()));
  std::vector<Index> held;
  for (Index i = 0; i < multipliers.size(); ++i) {
    if (multipliers(i) > 0) held.push_back(i);
  }
  return held.empty() ? free
                      : evidence(conditioned(free.prior, all.rows(held, Eigen::all), all.floors(held)));
}

bool sees_little(const Iterate& iterate) {
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const Values& weights = iterate.samples[m].frame_weights;
    if (!iterate.equation().is_observed(m) && std::ranges::count(weights, 0) + 1 < std::ssize(weights))
      return false;
  }
  return true;
}

}  // namespace

LawPrior smooth_prior(const LawBasis& basis, double size) {
  return prior_with(basis, size,
                    basis.share() * size * side_by_side(basis.process({.length = 0.5}), basis.turn_shapes()));
}

/// Until the multipliers have tightened the equation, a supple joint law would stand in for the diffusion and
/// fit the noise, and the evidence would then bear it out. So that one starts as little more than a cubic.
LawPrior first_prior(const LawBasis& basis, double size) {
  constexpr double kBeyondCubics = 0.003;
  if (!basis.joint()) return smooth_prior(basis, size);
  const Matrix cubics = beyond_free(basis, std::min(3, basis.highest_degree()));
  const Matrix shape = side_by_side(side_by_side(cubics, 0.3 * basis.turn_shapes()),
                                    kBeyondCubics * basis.process({.length = 0.5}));
  // A correction that starts too small leaves residuals that pass for correlated noise, and never grows.
  return prior_with(basis, size,
                    (has_rigid_law(basis.equation().problem().model) ? basis.share() : 1) * size * shape);
}

Posterior infer(const Iterate& iterate, const Survey& survey, const LinearModel& model, double variance,
                double size, const Options& options) {
  const Evidence evidence(iterate, model, variance);
  const LawBasis& basis = iterate.basis();
  std::optional<double> gamma = options.gamma.reaction;
  std::vector<Candidate> candidates;
  if (basis.share() < 1e-6) {
    candidates = {evidence(first_prior(basis, size))};
  } else if (options.norms.reaction != LawNorm::automatic) {
    PenalisedLaw fit = penalise(evidence, options.norms.reaction, options.norms.sobolev_order, gamma, size);
    gamma = fit.gamma;
    candidates = {std::move(fit.candidate)};
  } else if (gamma) {
    candidates = {evidence(prior_with(basis, size, third_derivative_shape(basis) / std::sqrt(*gamma)))};
  } else {
    candidates = smooth_family(evidence, size);
    const Vector cubic = evidence.law_of(candidates[1]);
    for (Candidate& candidate : candidates)
      candidate.deviance += price_of_growth(iterate, survey, evidence.law_of(candidate), cubic);
  }

  Candidate best = *std::ranges::min_element(candidates, {}, &Candidate::deviance);
  Matrix covariance = Matrix::Zero(model.matrix.cols(), model.matrix.cols());
  double total = 0;
  const auto add = [&](const Candidate& candidate, double weight) {
    if (weight < 1e-12) return;
    const Vector disagreement = candidate.change - best.change;
    covariance += weight * (product(candidate.spread, candidate.spread.transpose()) +
                            disagreement * disagreement.transpose());
    total += weight;
  };
  for (const Candidate& candidate : candidates)
    add(candidate, std::exp((best.deviance - candidate.deviance) / 2));
  // Data that miss a part of the state's range cannot vouch for a polynomial there, however well it fits
  // them.
  if (candidates.size() > 1 && sees_little(iterate)) add(evidence(smooth_prior(basis, size)), total);
  const double degrees_of_freedom = best.degrees_of_freedom;
  if (is_bounded(options.weights)) best = confine_weights(evidence, best, options.weights);
  if (iterate.equation().problem().model.positive && iterate.equation().blind_directions().size() == 0)
    best = keep_positive(evidence, best);
  return {.prior = best.prior,
          .gamma = gamma ? *gamma : equivalent_gamma(evidence, size, degrees_of_freedom),
          .degrees_of_freedom = degrees_of_freedom,
          .law = evidence.law_of(best),
          .movement = evidence.squared_distance(best.change),
          .covariance = covariance / total};
}

}  // namespace pdeid
