#include "solve/posterior.hpp"
#include "solve/knob.hpp"

namespace pdeid {

Information::Information(const Iterate& iterate, const LawPrior& prior, const Matrix& curvature) : iterate_(iterate) {
  for (Index d = 0; d < std::ssize(iterate.diffusion); ++d) {
    if (iterate.equation().diffusions()[d].unknown) diffusions_.push_back(d);
  }
  const Spectrum spectrum = symmetric_spectrum(prior.factor.transpose() * curvature * prior.factor);
  const Index rank = (spectrum.values.array() > 1e-14 * spectrum.values(0)).count();
  changes_ = prior.factor * spectrum.vectors.leftCols(rank) * spectrum.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  amounts_ = changes_.transpose() * curvature;
}

void Information::add(NormalEquations& equations, const NoiseReport& noise, const Vector& law,
                      const Vector& diffusion, double prior) {
  sketches_.push_back(equations.follow(law, diffusion, prior));
  std::vector<Movie> patterns;
  for (int m = 0; m < iterate_.equation().trial_count() && noise.correlated(); ++m) {
    patterns.push_back(iterate_.frames(equations.step().fields, m));
  }
  inflations_.push_back(noise.inflation(patterns));

  // The fields only speed the solves up, so they may take a small part of the memory.
  const Reals& followed = equations.step().fields;
  const auto bytes = followed.size() * static_cast<Index>(iterate_.backend().real_bytes());
  keeps_fields_ = keeps_fields_ && std::ssize(sketches_) * bytes < iterate_.backend().free_bytes() / 8;
  if (keeps_fields_) fields_.emplace_back(iterate_.op().make_vector()).copy_from(followed);
}

/// The share of its curvature that a change keeps once the state has followed, judged by the last two.
double Information::softening() const {
  double largest = 0;
  for (Index j = std::max<Index>(measured() - 2, 0); j < measured(); ++j) {
    largest = std::max(largest, sketches_[unknown_diffusions() + j].squaredNorm());
  }
  return measured() < 2 ? 1 : largest;
}

bool Information::measure(NormalEquations& equations, const NoiseReport& noise, const Matrix& prior_factor,
                          double variance) {
  const std::size_t before = sketches_.size();
  const Vector no_diffusion = Vector::Zero(std::ssize(iterate_.diffusion));
  for (Index j = std::ssize(sketches_); j < unknown_diffusions(); ++j) {
    add(equations, noise, Vector::Zero(changes_.rows()), Vector::Unit(no_diffusion.size(), diffusions_[j]),
        0.01 * variance / square(iterate_.diffusion[diffusions_[j]]));
  }
  const Vector spreads = (amounts_ * prior_factor).rowwise().squaredNorm();
  // A few at a time, since what they show usually makes the prior smoother and the rest needless.
  const Index most = std::min(std::max<Index>(measured() * 3 / 2, 7), changes_.cols());
  while (measured() < most) {
    const double prior = variance / spreads.tail(changes_.cols() - measured()).maxCoeff();
    if (measured() >= 4 && softening() < knob("ENOUGH",0.3) * prior) break;
    add(equations, noise, changes_.col(measured()), no_diffusion, prior);
  }
  return sketches_.size() > before;
}

double Information::inflation() const {
  // That of the changes in which prior and data compete.
  const Index count = std::min<Index>(measured(), 4);
  return std::exp(to_vector(inflations_).tail(count).array().log().mean());
}

/// A row for each change, measured or not.
Matrix Information::all_amounts() const {
  const Index law_size = changes_.rows();
  Matrix amounts = Matrix::Zero(unknown_diffusions() + changes_.cols(), law_size + std::ssize(iterate_.diffusion));
  for (Index j = 0; j < unknown_diffusions(); ++j) amounts(j, law_size + diffusions_[j]) = 1;
  amounts.bottomLeftCorner(changes_.cols(), law_size) = amounts_;
  return amounts;
}

/// From the first sketches, each times its scale, and a common value for the other changes.
Matrix Information::curvature(const Vector& scales, double unmeasured) const {
  const Matrix amounts = all_amounts();
  Matrix gram = unmeasured * Matrix::Identity(amounts.rows(), amounts.rows());
  for (Index j = 0; j < scales.size(); ++j) {
    for (Index i = 0; i <= j; ++i) gram(i, j) = gram(j, i) = scales(i) * scales(j) * sketches_[i].dot(sketches_[j]);
  }
  return amounts.transpose() * gram * amounts;
}

Matrix Information::matrix() const {
  return curvature((inflation() / to_vector(inflations_).array()).sqrt(), 1.5 * softening());
}

Valleys Information::valleys() const {
  const Index count = std::ssize(fields_);
  if (count < unknown_diffusions() + 1) return {};
  return {.fields = fields_, .amounts = all_amounts().topRows(count), .curvature = curvature(Vector::Ones(count), 1)};
}

namespace {

/// Low polynomials are all but free under every prior.
Matrix free_part(const LawBasis& basis, double size, int degree) {
  const Matrix polynomials = basis.polynomials(degree);
  return square(knob("FREE",3) * size) * polynomials * polynomials.transpose();
}

/// A Gaussian whose rough part has this mean square third derivative as its energy.
Matrix third_derivative_covariance(const LawBasis& basis) {
  const Vector& nodes = basis.nodes();
  const double spacing = nodes(1) - nodes(0);
  Matrix ramps(nodes.size(), nodes.size());
  for (Index j = 0; j < nodes.size(); ++j) ramps.col(j) = (nodes.array() - nodes(j)).max(0).square() / 2;
  const Matrix projected = basis.project(ramps);
  return spacing * projected * projected.transpose();
}

/// The linearised problem, in units of the noise, with the diffusions eliminated.
class Evidence {
 public:
  Evidence(const Iterate& iterate, const Matrix& information, const Vector& gradient, double variance)
      : law_(iterate.law) {
    const Index size = law_.size();
    const Index diffusions = information.rows() - size;
    Matrix own = information.bottomRightCorner(diffusions, diffusions) / variance;
    // A faint prior keeps a diffusion that the data say nothing of from having an infinite variance.
    for (Index d = 0; d < diffusions; ++d) own(d, d) += 1e-4 / square(1 + iterate.diffusion[d]);
    diffusion_covariance_ = solve_symmetric(own, Matrix::Identity(diffusions, diffusions));
    response_ = -diffusion_covariance_ * information.bottomLeftCorner(diffusions, size) / variance;
    curvature_ = (information.topLeftCorner(size, size) + information.topRightCorner(size, diffusions) * response_) / variance;
    gradient_ = (gradient.head(size) + response_.transpose() * gradient.tail(diffusions)) / variance;
  }

