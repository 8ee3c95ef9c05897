#include "cli/study_law.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "io/problem/domain.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/forward_problem.hpp"

namespace pdeid::cli {
namespace {

using Inputs = std::vector<double>;

constexpr int law_points = 400;
constexpr std::size_t joint_points = 4000;

std::vector<Inputs> between_quantiles(std::span<const Array> states, const io::Domain& domain) {
  std::vector<double> values;
  for (const Array& state : states)
    std::ranges::copy(io::values_inside(state, domain), std::back_inserter(values));
  const auto quantile = [&](double share) {
    const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at);
    return *at;
  };
  const Interval range{quantile(0.01), quantile(0.99)};
  std::vector<Inputs> points(law_points);
  for (int i = 0; i < law_points; ++i)
    points[i] = {std::lerp(range.lower, range.upper, i / (law_points - 1.0))};
  return points;
}

/// By differences, which are one-sided at a face.
std::vector<double> gradient_at(const Problem& problem, const Array& state, std::size_t index) {
  std::vector<double> gradient(problem.axes.size());
  for (std::size_t a = gradient.size(), stride = 1; a-- > 0; stride *= problem.axes[a].size) {
    const Axis& axis = problem.axes[a];
    const std::size_t along = index / stride % axis.size;
    const std::size_t down = along > 0 ? 1 : 0;
    const std::size_t up = along + 1 < axis.size ? 1 : 0;
    const double distance =
        (axis.last - axis.first) * static_cast<double>(up + down) / static_cast<double>(axis.size - 1);
    gradient[a] = (state.values[index + up * stride] - state.values[index - down * stride]) / distance;
  }
  return gradient;
}

/// The law's inputs at samples that are spread over one experiment.
std::vector<Inputs> visited(const Problem& problem, std::span<const Array> states) {
  const std::size_t size = states.front().values.size();
  // A stride that shares a factor with the grid's sides would skip whole lines of it.
  std::size_t stride = size / joint_points + 1;
  while (std::gcd(stride, size) != 1) ++stride;
  std::vector<Inputs> points;
  for (std::size_t i = 0; i < size; i += stride) {
    if (!io::is_inside(problem.domain, i)) continue;
    Inputs& inputs = points.emplace_back();
    for (const Array& state : states) inputs.push_back(state.values[i]);
    if (problem.model.gradient == GradientInput::none) continue;
    for (const Array& state : states) {
      const std::vector<double> gradient = gradient_at(problem, state, i);
      if (problem.model.gradient == GradientInput::square)
        inputs.push_back(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
      else
        inputs.insert(inputs.end(), gradient.begin(), gradient.end());
    }
  }
  return points;
}

}  // namespace

std::vector<std::vector<LawPoint>> compare_laws(const Result& result, const Problem& problem,
                                                const io::Truth& truth, const std::vector<Array>& states) {
  const std::size_t species = problem.species_count();
  const bool pooled = !problem.has_joint_law() && problem.experiments.front().alpha.empty();
  std::vector<std::vector<LawPoint>> points(species);
  std::vector<double> found(species);
  std::vector<double> wanted(species);
  for (std::size_t m = 0; m < (pooled ? 1 : io::experiment_count(problem)); ++m) {
    const auto served = std::span(states).subspan(m * species, pooled ? states.size() : species);
    const JointLaw learnt = io::law_at(result.network, io::alpha_of(problem, m, result));
    const JointLaw& law = truth.laws[m];
    for (const Inputs& inputs :
         problem.has_joint_law() ? visited(problem, served) : between_quantiles(served, problem.domain)) {
      learnt(inputs, found);
      law(inputs, wanted);
      for (std::size_t s = 0; s < species; ++s) points[s].push_back({inputs[s], found[s], wanted[s]});
    }
  }
  return points;
}

}  // namespace pdeid::cli
