#include "solve/rough_start.hpp"

#include "model/view.hpp"
#include "solve/late_start.hpp"
#include "solve/resolution.hpp"
#include "solve/spikes.hpp"

namespace pdeid {
namespace {

/// A view stays one.
Array some_frames(const Array& movie, std::size_t first, std::size_t count) {
  Array part{.shape = movie.shape, .view = movie.view};
  const Index size = element_count(movie.shape) / static_cast<Index>(movie.shape[0]);
  part.shape[0] = count;
  if (auto& view = part.view) {
    const Index skipped = static_cast<Index>(first) * (view->strides.empty() ? size : view->strides[0]);
    view->data = static_cast<const std::byte*>(view->data) + skipped * element_bytes(view->element);
  } else {
    const auto begin = movie.values.begin() + static_cast<Index>(first) * size;
    part.values.assign(begin, begin + static_cast<Index>(count) * size);
  }
  return part;
}

/// Gives `to` some of the times of `from`, with their data and weights.
void take_frames(const Experiment& from, std::size_t first, std::size_t count, Experiment& to) {
  const auto times = std::span(from.times).subspan(first, count);
  std::vector<Array> data;
  for (const Array& replicate : from.data) data.push_back(some_frames(replicate, first, count));
  const bool timed = from.weights && from.weights->shape.size() == data.front().shape.size();
  to.weights = timed ? some_frames(*from.weights, first, count) : from.weights;
  to.times = Values(times.begin(), times.end());
  to.data = std::move(data);
}

double largest_zigzag(const Grid& grid, std::span<const double> frame) {
  constexpr Index kLength = std::ssize(kZigzag);
  double largest = 0;
  Index stride = std::ssize(frame);
  for (int a = 0; a < grid.dimensions(); ++a) {
    const auto size = static_cast<Index>(grid.data_axis(a).size);
    stride /= size;
    for (Index i = 0; i < std::ssize(frame) && size >= kLength; ++i) {
      const Index at = i / stride % size;
      if (at + kLength > size && !grid.line(a).periodic()) continue;
      double zigzag = 0;
      for (Index k = 0; k < kLength; ++k)
        zigzag += kZigzag[k] * frame[i + (at + k < size ? k : k - size) * stride];
      largest = std::fmax(largest, std::abs(zigzag));
    }
  }
  return largest;
}

/// Calls visit(i, j) for each two samples of a frame that are neighbours along an axis.
template <class Visit>
void for_each_neighbours(const Grid& grid, Visit visit) {
  Index stride = grid.frame_size();
  for (int a = 0; a < grid.dimensions(); ++a) {
    const auto size = static_cast<Index>(grid.data_axis(a).size);
    stride /= size;
    for (Index i = 0; i < grid.frame_size(); ++i) {
      if (i / stride % size + 1 < size) visit(i, i + stride);
    }
  }
}

/// With NaN for the samples that do not count.
Values counted_frame(const Samples& samples, int frame) {
  Values values(samples.data.frame(frame).begin(), samples.data.frame(frame).end());
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (samples.weight(frame * std::ssize(values) + i) == 0) values[i] = kMissing;
  }
  return values;
}

}  // namespace

Samples first_samples(const Problem& problem, std::size_t entry, void* stream) {
  const Experiment& whole = problem.experiments[entry];
  Problem part{.axes = problem.axes, .experiments = {Experiment{}}, .domain = problem.domain};
  take_frames(whole, 0, std::min<std::size_t>(whole.times.size(), 3), part.experiments[0]);
  Samples samples = merge_replicates(part, 0, stream);
  discount_spikes(samples, part.experiments[0].times);
  return samples;
}

Jump find_jump(const Grid& grid, std::span<const double> start, const Samples& samples, int later_frame) {
  // That of white noise has half its deviation.
  const double zigzag = largest_zigzag(grid, start);
  if (zigzag <= std::max(2.5 * samples.noise, kSmoothZigzag * (samples.span().upper - samples.span().lower)))
    return Jump::none;
  return zigzag > 2 * largest_zigzag(grid, counted_frame(samples, later_frame)) ? Jump::fading
                                                                                : Jump::lasting;
}

bool agrees_to_a_node(const Grid& grid, std::span<const double> start, const Samples& samples) {
  constexpr double kStrays = 0.01;
  Values least(start.begin(), start.end());
  Values greatest = least;
  for_each_neighbours(grid, [&](Index i, Index j) {
    for (const Index at : {i, j}) {
      least[at] = std::fmin(least[at], start[i + j - at]);
      greatest[at] = std::fmax(greatest[at], start[i + j - at]);
    }
  });
  const Values seen = counted_frame(samples, 0);
  const double slack = 4 * samples.noise + 0.01 * (samples.span().upper - samples.span().lower);
  double strays = 0;
  for (std::size_t i = 0; i < seen.size(); ++i)
    strays += seen[i] < least[i] - slack || seen[i] > greatest[i] + slack ? 1 : 0;
  return strays <= kStrays * static_cast<double>(seen.size());
}

bool still_spreads(const Grid& grid, const Samples& samples, int frame) {
  // Diffusion alone gives √2 between the first two frames after a jump.
  constexpr double kSteeper = 1.1;
  const std::array frames{counted_frame(samples, frame), counted_frame(samples, frame + 1)};
  std::array<double, 2> squares{};
  for_each_neighbours(grid, [&](Index i, Index j) {
    if (std::isnan(frames[0][i] + frames[0][j] + frames[1][i] + frames[1][j])) return;
    for (const int n : {0, 1}) squares[n] += square(frames[n][j] - frames[n][i]) - 2 * square(samples.noise);
  });
  return squares[0] > kSteeper * squares[1];
}

void begin_later(Problem& problem, std::size_t entry) {
  Experiment& experiment = problem.experiments[entry];
  const std::size_t first = starts_early(experiment) ? 0 : 1;
  const std::size_t count = experiment.times.size() - first;
  const auto* source = std::get_if<Array>(&source_of(problem, entry).term);
  if (source != nullptr && source->shape.size() > problem.axes.size())
    experiment.source = some_frames(*source, first, count);
  take_frames(experiment, first, count, experiment);
  experiment.start.reset();
  experiment.initial = Unknown{};
}

void prepend_start(const Values& start, double noise, const Unknown& bounds, Array& state) {
  Values first = start;
  for (std::size_t i = 0; i < first.size(); ++i) {
    first[i] = std::abs(first[i] - state.values[i]) > 4 * noise
                   ? std::clamp(first[i], bounds.lower, bounds.upper)
                   : state.values[i];
  }
  state.values.insert(state.values.begin(), first.begin(), first.end());
  ++state.shape[0];
}

}  // namespace pdeid
