#include "solve/movie.hpp"

#include <sys/mman.h>

#include <memory>

#include "model/equation.hpp"
#include "model/view.hpp"

namespace pdeid {

Interval span_of(std::span<const double> values) {
  const auto span_of_block = [&](Index begin, Index end) {
    Interval span = kEmptySpan;
    for (Index i = begin; i < end; ++i) include(span, values[i]);
    return span;
  };
  Interval span = kEmptySpan;
  for (const Interval& part : map_blocks(std::ssize(values), 1, span_of_block)) include(span, part);
  return span;
}

/// Fresh memory costs more in page faults than in writes. The advice asks for large pages, and has all
/// threads fault them in; where the system declines, the fill does so.
Values make_values(Index size, double value) {
  constexpr Index kLargePage = 1 << 21;
  Values values;
  values.reserve(size);
  void* start = values.data();
  std::size_t bytes = size * sizeof(double);
  if (std::align(kLargePage, 8 * kLargePage, start, bytes) != nullptr) {
    const Index pages = static_cast<Index>(bytes) / kLargePage;
    madvise(start, pages * kLargePage, MADV_HUGEPAGE);
    for_each_block(pages, kLargePage, [&](Index page, Index /*end*/) {
      madvise(static_cast<char*>(start) + page * kLargePage, kLargePage, MADV_POPULATE_WRITE);
    });
  }
  values.assign(size, value);
  return values;
}

Movie make_movie(std::vector<std::size_t> shape) {
  Values values = make_values(element_count(shape));
  return {{.shape = std::move(shape), .values = std::move(values)}};
}

void scale_values(Movie& movie, const Scaling& scaling) {
  for_each_index(movie.size(), [&, scaling](Index i) { movie.values[i] = scaling.scaled(movie.values[i]); });
}

Strand Movie::strand(int axis, Index which) const {
  Index stride = 1;
  for (int later = axis + 1; later < axes(); ++later) stride *= static_cast<Index>(shape[later]);
  const auto length = static_cast<Index>(shape[axis]);
  return {.start = which / stride * stride * length + which % stride, .stride = stride, .size = length};
}

void LagProducts::add(const Movie& movie, int axis) {
  Vector line(movie.shape[axis]);
  Vector seen(line.size());
  movie.sample_strands(axis, [&](const Strand& strand) {
    for (Index i = 0; i < strand.size; ++i) {
      seen[i] = std::isnan(movie.values[strand[i]]) ? 0 : 1;
      line[i] = seen[i] > 0 ? movie.values[strand[i]] : 0;
    }
    const bool whole = seen.minCoeff() > 0;
    for (int lag = 0; lag <= lags() && lag < strand.size; ++lag) {
      const Index count = strand.size - lag;
      products_[lag] += line.tail(count).dot(line.head(count));
      pairs_[lag] += whole ? static_cast<double>(count) : seen.tail(count).dot(seen.head(count));
    }
  });
}

double LagProducts::correlation(int lag) const {
  return pairs_[lag] > 0 ? std::clamp(overlap(lag) * pairs_[0] / pairs_[lag], -1.0, 1.0) : 0;
}

Movie deviations(Movie movie, bool by_strand) {
  const Index strands = by_strand ? movie.strands(0) : 1;
  Values sums(strands, 0.0);
  Values counts(strands, 0.0);
  for (Index first = 0; first < movie.size(); first += strands) {
    for (Index i = 0; i < strands; ++i) {
      if (std::isnan(movie.values[first + i])) continue;
      sums[i] += movie.values[first + i];
      ++counts[i];
    }
  }
  for (Index first = 0; first < movie.size(); first += strands) {
    for (Index i = 0; i < strands; ++i) movie.values[first + i] -= sums[i] / counts[i];
  }
  return movie;
}

std::pair<double, double> range_without(Values values, Index dropped) {
  const auto ranked = [&](Index rank) {
    std::ranges::nth_element(values, values.begin() + rank);
    return values[rank];
  };
  return {ranked(dropped), ranked(std::ssize(values) - 1 - dropped)};
}

double trimmed_deviation(Values squares) {
  // Of squared standard normal values: the median, and the mean of those below nine.
  constexpr double kMedian = 0.4549;
  constexpr double kTrimmedMean = 0.9733;
  if (squares.empty()) return 0;
  const auto middle = squares.begin() + std::ssize(squares) / 2;
  std::ranges::nth_element(squares, middle);
  double variance = *middle / kMedian;
  for (int pass = 0; pass < 3; ++pass) {
    double sum = 0;
    double count = 0;
    for (const double value : squares) {
      sum += value <= 9 * variance ? value : 0;
      count += value <= 9 * variance ? 1 : 0;
    }
    variance = sum / count / kTrimmedMean;
  }
  return std::sqrt(variance);
}

}  // namespace pdeid