  struct Fit {
    /// Twice the negative logarithm of the evidence, up to a constant.
    double deviance = 0;
    double degrees_of_freedom = 0;
    double movement = 0;
    Vector change;
    Matrix covariance;
  };

  [[nodiscard]] Fit fit(const LawPrior& prior) const {
    const Spectrum spectrum = symmetric_spectrum(prior.factor.transpose() * curvature_ * prior.factor);
    const Matrix factor = prior.factor * spectrum.vectors;
    const Eigen::ArrayXd precisions = 1 + spectrum.values.array().max(0);
    const Vector whitened =
        (factor.transpose() * (curvature_ * (law_ - prior.mean) - gradient_)).array() / precisions;
    const Vector change = prior.mean + factor * whitened - law_;
    return {.deviance = change.dot(curvature_ * change + 2 * gradient_) + whitened.squaredNorm() + precisions.log().sum(),
            .degrees_of_freedom = (1 - precisions.inverse()).sum(),
            .movement = change.dot(curvature_ * change),
            .change = change,
            .covariance = factor * precisions.inverse().matrix().asDiagonal() * factor.transpose()};
  }

  /// Adds the diffusions, which follow the law.
  [[nodiscard]] Matrix joint(const Matrix& law_covariance) const {
    Matrix map(law_.size() + response_.rows(), law_.size());
    map << Matrix::Identity(law_.size(), law_.size()), response_;
    Matrix covariance = map * law_covariance * map.transpose();
    covariance.bottomRightCorner(response_.rows(), response_.rows()) += diffusion_covariance_;
    return covariance;
  }

