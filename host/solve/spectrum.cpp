#include "solve/spectrum.hpp"

#include <algorithm>
#include <utility>

#include "model/dense.hpp"

namespace pdeid {
namespace {

/// The bands that hold modes, as arrays, since a search fits hundreds of spectra to them.
struct HeardBands {
  explicit HeardBands(const std::vector<Band>& bands) {
    Values columns;
    for (int b = 0; b < std::ssize(bands); ++b) {
      if (bands[b].count > 0)
        columns.insert(columns.end(),
                       {band_centre(b), bands[b].count, bands[b].sum_of_squares, bands[b].noise});
    }
    const Matrix table = to_vector(columns).reshaped(4, std::ssize(columns) / 4).transpose();
    eigenvalues = table.col(0);
    counts = table.col(1);
    squares = table.col(2);
    noises = table.col(3);
  }

  Eigen::ArrayXd eigenvalues;
  Eigen::ArrayXd counts;
  Eigen::ArrayXd squares;
  Eigen::ArrayXd noises;
};

/// Scoring steps for the amplitude and the noise's factor. Returns twice the negative log-likelihood.
double fit_amplitude(const HeardBands& bands, Roughness& roughness) {
  constexpr double kNoiseLeeway = 4;
  constexpr double kSettled = 1e-3;
  roughness.amplitude = 1;
  const Eigen::ArrayXd shape =
      bands.eigenvalues.unaryExpr([&](double eigenvalue) { return roughness.variance(eigenvalue); });
  double amplitude = (bands.squares / bands.counts).maxCoeff();
  double factor = 1;
  Eigen::ArrayXd inverses(shape.size());
  Eigen::ArrayXd ratios(shape.size());
  for (int step = 0; step < 30; ++step) {
    inverses = (amplitude * shape + factor * bands.noises).inverse();
    ratios = bands.squares * inverses;
    const auto score = [&](double size, const Eigen::ArrayXd& part, double prior) {
      return (size * (part * inverses * ratios).sum() + prior) /
             (size * (part * inverses * bands.counts).sum() + prior);
    };
    const double growth = score(amplitude, shape, 1e-9);
    const double next = std::clamp(factor * score(factor, bands.noises, 1), 1 / kNoiseLeeway, kNoiseLeeway);
    amplitude *= growth;
    if (std::abs(growth - 1) + std::abs(next / std::exchange(factor, next) - 1) < kSettled) break;
  }
  roughness.amplitude = amplitude;
  return (ratios - bands.counts * inverses.log()).sum();
}

}  // namespace

Roughness with_likeliest_amplitude(Roughness roughness, const std::vector<Band>& bands) {
  fit_amplitude(HeardBands(bands), roughness);
  return roughness;
}

Roughness likeliest_roughness(const std::vector<Band>& bands) {
  const HeardBands heard(bands);
  Roughness best;
  double least = std::numeric_limits<double>::infinity();
  for (const double power : {1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 12.0}) {
    for (int band = 12; band < std::ssize(bands) + 12; band += 2) {
      Roughness candidate{.knee = band_centre(band), .power = power};
      const double deviance = fit_amplitude(heard, candidate);
      if (deviance < least) {
        least = deviance;
        best = candidate;
      }
    }
  }
  return best;
}

}  // namespace pdeid
