#include "solve/residuals.hpp"

#include <tuple>

namespace pdeid {
namespace {

constexpr Index kFewestSamples = 50;

bool can_skip_plateaus(const Samples& samples) {
  Index others = 0;
  for (Index i = 0; i < samples.data.size() && others < kFewestSamples; ++i)
    others += std::isnan(samples.data.values[i]) || samples.on_plateau(i) ? 0 : 1;
  return others == kFewestSamples || (samples.roughness == 0 && samples.least_noise > samples.noise);
}

struct Ranked {
  double state = 0;
  /// Breaks ties. On a plateau, breaking them by the error would sort the errors into the bins.
  Index order = 0;
  double squared_error = 0;
};

/// Sorts only so far that the items at the cuts between `first` and `last`, of `parts` equal parts, are in
/// their places.
void place_cuts(std::vector<Ranked>& items, Index parts, Index first, Index last) {
  if (last - first < 2) return;
  const auto cut = [&](Index part) { return items.begin() + std::ssize(items) * part / parts; };
  const Index middle = (first + last) / 2;
  std::nth_element(cut(first) + (first > 0 ? 1 : 0), cut(middle), cut(last),
                   [](const Ranked& a, const Ranked& b) {
                     return std::tie(a.state, a.order) < std::tie(b.state, b.order);
                   });
  place_cuts(items, parts, first, middle);
  place_cuts(items, parts, middle, last);
}

}  // namespace

std::vector<Lattice> lattices_of(const Iterate& iterate, int m) {
  return iterate.samples[m].lattices(static_cast<double>(iterate.samples[m].count) /
                                     static_cast<double>(sample_count(iterate.samples)));
}

Residuals residuals_of(const Iterate& iterate, int m, bool lasting) {
  const Samples& samples = iterate.samples[m];
  Residuals residuals{.species = m % iterate.equation().species(),
                      .lattices = lattices_of(iterate, m),
                      .skips_plateaus = can_skip_plateaus(samples)};
  for (const Lattice& lattice : residuals.lattices) {
    const Movie& state = residuals.state.parts.emplace_back(iterate.frames(iterate.unknowns(), m, lattice));
    Movie& errors = residuals.errors.parts.emplace_back(make_movie(state.shape));
    for_each_index(state.size(), [&](Index k) {
      const bool skipped = residuals.skips_plateaus && samples.on_plateau(lattice[k]);
      errors.values[k] = skipped ? kMissing : error_of(samples, lattice[k], state.values[k]);
    });
  }
  if (lasting || samples.frame_weights.front() < 0.8 * samples.total_weight())
    residuals.first_judged = residuals.errors.along(0).frame_size();
  Values squares;
  sample_errors(residuals, [&](double /*state*/, double error) { squares.push_back(square(error)); });
  residuals.judged = std::ssize(squares);
  residuals.deviation = squares.empty() ? std::sqrt(samples.variance())
                                        : std::max(trimmed_deviation(std::move(squares)), 1e-12);
  return residuals;
}

Profile::Profile(const std::vector<Residuals>& all, int species) {
  constexpr Index kFewestInBin = 100;
  constexpr Index kMostBins = 12;
  std::vector<Ranked> items;
  for (const Residuals& one : all) {
    if (one.species != species) continue;
    sample_errors(one, [&](double state, double error) {
      items.push_back({state, std::ssize(items), square(error / one.deviation)});
    });
  }
  const Index count = std::ssize(items);
  const Index bins = std::min(count / kFewestInBin, kMostBins);
  place_cuts(items, 2 * bins, 0, 2 * bins);
  for (Index bin = 0; bin < bins; ++bin) {
    Values squares;
    for (Index i = count * bin / bins; i < count * (bin + 1) / bins; ++i)
      squares.push_back(items[i].squared_error);
    states_.push_back(items[count * (2 * bin + 1) / (2 * bins)].state + 1e-12 * static_cast<double>(bin));
    deviations_.push_back(std::max(trimmed_deviation(std::move(squares)), kLeast));
  }
  // The logarithm of a trimmed deviation of n values has a variance of about 0.7 / n.
  if (bins > 0) scatter_ = 0.7 * static_cast<double>(bins) / static_cast<double>(count);
}

}  // namespace pdeid
