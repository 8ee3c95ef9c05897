#include "solve/noise.hpp"

#include <array>
#include <ranges>
#include <utility>

#include "solve/counts.hpp"
#include "solve/residuals.hpp"
#include "solve/starts.hpp"

namespace pdeid {
namespace {

/// Beyond this many deviations, a residual's pull falls off.
constexpr double kOutlier = 3.5;
constexpr int kFewFrames = 8;
/// The weight of a first frame against later ones that lasting errors spoil.
constexpr double kFirstFrameWeight = 30;
/// Errors that grow are not quite alike from frame to frame.
constexpr double kLastingShare = 0.75;

/// Errors in deviations, with outliers cut back so that they do not hide a correlation.
Excerpt standardised(const Residuals& residuals, const Profile& profile) {
  Excerpt excerpt = residuals.errors;
  for (std::size_t part = 0; part < excerpt.parts.size(); ++part) {
    Values& errors = excerpt.parts[part].values;
    const Values& states = residuals.state.parts[part].values;
    for_each_index(std::ssize(errors), [&](Index k) {
      const double error = errors[k] / (residuals.deviation * profile(states[k]));
      errors[k] = std::isnan(error) ? error : std::clamp(error, -kOutlier, kOutlier);
    });
  }
  return excerpt;
}

/// A fit takes the smoothest part out of the noise, which lowers all the residuals' correlations alike. The
/// dip below zero that follows their fall shows by how much.
double dip_after_fall(const LagProducts& products) {
  int crossing = 1;
  while (crossing <= products.lags() && products.correlation(crossing) > 0) ++crossing;
  double sum = 0;
  double pairs = 0;
  for (int lag = crossing; lag <= std::min(2 * crossing + 1, products.lags()); ++lag) {
    sum += products.pairs(lag) * products.correlation(lag);
    pairs += products.pairs(lag);
  }
  return pairs > 0 ? std::clamp(-sum / pairs, 0.0, 0.5) : 0;
}

/// Along time, and along space unless a frame is a mere list.
bool has_neighbours(const Iterate& iterate, std::size_t experiment, int axis) {
  return axis == 0 || !has_listed_data(iterate.equation().problem().experiments[experiment]);
}

void measure_correlations(const Iterate& iterate, const std::vector<Excerpt>& errors, NoiseReport& report) {
  constexpr int kMostLags = 48;
  const auto measure = [&](int axis, int lags) {
    LagProducts products(lags);
    for (std::size_t m = 0; m < errors.size(); ++m) {
      if (has_neighbours(iterate, m, axis)) products.add(errors[m].along(axis), axis);
    }
    return products;
  };
  const int axes = 1 + iterate.op().grid().dimensions();
  report.least_correlation = 1;
  report.correlations.assign(axes, {1.0});
  report.neighbour_correlation.clear();
  report.hidden_variance = 0;
  bool stands_out = false;
  for (int axis = 0; axis < axes; ++axis) {
    const LagProducts nearest = measure(axis, 1);
    report.neighbour_correlation.push_back(nearest.correlation(1));
    if (nearest.pairs(1) > 0)
      report.least_correlation = std::min(report.least_correlation, nearest.correlation(1));
    stands_out = stands_out || (nearest.significance(1) > 3.5 && nearest.correlation(1) > 0.02);
  }
  for (int axis = 0; axis < axes && stands_out; ++axis) {
    const LagProducts products = measure(axis, kMostLags);
    const double dip = dip_after_fall(products);
    report.hidden_variance = std::max(report.hidden_variance, dip);
    Values& correlation = report.correlations[axis];
    for (int lag = 1; lag <= kMostLags && products.pairs(lag) > 0 && products.correlation(lag) + dip > 0.01;
         ++lag) {
      correlation.push_back(std::min((products.correlation(lag) + dip) / (1 + dip), correlation.back()));
    }
  }
}

/// The signs that tell an error of the model from correlated noise: it lasts, or it is concentrated.
bool unlike_noise(const std::vector<Residuals>& all, const std::vector<Profile>& profiles) {
  const int lag = std::clamp(all[0].errors.along(0).frames() / 5, 2, 1000);
  LagProducts products(lag);
  std::array<double, 3> moments{};
  for (const Residuals& one : all) {
    products.add(one.errors.along(0), 0);
    sample_errors(one, [&](double state, double error) {
      const double squared = square(error / (one.deviation * profiles[one.species](state)));
      moments = {moments[0] + 1, moments[1] + squared, moments[2] + square(squared)};
    });
  }
  // Gaussian noise has a kurtosis of three.
  return moments[2] * moments[0] > 4.5 * square(moments[1]) ||
         products.correlation(lag) > 0.25 * std::max(products.correlation(1), 0.1);
}

bool has_outliers(const std::vector<Residuals>& all, const std::vector<Profile>& profiles) {
  // A Gaussian puts 7e-6 of its samples beyond 4.5 deviations.
  double far = 0;
  double count = 0;
  for (const Residuals& one : all) {
    sample_errors(one, [&](double state, double error) {
      far += std::abs(error) > 4.5 * one.deviation * profiles[one.species](state) ? 1 : 0;
      ++count;
    });
  }
  return far >= 1 + 1e-4 * count;
}

/// Sets the weights and the noise level, and adds this experiment's sums to the report.
void reweigh(Iterate& iterate, int m, const Residuals& residuals, const Profile& profile, bool robust,
             double kept, NoiseReport& report) {
  enum Sum : int { kSquares, kRawSquares, kInliers, kOutliers, kChange, kSums };
  Samples& samples = iterate.samples[m];
  if ((robust || report.lasting || report.model == NoiseModel::growing) && samples.weights.empty())
    samples.weights = make_values(samples.data.size(), 1);
  const Index favoured = report.lasting ? samples.data.frame_size() : 0;
  const auto weigh = [&](Index i, double state, auto& sums) {
    if (std::isnan(samples.data.values[i])) return;
    const double relative = profile(state);
    const double raw = error_of(samples, i, state);
    const double error = raw / relative;
    const double trust = robust ? std::min(square(square(kOutlier * residuals.deviation / error)), 1.0) : 1;
    if (!samples.weights.empty()) {
      const double weight =
          samples.given_weight(i) * trust / square(relative) * (i < favoured ? kFirstFrameWeight : 1);
      const double before = std::exchange(samples.weights[i], weight);
      sums[kChange] += square(2 * (weight - before) / (weight + before + 1e-300));
    }
    sums[kOutliers] += trust < 0.5 ? 1 : 0;
    if (i < favoured || trust < 0.5 || (residuals.skips_plateaus && samples.on_plateau(i))) return;
    sums[kSquares] += square(error);
    sums[kRawSquares] += square(raw);
    ++sums[kInliers];
  };
  std::array<double, kSums> totals{};
  const Lattice& lattice = residuals.lattices.front();
  // Only weights to set, or an excerpt that found few samples, call for every frame.
  if (lattice.whole() || (samples.weights.empty() && residuals.judged > kEnoughSamples / 8)) {
    const Values& states = residuals.state.along(0).values;
    totals =
        sum_over<kSums>(std::ssize(states), [&](Index k, auto& sums) { weigh(lattice[k], states[k], sums); });
  } else {
    const Index size = samples.data.frame_size();
    Values states(samples.data.frames_in_batch() * size);
    for (Index first = 0; first < samples.data.size(); first += std::ssize(states)) {
      states.resize(std::min(std::ssize(states), samples.data.size() - first));
      iterate.read_frames(iterate.unknowns(), m, first / size, states);
      const auto batch = sum_over<kSums>(std::ssize(states),
                                         [&](Index k, auto& sums) { weigh(first + k, states[k], sums); });
      std::ranges::transform(totals, batch, totals.begin(), std::plus());
    }
  }
  if (totals[kChange] > 0) samples.sum_weights();
  report.change += totals[kChange];
  report.outlier_share += totals[kOutliers];
  const double inliers = std::max(totals[kInliers], 1.0);
  const double misfit = std::sqrt(totals[kRawSquares] / inliers / kept);
  const auto count = static_cast<double>(samples.count);
  report.misfit += count * square(misfit);
  report.excess += count * square(samples.given_noise.value_or(samples.roughness));
  samples.set_noise(std::max(std::sqrt(totals[kSquares] / inliers / kept), 1e-7));
}

/// `add(products, axis)` adds the patterns. Without any, all samples count alike.
template <class Add>
double inflation_of(const NoiseReport& report, bool has_patterns, Add add) {
  double product = 1 + report.hidden_variance;
  for (int axis = 0; axis < std::ssize(report.correlations); ++axis) {
    const Values& correlation = report.correlations[axis];
    LagProducts products(static_cast<int>(correlation.size()) - 1);
    if (products.lags() > 0) add(products, axis);
    double sum = 1;
    for (int lag = 1; lag <= products.lags(); ++lag)
      sum += 2 * correlation[lag] * (has_patterns ? products.overlap(lag) : 1);
    product *= std::max(sum, axis == 0 ? report.lasting_frames : 1.0);
  }
  return product;
}

}  // namespace

bool NoiseReport::correlated() const {
  return std::ranges::any_of(correlations, [](const Values& correlation) { return correlation.size() > 1; });
}

double NoiseReport::inflation() const {
  return inflation_of(*this, false, [](LagProducts& /*products*/, int /*axis*/) {});
}

double NoiseReport::inflation(const Iterate& iterate, const Reals& vector, bool changes) const {
  std::vector<Excerpt> patterns(correlated() ? iterate.samples.size() : 0);
  for (int m = 0; m < std::ssize(patterns); ++m) {
    for (const Lattice& lattice : lattices_of(iterate, m)) {
      Movie part = iterate.frames(vector, m, lattice);
      patterns[m].parts.push_back(changes ? deviations(std::move(part), true) : std::move(part));
    }
  }
  return inflation_of(*this, true, [&](LagProducts& products, int axis) {
    for (std::size_t m = 0; m < patterns.size(); ++m) {
      if (has_neighbours(iterate, m, axis)) products.add(patterns[m].along(axis), axis);
    }
  });
}

NoiseReport learn_noise(Iterate& iterate, NoiseModel model, double degrees_of_freedom, bool lasting) {
  weigh_counts(iterate);
  // The variance of counts is known, and what looks like an outlier among low ones is none.
  if (std::ranges::any_of(iterate.samples, [](const Samples& one) { return one.exposures.has_value(); }))
    model = NoiseModel::constant;
  std::vector<Residuals> all;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) all.push_back(residuals_of(iterate, m, lasting));
  int most_frames = 0;
  for (const Samples& one : iterate.samples) most_frames = std::max(most_frames, one.data.frames());
  NoiseReport report{.excess = 0,
                     .lasting = lasting,
                     .lasting_frames = lasting ? std::max(kLastingShare * (most_frames - 1), 1.0) : 1};
  std::vector<Profile> profiles(iterate.equation().species());
  const auto correlate = [&] {
    std::vector<Excerpt> errors;
    for (const Residuals& one : all) errors.push_back(standardised(one, profiles[one.species]));
    measure_correlations(iterate, errors, report);
  };
  correlate();

