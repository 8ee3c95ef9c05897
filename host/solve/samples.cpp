#include "solve/samples.hpp"

#include <fmt/core.h>

#include <array>

#include "model/require.hpp"
#include "model/view.hpp"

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

/// Fourth differences see little of a smooth signal. Infinite where there are too few of them.
double roughness_along(const Samples& samples, int axis, std::span<const double> times) {
  constexpr std::size_t kFewestDifferences = 20;
  const std::size_t span = std::min<std::size_t>(samples.data.shape[axis], 5);
  Values squares;
  std::vector<Index> seen;
  samples.data.sample_strands(axis, [&](const Strand& strand) {
    seen.clear();
    for (Index i = 0; i < strand.size; ++i) {
      if (std::isnan(samples.data.values[strand[i]]) || samples.weight(strand[i]) == 0) continue;
      seen.push_back(i);
      if (seen.size() < span) continue;
      const double value = squared_difference(samples, strand, std::span(seen).last(span), times);
      // Exact zeros come from clipped or empty regions, which say nothing of the noise elsewhere.
      if (value > 0) squares.push_back(value);
    }
  });
  return squares.size() < kFewestDifferences ? std::numeric_limits<double>::infinity()
                                             : trimmed_deviation(std::move(squares));
}

/// The axis along which the signal is smoothest says the most.
double estimate_roughness(const Samples& samples, const Values& times) {
  Values along(samples.data.axes());
  for_each_block(samples.data.axes(), samples.data.size(), [&](Index begin, Index end) {
    for (Index axis = begin; axis < end; ++axis)
      along[axis] = roughness_along(samples, static_cast<int>(axis),
                                    std::span(times).first(axis == 0 ? times.size() : 0));
  });
  double smallest = std::numeric_limits<double>::infinity();
  for (const double roughness : along) smallest = std::min(smallest, roughness);
  return std::isfinite(smallest) ? smallest : 0;
}

void require_no_infinity(const Interval& span, const std::string& name) {
  if (span.lower != -kEmptySpan.lower && span.upper != -kEmptySpan.upper) return;
  throw InputError(
      fmt::format("the data of {} hold an infinite value; mark a missing sample with NaN", name));
}

void drop_outside(const Problem& problem, const Experiment& experiment, Values& values) {
  constexpr double kNegligible = 1e-3;
  if (!problem.domain) return;
  Observer observer = make_observer(problem.axes, experiment.observation);
  for (SparseMap& factor : observer.factors) factor = factor.cwiseAbs();
  const Vector outside = (to_vector(problem.domain->values).array() == 0).cast<double>();
  const Vector excess = observer(outside.array() - kNegligible);
  for_each_index(std::ssize(values), [&](Index i) {
    if (excess(i % excess.size()) > 0) values[i] = kMissing;
  });
}

Samples no_samples(const Problem& problem, const Experiment& experiment) {
  std::vector<std::size_t> shape{experiment.times.size()};
  for (const Axis& axis : problem.axes) shape.push_back(axis.size);
  Samples samples{.data = make_movie(std::move(shape))};
  std::ranges::fill(samples.data.values, kMissing);
  samples.sum_weights();
  return samples;
}

/// Once the data and their weights are in place.
Samples measured(Samples samples, const Experiment& experiment, const std::string& name) {
  samples.sum_weights();
  require_no_infinity(samples.span(), name);
  if (samples.count == 0) {
    throw InputError(
        fmt::format("{} has no samples: all of its data are NaN, masked or outside the domain", name));
  }
  if (experiment.count_unit) {
    const auto [least, most] = samples.span();
    require(least >= 0 && most > 0,
            "the data of {} run from {} to {}; counts must not be negative, nor all zero", name, least, most);
    samples.exposures = samples.given_weights;
  }
  samples.given_noise = experiment.noise;
  samples.measure_roughness(experiment.times);
  return samples;
}

}  // namespace

Interval Samples::span() const {
  Interval all = kEmptySpan;
  for (const Interval& frame : frame_spans) include(all, frame);
  return all;
}

