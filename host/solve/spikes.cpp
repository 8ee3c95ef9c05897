#include "solve/spikes.hpp"

#include <array>

namespace pdeid {
namespace {

constexpr Index kSpikeWindow = 7;

/// Whether a sample that stands out by `height` belongs to a narrow feature of the state. That is close to
/// the frames beside it, unlike junk, but changes over the experiment, unlike a stuck pixel.
bool evolves(const Movie& data, Index i, double height) {
  const Index size = data.frame_size();
  const auto differ = [&](Index a, Index b, double share) {
    return std::abs(data.values[a] - data.values[b]) > share * height;
  };
  const bool close =
      (i < size || !differ(i, i - size, 0.3)) && (i + size >= data.size() || !differ(i, i + size, 0.3));
  return close && data.frames() > 2 && differ(i % size, data.size() - size + i % size, 0.3);
}

/// By how much sample k of a line stands out from those around it. Zero if noise of up to `allowance` and the
/// signal's slope explain it.
double spike_height(std::span<const double> line, Index k, double allowance) {
  const double value = line[k];
  const auto close = [&](double other) { return std::abs(other - value) <= allowance; };
  // Nearly all samples are close to their nearest neighbours, or else lie on a slope.
  if (k >= 2 && k + 2 < std::ssize(line)) {
    if (close(line[k - 1]) && close(line[k + 1]) && close(line[k + 2])) return 0;
    const auto [left_low, left_high] = std::minmax(line[k - 2], line[k - 1]);
    const auto [right_low, right_high] = std::minmax(line[k + 1], line[k + 2]);
    if ((left_high <= value && value <= right_low) || (right_high <= value && value <= left_low)) return 0;
  }
  std::array<double, kSpikeWindow> window{};
  std::copy_n(&line[std::clamp<Index>(k - kSpikeWindow / 2, 0, std::ssize(line) - kSpikeWindow)],
              kSpikeWindow, window.begin());
  if (std::ranges::count_if(window, close) > 3) return 0;
  // A steep or peaked signal spreads the middle of the window too, and so widens the allowance.
  std::ranges::sort(window);
  const double height = std::abs(value - window[3]);
  return height <= allowance + 4 * (window[4] - window[2]) ? 0 : height;
}

/// The places of the spikes in some strands along the last axis.
std::vector<Index> spikes_in(const Samples& samples, Index first_strand, Index end_strand) {
  // Six deviations, and more among so many samples that Gaussian noise would reach that. One false spike
  // costs the memory of a weight for every sample.
  const double surplus = std::max(static_cast<double>(samples.count) / (2 * kEnoughSamples), 1.0);
  const double reach = std::sqrt(36 + 2.5 * std::log(surplus)) * samples.noise;
  const Movie& data = samples.data;
  const auto length = static_cast<Index>(data.shape.back());
  const bool complete = samples.complete();
  std::vector<Index> spikes;
  std::vector<Index> places;
  Values kept;
  for (Index start = first_strand * length; start < end_strand * length; start += length) {
    places.clear();
    kept.clear();
    for (Index i = start; i < start + length && !complete; ++i) {
      if (std::isnan(data.values[i]) || samples.weight(i) == 0) continue;
      places.push_back(i);
      kept.push_back(data.values[i]);
    }
    const std::span<const double> line = complete ? std::span(data.values).subspan(start, length) : kept;
    for (Index k = 0; k < std::ssize(line) && std::ssize(line) >= kSpikeWindow; ++k) {
      const Index i = complete ? start + k : places[k];
      const double height = spike_height(
          line, k, samples.given_weights.empty() ? reach : reach / std::sqrt(samples.given_weights[i]));
      if (height > 0 && !evolves(data, i, height)) spikes.push_back(i);
    }
  }
  return spikes;
}

/// Returns how many there were.
Index discount(Samples& samples, const std::vector<std::vector<Index>>& lists) {
  Index count = 0;
  for (const std::vector<Index>& places : lists) count += std::ssize(places);
  if (count > 0 && samples.weights.empty()) samples.weights = make_values(samples.data.size(), 1);
  for (const std::vector<Index>& places : lists) {
    for (const Index i : places) samples.weights[i] = 0;
  }
  return count;
}

/// Returns how many it found.
Index find_spikes(Samples& samples) {
  const auto length = static_cast<Index>(samples.data.shape.back());
  return discount(samples, map_blocks(samples.data.size() / length, length, [&](Index begin, Index end) {
                    return spikes_in(samples, begin, end);
                  }));
}

/// Spikes in a row shelter each other. Where there are many, whatever lies far outside the range of the
/// other samples is one too.
void discount_beyond_range(Samples& samples) {
  const Values& values = samples.data.values;
  Values kept;
  Index found = 0;
  for (Index i = 0, step = sampling_step(samples.count); i < samples.data.size(); i += step) {
    if (std::isnan(values[i])) continue;
    if (samples.weights[i] > 0) kept.push_back(values[i]);
    found += samples.weights[i] > 0 ? 0 : 1;
  }
  if (kept.empty()) return;
  // No more can have escaped than a fraction of those that were found.
  const Index escaped = std::min(found, std::ssize(kept)) / 4;
  const auto [lowest, highest] = range_without(std::move(kept), escaped);
  const Interval allowed{lowest - (highest - lowest) / 2, highest + (highest - lowest) / 2};
  for_each_index(samples.data.size(), [&](Index i) {
    if (values[i] < allowed.lower || values[i] > allowed.upper) samples.weights[i] = 0;
  });
}

/// A speck of dust is too wide to be a spike in space, but no state leaves the range of the frames on both
/// sides of it by much.
std::vector<Index> specks_in(const Samples& samples, Index frame) {
  const Interval before = samples.frame_spans[frame - 1];
  const Interval after = samples.frame_spans[frame + 1];
  if (before.upper < before.lower || after.upper < after.lower) return {};
  Interval both = before;
  include(both, after);
  const double margin = both.upper - both.lower + 6 * samples.noise;
  const Interval allowed{both.lower - margin / 2, both.upper + margin / 2};
  const Interval own = samples.frame_spans[frame];
  if (own.lower >= allowed.lower && own.upper <= allowed.upper) return {};
  const Index size = samples.data.frame_size();
  std::vector<Index> specks;
  for (Index i = frame * size; i < (frame + 1) * size; ++i) {
    if (samples.data.values[i] < allowed.lower || samples.data.values[i] > allowed.upper) specks.push_back(i);
    // A known source may well move the whole frame.
    if (std::ssize(specks) > size / 10) return {};
  }
  return specks;
}

}  // namespace

/// Spikes hide their neighbours and inflate the noise, so many of them take a few passes.
void discount_spikes(Samples& samples, const Values& times) {
  Index found = 0;
  for (int pass = 0; pass < 4; ++pass) {
    const Index more = find_spikes(samples);
    found += more;
    if (more <= samples.count / 2000) break;
    discount_beyond_range(samples);
    samples.measure_roughness(times);
  }
  if (found > 0) samples.sum_weights();
  std::vector<std::vector<Index>> specks;
  for (int frame = 1; frame + 1 < samples.data.frames(); ++frame) specks.push_back(specks_in(samples, frame));
  if (discount(samples, specks) > 0) samples.sum_weights();
}

}  // namespace pdeid
