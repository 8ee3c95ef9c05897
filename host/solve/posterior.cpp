#include "solve/posterior.hpp"

namespace pdeid {
namespace {

/// The prior whose factor is that of `shape` beside the quadratics, which are all but free.
LawPrior prior_with(const LawBasis& basis, double size, const Matrix& shape) {
  Matrix factor(basis.size(), 3 + shape.cols());
  factor << 3 * size * basis.polynomials(2), shape;
  return basis.pinned(factor);
}

/// The factor of the process whose energy is the mean square of f'''.
Matrix third_derivative_shape(const LawBasis& basis) {
  const Vector& nodes = basis.nodes();
  Matrix ramps(nodes.size(), nodes.size());
  for (Index j = 0; j < nodes.size(); ++j) ramps.col(j) = (nodes.array() - nodes(j)).max(0).square() / 2;
  const Matrix projected = basis.project(ramps);
  return square_root((nodes(1) - nodes(0)) * projected * projected.transpose());
}

/// The posterior under one prior.
struct Candidate {
  LawPrior prior;
  /// Twice the negative logarithm of the evidence, up to a constant.
  double deviance = 0;
  double degrees_of_freedom = 0;
  /// The step to its mean, and a factor of its covariance.
  Vector change;
  Matrix spread;
};

class Evidence {
 public:
  Evidence(const Iterate& iterate, const LinearModel& model, double variance, double size)
      : iterate_(iterate),
        matrix_(model.matrix / std::sqrt(variance)),
        residual_(model.residual / std::sqrt(variance)),
        size_(size) {}

  [[nodiscard]] Candidate operator()(const Matrix& shape) const {
    const LawPrior prior = prior_with(iterate_.basis(), size_, shape);
    const Index diffusions = std::ssize(iterate_.diffusion);
    Matrix factor = Matrix::Zero(matrix_.cols(), prior.factor.cols() + diffusions);
    factor.topLeftCorner(prior.factor.rows(), prior.factor.cols()) = prior.factor;
    // A faint prior keeps a diffusion that the data say nothing of from having an infinite variance.
    factor.bottomRightCorner(diffusions, diffusions) =
        (100 * (1 + to_vector(iterate_.diffusion).array())).matrix().asDiagonal();
    Vector to_mean = Vector::Zero(matrix_.cols());
    to_mean.head(prior.mean.size()) = prior.mean - iterate_.law;

    const RidgeFit fit = ridge_fit(matrix_ * factor, -residual_ - matrix_ * to_mean);
    const Vector change = to_mean + factor * fit.solution;
    const Index count = prior.factor.cols();
    return {.prior = prior,
            .deviance = fit.minimum - 2 * fit.inverse_root.diagonal().array().abs().log().sum(),
            .degrees_of_freedom = static_cast<double>(count) - fit.inverse_root.topRows(count).squaredNorm(),
            .change = change,
            .spread = factor * fit.inverse_root};
  }

  /// Walks the amplitude downhill from `amplitude`, and leaves the best one there for the next shape.
  [[nodiscard]] Candidate with_best_amplitude(const Matrix& shape, double& amplitude) const {
    Candidate best = (*this)(amplitude * shape);
    for (const double factor : {2.0, 0.5}) {
      const double start = amplitude;
      while (amplitude * factor < 1e3 * size_ && amplitude * factor > 1e-5 * size_) {
        Candidate next = (*this)(amplitude * factor * shape);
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

  /// Polynomials, and Gaussian processes from the smoothest down to what the network can resolve.
  [[nodiscard]] std::vector<Candidate> family() const {
    const LawBasis& basis = iterate_.basis();
    std::vector<Candidate> candidates{(*this)(Matrix(basis.size(), 0))};
    double amplitude = size_;
    for (int degree = 3; degree <= 5; ++degree) {
      candidates.push_back(with_best_amplitude(basis.polynomials(degree).rightCols(degree - 2), amplitude));
    }
    for (const auto kind : {Smoothness::Family::gaussian, Smoothness::Family::matern_5_2}) {
      const double ratio = kind == Smoothness::Family::gaussian ? 1.35 : 2;
      const int count =
          static_cast<int>(std::log(static_cast<double>(basis.size()) / 1.5) / std::log(ratio)) + 1;
      amplitude = size_;
      for (int k = 0; k < count; ++k) {
        candidates.push_back(with_best_amplitude(basis.process({kind, std::pow(ratio, -k)}), amplitude));
      }
    }
    return candidates;
  }

  /// The weight of f''' under which the data decide as many coefficients, by bisection.
  [[nodiscard]] double equivalent_gamma(double degrees_of_freedom) const {
    const Matrix shape = size_ * third_derivative_shape(iterate_.basis());
    Interval exponent{-14, 8};
    for (int step = 0; step < 8; ++step) {
      const double middle = (exponent.lower + exponent.upper) / 2;
      const bool rougher = (*this)(std::pow(10, -middle / 2) * shape).degrees_of_freedom > degrees_of_freedom;
      (rougher ? exponent.lower : exponent.upper) = middle;
    }
    return std::pow(10, (exponent.lower + exponent.upper) / 2) / square(size_);
  }

  [[nodiscard]] double squared_distance(const Vector& change) const {
    return (matrix_ * change).squaredNorm();
  }

 private:
  const Iterate& iterate_;
  Matrix matrix_;
  Vector residual_;
  double size_;
};

}  // namespace

LawPrior first_prior(const LawBasis& basis, double size) {
  return prior_with(basis, size, size * basis.process({.length = 0.5}));
}

Posterior infer(const Iterate& iterate, const LinearModel& model, double variance, double size,
                const std::optional<double>& gamma) {
  const Evidence evidence(iterate, model, variance, size);
  const std::vector<Candidate> candidates =
      gamma ? std::vector{evidence(third_derivative_shape(iterate.basis()) / std::sqrt(*gamma))}
            : evidence.family();
  const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::deviance);

  Matrix covariance = Matrix::Zero(model.matrix.cols(), model.matrix.cols());
  double total = 0;
  for (const Candidate& candidate : candidates) {
    const double weight = std::exp((best.deviance - candidate.deviance) / 2);
    const Vector disagreement = candidate.change - best.change;
    covariance +=
        weight * (candidate.spread * candidate.spread.transpose() + disagreement * disagreement.transpose());
    total += weight;
  }
  return {.prior = best.prior,
          .gamma = gamma ? *gamma : evidence.equivalent_gamma(best.degrees_of_freedom),
          .degrees_of_freedom = best.degrees_of_freedom,
          .movement = evidence.squared_distance(best.change),
          .covariance = covariance / total};
}

}  // namespace pdeid