 private:
  Vector law_;
  Matrix curvature_;
  Vector gradient_;
  Matrix response_;
  Matrix diffusion_covariance_;
};

struct Candidate {
  LawPrior prior;
  Evidence::Fit fit;
};

/// Walks the amplitude downhill from `amplitude`, and leaves the best one there for the next shape.
Candidate best_amplitude(const LawBasis& basis, const Evidence& evidence, const Matrix& free, const Matrix& shape,
                         double size, double& amplitude) {
  const auto attempt = [&](double at) {
    LawPrior prior = basis.pinned(free + square(at) * shape);
    Evidence::Fit fit = evidence.fit(prior);
    return Candidate{std::move(prior), std::move(fit)};
  };
  Candidate best = attempt(amplitude);
  for (const double factor : {2.0, 0.5}) {
    bool moved = false;
    while (amplitude * factor < 1e3 * size && amplitude * factor > 1e-4 * size) {
      Candidate next = attempt(amplitude * factor);
      if (!(next.fit.deviance < best.fit.deviance - 0.05)) break;
      best = std::move(next);
      amplitude *= factor;
      moved = true;
    }
    if (moved) break;
  }
  return best;
}

/// The weight of f''' under which the data decide as many coefficients, by bisection.
double equivalent_gamma(const LawBasis& basis, const Evidence& evidence, double size, double degrees_of_freedom) {
  const Matrix free = free_part(basis, size, 2);
  const Matrix shape = third_derivative_covariance(basis) * square(size);
  Interval exponent{-14, 6};
  for (int step = 0; step < 8; ++step) {
    const double middle = (exponent.lower + exponent.upper) / 2;
    const bool rougher = evidence.fit(basis.pinned(free + std::pow(10, -middle) * shape)).degrees_of_freedom > degrees_of_freedom;
    (rougher ? exponent.lower : exponent.upper) = middle;
  }
  return std::pow(10, (exponent.lower + exponent.upper) / 2) / square(size);
}

}  // namespace

LawPrior first_prior(const LawBasis& basis, double size) {
  return basis.pinned(free_part(basis, size, 2) + square(knob("AMP0",1)*size) * basis.covariance({.length = knob("LEN0",0.5)}));
}

Posterior infer(const Iterate& iterate, const Matrix& information, const Vector& gradient, double variance,
                double size, const std::optional<double>& gamma) {
  const LawBasis& basis = iterate.basis();
  const Evidence evidence(iterate, information, gradient, variance);
  std::vector<Candidate> candidates;
  if (gamma) {
    const LawPrior prior = basis.pinned(free_part(basis, size, 2) + third_derivative_covariance(basis) / *gamma);
    candidates.push_back({prior, evidence.fit(prior)});
  } else {
    const Matrix free = free_part(basis, size, (int)knob("DEG",2));
    double coefficient = size;
    for (const int degree : {3, 4, 5}) {
      const Matrix higher = basis.polynomials(degree).rightCols(degree - 2);
      if (knob("POLY",1)>0) candidates.push_back(best_amplitude(basis, evidence, free, higher * higher.transpose(), size, coefficient));
      if (knob("TRACE",0)>1) TRACE("    poly %d amp %.3g dev %.2f dof %.2f\n",degree,coefficient/size,candidates.back().fit.deviance,candidates.back().fit.degrees_of_freedom);
    }
    for (const auto family : {Smoothness::Family::gaussian, Smoothness::Family::matern_5_2}) {
      double amplitude = size;
      const double shortest = 1.5 / static_cast<double>(basis.size());
      for (double length = knob("LMAX",1.0); length > shortest; length /= family == Smoothness::Family::gaussian ? 1.35 : 2) {
        candidates.push_back(best_amplitude(basis, evidence, free, basis.covariance({family, length}), size, amplitude));
        if (knob("TRACE",0)>1) TRACE("    fam %d len %.3f amp %.3g dev %.2f dof %.2f\n",(int)family,length,amplitude/size,candidates.back().fit.deviance,candidates.back().fit.degrees_of_freedom);
      }
    }
  }
  const Candidate& best = *std::ranges::min_element(candidates, {}, [](const Candidate& one) { return one.fit.deviance; });

  Matrix covariance = Matrix::Zero(basis.size(), basis.size());
  double total = 0;
  for (const Candidate& candidate : candidates) {
    const double weight = std::exp((best.fit.deviance - candidate.fit.deviance) / 2);
    const Vector disagreement = candidate.fit.change - best.fit.change;
    covariance += weight * (candidate.fit.covariance + disagreement * disagreement.transpose());
    total += weight;
  }
  return {.prior = best.prior,
          .gamma = gamma ? *gamma : equivalent_gamma(basis, evidence, size, best.fit.degrees_of_freedom),
          .degrees_of_freedom = best.fit.degrees_of_freedom,
          .movement = best.fit.movement,
          .covariance = evidence.joint(covariance / total)};
}

}  // namespace pdeid
