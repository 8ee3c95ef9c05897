#include "io/report/laws.hpp"

#include "io/formula.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/report/thinning.hpp"

namespace pdeid::io {
namespace {

constexpr std::size_t max_laws = 8;
constexpr std::size_t max_histogram_samples = 1 << 20;
constexpr std::size_t histogram_bins = 60;
constexpr std::size_t max_law_states = 2000;

/// Of the data, or of the state where the data are not values of u at the nodes.
std::vector<std::size_t> histogram(const Problem& problem, const Result& result, const Interval& range) {
  const Experiment unmasked;
  std::vector<std::pair<const Experiment*, const Array*>> arrays;
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    const Experiment& experiment = problem.experiments[m];
    if (experiment.observation)
      arrays.emplace_back(&unmasked, &result.experiments[m].state);
    else
      for (const Array& replicate : experiment.data) arrays.emplace_back(&experiment, &replicate);
  }
  std::size_t total = 0;
  for (const auto& [experiment, array] : arrays) total += array->values.size();
  // An odd stride does not fall into step with a grid whose sides are powers of two.
  const std::size_t stride = (total / max_histogram_samples) | 1U;
  std::vector<std::size_t> counts(histogram_bins);
  for (const auto& [experiment, array] : arrays) {
    for (std::size_t i = 0; i < array->values.size(); i += stride) {
      const double share = (array->values[i] - range.lower) / (range.upper - range.lower);
      if (is_seen(*experiment, *array, i) && is_inside(problem.domain, i) && share >= 0 && share <= 1)
        ++counts[std::min(static_cast<std::size_t>(share * histogram_bins), histogram_bins - 1)];
    }
  }
  return counts;
}

/// The columns of reaction.csv.
Json joint_law_json(const Problem& problem, const Reaction& reaction) {
  const Array table = table_of(reaction);
  Json columns = Json::array();
  for (std::size_t column = 0; column < table.shape.back(); ++column) {
    Json& values = columns.emplace_back(Json::array());
    for (const std::size_t row : spread(table.shape.front(), max_law_states))
      values.push_back(table.values[row * table.shape.back() + column]);
  }
  const LawNames names = law_names(problem);
  return {{"inputs", names.inputs}, {"outputs", names.outputs}, {"columns", columns}};
}

Json law_json(const Reaction& reaction) {
  return {{"u", thinned(reaction.u, max_curve_points)},
          {"f", thinned(reaction.f, max_curve_points)},
          {"lower", thinned(reaction.lower, max_curve_points)},
          {"upper", thinned(reaction.upper, max_curve_points)}};
}

/// One law, or one for each α that is shown.
Json laws_json(const Result& result, Interval& range) {
  Json laws = Json::array();
  range = {result.reaction.u.front(), result.reaction.u.back()};
  for (const std::size_t m : spread(result.experiments.size(), max_laws)) {
    const auto& reaction = result.experiments[m].reaction;
    if (!reaction) continue;
    laws.emplace_back(law_json(*reaction))["experiment"] = m;
    range = {std::min(range.lower, reaction->u.front()), std::max(range.upper, reaction->u.back())};
  }
  if (!laws.empty()) return laws;
  Json& law = laws.emplace_back(law_json(result.reaction));
  if (result.formula) {
    const auto formula = parse_law_formula(result.formula->text);
    for (const Json& u : Json(law["u"])) law["formula"].push_back(formula(u.get<double>()));
  }
  return laws;
}

}  // namespace

Json laws_content(const Problem& problem, const Result& result) {
  Json content{
      {"diffusion_curve", result.diffusion_factor ? law_json(result.diffusion_factor->curve) : Json()},
      {"time_curve", result.time_factor ? law_json(result.time_factor->curve) : Json()}};
  if (problem.has_joint_law()) {
    content["joint_law"] = joint_law_json(problem, result.reaction);
  } else {
    Interval range;
    content["laws"] = laws_json(result, range);
    content["histogram"] = histogram(problem, result, range);
  }
  return content;
}

}  // namespace pdeid::io
