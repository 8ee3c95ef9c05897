#include "solve/noise.hpp"

#include <array>

namespace pdeid {
namespace {

/// Beyond this many deviations, a residual's pull falls off.
constexpr double kOutlier = 3.5;
constexpr Index kFewestSamples = 50;
constexpr Index kEnoughSamples = 1 << 19;

/// One experiment's state, and its errors times the root of their given weights. Plateaus have none.
struct Residuals {
  Movie state;
  Movie errors;
  double deviation = 0;
  Index first_judged = 0;
};

/// The first frame is left out where it can be, since an unknown initial state fits much of its noise.
template <class Visit>
void sample_errors(const Residuals& residuals, Visit visit) {
  const Index skip = (residuals.errors.size() / kEnoughSamples) | 1;
  for (Index i = residuals.first_judged; i < residuals.errors.size(); i += skip) {
    if (!std::isnan(residuals.errors.values[i])) visit(i);
  }
}

Residuals residuals_of(const Iterate& iterate, int m) {
  const Samples& samples = iterate.samples[m];
  Residuals residuals{.state = iterate.frames(iterate.unknowns(), m), .errors = samples.data};
  Index on_plateaus = 0;
  for (Index i = 0; i < samples.data.size(); ++i) on_plateaus += samples.on_plateau(i) ? 1 : 0;
  const bool skips_plateaus = samples.count - on_plateaus >= kFewestSamples ||
                              (samples.roughness == 0 && samples.least_noise > samples.noise);
  for (Index i = 0; i < samples.data.size(); ++i) {
    const double error =
        (samples.data.values[i] - residuals.state.values[i]) * std::sqrt(samples.given_weight(i));
    residuals.errors.values[i] = skips_plateaus && samples.on_plateau(i) ? kMissing : error;
  }
  if (samples.frame_weights.front() < 0.8 * samples.total_weight())
    residuals.first_judged = samples.data.frame_size();
  Values squares;
  sample_errors(residuals, [&](Index i) { squares.push_back(square(residuals.errors.values[i])); });
  residuals.deviation = squares.empty() ? std::sqrt(samples.variance())
                                        : std::max(trimmed_deviation(std::move(squares)), 1e-12);
  return residuals;
}

/// The noise's deviation, relative to its experiment's, as a broken line over the state.
class Profile {
 public:
  Profile() = default;
  explicit Profile(const std::vector<Residuals>& all) {
    constexpr Index kFewestInBin = 100;
    constexpr Index kMostBins = 12;
    std::vector<std::pair<double, double>> pairs;
    for (const Residuals& one : all) {
      sample_errors(one, [&](Index i) {
        pairs.emplace_back(one.state.values[i], square(one.errors.values[i] / one.deviation));
      });
    }
    // By the state alone: on a plateau, ties broken by the error would sort the errors into the bins.
    std::ranges::stable_sort(pairs, {}, &std::pair<double, double>::first);
    const Index count = std::ssize(pairs);
    const Index bins = std::min(count / kFewestInBin, kMostBins);
    for (Index bin = 0; bin < bins; ++bin) {
      Values squares;
      for (Index i = count * bin / bins; i < count * (bin + 1) / bins; ++i)
        squares.push_back(pairs[i].second);
      states_.push_back(pairs[count * (2 * bin + 1) / (2 * bins)].first + 1e-12 * static_cast<double>(bin));
      deviations_.push_back(std::max(trimmed_deviation(std::move(squares)), kLeast));
    }
    // The logarithm of a trimmed deviation of n values has a variance of about 0.7 / n.
    if (bins > 0) scatter_ = 0.7 * static_cast<double>(bins) / static_cast<double>(count);
  }

  /// Whether the bins differ by more than chance, and by enough to matter. Correlated samples are worth
  /// `inflation` times fewer.
  [[nodiscard]] bool stands_out(double inflation) const {
    if (deviations_.size() < 2) return false;
    const Eigen::ArrayXd logarithms = to_vector(deviations_).array().log();
    return (logarithms - logarithms.mean()).square().mean() > std::max(5 * scatter_ * inflation, square(0.1));
  }

