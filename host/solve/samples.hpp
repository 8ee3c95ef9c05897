#pragma once

#include <numeric>
#include <vector>

#include "model/operator.hpp"
#include "solve/excerpt.hpp"

namespace pdeid {

/// One experiment's data, with its replicates merged.
struct Samples {
  Movie data;
  /// Inverse variances in units of `noise`: as given, and after the noise model. Empty means ones.
  Values given_weights;
  Values weights;
  /// For counts, whose `given_weights` follow the state: the weights that they came with.
  std::optional<Values> exposures;
  /// The sum of `weights` over the samples of each frame.
  Values frame_weights;
  /// The range of each frame's samples that have weight.
  std::vector<Interval> frame_spans;
  /// The standard deviation of a sample of weight one.
  double noise = 0;
  std::optional<double> given_noise;
  /// The weights take the noise to be at least this.
  double least_noise = 0;
  /// What differences between neighbours say of the noise. No error of the model enters it.
  double roughness = 0;
  Index count = 0;

  [[nodiscard]] double given_weight(Index i) const { return given_weights.empty() ? 1 : given_weights[i]; }
  [[nodiscard]] double weight(Index i) const { return weights.empty() ? 1 : weights[i]; }
  /// Whether every sample is there, with a weight of one.
  [[nodiscard]] bool complete() const { return weights.empty() && count == data.size(); }
  [[nodiscard]] Interval span() const;
  [[nodiscard]] double total_weight() const {
    return std::reduce(frame_weights.begin(), frame_weights.end());
  }
  [[nodiscard]] double variance() const { return square(std::max(noise, least_noise)); }
  /// Takes the given level, unless the measured one is plainly larger.
  void set_noise(double measured) {
    noise = given_noise && measured < 1.2 * *given_noise ? *given_noise : measured;
  }
  /// Whether a sample equals both its neighbours. Clipped, empty and saturated regions say nothing of the
  /// noise.
  [[nodiscard]] bool on_plateau(Index i) const {
    return !exposures && i > 0 && i + 1 < data.size() && data.values[i - 1] == data.values[i] &&
           data.values[i + 1] == data.values[i];
  }
  /// Where to take statistics: everywhere, or else on a lattice for each axis. This experiment has `share` of
  /// all samples.
  [[nodiscard]] std::vector<Lattice> lattices(double share = 1) const;
  /// Brings `frame_weights`, `frame_spans` and `count` up to date with the data and `weights`.
  void sum_weights();
  /// From the samples that have weight. It also stands for the noise.
  void measure_roughness(const Values& times);
  /// Into the scaled problem's units.
  void scale(const Scaling& scaling);
};

/// Those of one of the problem's entries, less any that draw on a node outside the domain. Throws InputError
/// if a sample is infinite, or if the entry has data and none is left. Data on a GPU are read on `stream`.
Samples merge_replicates(const Problem& problem, std::size_t entry, void* stream = nullptr);
/// The same of the first replicate alone, without weights.
Samples first_replicate(const Problem& problem, std::size_t entry, void* stream);

constexpr double kWidestNoiseRatio = 100;

/// Keeps any experiment from counting as more than `ratio` times as exact as another, and one whose noise
/// cannot be seen from counting as more exact at all.
void balance_noise(std::vector<Samples>& samples, double ratio);

/// The noise variance that the costs are measured in, chosen so that the mean weight is one.
double reference_variance(const std::vector<Samples>& samples);

Index sample_count(const std::vector<Samples>& samples);

void upload_weights(const std::vector<Samples>& samples, Operator& op);

}  // namespace pdeid