std::vector<Lattice> Samples::lattices(double share) const {
  // Gaps call for a denser lattice, up to a point.
  const double density = std::min(static_cast<double>(data.size()) / static_cast<double>(count), 16.0);
  const Index wanted = std::lround(std::max(share, 1.0 / 16) * density * kEnoughSamples / 2);
  if (data.size() < 4 * wanted) return {Lattice(data.shape)};
  std::vector<Index> frames;
  for (int frame = 0; frame < data.frames(); ++frame) {
    if (frame_weights[frame] > 0 || count == 0) frames.push_back(frame);
  }
  std::vector<Lattice> chosen;
  for (int axis = 0; axis < data.axes(); ++axis) chosen.emplace_back(data.shape, axis, wanted, frames);
  return chosen;
}

void Samples::sum_weights() {
  struct Tally {
    double weight = 0;
    Interval span = kEmptySpan;
    Index count = 0;
  };
  const Index size = data.frame_size();
  const Index pieces = parts_of(size, kBlockSize);
  std::vector<Tally> tallies(data.frames() * pieces);
  for_each_block(std::ssize(tallies), size / pieces, [&](Index begin, Index end) {
    for (Index piece = begin; piece < end; ++piece) {
      const auto cut = [&](Index at) { return piece / pieces * size + size * at / pieces; };
      Tally tally;
      for (Index i = cut(piece % pieces), last = cut(piece % pieces + 1); i < last; ++i) {
        if (std::isnan(data.values[i])) continue;
        ++tally.count;
        tally.weight += weight(i);
        if (weight(i) > 0) include(tally.span, data.values[i]);
      }
      tallies[piece] = tally;
    }
  });
  frame_weights.assign(data.frames(), 0.0);
  frame_spans.assign(data.frames(), kEmptySpan);
  count = 0;
  for (Index piece = 0; piece < std::ssize(tallies); ++piece) {
    frame_weights[piece / pieces] += tallies[piece].weight;
    include(frame_spans[piece / pieces], tallies[piece].span);
    count += tallies[piece].count;
  }
}

void Samples::measure_roughness(const Values& times) {
  roughness = estimate_roughness(*this, times);
  set_noise(roughness);
}

void Samples::scale(const Scaling& scaling) {
  // No data are more exact than this, once an equation has been discretised to fit them.
  constexpr double kLeastNoise = 1e-7;
  scale_values(data, scaling);
  for (Interval& frame : frame_spans) frame = {scaling.scaled(frame.lower), scaling.scaled(frame.upper)};
  roughness /= scaling.range;
  if (given_noise) *given_noise /= scaling.range;
  noise = std::max(noise / scaling.range, kLeastNoise);
}

Samples first_replicate(const Problem& problem, std::size_t entry, void* stream) {
  const Experiment& experiment = problem.experiments[entry];
  Samples samples{.data = make_movie(experiment.data.front().shape)};
  read_array(experiment.data.front(), stream, samples.data.values);
  drop_outside(problem, experiment, samples.data.values);
  return measured(std::move(samples), experiment, entry_name(problem, entry));
}

Samples merge_replicates(const Problem& problem, std::size_t entry, void* stream) {
  const Experiment& experiment = problem.experiments[entry];
  if (experiment.data.empty()) return no_samples(problem, experiment);
  if (experiment.data.size() == 1 && !experiment.weights) return first_replicate(problem, entry, stream);
  Samples samples{.data = make_movie(experiment.data.front().shape)};
  const Index size = samples.data.size();
  Values& sums = samples.data.values;
  Values& seen = samples.given_weights = make_values(size);
  // Until they are known, the weights' memory holds each replicate in turn.
  Values& values = samples.weights = make_values(size);
  for (const Array& replicate : experiment.data) {
    read_array(replicate, stream, values);
    drop_outside(problem, experiment, values);
    require_no_infinity(span_of(values), entry_name(problem, entry));
    for_each_index(size, [&](Index i) {
      if (std::isnan(values[i])) return;
      sums[i] += values[i];
      ++seen[i];
    });
  }
  const auto& given = experiment.weights;
  for_each_index(size, [&](Index i) {
    const double weight = seen[i] * (given ? given->values[i % std::ssize(given->values)] : 1);
    samples.data.values[i] = weight > 0 ? sums[i] / seen[i] : kMissing;
    samples.weights[i] = samples.given_weights[i] = weight;
  });
  return measured(std::move(samples), experiment, entry_name(problem, entry));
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
    const Values& weights = samples[m].exposures ? *samples[m].exposures : samples[m].weights;
    for (int frame = 0; frame < data.frames() && !weights.empty(); ++frame) {
      op.set_data_weights(m, frame, std::span(weights).subspan(frame * data.frame_size(), data.frame_size()));
    }
  }
}

}  // namespace pdeid