  // Residuals that are smooth along every axis are the model's error, and discounting the largest would hide
  // it.
  const bool automatic = model == NoiseModel::automatic && report.least_correlation < 0.5;
  if (automatic || model == NoiseModel::growing || model == NoiseModel::robust) {
    for (int s = 0; s < std::ssize(profiles); ++s) {
      const Profile fitted(all, s);
      if (model != NoiseModel::growing && !fitted.stands_out(report.inflation())) continue;
      report.model = NoiseModel::growing;
      profiles[s] = fitted;
    }
    if (report.model == NoiseModel::growing) correlate();
  }
  const bool robust = model == NoiseModel::robust || (automatic && has_outliers(all, profiles));

  const auto count = static_cast<double>(sample_count(iterate.samples));
  // The initial states take most of those, from frames that lasting errors leave out of the estimate.
  const double kept = lasting ? 1 : std::max(1 - degrees_of_freedom / count, 0.2);
  for (int m = 0; m < std::ssize(all); ++m) {
    if (iterate.samples[m].count > 0)
      reweigh(iterate, m, all[m], profiles[all[m].species], robust, kept, report);
  }
  balance_noise(iterate.samples, kWidestNoiseRatio);
  if (report.change > 0) upload_weights(iterate.samples, iterate.op());
  report.excess = std::sqrt(report.misfit / std::max(report.excess, 1e-300));
  report.misfit = std::sqrt(report.misfit / count);
  report.outlier_share /= count;
  report.change = std::sqrt(report.change / count);
  if (robust) report.model = NoiseModel::robust;
  const bool smooth = report.least_correlation > 0.2 && report.excess > 1.15;
  const bool given = std::ranges::all_of(
      iterate.samples, [](const Samples& one) { return one.given_noise || one.count == 0; });
  const bool rigid = has_rigid_law(iterate.equation().problem().model);
  report.model_error =
      report.misfit > kNegligibleMisfit && smooth && (given || rigid || unlike_noise(all, profiles));
  const bool smooth_in_space = std::ranges::all_of(report.neighbour_correlation | std::views::drop(1),
                                                   [](double c) { return c > 0.2; });
  if (!lasting && most_frames <= kFewFrames && smooth_in_space && report.excess > 1.15 &&
      report.misfit > kNegligibleMisfit && !iterate.samples.front().exposures) {
    return learn_noise(iterate, model, degrees_of_freedom, true);
  }
  return report;
}

}  // namespace pdeid
