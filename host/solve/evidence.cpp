#include "solve/evidence.hpp"

namespace pdeid {

Evidence::Evidence(const Iterate& iterate, const LinearModel& model, double variance)
    : iterate_(iterate),
      matrix_(model.matrix / std::sqrt(variance)),
      residual_(model.residual / std::sqrt(variance)) {}

Candidate Evidence::operator()(const LawPrior& prior) const {
  const std::vector<Index> unknown = iterate_.equation().unknown_constants();
  const Index count = prior.factor.cols();
  Matrix factor = Matrix::Zero(matrix_.cols(), count + std::ssize(unknown));
  factor.topLeftCorner(prior.factor.rows(), count) = prior.factor;
  Vector to_mean = Vector::Zero(matrix_.cols());
  // A faint prior keeps a constant that the data say nothing of from having an infinite variance.
  for (Index j = 0; j < std::ssize(unknown); ++j) {
    const auto& spread = iterate_.equation().constants()[unknown[j]].spread;
    if (spread) to_mean(prior.factor.rows() + unknown[j]) = -iterate_.constants[unknown[j]];
    factor(prior.factor.rows() + unknown[j], count + j) =
        spread ? *spread : 100 * (1 + std::abs(iterate_.constants[unknown[j]]));
  }
  to_mean.head(prior.mean.size()) = prior.mean - iterate_.law;
  const RidgeFit fit = ridge_fit(product(matrix_, factor), -residual_ - matrix_ * to_mean);
  return {.prior = prior,
          .deviance = fit.minimum - 2 * fit.inverse_root.diagonal().array().abs().log().sum(),
          .degrees_of_freedom = static_cast<double>(count) - fit.inverse_root.topRows(count).squaredNorm(),
          .change = to_mean + factor * fit.solution,
          .spread = product(factor, fit.inverse_root)};
}

Candidate Evidence::with_best_amplitude(const std::function<LawPrior(double)>& family,
                                        const Interval& allowed, double& amplitude) const {
  Candidate best = (*this)(family(amplitude));
  for (const double factor : {2.0, 0.5}) {
    const double start = amplitude;
    while (amplitude * factor < allowed.upper && amplitude * factor > allowed.lower) {
      Candidate next = (*this)(family(amplitude * factor));
      if (!(next.deviance < best.deviance - 0.05)) break;
      best = std::move(next);
      amplitude *= factor;
    }
    if (amplitude != start) break;
  }
  // About what integrating over the amplitude, instead of picking its best value, would cost.
  best.deviance += 3;
  return best;
}

}  // namespace pdeid
