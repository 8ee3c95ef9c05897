#include "solve/smoothing.hpp"

#include <array>

namespace pdeid {
namespace {

/// A Gaussian with a peak of one, along every spatial axis.
void blur(Movie& movie, double width, const std::vector<Axis>& axes) {
  for (int axis = 1; axis < movie.axes(); ++axis) {
    const auto size = static_cast<Index>(movie.shape[axis]);
    const Index reach = std::min<Index>(std::lround(std::ceil(3 * width)), (size - 1) / 2);
    const bool periodic = axes[axis - 1].low.kind == Boundary::periodic;
    Values kernel;
    for (Index k = -reach; k <= reach; ++k)
      kernel.push_back(std::exp(-0.5 * square(static_cast<double>(k) / width)));
#pragma omp parallel if (movie.size() > 1 << 15)
    {
      Values padded(size + 2 * reach, 0.0);
      Values sums(size);
#pragma omp for
      for (Index which = 0; which < movie.strands(axis); ++which) {
        const Strand strand = movie.strand(axis, which);
        for (Index i = 0; i < size; ++i) padded[reach + i] = movie.values[strand[i]];
        for (Index k = 0; k < reach && periodic; ++k) {
          padded[k] = padded[size + k];
          padded[reach + size + k] = padded[reach + k];
        }
        std::ranges::fill(sums, 0.0);
        for (Index k = 0; k <= 2 * reach; ++k) {
          for (Index i = 0; i < size; ++i) sums[i] += kernel[k] * padded[i + k];
        }
        for (Index i = 0; i < size; ++i) movie.values[strand[i]] = sums[i];
      }
    }
  }
}

/// The weighted mean of each sample's neighbours is totals / weights.
struct Neighbourhoods {
  Movie totals;
  Movie weights;
};

Neighbourhoods gather_neighbours(const Samples& samples, const std::vector<int>& frames, double width,
                                 const std::vector<Axis>& axes) {
  const Index size = samples.data.frame_size();
  Neighbourhoods near;
  near.totals.shape = samples.data.shape;
  near.totals.shape[0] = frames.size();
  near.totals.values.resize(frames.size() * size);
  near.weights = near.totals;
  for (Index n = 0; n < std::ssize(frames); ++n) {
    for (Index i = 0, from = frames[n] * size; i < size; ++i, ++from) {
      if (std::isnan(samples.data.values[from])) continue;
      near.weights.values[n * size + i] = samples.weight(from);
      near.totals.values[n * size + i] = samples.weight(from) * samples.data.values[from];
    }
  }
  if (width > 0) {
    blur(near.totals, width, axes);
    blur(near.weights, width, axes);
  }
  return near;
}

/// Widens the kernel, on a few frames, while Stein's estimate of the smoothed frames' error falls.
double choose_width(const Samples& samples, const std::vector<Axis>& axes) {
  constexpr Index kEnoughSamples = 1 << 16;
  constexpr std::array kWidths{0.0, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0};
  const Index size = samples.data.frame_size();
  const Index wanted = std::clamp<Index>(kEnoughSamples / size, 2, samples.data.frames());
  std::vector<int> frames(wanted);
  for (Index n = 0; n < wanted; ++n)
    frames[n] = static_cast<int>(n * (samples.data.frames() - 1) / (wanted - 1));

  double best_risk = std::numeric_limits<double>::infinity();
  double best_width = 0;
  for (const double width : kWidths) {
    const Neighbourhoods near = gather_neighbours(samples, frames, width, axes);
    double risk = 0;
    for (Index i = 0; i < near.totals.size(); ++i) {
      const Index from = frames[i / size] * size + i % size;
      if (std::isnan(samples.data.values[from]) || samples.weight(from) == 0) continue;
      const double error = near.totals.values[i] / near.weights.values[i] - samples.data.values[from];
      risk += samples.weight(from) * (square(error) + 2 * square(samples.noise) / near.weights.values[i]);
    }
    if (!(risk < best_risk)) break;
    best_risk = risk;
    best_width = width;
  }
  return best_width;
}

/// Interpolates linearly across gaps. With `extend`, the outermost values are carried on to the ends.
void fill_along(Movie& movie, int axis, std::span<const double> times, bool extend) {
  const auto position = [&](Index i) { return axis == 0 ? times[i] : static_cast<double>(i); };
#pragma omp parallel for if (movie.size() > 1 << 15)
  for (Index which = 0; which < movie.strands(axis); ++which) {
    const Strand strand = movie.strand(axis, which);
    const auto at = [&](Index i) -> double& { return movie.values[strand[i]]; };
    Index last = -1;
    for (Index i = 0; i < strand.size; ++i) {
      if (std::isnan(at(i))) continue;
      for (Index gap = last + 1; gap < i && (last >= 0 || extend); ++gap) {
        at(gap) = last < 0 ? at(i)
                           : std::lerp(at(last), at(i),
                                       (position(gap) - position(last)) / (position(i) - position(last)));
      }
      last = i;
    }
    for (Index gap = last + 1; gap < strand.size && last >= 0 && extend; ++gap) at(gap) = at(last);
  }
}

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

/// Returns how many it found.
Index find_spikes(Samples& samples) {
  Index found = 0;
  constexpr Index kWindow = 7;
  const Movie& data = samples.data;
  const int axis = data.axes() - 1;
  std::vector<Index> seen;
  for (Index which = 0; which < data.strands(axis); ++which) {
    const Strand strand = data.strand(axis, which);
    seen.clear();
    for (Index i = 0; i < strand.size; ++i) {
      if (!std::isnan(data.values[strand[i]]) && samples.weight(strand[i]) > 0) seen.push_back(strand[i]);
    }
    const Index count = std::ssize(seen);
    for (Index k = 0; k < count && count >= kWindow; ++k) {
      const double value = data.values[seen[k]];
      const double allowance = 6 * samples.noise / std::sqrt(samples.given_weight(seen[k]));
      const Index first = std::clamp<Index>(k - kWindow / 2, 0, count - kWindow);
      std::array<double, kWindow> window{};
      for (Index j = 0; j < kWindow; ++j) window[j] = data.values[seen[first + j]];
      if (std::ranges::count_if(window, [&](double other) { return std::abs(other - value) <= allowance; }) >
          3)
        continue;
      // A steep or peaked signal spreads the middle of the window too, and so widens the allowance.
      std::ranges::sort(window);
      if (std::abs(value - window[3]) <= allowance + 4 * (window[4] - window[2])) continue;
      if (evolves(data, seen[k], std::abs(value - window[3]))) continue;
      if (samples.weights.empty()) samples.weights.assign(data.size(), 1.0);
      samples.weights[seen[k]] = 0;
      ++found;
    }
  }
  return found;
}

/// Spikes in a row shelter each other. Where there are many, whatever lies far outside the range of the
/// other samples is one too.
void discount_beyond_range(Samples& samples) {
  Values kept;
  for (Index i = 0; i < samples.data.size(); ++i) {
    if (!std::isnan(samples.data.values[i]) && samples.weights[i] > 0) kept.push_back(samples.data.values[i]);
  }
  // No more can have escaped than a fraction of those that were found.
  const Index escaped = std::min(samples.count - std::ssize(kept), std::ssize(kept)) / 4;
  const auto [lowest, highest] = range_without(std::move(kept), escaped);
  const double margin = (highest - lowest) / 2;
  for (Index i = 0; i < samples.data.size(); ++i) {
    if (samples.data.values[i] < lowest - margin || samples.data.values[i] > highest + margin)
      samples.weights[i] = 0;
  }
}

/// A speck of dust is too wide to be a spike in space, but no state leaves the range of the frames on both
/// sides of it by much.
void discount_specks(Samples& samples) {
  const Index size = samples.data.frame_size();
  std::vector<Interval> spans(samples.data.frames(), kEmptySpan);
  for (Index i = 0; i < samples.data.size(); ++i) {
    if (samples.weight(i) > 0) include(spans[i / size], samples.data.values[i]);
  }
  for (int frame = 1; frame + 1 < samples.data.frames(); ++frame) {
    const Interval before = spans[frame - 1];
    const Interval after = spans[frame + 1];
    const Interval both{std::min(before.lower, after.lower), std::max(before.upper, after.upper)};
    const double margin = both.upper - both.lower + 6 * samples.noise;
    if (before.upper < before.lower || after.upper < after.lower) continue;
    std::vector<Index> specks;
    for (Index i = frame * size; i < (frame + 1) * size; ++i) {
      if (samples.data.values[i] < both.lower - margin / 2 ||
          samples.data.values[i] > both.upper + margin / 2)
        specks.push_back(i);
    }
    // A known source may well move the whole frame.
    if (specks.empty() || std::ssize(specks) > size / 10) continue;
    if (samples.weights.empty()) samples.weights.assign(samples.data.size(), 1.0);
    for (const Index i : specks) samples.weights[i] = 0;
  }
}

}  // namespace

/// Spikes hide their neighbours and inflate the noise, so many of them take a few passes.
void discount_spikes(Samples& samples, const Values& times) {
  for (int pass = 0; pass < 4 && find_spikes(samples) > samples.count / 2000; ++pass) {
    discount_beyond_range(samples);
    samples.measure_roughness(times);
  }
  discount_specks(samples);
  samples.sum_weights();
}

Movie smooth_and_fill(const Samples& samples, const Values& times, const std::vector<Axis>& axes) {
  std::vector<int> frames(samples.data.frames());
  for (int n = 0; n < std::ssize(frames); ++n) frames[n] = n;
  Neighbourhoods near = gather_neighbours(samples, frames, choose_width(samples, axes), axes);
  Movie& smooth = near.totals;
  bool has_gaps = false;
  for (Index i = 0; i < smooth.size(); ++i) {
    smooth.values[i] = near.weights.values[i] > 0 ? smooth.values[i] / near.weights.values[i] : kMissing;
    has_gaps = has_gaps || std::isnan(smooth.values[i]);
  }
  for (const bool extend : {false, true}) {
    for (int axis = 0; axis < smooth.axes() && has_gaps; ++axis) fill_along(smooth, axis, times, extend);
  }
  return std::move(smooth);
}

}  // namespace pdeid
