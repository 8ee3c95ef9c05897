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
  Values later(samples.data.frame(later_frame).begin(), samples.data.frame(later_frame).end());
  for (Index i = 0; i < std::ssize(later); ++i) {
    if (samples.weight(later_frame * std::ssize(later) + i) == 0) later[i] = kMissing;
  }
  return zigzag > 2 * largest_zigzag(grid, later) ? Jump::fading : Jump::lasting;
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

void prepend_start(const Values& start, double noise, Array& state) {
  Values first = start;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!(std::abs(first[i] - state.values[i]) > 4 * noise)) first[i] = state.values[i];
  }
  state.values.insert(state.values.begin(), first.begin(), first.end());
  ++state.shape[0];
}

}  // namespace pdeid
