#include "solve/samples.hpp"

#include <fmt/core.h>

#include <array>

#include "pdeid/error.hpp"

namespace pdeid {
namespace {

/// The squared divided difference over the given samples, scaled to the variance of one of weight one.
double squared_difference(const Samples& samples, const Strand& strand, std::span<const Index> at,
                          std::span<const double> times) {
  const auto position = [&](Index i) {
    return times.empty() ? static_cast<double>(i) : times[i] / (times.back() - times.front());
  };
  double sum = 0;
  double variance = 0;
  for (const Index i : at) {
    double product = 1;
    for (const Index other : at) product *= other == i ? 1 : position(i) - position(other);
    sum += (samples.data.values[strand[i]] - samples.data.values[strand[at[0]]]) / product;
    variance += 1 / (product * product * samples.given_weight(strand[i]));
  }
  return sum * sum / variance;
}

/// Fourth differences see little of a smooth signal. The axis along which it is smoothest says the most.
double estimate_roughness(const Samples& samples, const Values& times) {
  constexpr std::size_t kFewestDifferences = 20;
  double smallest = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis < samples.data.axes(); ++axis) {
    const std::size_t span = std::min<std::size_t>(samples.data.shape[axis], 5);
    Values squares;
    std::vector<Index> seen;
    samples.data.sample_strands(axis, [&](const Strand& strand) {
      seen.clear();
      for (Index i = 0; i < strand.size; ++i) {
        if (std::isnan(samples.data.values[strand[i]]) || samples.weight(strand[i]) == 0) continue;
        seen.push_back(i);
        if (seen.size() < span) continue;
        const double value = squared_difference(samples, strand, std::span(seen).last(span),
                                                axis == 0 ? std::span(times) : std::span<const double>());
        // Exact zeros come from clipped or empty regions, which say nothing of the noise elsewhere.
        if (value > 0) squares.push_back(value);
      }
    });
    if (squares.size() >= kFewestDifferences)
      smallest = std::min(smallest, trimmed_deviation(std::move(squares)));
  }
  return std::isfinite(smallest) ? smallest : 0;
}

}  // namespace

void Samples::sum_weights() {
  const Index size = data.frame_size();
  frame_weights.clear();
  for (Index first = 0; first < data.size(); first += size) {
    double sum = 0;
    for (Index i = first; i < first + size; ++i) sum += std::isnan(data.values[i]) ? 0 : weight(i);
    frame_weights.push_back(sum);
  }
}

void Samples::measure_roughness(const Values& times) {
  roughness = estimate_roughness(*this, times);
  set_noise(roughness);
}

void Samples::scale(const Scaling& scaling) {
  // No data are more exact than this, once an equation has been discretised to fit them.
  constexpr double kLeastNoise = 1e-7;
  for (double& value : data.values) value = scaling.scaled(value);
  roughness /= scaling.range;
  if (given_noise) *given_noise /= scaling.range;
  noise = std::max(noise / scaling.range, kLeastNoise);
}

Samples merge_replicates(const Experiment& experiment, int index) {
  Samples samples{.data = {experiment.data.front()}, .given_noise = experiment.noise};
  if (experiment.data.size() > 1 || experiment.weights) {
    samples.given_weights.resize(samples.data.size());
    for (Index i = 0; i < samples.data.size(); ++i) {
      double sum = 0;
      double seen = 0;
      for (const Array& replicate : experiment.data) {
        if (std::isnan(replicate.values[i])) continue;
        sum += replicate.values[i];
        ++seen;
      }
      const auto& weights = experiment.weights;
      samples.given_weights[i] = seen * (weights ? weights->values[i % std::ssize(weights->values)] : 1);
      samples.data.values[i] = samples.given_weights[i] > 0 ? sum / seen : kMissing;
    }
  }
  samples.weights = samples.given_weights;
  samples.sum_weights();
  samples.count = std::ranges::count_if(samples.data.values, [](double value) { return !std::isnan(value); });
  if (samples.count == 0) {
    throw InputError(fmt::format("experiment {} has no samples: all of its data are NaN or masked", index));
  }
  samples.measure_roughness(experiment.times);
  return samples;
}

Index sample_count(const std::vector<Samples>& samples) {
  Index count = 0;
  for (const Samples& one : samples) count += one.count;
  return count;
}

void balance_noise(std::vector<Samples>& samples, double ratio) {
  const double largest = std::ranges::max_element(samples, {}, &Samples::noise)->noise;
  for (Samples& one : samples) one.least_noise = one.roughness > 0 ? largest / ratio : largest;
}

double reference_variance(const std::vector<Samples>& samples) {
  double precision = 0;
  for (const Samples& one : samples) {
    precision += one.total_weight() / one.variance();
  }
  return static_cast<double>(sample_count(samples)) / precision;
}

void upload_weights(const std::vector<Samples>& samples, Operator& op) {
  for (int m = 0; m < std::ssize(samples); ++m) {
    const Movie& data = samples[m].data;
    for (int frame = 0; frame < data.frames() && !samples[m].weights.empty(); ++frame) {
      op.set_data_weights(
          m, frame, std::span(samples[m].weights).subspan(frame * data.frame_size(), data.frame_size()));
    }
  }
}

}  // namespace pdeid
