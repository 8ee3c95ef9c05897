#include "solve/screen.hpp"

#include <fmt/core.h>

#include "pdeid/error.hpp"

namespace pdeid {
namespace {

/// Whether nothing in the movie exceeds `rounding`, or enough neighbours were compared and none are alike.
bool lacks_structure(const Movie& movie, double rounding) {
  constexpr int kLags = 4;
  constexpr double kFewestPairs = 100;
  constexpr double kSignificant = 4;
  if (std::ranges::none_of(movie.values, [&](double value) { return std::abs(value) > rounding; }))
    return true;
  double pairs = 0;
  for (int axis = 0; axis < movie.axes(); ++axis) {
    LagProducts products(kLags);
    products.add(movie, axis);
    for (int lag = 1; lag <= kLags; ++lag) {
      if (products.significance(lag) > kSignificant) return false;
    }
    if (axis > 0) pairs += products.pairs(1);
  }
  return pairs >= kFewestPairs;
}

/// Cuts back the highest and the lowest fifth, whose outliers could drown the rest.
Movie without_extremes(Movie movie) {
  Values seen;
  for (Index i = 0, step = sampling_step(movie.size()); i < movie.size(); i += step) {
    if (!std::isnan(movie.values[i])) seen.push_back(movie.values[i]);
  }
  if (seen.empty()) return movie;
  const Index fifth = std::ssize(seen) / 5;
  const auto [lowest, highest] = range_without(std::move(seen), fifth);
  for (double& value : movie.values) value = std::isnan(value) ? value : std::clamp(value, lowest, highest);
  return movie;
}

bool is_known_field(const Coefficient& coefficient) {
  return std::holds_alternative<Function>(coefficient) || std::holds_alternative<Array>(coefficient);
}

/// In a steady state all terms can be scaled together, unless a known one forbids it.
bool knows_a_rate(const Problem& problem) {
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    if (!is_unknown(diffusion_of(problem, m).term)) return true;
    for (const Chosen<Coefficient>& field : {source_of(problem, m), potential_of(problem, m)}) {
      if (field.shared ? is_known_field(field.term) : !is_unknown(field.term)) return true;
    }
  }
  return std::ranges::any_of(problem.model.pins, [](const Pin& pin) { return pin.f != 0; });
}

bool knows_a_start(const Problem& problem) {
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    if (!is_unknown(initial_of(problem, m).term)) return true;
  }
  return false;
}

}  // namespace

void screen(const Problem& problem, const std::vector<Samples>& samples) {
  Interval span = kEmptySpan;
  for (const Samples& one : samples) include(span, one.span());
  const double lowest = span.lower;
  const double highest = span.upper;
  if (!(highest - lowest < 1e150)) {
    throw InputError(
        fmt::format("the data run from {} to {}; their range must be below 1e150", lowest, highest));
  }
  if (highest - lowest <= 1e-14 * std::abs(highest) || highest - lowest < 1e-150) {
    throw InputError(fmt::format("the data are constant (u = {}), so they determine no law", highest));
  }
  const auto all_lack_structure = [&](bool by_strand) {
    return std::ranges::all_of(samples, [&](const Samples& one) {
      // Species may differ in size by any factor.
      const Interval own = problem.model.species.empty() ? span : one.span();
      const auto lacks = [&](Movie movie) {
        return lacks_structure(deviations(std::move(movie), by_strand), 1e-9 * (own.upper - own.lower));
      };
      // An excerpt is enough to show structure, but it may miss a small feature.
      const Lattice lattice = one.lattices().front();
      if (!lattice.whole() && !lacks(lattice.pick(one.data))) return false;
      return lacks(one.data) && lacks(without_extremes(one.data));
    });
  };
  if (all_lack_structure(false)) {
    throw InputError(
        "the data look like noise around a constant: no sample resembles its neighbours in space or time, so "
        "they "
        "determine no law");
  }
  // Data that follow a known initial state may well have moved away from it before they begin.
  const bool begin_later =
      std::ranges::any_of(
          samples, [](const Samples& one) { return one.count > 0 && one.frame_weights.front() == 0; }) &&
      knows_a_start(problem);
  if (!knows_a_rate(problem) && !begin_later && all_lack_structure(true)) {
    throw InputError(
        "the data are a steady state: they change in time by no more than their noise, which determines only "
        "the "
        "ratio of f to the diffusion. Give the diffusion, or data that evolve");
  }
}

}  // namespace pdeid
