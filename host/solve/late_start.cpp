#include "solve/late_start.hpp"

#include <algorithm>
#include <utility>

#include "model/terms.hpp"
#include "model/view.hpp"
#include "solve/movie.hpp"

namespace pdeid {
namespace {

/// The new frame is filled with `value`, or else repeats the first.
Array with_first_frame(const Array& movie, std::optional<double> value, void* stream) {
  std::vector<std::size_t> shape = movie.shape;
  ++shape[0];
  Movie longer = make_movie(std::move(shape));
  const std::span<double> rest = std::span(longer.values).subspan(longer.frame_size());
  read_array(movie, stream, rest);
  for (Index i = 0; i < longer.frame_size(); ++i) longer.values[i] = value.value_or(rest[i]);
  return longer;
}

}  // namespace

std::optional<Problem> with_first_frames(const Problem& problem, void* stream) {
  if (std::ranges::none_of(problem.experiments, starts_early)) return {};
  Problem padded = problem;
  for (std::size_t m = 0; m < padded.experiments.size(); ++m) {
    Experiment& experiment = padded.experiments[m];
    if (!starts_early(experiment)) continue;
    experiment.times.insert(experiment.times.begin(), *std::exchange(experiment.start, {}));
    const std::size_t rank = experiment.data.empty() ? 0 : experiment.data.front().shape.size();
    for (Array& replicate : experiment.data) replicate = with_first_frame(replicate, kMissing, stream);
    if (experiment.weights && experiment.weights->shape.size() == rank) {
      experiment.weights = with_first_frame(*experiment.weights, 0, stream);
    }
    const auto* source = std::get_if<Array>(&source_of(problem, m).term);
    if (source != nullptr && source->shape.size() > problem.axes.size()) {
      experiment.source = with_first_frame(*source, {}, stream);
    }
  }
  return padded;
}

Array drop_first_frame(Array& movie) {
  const auto rest = movie.values.begin() + std::ssize(movie.values) / static_cast<Index>(movie.shape[0]);
  Array first{{movie.shape.begin() + 1, movie.shape.end()}, {movie.values.begin(), rest}};
  movie.values.erase(movie.values.begin(), rest);
  --movie.shape[0];
  return first;
}

}  // namespace pdeid