  double operator()(double state) const {
    if (deviations_.size() < 2) return 1;
    const auto [bin, share] = bracket(states_, state);
    return std::lerp(deviations_[bin], deviations_[bin + 1], std::clamp(share, 0.0, 1.0));
  }

 private:
  /// No sample may count for more than a hundred.
  static constexpr double kLeast = 0.1;
  Values states_;
  Values deviations_;
  double scatter_ = 0;
};

/// Errors in deviations, with outliers cut back so that they do not hide a correlation.
Movie standardised(const Residuals& residuals, const Profile& profile) {
  Movie movie = residuals.errors;
  for (Index i = 0; i < movie.size(); ++i) {
    const double error = movie.values[i] / (residuals.deviation * profile(residuals.state.values[i]));
    movie.values[i] = std::isnan(error) ? error : std::clamp(error, -kOutlier, kOutlier);
  }
  return movie;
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

void measure_correlations(const std::vector<Movie>& errors, NoiseReport& report) {
  constexpr int kMostLags = 48;
  const auto measure = [&](int axis, int lags) {
    LagProducts products(lags);
    for (const Movie& movie : errors) products.add(movie, axis);
    return products;
  };
  report.correlations.assign(errors[0].axes(), {1.0});
  report.neighbour_correlation.clear();
  report.hidden_variance = 0;
  bool stands_out = false;
  for (int axis = 0; axis < errors[0].axes(); ++axis) {
    const LagProducts nearest = measure(axis, 1);
    report.neighbour_correlation.push_back(nearest.correlation(1));
    stands_out = stands_out || (nearest.significance(1) > 3.5 && nearest.correlation(1) > 0.02);
  }
  for (int axis = 0; axis < errors[0].axes() && stands_out; ++axis) {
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
bool unlike_noise(const std::vector<Residuals>& all, const Profile& profile) {
  const int lag = std::clamp(all[0].errors.frames() / 5, 2, 1000);
  LagProducts products(lag);
  std::array<double, 3> moments{};
  for (const Residuals& one : all) {
    products.add(one.errors, 0);
    sample_errors(one, [&](Index i) {
      const double squared = square(one.errors.values[i] / (one.deviation * profile(one.state.values[i])));
      moments = {moments[0] + 1, moments[1] + squared, moments[2] + square(squared)};
    });
  }
  // Gaussian noise has a kurtosis of three.
  return moments[2] * moments[0] > 4.5 * square(moments[1]) ||
         products.correlation(lag) > 0.25 * std::max(products.correlation(1), 0.1);
}

bool has_outliers(const std::vector<Residuals>& all, const Profile& profile) {
  // A Gaussian puts 7e-6 of its samples beyond 4.5 deviations.
  double far = 0;
  double count = 0;
  for (const Residuals& one : all) {
    sample_errors(one, [&](Index i) {
      far += std::abs(one.errors.values[i]) > 4.5 * one.deviation * profile(one.state.values[i]) ? 1 : 0;
      ++count;
    });
  }
  return far >= 1 + 1e-4 * count;
}

/// Sets the weights and the noise level, and adds this experiment's sums to the report.
void reweigh(const Residuals& residuals, const Profile& profile, bool robust, double kept, Samples& samples,
             NoiseReport& report) {
  const Values old = samples.weights;
  const bool adapts = robust || report.model == NoiseModel::growing;
  if (adapts || !old.empty()) samples.weights.assign(samples.data.size(), 1.0);
  double squares = 0;
  double raw_squares = 0;
  double inliers = 0;
  for (Index i = 0; i < samples.data.size(); ++i) {
    if (std::isnan(samples.data.values[i])) continue;
    const double relative = profile(residuals.state.values[i]);
    const double error =
        (samples.data.values[i] - residuals.state.values[i]) * std::sqrt(samples.given_weight(i)) / relative;
    const double trust = robust ? std::min(square(square(kOutlier * residuals.deviation / error)), 1.0) : 1;
    if (!samples.weights.empty()) samples.weights[i] = samples.given_weight(i) * trust / square(relative);
    const double before = old.empty() ? 1 : old[i];
    report.change += square(2 * (samples.weight(i) - before) / (samples.weight(i) + before + 1e-300));
    report.outlier_share += trust < 0.5 ? 1 : 0;
    if (trust < 0.5 || std::isnan(residuals.errors.values[i])) continue;
    squares += square(error);
    raw_squares += square(residuals.errors.values[i]);
    ++inliers;
  }
  samples.sum_weights();
  inliers = std::max(inliers, 1.0);
  const double misfit = std::sqrt(raw_squares / inliers / kept);
  const auto count = static_cast<double>(samples.count);
  report.misfit += count * square(misfit);
  report.excess += count * square(samples.given_noise.value_or(samples.roughness));
  samples.set_noise(std::max(std::sqrt(squares / inliers / kept), 1e-7));
}

}  // namespace

bool NoiseReport::correlated() const {
  return std::ranges::any_of(correlations, [](const Values& correlation) { return correlation.size() > 1; });
}

double NoiseReport::inflation(const std::vector<Movie>& patterns) const {
  double product = 1 + hidden_variance;
  for (int axis = 0; axis < std::ssize(correlations); ++axis) {
    LagProducts products(static_cast<int>(correlations[axis].size()) - 1);
    if (products.lags() == 0) continue;
    for (const Movie& pattern : patterns) products.add(pattern, axis);
    double sum = 1;
    for (int lag = 1; lag <= products.lags(); ++lag) {
      sum += 2 * correlations[axis][lag] * (patterns.empty() ? 1 : products.overlap(lag));
    }
    product *= std::max(sum, 1.0);
  }
  return product;
}

NoiseReport learn_noise(Iterate& iterate, NoiseModel model, double degrees_of_freedom) {
  std::vector<Residuals> all;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) all.push_back(residuals_of(iterate, m));
  NoiseReport report{.excess = 0};
  Profile profile;
  const auto correlate = [&] {
    std::vector<Movie> errors;
    for (const Residuals& one : all) errors.push_back(standardised(one, profile));
    measure_correlations(errors, report);
  };
  correlate();

  // Residuals that are smooth along every axis are the model's error, and discounting the largest would hide
  // it.
  const bool automatic =
      model == NoiseModel::automatic && std::ranges::min(report.neighbour_correlation) < 0.5;
  if (automatic || model == NoiseModel::growing || model == NoiseModel::robust) {
    const Profile fitted(all);
    if (model == NoiseModel::growing || fitted.stands_out(report.inflation({}))) {
      report.model = NoiseModel::growing;
      profile = fitted;
      correlate();
    }
  }
  const bool robust = model == NoiseModel::robust || (automatic && has_outliers(all, profile));

  const auto count = static_cast<double>(sample_count(iterate.samples));
  const double kept = std::max(1 - degrees_of_freedom / count, 0.2);
  for (std::size_t m = 0; m < all.size(); ++m)
    reweigh(all[m], profile, robust, kept, iterate.samples[m], report);
  balance_noise(iterate.samples, kWidestNoiseRatio);
  upload_weights(iterate.samples, iterate.op());
  report.excess = std::sqrt(report.misfit / std::max(report.excess, 1e-300));
  report.misfit = std::sqrt(report.misfit / count);
  report.outlier_share /= count;
  report.change = std::sqrt(report.change / count);
  if (robust) report.model = NoiseModel::robust;
  const bool smooth = std::ranges::min(report.neighbour_correlation) > 0.2 && report.excess > 1.15;
  const bool given =
      std::ranges::all_of(iterate.samples, [](const Samples& one) { return one.given_noise.has_value(); });
  report.model_error = report.misfit > kNegligibleMisfit && smooth && (given || unlike_noise(all, profile));
  return report;
}

}  // namespace pdeid
